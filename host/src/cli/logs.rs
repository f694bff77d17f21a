//! `logs`: prints the host's log, or one plugin's part of it.

use anyhow::Result;
use pegboard::config::EntryKey;
use pegboard::home::{Home, read_text};

use super::output::{remark, say};

pub fn show(home: &Home, key: Option<EntryKey>) -> Result<()> {
    let text = read_text(&home.older_log())? + &read_text(&home.log())?;
    let quoted = key.map(|key| format!("`{key}`"));
    // Only the start counts, after the time and level: a plugin chooses the rest.
    let is_wanted = |line: &&str| {
        quoted
            .as_deref()
            .is_none_or(|key| line.split_whitespace().skip(2).take(2).eq(["plugin", key]))
    };
    let lines: Vec<_> = text.lines().filter(is_wanted).collect();
    if lines.is_empty() {
        remark("nothing is logged yet");
        return Ok(());
    }
    say(lines.join("\n"))
}
