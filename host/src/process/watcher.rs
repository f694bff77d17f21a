//! The process between the host and a child, which ends all that the child has started.
//!
//! Its stderr is a pipe that only the host reads, so that pipe breaks when the host lets go of the
//! child or dies, however it dies.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::BY_SIGNAL;

/// Between asking processes to end and making them.
const GRACE: Duration = Duration::from_millis(700);
/// A process that is stuck in the kernel, or has become another user's, is given up on.
const GIVE_UP: Duration = Duration::from_secs(5);
const CHECK_EVERY: Duration = Duration::from_millis(10);
/// As shells have it.
const NOT_STARTED: u8 = 127;

/// Exits as the child did.
pub fn run(program: OsString, args: Vec<OsString>) -> io::Result<ExitCode> {
    // Orphans become this process's children, also those that have left the group.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(getpid()))?;
    super::runtime()?.block_on(async {
        let (mut ended, mut told) =
            (signal(SignalKind::child())?, signal(SignalKind::terminate())?);
        let mut family = match start(Command::new(&program).args(args)) {
            Ok(child) => Family { eldest: Pid::from_child(&child), status: None },
            Err(error) => return Ok(explain(&program, &error)),
        };
        // The child's ends of the pipes must be the only ones, so that each side sees the other go.
        let null = File::open("/dev/null")?;
        rustix::stdio::dup2_stdin(&null).and(rustix::stdio::dup2_stdout(&null))?;
        std::thread::spawn(|| {
            let stderr = io::stderr();
            // Linux reports a broken pipe unasked, and macOS does not.
            let _ = rustix::io::retry_on_intr(|| {
                poll(&mut [PollFd::new(&stderr.as_fd(), PollFlags::HUP)], None)
            });
            kill_process(getpid(), Signal::TERM)
        });
        while family.reap() && family.status.is_none() {
            tokio::select! {
                _ = ended.recv() => {}
                _ = told.recv() => break,
            }
        }
        family.end().await;
        Ok(ExitCode::from(family.status.unwrap_or(BY_SIGNAL) as u8))
    })
}

fn start(command: &mut Command) -> io::Result<Child> {
    // For when this process is killed outright.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one system call, as is allowed between fork and exec.
    unsafe {
        command
            .pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?));
    }
    command.process_group(0).spawn()
}

fn explain(program: &OsString, error: &io::Error) -> ExitCode {
    let path = std::path::Path::new(program);
    let remedy = match error.kind() {
        io::ErrorKind::NotFound if path.is_absolute() && path.is_file() => {
            "its `#!` line names a program that is missing, or has a Windows line end; correct that line"
        }
        io::ErrorKind::NotFound => {
            "install it, give its full path, or add its folder to `path` in pegboard.toml"
        }
        _ => "check that it is an executable file",
    };
    let _ = writeln!(io::stderr(), "cannot run {}: {error}; {remedy}", program.display());
    NOT_STARTED.into()
}

struct Family {
    /// It leads the group.
    eldest: Pid,
    status: Option<i32>,
}

impl Family {
    /// Says whether any child is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.eldest => {
                    self.status = status
                        .exit_status()
                        .or(status.terminating_signal().map(|it| BY_SIGNAL + it));
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    async fn end(&mut self) {
        let began = Instant::now();
        self.signal(Signal::TERM);
        while self.reap() && began.elapsed() < GIVE_UP {
            sleep(CHECK_EVERY).await;
            if began.elapsed() > GRACE {
                self.signal(Signal::KILL);
            }
        }
        // Without a subreaper, members of the group may be left that are not children.
        if cfg!(not(target_os = "linux")) {
            self.signal(Signal::KILL);
        }
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.eldest, signal);
        for child in children() {
            let _ = kill_process(child, signal);
        }
    }
}

/// Empty where there is no `/proc`.
fn children() -> impl Iterator<Item = Pid> {
    let own = getpid().as_raw_pid().to_string();
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name before these fields may hold any bytes.
        let mut fields = stat.rsplit(|byte| *byte == b')').next()?.split(|byte| *byte == b' ');
        (fields.nth(2)? == own.as_bytes()).then_some(pid)
    })
}
