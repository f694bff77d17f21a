use std::io;
use std::path::PathBuf;

use bytesize::ByteSize;
use reqwest::StatusCode;

use crate::Digest;

/// No message holds a login, a token or the query of a URL.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadSource(&'static str),
    #[error("not a digest; write `sha256:` and 64 lower-case hexadecimal digits")]
    BadDigest,
    #[error(
        "not an ECDSA P-256 public key in PEM; use the cosign.pub that \
         `cosign generate-key-pair` writes"
    )]
    BadKey,
    #[error("not a WebAssembly component; publish the file that the plugin's build makes")]
    NotComponent,

    #[error("cannot reach {host}: {cause}; check the address and the network, or try again later")]
    Unreachable { host: String, cause: String },
    #[error(
        "no trusted connection to {host}: {cause}; check the address, or name its authority's \
         certificate in SSL_CERT_FILE"
    )]
    Untrusted { host: String, cause: String },
    #[error("{host} stalled for {seconds} seconds; try again later")]
    Stalled { host: String, seconds: u64 },
    #[error("the download of {what} was cut off after {received} bytes; try again")]
    CutOff { what: String, received: u64 },
    #[error("{from} leads to {to}, which is not HTTPS; ask its owner for an HTTPS address")]
    Insecure { from: String, to: String },
    #[error("{what} was answered with {status}{detail}; {}", remedy(*status))]
    Refused { what: String, status: StatusCode, detail: String },
    #[error("{what} {fault}; check the address, or tell its owner")]
    Malformed { what: String, fault: &'static str },
    #[error("{0} was not found; check its address, name and tag")]
    NotFound(String),

    #[error("{host} wants a login for {name}; check the name, and run `docker login {host}`")]
    NoLogin { host: String, name: String },
    #[error(
        "{host} refused the stored login for {name}; check the name and the account's rights, \
         or run `docker login {host}` again"
    )]
    LoginRefused { host: String, name: String },
    #[error(
        "cannot get the stored login for {host}: {cause}; mend Docker's config.json, or run \
         `docker login {host}` again"
    )]
    LoginUnreadable { host: String, cause: String },

    #[error(
        "{what} is larger than the limit of {}; check that it is the right one",
        ByteSize(*limit)
    )]
    TooLarge { what: String, limit: u64 },
    #[error(
        "{what} has the digest {found}, not the expected {expected}; it was changed or damaged, \
         so ask its publisher before you update to it"
    )]
    WrongDigest { what: String, expected: Digest, found: Digest },
    #[error(
        "{what} is {found}, not a WebAssembly artifact; name one with one application/wasm layer"
    )]
    NotWasm { what: String, found: &'static str },

    #[error("{0} has no signature; ask its publisher to sign it with `cosign sign --key`")]
    Unsigned(String),
    #[error(
        "{0} has no signature beside it; ask its publisher to add one with \
         `cosign sign-blob --key KEY --bundle FILE.sigstore.json FILE`"
    )]
    UnsignedFile(String),
    #[error(
        "{0} has no valid signature by this key; check that the key is its publisher's, and that \
         this very version was signed"
    )]
    WrongSignature(String),

    #[error("cannot read {}: {cause}; check the path and its permissions", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot store the download: {0}; check the disk's free space")]
    Write(io::Error),
    #[error("the transfer was interrupted; try again")]
    Interrupted,
}

impl Error {
    /// Whether a later try may succeed with nothing changed here.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Unreachable { .. }
            | Self::Stalled { .. }
            | Self::CutOff { .. }
            | Self::Interrupted => true,
            Self::Refused { status, .. } => is_passing(*status),
            _ => false,
        }
    }
}

fn is_passing(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
}

fn remedy(status: StatusCode) -> &'static str {
    if is_passing(status) { "try again later" } else { "check the address and your access to it" }
}
