//! Moves components over HTTPS and OCI registries, and checks their cosign signatures.
//!
//! Invariant: success means that the bytes match the pin and the key, where those are given. After
//! a failure the file holds unchecked bytes, so the caller passes a temporary one.
//!
//! The caller installs rustls's cryptography provider. Hashing, files and credential helpers run
//! on tokio's blocking threads.

mod artifact;
mod cosign;
mod digest;
mod download;
mod error;
mod http;
mod key;
mod login;
mod manifest;
mod oci;
mod remote;
mod repository;
mod signatures;
#[cfg(test)]
mod tests;
mod web;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;

pub use artifact::Artifact;
pub use cosign::SIDECARS;
pub use digest::Digest;
pub use error::Error;
pub use key::PublicKey;
use remote::Place;
pub use remote::Remote;

/// What a remote held at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pin {
    /// Of the component.
    pub digest: Digest,
    /// Only a registry has one.
    pub manifest: Option<Digest>,
}

/// Is told the bytes so far, and the total if it is known.
pub type Progress<'a> = &'a (dyn Fn(u64, Option<u64>) + Send + Sync);

#[derive(Clone, Copy)]
pub struct Fetch<'a> {
    /// Gets exactly this, whatever a tag says now, or fails.
    pub pinned: Option<Pin>,
    /// Requires a signature by this key.
    pub key: Option<&'a PublicKey>,
    pub max_bytes: u64,
    pub progress: Progress<'a>,
}

/// Streams the component into `into`.
pub async fn fetch(remote: &Remote, options: Fetch<'_>, into: File) -> Result<Pin, Error> {
    match remote.place() {
        Place::Web(url) => web::fetch(url, options, into).await,
        Place::Oci(reference) => oci::fetch(reference, options, into).await,
    }
}

/// What an OCI reference holds now, without the download. A URL cannot tell.
pub async fn peek(remote: &Remote) -> Result<Option<Pin>, Error> {
    match remote.place() {
        Place::Web(_) => Ok(None),
        Place::Oci(reference) => oci::peek(reference).await.map(Some),
    }
}

/// Gives the manifest's digest, which depends on nothing but the artifact.
pub async fn publish(
    remote: &Remote,
    artifact: Artifact,
    progress: Progress<'_>,
) -> Result<Digest, Error> {
    match remote.place() {
        Place::Oci(reference) if reference.digest.is_none() => {
            oci::publish(reference, artifact, progress).await
        }
        _ => Err(Error::BadSource("only a tag can be published to; write oci://HOST/NAME:TAG")),
    }
}

/// Checks the signature beside a file, and gives the digest of the bytes that it covers. Blocks.
pub fn verify_file(path: &Path, key: &PublicKey) -> Result<Digest, Error> {
    let unreadable = |path: &Path, cause| Error::Read { path: path.to_owned(), cause };
    let component = fs::read(path).map_err(|cause| unreadable(path, cause))?;
    let mut sidecars = Vec::new();
    for suffix in cosign::SIDECARS {
        let mut beside = path.to_owned();
        beside.as_mut_os_string().push(suffix);
        match fs::metadata(&beside) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            Ok(found) if found.len() > cosign::MAX_SIGNATURE => {
                let what = beside.display().to_string();
                return Err(Error::TooLarge { what, limit: cosign::MAX_SIGNATURE });
            }
            _ => sidecars.push(fs::read(&beside).map_err(|cause| unreadable(&beside, cause))?),
        }
    }
    let what = path.display().to_string();
    if sidecars.is_empty() {
        return Err(Error::UnsignedFile(what));
    }
    if !sidecars.iter().any(|sidecar| cosign::sidecar_signs(sidecar, &component, key)) {
        return Err(Error::WrongSignature(what));
    }
    Ok(Digest::of(&component))
}

/// Starts at once, on a thread that may block.
fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> impl Future<Output = Result<T, Error>> {
    let task = tokio::task::spawn_blocking(work);
    async { task.await.map_err(|_| Error::Interrupted)? }
}
