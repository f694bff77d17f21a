//! Streams a body to a file while another thread hashes and writes it.

use std::fs::File;
use std::io::Write;

use bytes::Bytes;
use tokio::sync::mpsc;

use crate::digest::Hasher;
use crate::http::Response;
use crate::{Digest, Error, Fetch, blocking};

const QUEUED_CHUNKS: usize = 16;

/// `size` is what a manifest promised. `copy`, if given, gets the bytes too.
pub async fn download(
    mut response: Response,
    size: Option<u64>,
    options: Fetch<'_>,
    mut into: File,
    mut copy: Option<&mut Vec<Bytes>>,
) -> Result<Digest, Error> {
    let (queue, mut chunks) = mpsc::channel::<Bytes>(QUEUED_CHUNKS);
    let written = blocking(move || {
        let mut hasher = Hasher::new();
        while let Some(chunk) = chunks.blocking_recv() {
            hasher.update(&chunk);
            into.write_all(&chunk).map_err(Error::Write)?;
        }
        Ok(hasher.finish())
    });
    let total = size.or(response.length());
    (options.progress)(0, total);
    while let Some(chunk) = response.chunk(options.max_bytes).await? {
        if let Some(copy) = &mut copy {
            copy.push(chunk.clone());
        }
        if queue.send(chunk).await.is_err() {
            break;
        }
        (options.progress)(response.received(), total);
    }
    drop(queue);
    let digest = written.await?;
    if size.is_some_and(|size| response.received() < size) {
        return Err(response.cut_off());
    }
    Ok(digest)
}
