//! What a run said and did, without secrets. Of a long run, the latest part is kept.

use std::borrow::Cow;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;
use pegboard_store::RUNS_KEPT;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::rotating::{self, Rotating};
use crate::sources::log::Censor;

const MAX_FILE: u64 = 512 << 10;
const MAX_ENTRY: usize = 32 << 10;

#[derive(Serialize, Deserialize)]
pub struct Entry<'a> {
    /// Counts from 1.
    pub number: u64,
    pub at: Timestamp,
    pub speaker: Speaker,
    pub text: Cow<'a, str>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    Prompt,
    Agent,
    Call,
    Result,
    Error,
    Stdout,
    Stderr,
    Host,
}

impl std::fmt::Display for Speaker {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

pub(super) struct Transcript(Mutex<State>);

struct State {
    /// A run goes on without one that cannot be written.
    file: Option<Rotating>,
    last_number: u64,
    censor: Censor,
}

impl Transcript {
    /// Also removes the oldest run's files, and any that a restored database left under this id.
    pub fn begin(home: &Home, run: u64) -> Self {
        for stale in [Some(run), run.checked_sub(RUNS_KEPT)].into_iter().flatten() {
            let _ = fs::remove_dir_all(home.run_dir(stale));
        }
        let file = fs::create_dir_all(home.run_dir(run))
            .and_then(|()| Rotating::open(path(home, run), MAX_FILE));
        let file = file.inspect_err(|error| {
            tracing::warn!("cannot keep the transcript of run {run}: {error}")
        });
        Self(Mutex::new(State { file: file.ok(), last_number: 0, censor: Censor::default() }))
    }

    pub fn hide(&self, censor: Censor) {
        self.0.lock().censor = censor;
    }

    pub fn censor(&self, text: &str) -> String {
        self.0.lock().censor.apply(text)
    }

    pub fn add(&self, speaker: Speaker, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        let (mut text, mut state) = (self.censor(text.trim_end()), self.0.lock());
        if text.len() > MAX_ENTRY {
            text.replace_range(text.floor_char_boundary(MAX_ENTRY).., "…");
        }
        state.last_number += 1;
        let entry =
            Entry { number: state.last_number, at: Timestamp::now(), speaker, text: text.into() };
        let line = serde_json::to_string(&entry).expect("an entry is plain JSON") + "\n";
        state.file.as_mut().map(|file| file.append(line.as_bytes()));
    }
}

/// The entries that are kept, and are wholly written.
pub fn read(home: &Home, run: u64) -> Result<Vec<Entry<'static>>> {
    Ok(rotating::read(&path(home, run))?
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect())
}

fn path(home: &Home, run: u64) -> PathBuf {
    home.run_dir(run).join("transcript.jsonl")
}
