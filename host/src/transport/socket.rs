//! The host's end of the Unix socket. Whoever can connect is the operator.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pegboard_store::ListId;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{UnixListener, UnixStream};

use super::control::{Answer, Attach, FINISHED, Line, Request};
use super::mcp::Session;
use super::{stdio, transfer};
use crate::config::Name;
use crate::gateway::{Caller, Via};
use crate::home::Home;
use crate::host::Host;

const MAX_REQUEST: usize = 64 << 10;
const REQUEST_TIME: Duration = Duration::from_secs(10);

/// The caller holds the host lock, so a socket that is already there is a dead host's.
pub fn bind(home: &Home) -> Result<std::os::unix::net::UnixListener> {
    let bind = || {
        let _ = std::fs::remove_file(home.socket());
        let listener = home.at_socket(|path| std::os::unix::net::UnixListener::bind(path))?;
        std::fs::set_permissions(home.socket(), PermissionsExt::from_mode(0o600))?;
        listener.set_nonblocking(true).map(|()| listener)
    };
    bind().with_context(|| format!("cannot listen on {}", home.socket().display()))
}

pub async fn serve(host: Arc<Host>, listener: UnixListener) {
    while let Some(accepted) = host.stopping.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => {
                let (client, visit) = (host.clone(), host.visits.begin());
                host.connections.spawn(async move {
                    // A client that goes away mid-sentence is not the host's problem.
                    let _ = converse(&client, stream).await;
                    drop(visit);
                });
            }
            // Most likely out of descriptors, which retrying at once would not cure.
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
    let _ = std::fs::remove_file(host.home.socket());
}

/// Closing without an answer tells the client to try again, with the next host.
async fn converse(host: &Arc<Host>, mut stream: UnixStream) -> Result<()> {
    let user = stream.peer_cred()?.uid();
    ensure!(user == 0 || user == rustix::process::geteuid().as_raw(), "another user");
    let (line, descriptors) = tokio::time::timeout(REQUEST_TIME, receive(&stream)).await??;
    let Line { build, body } = serde_json::from_slice(&line)?;
    let request = serde_json::from_value(body);
    if !matches!(request, Ok(Request::Stop)) {
        if (build > host.build || matches!(request, Ok(Request::Yield))) && host.is_dispensable() {
            tracing::info!("making way for pegboard {}", build.version);
            host.stopping.cancel();
        }
        ensure!(!host.stopping.is_cancelled(), "stopping");
        host.refresh().await;
    }
    let mut answer =
        async |answer: Answer| stream.write_all(&Line::encode(&host.build, &answer)?).await;
    match request {
        Ok(Request::Status) => answer(Answer::Status(host.status().await)).await?,
        Ok(Request::Order(order)) => {
            let outcome = host.obey(order).await;
            host.console.stir();
            answer(outcome.unwrap_or_else(|why| Answer::Refused(format!("{why:#}")))).await?;
        }
        Ok(Request::Refresh | Request::Yield) => answer(Answer::Done).await?,
        Ok(Request::Stop) => {
            host.stopping.cancel();
            answer(Answer::Stopping { pid: std::process::id() }).await?;
            // Left open, so that the client sees it close when the process ends.
            std::mem::forget(stream.into_std());
        }
        Ok(Request::Attach(attach)) => {
            let operator = attach.operator;
            match (open_session(host, attach), <[OwnedFd; 2]>::try_from(descriptors)) {
                (Ok(session), Ok([input, output])) => {
                    let caller = session.caller();
                    let _present = (host.operations.connect(caller), caller.seat.attend());
                    let _leaving = (!operator).then(|| caller.seat.ended.clone().drop_guard());
                    answer(Answer::Attached).await?;
                    tokio::select! {
                        biased;
                        served = stdio::serve(session, input, output, &host.stopping) => served?,
                        _ = stream.read_u8() => return Ok(()),
                    }
                    if !host.stopping.is_cancelled() {
                        stream.write_all(FINISHED).await?;
                    }
                }
                (Err(refusal), _) => answer(Answer::Refused(format!("{refusal:#}"))).await?,
                (_, Err(_)) => {
                    answer(Answer::Refused(
                        "the host has no descriptors to spare; close some clients".into(),
                    ))
                    .await?
                }
            }
        }
        Ok(Request::List(dirs)) => answer(Answer::List(host.operations.list_around(&dirs))).await?,
        Ok(Request::Transfer(transfer)) => {
            let file = descriptors.into_iter().next().context("no descriptor")?;
            answer(Answer::Progress(0)).await?;
            let outcome =
                transfer::run(&host.operations, transfer, file.into(), &mut stream, &host.build)
                    .await;
            let last = outcome.unwrap_or_else(|error| Answer::Refused(error.to_string()));
            stream.write_all(&Line::encode(&host.build, &last)?).await?;
        }
        Ok(Request::Check) => {
            answer(Answer::Progress(0)).await?;
            let operations = host.operations.clone();
            let check = move || operations.store().check(pegboard_sandbox::storage_cost);
            let outcome = tokio::task::spawn_blocking(check).await?;
            answer(outcome.map_or_else(|why| Answer::Refused(why.to_string()), Answer::Checked))
                .await?;
        }
        Err(_) => answer(Answer::Refused("the host does not know this request".into())).await?,
    }
    Ok(())
}

fn open_session(
    host: &Arc<Host>,
    Attach { operator, profile, list, server, dirs }: Attach,
) -> Result<Arc<Session>> {
    let (via, profile) = if operator {
        (Via::Command, profile)
    } else {
        (Via::Stdio, profile.or_else(|| Some(Name::default())))
    };
    let list = list.map(|id| id.parse::<ListId>()).transpose()?;
    host.check_standing(profile.as_ref(), list.as_ref())?;
    let caller = Caller::connection(host.sandbox.tenant(), via, profile, list, dirs)?;
    let only = server.map(|key| host.gateway.source_key(&caller, &key)).transpose();
    Ok(Session::new(host.clone(), Arc::new(caller), only.map_err(anyhow::Error::msg)?))
}

async fn receive(stream: &UnixStream) -> io::Result<(Vec<u8>, Vec<OwnedFd>)> {
    let (mut line, mut descriptors) = (Vec::new(), Vec::new());
    while !line.ends_with(b"\n") {
        let mut bytes = [0; 1024];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let receive = || {
            let mut extras = RecvAncillaryBuffer::new(&mut space);
            let received = rustix::net::recvmsg(
                stream,
                &mut [IoSliceMut::new(&mut bytes)],
                &mut extras,
                RecvFlags::empty(),
            )?;
            for extra in extras.drain() {
                if let RecvAncillaryMessage::ScmRights(passed) = extra {
                    descriptors.extend(passed);
                }
            }
            Ok(received.bytes)
        };
        let count = stream.async_io(Interest::READABLE, receive).await?;
        if count == 0 || line.len() > MAX_REQUEST {
            return Err(io::ErrorKind::InvalidData.into());
        }
        line.extend_from_slice(&bytes[..count]);
    }
    // Children are started from this thread too, so none can inherit these in between.
    for descriptor in &descriptors {
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC)?;
    }
    Ok((line, descriptors))
}
