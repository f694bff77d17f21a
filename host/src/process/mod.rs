//! Starts the host's child processes, each with a minimal environment.

pub mod interruption;
pub mod watcher;

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result};
use pegboard_sandbox::{Compiler, Sandbox};

use crate::config::contact::Program;
use crate::home::Home;

/// What a child gets of the host's environment.
const INHERITED: [&str; 7] = ["HOME", "USER", "LOGNAME", "SHELL", "LANG", "TZ", "TMPDIR"];
/// What a shell adds to a signal's number, to make an exit status.
const BY_SIGNAL: i32 = 128;

/// A sandbox whose compiler is this program.
pub fn sandbox(home: &Home) -> Result<Arc<Sandbox>> {
    Sandbox::new(home.cache_dir(), Compiler::new(|| this_program("compile")))
        .context("cannot start the sandbox")
}

/// For a command that has asynchronous work.
pub fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// For the compiler, which must not slow the calls that the host serves.
pub fn give_way() {
    let _ = rustix::process::nice(10);
}

/// A program under a [`watcher`]. Dropping `stderr` ends it, with all that it has started.
pub struct Watched {
    pub child: tokio::process::Child,
    pub stdin: tokio::process::ChildStdin,
    pub stdout: tokio::process::ChildStdout,
    pub stderr: tokio::process::ChildStderr,
}

pub fn start_watched(program: &Program, dir: &Path) -> io::Result<Watched> {
    let mut command = this_program("watch");
    command.arg("--").arg(&program.command).args(&program.args).current_dir(dir);
    command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    // In a group of its own, the watcher outlives a signal to the host's group.
    command.envs(&program.env).process_group(0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = tokio::process::Command::from(command).spawn()?;
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((stdin, stdout), stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    Ok(Watched { child, stdin, stdout, stderr })
}

pub fn describe_exit(status: Option<ExitStatus>) -> String {
    match status.and_then(|it| it.code()) {
        // The watcher reports a signal as shells do.
        Some(code @ 129..=192) => format!("it was ended by signal {}", code - 128),
        Some(127) => "its command could not be run (status 127)".to_owned(),
        Some(code) => format!("it exited with status {code}"),
        None => "it closed its output".to_owned(),
    }
}

/// For a person at a terminal, so it keeps their environment. They also have the address to copy.
pub fn open_in_browser(url: &str) {
    let mut command = Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    if url.starts_with("https://") || url.starts_with("http://") {
        let _ = command
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
}

fn this_program(subcommand: &str) -> Command {
    // On Linux this still names the running version after an upgrade has replaced the file.
    let program = if cfg!(target_os = "linux") {
        PathBuf::from("/proc/self/exe")
    } else {
        std::env::current_exe().unwrap_or_default()
    };
    let mut command = Command::new(program);
    command.arg0("pegboard").arg(subcommand).env_clear();
    command
}

/// Starts a host that belongs to nobody, and returns the pipe on which it reports. It inherits the
/// held `lock` as its stdin, so no other host can start in between.
pub fn start_detached_host(home: &Home, lock: File) -> io::Result<ChildStdout> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("--home").arg(home.dir()).args(["serve", "--detached"]).current_dir(home.dir());
    command.env_clear().envs(std::env::home_dir().map(|dir| ("HOME", dir)));
    command.stdin(lock).stdout(Stdio::piped()).stderr(Stdio::null());
    #[allow(unsafe_code)]
    // SAFETY: `detach` makes only async-signal-safe calls, as is required between fork and exec.
    unsafe {
        command.pre_exec(detach);
    }
    let mut go_between = command.spawn()?;
    let report = go_between.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    go_between.wait()?;
    Ok(report)
}

/// Forks again, because MCP clients end a server by killing all of its descendants.
#[allow(unsafe_code)]
fn detach() -> io::Result<()> {
    close_fds::set_fds_cloexec(3, &[]);
    rustix::process::setsid()?;
    // SAFETY: this process has one thread, and goes on only to exec or exit.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(()),
        // SAFETY: it runs no handlers, and there is nothing to flush.
        _ => unsafe { libc::_exit(0) },
    }
}
