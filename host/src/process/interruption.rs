//! Large temporary files, which Ctrl-C must not leave behind.

use std::io;
use std::path::Path;

use futures_util::FutureExt;
use futures_util::future::select_all;
use tempfile::NamedTempFile;
use tokio::signal::unix::signal;

/// For a command: from now on a signal that would end the process first removes the file.
pub fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    let runtime = super::runtime()?;
    let inside = runtime.enter();
    // `select_all` needs one, even if every signal is ignored.
    let mut arrivals = vec![std::future::pending().boxed()];
    for number in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        if !is_ignored(number) {
            let mut signal = signal(number.into())?;
            arrivals.push(async move { signal.recv().map(|_| number).await }.boxed());
        }
    }
    drop(inside);
    let draft = NamedTempFile::new_in(folder)?;
    let path = draft.path().to_owned();
    std::thread::Builder::new().spawn(move || {
        let (number, ..) = runtime.block_on(select_all(arrivals));
        let _ = std::fs::remove_file(path);
        std::process::exit(super::BY_SIGNAL + number)
    })?;
    Ok(draft)
}

/// As under `nohup`, or in a script's background job.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
