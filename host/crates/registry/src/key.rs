use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use rustls_pki_types::SubjectPublicKeyInfoDer;
use rustls_pki_types::pem::PemObject;

use crate::{Digest, Error};

/// DER has one spelling for a P-256 key (RFC 5480): these bytes, then the point.
pub const P256_HEADER: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
    \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
const POINT_LENGTH: usize = 65;

/// An ECDSA P-256 key, the kind that cosign generates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    point: [u8; POINT_LENGTH],
}

impl PublicKey {
    pub fn from_pem(pem: &str) -> Result<Self, Error> {
        let der = SubjectPublicKeyInfoDer::from_pem_slice(pem.as_bytes()).ok();
        let point = der.and_then(|der| der.strip_prefix(P256_HEADER)?.try_into().ok());
        Ok(Self { point: point.ok_or(Error::BadKey)? })
    }

    /// The digest of its DER form.
    pub fn fingerprint(&self) -> Digest {
        Digest::of(&[P256_HEADER, &self.point].concat())
    }

    pub(crate) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &self.point);
        key.verify(message, signature).is_ok()
    }
}
