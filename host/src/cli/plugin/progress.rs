//! Progress on stderr: a bar for a terminal, and a few lines for a log.

use std::io::{IsTerminal, stderr};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytesize::ByteSize;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::cli::output::remark;

const SECONDS_BETWEEN_LINES: u64 = 5;
/// Quicker work needs no word.
const NOTICEABLE: Duration = Duration::from_millis(500);

pub fn of_transfer(verb: &'static str) -> impl Fn(u64, Option<u64>) + Send + Sync {
    let style =
        ProgressStyle::with_template("{msg} {bar:30} {bytes} of {total_bytes}, {bytes_per_sec}");
    let bar = ProgressBar::no_length()
        .with_style(style.expect("the template is valid"))
        .with_message(verb)
        .with_finish(ProgressFinish::AndClear);
    let (is_terminal, next_line) = (stderr().is_terminal(), AtomicU64::new(0));
    move |done, total| {
        bar.set_length(total.unwrap_or(done));
        bar.set_position(done);
        let seconds = bar.elapsed().as_secs();
        if !is_terminal && (seconds >= next_line.load(Relaxed) || Some(done) == total) {
            next_line.store(seconds + SECONDS_BETWEEN_LINES, Relaxed);
            let of = total.map(|it| format!(" of {}", ByteSize(it))).unwrap_or_default();
            remark(format!("{verb}: {}{of}", ByteSize(done)));
        }
    }
}

pub async fn announced<T>(what: &str, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    if let Ok(outcome) = tokio::time::timeout(NOTICEABLE, &mut work).await {
        return outcome;
    }
    remark(what);
    work.await
}
