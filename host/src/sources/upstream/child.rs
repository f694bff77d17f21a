//! A link over the pipes of a child process.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::link::{Failure, Link, Wire};
use super::output::Printer;
use crate::config::contact::Program;
use crate::lines::{Lines, MAX_MESSAGE};
use crate::process;
use crate::tool::on_one_line;

const MAX_UNSENT: usize = 4096;
/// A line is read this far past the limit, to learn which request it answers.
const MAX_SKIPPED: usize = 8 * MAX_MESSAGE;
/// For a child to exit by itself once its stdin or stdout has closed.
const GRACE: Duration = Duration::from_millis(500);
const CHECK_EVERY: Duration = Duration::from_millis(5);
/// After each read of anything but messages, so that a flood slows only the child.
const NOISE_PAUSE: Duration = Duration::from_millis(2);

/// `children` counts it until all its processes are gone.
pub fn start(
    program: &Program,
    dir: &Path,
    printer: Printer,
    children: &TaskTracker,
) -> io::Result<Arc<Link>> {
    let process::Watched { mut child, stdin, stdout, stderr } =
        process::start_watched(program, dir)?;
    let (lines, unsent) = mpsc::channel(MAX_UNSENT);
    let is_reading = CancellationToken::new();
    let link = Link::new(Wire::Child(lines, is_reading.clone()));
    let own = link.clone();
    let writing = tokio::spawn(write(stdin, unsent, is_reading));
    let mut printing = AbortOnDropHandle::new(tokio::spawn(print(stderr, printer.clone())));
    children.spawn(async move {
        own.closed.run_until_cancelled(read(stdout, &own, &printer)).await;
        writing.abort();
        // The watcher holds stderr until all are gone, and closing it makes the watcher end them.
        let _ = timeout(GRACE, &mut printing).await;
        drop(printing);
        own.close(Failure::Lost(process::describe_exit(child.wait().await.ok())));
    });
    Ok(link)
}

async fn write(
    mut stdin: ChildStdin,
    mut unsent: mpsc::Receiver<String>,
    is_reading: CancellationToken,
) {
    while let Some(message) = unsent.recv().await {
        let mut lines = on_one_line(message) + "\n";
        while let Ok(message) = unsent.try_recv() {
            lines.extend([&*on_one_line(message), "\n"]);
        }
        if stdin.write_all(lines.as_bytes()).await.is_err() {
            return;
        }
        if !is_reading.is_cancelled() {
            while rustix::io::ioctl_fionread(&stdin).is_ok_and(|unread| unread > 0) {
                sleep(CHECK_EVERY).await;
            }
            is_reading.cancel();
        }
    }
}

async fn read(mut stdout: ChildStdout, link: &Link, printer: &Printer) {
    let mut lines = Lines::default();
    while stdout.read_buf(lines.space()).await.is_ok_and(|count| count > 0) {
        let receive = |line: &[u8]| {
            let is_message = link.receive(String::from_utf8_lossy(line).into_owned(), None);
            if !is_message {
                printer.junk(line);
            }
            is_message
        };
        let (mut is_noisy, mut is_adrift) = (lines.skipped() > 0, lines.skipped() > MAX_SKIPPED);
        while let Some((is_message, _)) = lines.next(receive, |outline| {
            is_adrift |= !link.receive_too_large(outline);
            false
        }) {
            is_noisy |= !is_message;
        }
        // Any reply may have been in that line, so no call is left waiting for one.
        if is_adrift {
            let why =
                format!("it wrote a line of more than {} MiB, and was ended", MAX_MESSAGE >> 20);
            return link.close(Failure::Lost(why));
        }
        if is_noisy {
            sleep(NOISE_PAUSE).await;
        }
    }
}

async fn print(mut stderr: ChildStderr, printer: Printer) {
    let (mut lines, mut is_open) = (Lines::default(), true);
    while is_open {
        is_open = stderr.read_buf(lines.space()).await.is_ok_and(|count| count > 0);
        if !is_open {
            lines.finish();
        }
        while lines.next(|line| printer.stderr(line), |_| ()).is_some() {}
        sleep(NOISE_PAUSE).await;
    }
}
