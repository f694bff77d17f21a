//! `serve` and `stop`.

use std::fs::File;
use std::io::{self, Read, Write};

use anyhow::{Result, bail};

use super::client::{self, Found, READY};
use super::output::{remark, say};
use pegboard::config::Listen;
use pegboard::control::{Answer, Request};
use pegboard::home::Home;
use pegboard::host::{self, Launch};

pub fn foreground(home: Home, listen: Option<Listen>) -> Result<()> {
    let lock = match client::find(&home, &Request::Yield, &[])? {
        Found::Vacancy(lock) => lock,
        Found::Host(_) => bail!(
            "a host is already running in {}; see `pegboard status`, or run `pegboard stop`",
            home.dir().display()
        ),
    };
    let (key, config) = (home.key(), home.config());
    let served = host::run(home, Launch { on_demand: false, listen }, |url| {
        let _ = say(format!(
            "pegboard {} is serving\n  HTTP    {}\n  key     in {}, sent as `Authorization: Bearer KEY`\n  \
             stdio   `pegboard connect claude|codex|cursor|vscode|gemini` shows how\n  config  {}",
            pegboard::VERSION,
            url.unwrap_or_default(),
            key.display(),
            config.display(),
        ));
    });
    drop(lock);
    served
}

/// Stdin is the held lock, and the command that started this host reads stdout to its end.
pub fn detached(home: Home) -> Result<()> {
    let report = |text: &str| {
        let _ = writeln!(io::stdout(), "{text}");
        let _ = File::create("/dev/null").map(rustix::stdio::dup2_stdout);
    };
    host::run(home, Launch { on_demand: true, listen: None }, |_| report(READY))
        .inspect_err(|error| report(&format!("{error:#}")))
}

pub fn stop(home: &Home) -> Result<()> {
    let Found::Host(mut connection) = client::find(home, &Request::Stop, &[])? else {
        remark("no host is running");
        return Ok(());
    };
    let _ = connection.stream.read_to_end(&mut Vec::new());
    if let Answer::Stopping { pid } = connection.answer {
        wait_for_exit(pid);
    }
    Ok(())
}

/// A process closes its socket some milliseconds before it is gone.
fn wait_for_exit(_pid: u32) {
    #[cfg(target_os = "linux")]
    {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        use rustix::process::{Pid, PidfdFlags, pidfd_open};
        if let Some(Ok(process)) =
            Pid::from_raw(_pid.cast_signed()).map(|pid| pidfd_open(pid, PidfdFlags::empty()))
        {
            let _ = poll(
                &mut [PollFd::new(&process, PollFlags::IN)],
                Some(&Timespec { tv_sec: 2, tv_nsec: 0 }),
            );
        }
    }
}
