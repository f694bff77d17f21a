//! A component in a registry.
//!
//! Invariant: trust runs from the pin or signature to the manifest's digest, and from the manifest
//! to the component's. Both digests are computed here, never taken from the registry's headers.

use std::fs::File;

use crate::download::download;
use crate::remote::Reference;
use crate::repository::Repository;
use crate::{Artifact, Digest, Error, Fetch, Pin, Progress, blocking, signatures};

pub async fn fetch(reference: &Reference, options: Fetch<'_>, into: File) -> Result<Pin, Error> {
    let pinned = options.pinned.and_then(|pin| pin.manifest);
    let version = version_of(reference, pinned);
    let what = reference.show(&version);
    let mut repository = Repository::open(reference, "pull").await?;
    let (digest, manifest) = repository.manifest(&version).await?;
    digest.must_be(pinned, &what)?;
    let layer = manifest.component(&what)?;
    let component = format!("the component of {what}");
    layer.digest.must_be(options.pinned.map(|pin| pin.digest), &component)?;
    if layer.size > options.max_bytes {
        return Err(Error::TooLarge { what: component, limit: options.max_bytes });
    }
    if let Some(key) = options.key {
        signatures::verify(&mut repository, digest, key, &what).await?;
    }
    let response = repository.blob(layer.digest, &component).await?;
    let found = download(response, Some(layer.size), options, into, None).await?;
    Ok(Pin { digest: found.must_be(Some(layer.digest), &component)?, manifest: Some(digest) })
}

pub async fn peek(reference: &Reference) -> Result<Pin, Error> {
    let version = version_of(reference, None);
    let (digest, manifest) = Repository::open(reference, "pull").await?.manifest(&version).await?;
    let layer = manifest.component(&reference.show(&version))?;
    Ok(Pin { digest: layer.digest, manifest: Some(digest) })
}

/// The tag moves last, so a failure leaves it as it was.
pub async fn publish(
    reference: &Reference,
    artifact: Artifact,
    progress: Progress<'_>,
) -> Result<Digest, Error> {
    let layout = blocking(|| artifact.lay_out()).await?;
    let mut repository = Repository::open(reference, "pull,push").await?;
    repository.put_blob(&layout.config, &|_, _| {}).await?;
    repository.put_blob(&layout.component, progress).await?;
    let digest = layout.manifest.digest;
    repository.put_manifest(layout.manifest).await?;
    Ok(digest)
}

fn version_of(reference: &Reference, pinned: Option<Digest>) -> String {
    reference.digest.or(pinned).map_or_else(|| reference.tag.clone(), String::from)
}
