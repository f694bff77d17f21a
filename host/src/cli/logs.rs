//! `logs`: prints the host's log, or one plugin's or server's part of it.

use anyhow::Result;
use pegboard::config::EntryKey;
use pegboard::home::Home;
use pegboard::rotating;

use super::output::{remark, say};

pub fn show(home: &Home, key: Option<EntryKey>) -> Result<()> {
    let text = rotating::read(&home.log())?;
    let quoted = key.map(|key| format!("`{key}`"));
    // Only the start counts, after the time and level: a source chooses the rest.
    let is_wanted = |line: &&str| {
        quoted.as_deref().is_none_or(|key| {
            ["plugin", "server"]
                .iter()
                .any(|kind| line.split_whitespace().skip(2).take(2).eq([kind, key]))
        })
    };
    let lines: Vec<_> = text.lines().filter(is_wanted).collect();
    if lines.is_empty() {
        remark("nothing is logged yet");
        return Ok(());
    }
    say(lines.join("\n"))
}
