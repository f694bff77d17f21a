//! Finds the home's host, or starts it.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};

use pegboard::control::{Answer, Attach, Build, Line, Order, Request};
use pegboard::git::Checkout;
use pegboard::home::Home;
use pegboard::process;

/// What a detached host reports when it serves. Anything else is why it does not.
pub const READY: &str = "ready";
/// Longer than a host takes to stop, or to check a large database.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_millis(2);

pub struct Connection {
    pub stream: BufReader<UnixStream>,
    pub answer: Answer,
    /// Set if the host is older than this command.
    pub outdated: Option<String>,
}

impl Connection {
    /// For a request that has several.
    pub fn next_answer(&mut self) -> Result<Answer> {
        let mut line = String::new();
        ensure!(
            self.stream.read_line(&mut line)? > 0,
            "the host stopped before it finished; run the command again"
        );
        match serde_json::from_value(serde_json::from_str::<Line>(&line)?.body)? {
            Answer::Refused(why) => bail!(why),
            answer => Ok(answer),
        }
    }
}

pub enum Found {
    Host(Box<Connection>),
    /// No host runs, and none can start while this lock is held.
    Vacancy(File),
}

/// Asks the host, starting one if there is none.
pub fn ask(home: &Home, request: &Request, descriptors: &[BorrowedFd]) -> Result<Connection> {
    // A host may leave before it answers, when it was idle or makes way for this version.
    for _ in 0..5 {
        match find(home, request, descriptors)? {
            Found::Host(connection) => return Ok(*connection),
            Found::Vacancy(lock) => start(home, lock)?,
        }
    }
    bail!("the host keeps exiting; see {}", home.log().display())
}

pub fn order(home: &Home, order: Order) -> Result<Answer> {
    Ok(ask(home, &Request::Order(order), &[])?.answer)
}

/// Asks the host if there is one, waiting for one that is starting or stopping.
pub fn find(home: &Home, request: &Request, descriptors: &[BorrowedFd]) -> Result<Found> {
    let (own, deadline) = (Build::own(), Instant::now() + PATIENCE);
    let line = Line::encode(&own, request)?;
    loop {
        let failure = match exchange(home, &line, descriptors) {
            Ok((stream, reply)) => {
                return interpret(stream, reply, &own).map(|it| Found::Host(Box::new(it)));
            }
            Err(failure) => failure,
        };
        let lock = home
            .host_lock()
            .with_context(|| format!("cannot lock the home {}", home.dir().display()))?;
        match lock.try_lock() {
            Ok(()) => return Ok(Found::Vacancy(lock)),
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => {
                return Err(error).context("cannot lock the home; keep it on a local disk");
            }
        }
        ensure!(
            Instant::now() < deadline,
            "a host holds {} but does not answer ({failure}); end it, with the process id in {}",
            home.dir().display(),
            home.log().display(),
        );
        std::thread::sleep(RETRY);
    }
}

/// Says where this process is, for the host to choose its default list.
pub fn attach_here() -> Attach {
    let here = std::env::current_dir().ok();
    let in_main = here.as_deref().and_then(|dir| Checkout::around(dir)?.in_main(dir));
    // A name that is not UTF-8 cannot be in the config file, but a folder above it can.
    let dirs = here.into_iter().chain(in_main).map(|dir| dir.to_string_lossy().into_owned().into());
    Attach { dirs: dirs.collect(), ..Attach::default() }
}

fn exchange(
    home: &Home,
    line: &[u8],
    descriptors: &[BorrowedFd],
) -> io::Result<(BufReader<UnixStream>, Line)> {
    let mut stream = home.at_socket(|path| UnixStream::connect(path))?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut extras = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        extras.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    let sent =
        rustix::net::sendmsg(&stream, &[IoSlice::new(line)], &mut extras, SendFlags::empty())?;
    stream.write_all(&line[sent..])?;

    stream.set_read_timeout(Some(PATIENCE))?;
    let (mut stream, mut reply) = (BufReader::new(stream), String::new());
    stream.read_line(&mut reply)?;
    // macOS refuses this once the host has closed its end, and then it no longer matters.
    let _ = stream.get_ref().set_read_timeout(None);
    Ok((stream, serde_json::from_str(&reply)?))
}

fn interpret(
    stream: BufReader<UnixStream>,
    Line { build, body }: Line,
    own: &Build,
) -> Result<Connection> {
    let mismatch = |relation| {
        format!(
            "the host ({}) is {relation} than this pegboard ({}); run `pegboard stop` to restart the host",
            build.version, own.version
        )
    };
    let outdated = (build < *own).then(|| mismatch("older"));
    match serde_json::from_value(body) {
        Ok(Answer::Refused(why)) => {
            Err(outdated.into_iter().fold(anyhow!(why), anyhow::Error::context))
        }
        Ok(answer) => Ok(Connection { stream, answer, outdated }),
        Err(_) => bail!(outdated.unwrap_or_else(|| mismatch("newer"))),
    }
}

fn start(home: &Home, lock: File) -> Result<()> {
    let mut report = String::new();
    let started = process::start_detached_host(home, lock)
        .and_then(|mut pipe| pipe.read_to_string(&mut report));
    started.context("cannot start the host")?;
    match report.trim() {
        READY => Ok(()),
        "" => bail!("the host ended while starting; see {}", home.log().display()),
        why => bail!("{why}"),
    }
}
