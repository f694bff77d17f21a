//! Looks through a repository for one valid signature of a manifest.
//!
//! Anyone who can push can attach things, so one that is broken never hides a good one.

use crate::cosign::{self, BUNDLE_TYPE, MAX_SIGNATURE, SIGNATURE_ANNOTATION};
use crate::manifest::Descriptor;
use crate::repository::Repository;
use crate::{Digest, Error, PublicKey, blocking};

/// Of each format.
const MAX_CANDIDATES: usize = 100;
/// Some writers of the referrers tag give the config's type in place of the artifact's.
const EMPTY_TYPE: &str = "application/vnd.oci.empty.v1+json";

pub async fn verify(
    repository: &mut Repository<'_>,
    manifest: Digest,
    key: &PublicKey,
    what: &str,
) -> Result<(), Error> {
    let mut search = Search { repository, manifest, key, what, failure: None };
    if search.finds_bundle().await || search.finds_payload().await {
        return Ok(());
    }
    Err(search.failure.unwrap_or_else(|| Error::Unsigned(what.to_owned())))
}

struct Search<'a, 'r> {
    repository: &'a mut Repository<'r>,
    manifest: Digest,
    key: &'a PublicKey,
    what: &'a str,
    /// What to report if nothing valid turns up.
    failure: Option<Error>,
}

impl Search<'_, '_> {
    /// As cosign 3 signs.
    async fn finds_bundle(&mut self) -> bool {
        let referrers = self.repository.referrers(self.manifest).await;
        let mut referrers = self.keep(referrers).unwrap_or_default();
        referrers.retain(|it| {
            it.artifact_type
                .as_ref()
                .is_none_or(|it| it.starts_with(BUNDLE_TYPE) || it == EMPTY_TYPE)
        });
        // The latest are last.
        for referrer in referrers.iter().rev().take(MAX_CANDIDATES) {
            let found = self.repository.manifest(&referrer.digest.to_string()).await;
            if let Some((_, found)) = self.keep(found)
                && let [layer] = found.layers()
                && layer.media_type.starts_with(BUNDLE_TYPE)
                && self.check(layer, cosign::bundle_signs).await
            {
                return true;
            }
            if self.is_stalled() {
                break;
            }
        }
        false
    }

    /// As cosign 2 signs.
    async fn finds_payload(&mut self) -> bool {
        let found = self.repository.tagged(&format!("sha256-{}.sig", self.manifest.hex())).await;
        let Some(found) = self.keep(found).flatten() else { return false };
        for layer in found.layers().iter().rev().take(MAX_CANDIDATES) {
            let signature = layer.annotation(SIGNATURE_ANNOTATION).unwrap_or_default().to_owned();
            let signs = move |payload: &[u8], manifest, key: &PublicKey| {
                cosign::payload_signs(payload, &signature, manifest, key)
            };
            if self.check(layer, signs).await {
                return true;
            }
            if self.is_stalled() {
                break;
            }
        }
        false
    }

    /// The layer's digest needs no check, because the signature covers all that is believed.
    async fn check(
        &mut self,
        layer: &Descriptor,
        signs: impl FnOnce(&[u8], Digest, &PublicKey) -> bool + Send + 'static,
    ) -> bool {
        let (manifest, key, what) = (self.manifest, self.key.clone(), self.what.to_owned());
        let outcome = async {
            let signature = format!("a signature of {what}");
            let response = self.repository.blob(layer.digest, &signature).await?;
            let bytes = response.bytes(MAX_SIGNATURE).await?;
            blocking(move || {
                if signs(&bytes, manifest, &key) {
                    Ok(())
                } else {
                    Err(Error::WrongSignature(what))
                }
            })
            .await
        };
        let outcome = outcome.await;
        self.keep(outcome).is_some()
    }

    /// Keeps the first fault, unless a later one may pass, for then a retry may find a signature.
    fn keep<T>(&mut self, outcome: Result<T, Error>) -> Option<T> {
        let note = |error: Error| {
            if self.failure.is_none() || error.may_pass() {
                self.failure = Some(error);
            }
        };
        outcome.map_err(note).ok()
    }

    /// Each further candidate would wait as long.
    fn is_stalled(&self) -> bool {
        matches!(self.failure, Some(Error::Stalled { .. } | Error::Unreachable { .. }))
    }
}
