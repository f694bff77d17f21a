//! `logs`: prints the host's log, or one plugin's or server's part of it.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

use anyhow::Result;
use pegboard::config::EntryKey;
use pegboard::home::Home;
use pegboard::host::log::is_about;
use pegboard::rotating;

use super::output::{remark, say};

pub fn show(home: &Home, key: Option<EntryKey>) -> Result<()> {
    let text = rotating::read(&home.log())?;
    let is_wanted = |line: &&str| key.as_ref().is_none_or(|key| is_about(key, line));
    let lines: Vec<_> = text.lines().filter(is_wanted).collect();
    if lines.is_empty() {
        let about = key.map(|key| format!(" about `{key}`")).unwrap_or_default();
        remark(format!("nothing is logged{about} yet"));
        return Ok(());
    }
    say(lines.join("\n"))
}

pub struct Follower {
    path: PathBuf,
    position: u64,
}

impl Follower {
    pub fn from_end(home: &Home) -> Self {
        Self { position: home.log().metadata().map_or(0, |it| it.len()), path: home.log() }
    }

    pub fn show_new(&mut self, key: &EntryKey) -> Result<()> {
        let Ok(mut file) = File::open(&self.path) else { return Ok(()) };
        if file.metadata()?.len() < self.position {
            self.position = 0;
        }
        file.seek(SeekFrom::Start(self.position))?;
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.position += line.len() as u64;
            let text = String::from_utf8_lossy(&line);
            if is_about(key, &text) {
                say(text)?;
            }
            line.clear();
        }
        Ok(())
    }
}
