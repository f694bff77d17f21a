//! `stdio`: hands stdin and stdout to the host, and stands by until either side is done.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::thread;

use anyhow::{Result, ensure};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fcntl_getfl, fcntl_setfl, fstat};

use super::client;
use super::output::remark;
use pegboard::config::Name;
use pegboard::control::{Attach, FINISHED, Request};
use pegboard::home::Home;

#[derive(clap::Args)]
pub struct Options {
    /// The profile to act as
    #[arg(long, value_name = "P")]
    profile: Option<Name>,
    /// The default task list [default: the list whose folder this is]
    #[arg(long, value_name = "L")]
    list: Option<String>,
    /// Serve only this source, under its own tool names
    #[arg(long, value_name = "KEY")]
    server: Option<String>,
}

pub fn run(home: &Home, Options { profile, list, server }: Options) -> Result<()> {
    let (stdin, stdout) = (io::stdin(), io::stdout());
    let flags = [stdin.as_fd(), stdout.as_fd()].map(|fd| (fd, fcntl_getfl(fd)));
    let (mut input, mut output) =
        (stdin.as_fd().try_clone_to_owned()?, stdout.as_fd().try_clone_to_owned()?);
    let mut relay = None;
    if !can_hand_over(stdin.as_fd())? {
        let (reader, writer) = io::pipe()?;
        copy(std::mem::replace(&mut input, reader.into()), writer.into());
    }
    if !can_hand_over(stdout.as_fd())? {
        let (reader, writer) = io::pipe()?;
        relay = Some(copy(reader.into(), std::mem::replace(&mut output, writer.into())));
    }

    let request = Request::Attach(Attach { profile, list, server, ..client::attach_here() });
    let mut connection = client::ask(home, &request, &[input.as_fd(), output.as_fd()])?;
    drop(input);
    connection.outdated.inspect(|warning| remark(warning));
    let mut last_words = Vec::new();
    let host_left = !connection.stream.buffer().is_empty()
        || host_leaves_first(connection.stream.get_ref().as_fd(), output.as_fd())?;
    drop(output);
    if host_left {
        let _ = connection.stream.read_to_end(&mut last_words);
        relay.and_then(|relay| relay.join().ok()).transpose()?;
    }
    // The host made them non-blocking, and a shell may go on to use them.
    for (fd, before) in flags {
        let _ = before.and_then(|before| fcntl_setfl(fd, before));
    }
    ensure!(!host_left || last_words == FINISHED, "the host has stopped");
    Ok(())
}

/// The host cannot wait on a file, and must not read a terminal that is not its own.
fn can_hand_over(fd: BorrowedFd) -> io::Result<bool> {
    Ok(matches!(FileType::from_raw_mode(fstat(fd)?.st_mode), FileType::Fifo | FileType::Socket))
}

fn copy(from: OwnedFd, to: OwnedFd) -> thread::JoinHandle<io::Result<u64>> {
    thread::spawn(move || io::copy(&mut File::from(from), &mut File::from(to)))
}

/// Otherwise the client has closed its end of `output`, and nobody is left to read replies.
fn host_leaves_first(socket: BorrowedFd, output: BorrowedFd) -> io::Result<bool> {
    let mut watched = [PollFd::new(&socket, PollFlags::IN), PollFd::new(&output, PollFlags::HUP)];
    rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
    Ok(watched[1].revents().is_empty())
}
