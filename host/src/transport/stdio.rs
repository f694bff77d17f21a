//! Serves MCP on the descriptors that a `pegboard stdio` handed over.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use futures_util::StreamExt;
use futures_util::stream::{BoxStream, SelectAll};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::task::{self, JoinError, JoinSet};
use tokio_util::sync::CancellationToken;

use super::mcp::{self, Outbox, Reply, Response, Session};
use crate::lines::Lines;

/// Past any of these the client's input is left unread, so it stalls only itself. They are
/// generous, because some clients write many requests before they read any reply.
const MAX_IN_FLIGHT: usize = 1024;
const MAX_BYTES_IN_FLIGHT: usize = 64 << 20;
const MAX_UNSENT: usize = 64 << 20;
/// How long a connection works through waiting requests before others get a turn.
const TURN: Duration = Duration::from_millis(1);
const DEFAULT_PIPE: usize = 64 << 10;

struct Connection {
    session: Arc<Session>,
    lines: Lines,
    unsent: BytesMut,
    calls: JoinSet<Option<Reply>>,
    /// Of the requests behind `calls`, each and together.
    lengths: HashMap<task::Id, usize>,
    bytes_in_flight: usize,
    /// The size of the replies that `calls` holds ready.
    uncollected: Arc<AtomicUsize>,
    streams: SelectAll<BoxStream<'static, Vec<u8>>>,
    notified: bool,
    outbox: Outbox,
    /// The other end of `outbox`.
    early: mpsc::Receiver<Vec<u8>>,
}

/// Returns once the input has ended, or the host is stopping, and every reply is written.
pub async fn serve(
    session: Arc<Session>,
    input: OwnedFd,
    output: OwnedFd,
    stopping: &CancellationToken,
) -> io::Result<()> {
    rustix::io::ioctl_fionbio(&input, true)?;
    rustix::io::ioctl_fionbio(&output, true)?;
    // These use plain reads and writes, so they serve the sockets that Node.js passes as well.
    let mut input = pipe::Receiver::from_owned_fd_unchecked(input)?;
    let mut output = pipe::Sender::from_owned_fd_unchecked(output)?;
    let (lines, unsent, calls, lengths, streams) = Default::default();
    let (outbox, early) = mcp::outbox();
    let mut it = Connection {
        session,
        lines,
        unsent,
        calls,
        lengths,
        bytes_in_flight: 0,
        uncollected: Arc::default(),
        streams,
        notified: false,
        outbox,
        early,
    };

    let mut stopped = pin!(stopping.cancelled());
    let (mut reading, mut widened, mut worked) = (true, false, Duration::ZERO);
    loop {
        worked += it.handle_waiting_lines();
        if !widened && it.lines.buffered().max(it.unsent.len()) >= DEFAULT_PIPE {
            widened = true;
            widen(&input);
            widen(&output);
        }
        it.write_what_fits(&output)?;
        let backlog = it.unsent.len() + it.uncollected.load(Relaxed);
        it.session.caller().tenant.set_paused(backlog >= MAX_UNSENT);
        if worked > TURN {
            worked = Duration::ZERO;
            tokio::task::yield_now().await;
        }
        if it.has_room() && !it.lines.needs_input() {
            continue;
        }
        if !reading {
            it.session.expect_no_answers();
        }
        let is_subscribed = stopping.is_cancelled() && !it.streams.is_empty();
        if !reading && it.calls.is_empty() && it.unsent.is_empty() && !is_subscribed {
            return Ok(());
        }
        let (has_room, may_notify) = (it.has_room(), it.unsent.len() < MAX_UNSENT);
        tokio::select! {
            biased;
            written = output.write(&it.unsent), if !it.unsent.is_empty() => it.unsent.advance(written?),
            Some(finished) = it.calls.join_next_with_id() => it.collect(finished),
            message = it.early.recv(), if may_notify && !it.calls.is_empty() => it.send(message),
            message = it.streams.next(), if may_notify && !it.streams.is_empty() => it.send(message),
            () = &mut stopped, if reading => reading = false,
            read = input.read_buf(it.lines.space()), if reading && has_room => {
                if read? == 0 {
                    it.lines.finish();
                    reading = false;
                }
            }
        }
    }
}

impl Connection {
    fn has_room(&self) -> bool {
        self.calls.len() + self.streams.len() < MAX_IN_FLIGHT
            && self.bytes_in_flight < MAX_BYTES_IN_FLIGHT
            && self.unsent.len() < MAX_UNSENT
    }

    fn handle_waiting_lines(&mut self) -> Duration {
        let began = Instant::now();
        while self.has_room()
            && let Some((message, length)) = self.lines.next(mcp::parse, mcp::too_large)
        {
            match self.session.handle(message, &self.outbox) {
                Response::Nothing => {}
                Response::Now(reply) => self.reply(Some(reply)),
                Response::Later(reply) => self.start(reply, length),
                Response::Stream(messages) => self.streams.push(messages),
            }
            if !self.notified && self.session.is_initialized() {
                self.notified = true;
                self.streams.push(self.session.notifications());
            }
            if began.elapsed() > TURN {
                break;
            }
        }
        began.elapsed()
    }

    /// Hundreds of calls can finish before this connection has its next turn, so each one checks
    /// the backlog itself.
    fn start(
        &mut self,
        reply: impl Future<Output = Option<Reply>> + Send + 'static,
        length: usize,
    ) {
        let (session, uncollected) = (self.session.clone(), self.uncollected.clone());
        let call = self.calls.spawn(async move {
            let reply = reply.await?;
            if uncollected.fetch_add(reply.json.len(), Relaxed) >= MAX_UNSENT {
                session.caller().tenant.set_paused(true);
            }
            Some(reply)
        });
        self.lengths.insert(call.id(), length);
        self.bytes_in_flight += length;
    }

    /// Takes every finished call, so that a group commit's replies leave in one write.
    fn collect(&mut self, first: Result<(task::Id, Option<Reply>), JoinError>) {
        let mut finished = Some(first);
        while let Some(call) = finished {
            let (id, reply) = call.unwrap_or_else(|panic| (panic.id(), None));
            self.bytes_in_flight -= self.lengths.remove(&id).unwrap_or_default();
            self.uncollected.fetch_sub(reply.as_ref().map_or(0, |it| it.json.len()), Relaxed);
            self.reply(reply);
            finished = self.calls.try_join_next_with_id();
        }
    }

    /// What a call said earlier goes first.
    fn reply(&mut self, reply: Option<Reply>) {
        while let Ok(message) = self.early.try_recv() {
            self.send(Some(message));
        }
        self.send(reply.map(|reply| reply.json));
    }

    fn send(&mut self, message: Option<Vec<u8>>) {
        let Some(mut message) = message else { return };
        message.push(b'\n');
        if self.unsent.is_empty() {
            self.unsent = Bytes::from(message).into();
        } else {
            self.unsent.extend_from_slice(&message);
        }
    }

    fn write_what_fits(&mut self, output: &pipe::Sender) -> io::Result<()> {
        if !self.unsent.is_empty() {
            match output.try_write(&self.unsent) {
                Ok(written) => self.unsent.advance(written),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            }
        }
        if self.unsent.is_empty() {
            self.unsent = BytesMut::new();
        }
        Ok(())
    }
}

/// Lets a large message cross in one go. Pipe memory is rationed for each user, so only
/// connections that carry such messages get this, and a refusal does no harm.
fn widen(_pipe: &impl AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(_pipe, 1 << 20);
}
