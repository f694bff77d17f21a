//! Starting and stopping.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use pegboard_store::{NoteKind, OpenError};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use super::reload::Live;
use super::{Host, log};
use crate::access::approvals::Approvals;
use crate::access::audit::Audit;
use crate::access::keys::Keys;
use crate::config::Listen;
use crate::gateway::{Caller, Gateway};
use crate::home::Home;
use crate::operations::Operations;
use crate::process;
use crate::runner::Runner;
use crate::sources::builtin::Builtin;
use crate::transport::control::Build;
use crate::transport::socket;

/// What calls in flight get when the host stops.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct Launch {
    /// A command started it, so it leaves when it is no longer needed.
    pub on_demand: bool,
    /// Overrides the config file.
    pub listen: Option<Listen>,
}

/// Serves until told to stop. The caller holds the host lock. `ready` is given the MCP URL.
pub fn run(home: Home, launch: Launch, ready: impl FnOnce(Option<String>)) -> Result<()> {
    let live = Live::read(&home)?;
    log::start(&home, !launch.on_demand)?;
    // Each stdio client costs three descriptors.
    let ceiling = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit { current: Some(ceiling.unwrap_or(10_240)), maximum: ceiling },
    );
    let listener = socket::bind(&home)?;

    let opening = home.clone();
    let operations = std::thread::spawn(move || Operations::open(&opening));
    let sandbox = process::sandbox(&home)?;
    // One thread: it answers small calls fastest, and slow work goes to threads of its own.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(8)
        .build()?;
    let operations =
        operations.join().unwrap_or_else(|_| Err(OpenError::Damaged("it cannot be parsed".into())));
    let operations =
        Arc::new(operations.with_context(|| {
            format!("cannot open the task database {}", home.database().display())
        })?);

    let builtin = Arc::new(Builtin::new(operations.clone()));
    let notes = operations.clone();
    let announce =
        move |caller: &Caller, text| drop(notes.notify(caller, NoteKind::Approval, text));
    let approvals = Approvals::read(&home, Box::new(announce))?;
    let host = Arc::new(Host {
        runner: Runner::new(live.config.clone()),
        gateway: Arc::new(Gateway::new(builtin, approvals, Audit::open(&home)?)),
        keys: Keys::read(&home, sandbox.clone())?,
        console: crate::console::Console::open(&home)?,
        children: Default::default(),
        servers: Default::default(),
        build: Build::own(),
        live: live.into(),
        visits: Default::default(),
        stopping: Default::default(),
        connections: Default::default(),
        plugins: Default::default(),
        home,
        operations,
        sandbox,
        launch,
    });
    let served = runtime.block_on(serve(&host, listener, ready));
    host.stop_servers();
    host.children.close();
    runtime.block_on(async { tokio::time::timeout(GRACE, host.children.wait()).await.ok() });
    host.operations.close();
    runtime.shutdown_background();
    host.gateway.audit.write();
    served
}

async fn serve(
    host: &Arc<Host>,
    listener: std::os::unix::net::UnixListener,
    ready: impl FnOnce(Option<String>),
) -> Result<()> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    // Unhandled, a limit on file sizes would end the process instead of failing the write.
    let _too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    host.refresh().await;
    let live = host.live.lock().await;
    // Stdio clients need no port, so a host that one of them started carries on without.
    if let Some(problem) = live.http_problem.as_ref().filter(|_| !host.launch.on_demand) {
        bail!("{problem}");
    }
    host.start_runner().await;
    ready(live.http.url());
    drop(live);
    tracing::info!("pegboard {} started as process {}", crate::VERSION, std::process::id());

    host.connections
        .spawn(socket::serve(host.clone(), tokio::net::UnixListener::from_std(listener)?));
    tokio::spawn(host.clone().follow_files());
    tokio::spawn(host.gateway.audit.clone().keep_writing());
    tokio::select! {
        () = host.stopping.cancelled() => {}
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        () = host.visits.until_idle(), if host.launch.on_demand => {}
    }
    host.stopping.cancel();
    host.gateway.approvals.close();
    host.connections.close();
    tokio::select! {
        _ = tokio::time::timeout(GRACE, host.connections.wait()) => {}
        _ = interrupt.recv() => {}
    }
    tracing::info!("stopped");
    Ok(())
}
