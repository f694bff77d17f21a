//! Compiling happens in a child process. Its memory goes back to the system afterwards, and a
//! component that crashes or exhausts the compiler takes nothing else down.

use std::fs::File;
use std::io::{self, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use crate::{LoadError, engine};

const TIME_LIMIT: Duration = Duration::from_secs(600);
/// Such a component takes seconds, so a core is left free meanwhile.
const LARGE: usize = 4 << 20;
const REJECTED: u8 = 3;

pub struct Compiler {
    command: Box<dyn Fn() -> Command + Send + Sync>,
    /// The second keeps a small plugin from waiting for a large one.
    running: Semaphore,
}

impl Compiler {
    /// `command` must start a program that calls [`compile_from_stdin`].
    pub fn new(command: impl Fn() -> Command + Send + Sync + 'static) -> Self {
        Self { command: Box::new(command), running: Semaphore::new(2) }
    }

    /// Compiles what `component` yields, which is awaited only when it is this job's turn.
    pub(crate) async fn compile(
        &self,
        component: impl Future<Output = Result<impl AsRef<[u8]>, LoadError>>,
        into: File,
    ) -> Result<(), LoadError> {
        let _turn = self.running.acquire().await;
        let component = component.await?;
        let mut command = tokio::process::Command::from((self.command)());
        // Priority alone would still make calls wait for the end of a time slice.
        if component.as_ref().len() > LARGE {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            command.env("RAYON_NUM_THREADS", (cores - 1).max(1).to_string());
        }
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(into)
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        // Kept open to the end: the child takes its closing to mean that the host is gone.
        let mut lifeline = child.stdin.take();
        if let Some(stdin) = &mut lifeline {
            stdin.write_u64(component.as_ref().len() as u64).await?;
            stdin.write_all(component.as_ref()).await?;
        }
        drop(component);
        let finished = tokio::time::timeout(TIME_LIMIT, child.wait_with_output()).await;
        let output = finished
            .map_err(|_| LoadError::Compiler(format!("stopped after {TIME_LIMIT:?}")))??;
        let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        match output.status.code() {
            Some(0) => Ok(()),
            Some(code) if code == i32::from(REJECTED) => Err(LoadError::Invalid(message)),
            _ => Err(LoadError::Compiler(format!("{}: {message}", output.status))),
        }
    }
}

/// The child's side: a component in on stdin, native code out on stdout.
pub fn compile_from_stdin() -> io::Result<ExitCode> {
    let mut length = [0; 8];
    io::stdin().read_exact(&mut length)?;
    let mut component = Vec::new();
    io::stdin().take(u64::from_be_bytes(length)).read_to_end(&mut component)?;
    std::thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        std::process::exit(1);
    });
    match wasmtime::Engine::new(&engine::config())
        .and_then(|it| it.precompile_component(&component))
    {
        Ok(code) => io::stdout()
            .write_all(&code)
            .and_then(|()| io::stdout().flush())
            .map(|()| ExitCode::SUCCESS),
        Err(error) => {
            eprintln!("{}", error.root_cause());
            Ok(ExitCode::from(REJECTED))
        }
    }
}
