//! What cosign's formats sign. Only the key counts: certificates and log entries are ignored.

use data_encoding::BASE64;
use serde_json::Value;

use crate::{Digest, PublicKey};

/// What is added to a file's name to find the output of `cosign sign-blob`.
pub const SIDECARS: [&str; 2] = [".sigstore.json", ".sig"];
pub const MAX_SIGNATURE: u64 = 1 << 20;

/// The annotation that holds the signature of a layer under the `.sig` tag.
pub const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
/// How the media type of each version of a bundle starts.
pub const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";

const PAYLOAD_TYPE: &str = "cosign container image signature";
const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

/// The sidecar is a Sigstore bundle, cosign 2's own bundle, or a bare signature.
pub fn sidecar_signs(sidecar: &[u8], component: &[u8], key: &PublicKey) -> bool {
    let bundle = json(sidecar);
    let signature = decode(&bundle["messageSignature"]["signature"])
        .or_else(|| decode(&bundle["base64Signature"]))
        .or_else(|| BASE64.decode(sidecar.trim_ascii()).ok());
    key.signed(component, signature.as_deref().unwrap_or(sidecar))
}

/// Checks cosign 2's "simple signing" payload.
pub fn payload_signs(payload: &[u8], signature: &str, manifest: Digest, key: &PublicKey) -> bool {
    BASE64.decode(signature.as_bytes()).is_ok_and(|it| key.signed(payload, &it)) && {
        let claim = &json(payload)["critical"];
        claim["type"] == PAYLOAD_TYPE
            && claim["image"]["docker-manifest-digest"] == manifest.to_string()
    }
}

/// Checks cosign 3's bundle: an in-toto statement in a DSSE envelope. Attestations have the same
/// form, with another predicate.
pub fn bundle_signs(bundle: &[u8], manifest: Digest, key: &PublicKey) -> bool {
    let envelope = &json(bundle)["dsseEnvelope"];
    let Some(payload) = decode(&envelope["payload"]) else { return false };
    let header = format!("DSSEv1 {} {STATEMENT_TYPE} {} ", STATEMENT_TYPE.len(), payload.len());
    let message = [header.as_bytes(), &payload].concat();
    // The envelope of a bundle has one signature.
    decode(&envelope["signatures"][0]["sig"]).is_some_and(|it| key.signed(&message, &it)) && {
        let statement = json(&payload);
        let mut subjects = statement["subject"].as_array().into_iter().flatten();
        statement["predicateType"] == SIGNATURE_PREDICATE
            && subjects.any(|subject| subject["digest"]["sha256"] == manifest.hex())
    }
}

/// Null, if it is not JSON.
fn json(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

fn decode(text: &Value) -> Option<Vec<u8>> {
    BASE64.decode(text.as_str()?.as_bytes()).ok()
}
