//! Backup, export and import, each through a file that the command passed.

use std::fs::File;

use anyhow::Result;
use pegboard_store::Import;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::control::{Answer, Build, Line, Transfer};
use crate::operations::Operations;

/// Returns the final answer, and sends progress to the client until then.
pub async fn run(
    operations: &Operations,
    transfer: Transfer,
    file: File,
    client: &mut UnixStream,
    build: &Build,
) -> Result<Answer> {
    let mut report = async |answer| client.write_all(&Line::encode(build, &answer)?).await;
    let Transfer::Import { dry_run } = transfer else {
        let reader = operations.read()?;
        let copy = move || match transfer {
            Transfer::Backup => reader.back_up(file),
            _ => reader.export(file),
        };
        report(Answer::Progress(spawn_blocking(copy).await??)).await?;
        return Ok(Answer::Done);
    };
    let (sender, mut written) = watch::channel(0);
    let progress = Box::new(move |count| sender.send_modify(|written| *written = count));
    let importing = operations.import(Import { shipment: file, dry_run, progress });
    while written.changed().await.is_ok() {
        let count = *written.borrow();
        report(Answer::Progress(count)).await?;
    }
    Ok(Answer::Imported(importing.await?))
}
