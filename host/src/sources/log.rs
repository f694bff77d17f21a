//! What a plugin or server prints, on its way to the host's log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::terminal::escape_in_json;

/// So that a flood does not push everything else out of the log.
const LOG_BYTES: usize = 128 << 10;
const LOG_PERIOD: Duration = Duration::from_secs(60);
/// The time, level and key before each line.
const LINE_OVERHEAD: usize = 64;

/// Takes secrets out of text.
#[derive(Clone, Default)]
pub struct Censor(Vec<String>);

impl Censor {
    pub fn new(secrets: &[String]) -> Self {
        let lines =
            secrets.iter().flat_map(|secret| secret.lines()).filter(|it| !it.trim().is_empty());
        let mut secrets: Vec<_> = lines
            .flat_map(|line| [line.to_owned(), line.escape_debug().to_string(), ascii_json(line)])
            .collect();
        // One secret may hold another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    pub fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }
}

/// As Python writes a string in JSON.
fn ascii_json(text: &str) -> String {
    let quoted = json_escape_simd::escape(text);
    escape_in_json(&quoted[1..quoted.len() - 1], |_| true)
}

pub struct SourceLog {
    /// Such as "plugin `text`".
    label: String,
    /// When the period began, and the bytes logged in it.
    logged: Mutex<(Instant, usize)>,
}

impl SourceLog {
    pub fn new(label: String) -> Self {
        Self { label, logged: Mutex::new((Instant::now(), 0)) }
    }

    pub fn write(&self, stream: &str, line: impl FnOnce() -> String) {
        let (label, mut logged) = (&self.label, self.logged.lock());
        if logged.0.elapsed() > LOG_PERIOD {
            *logged = (Instant::now(), 0);
        }
        if logged.1 > LOG_BYTES {
            return;
        }
        let line = line();
        tracing::info!("{label} {stream}: {line}");
        logged.1 += line.len() + LINE_OVERHEAD;
        if logged.1 > LOG_BYTES {
            tracing::warn!("{label} logs too much; its output is dropped for up to a minute");
        }
    }
}
