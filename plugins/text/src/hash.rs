use data_encoding::HEXLOWER;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::Digest;

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Algorithm {
    Sha256,
    Sha384,
    Sha512,
    Sha1,
    Md5,
    Blake3,
}

/// Returns the hash of a text's UTF-8 bytes, in lower-case hex.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn hash(text: &str, #[default(Algorithm::Sha256)] algorithm: Algorithm) -> String {
    match algorithm {
        Algorithm::Sha256 => HEXLOWER.encode(&sha2::Sha256::digest(text)),
        Algorithm::Sha384 => HEXLOWER.encode(&sha2::Sha384::digest(text)),
        Algorithm::Sha512 => HEXLOWER.encode(&sha2::Sha512::digest(text)),
        Algorithm::Sha1 => HEXLOWER.encode(&sha1::Sha1::digest(text)),
        Algorithm::Md5 => HEXLOWER.encode(&md5::Md5::digest(text)),
        Algorithm::Blake3 => HEXLOWER.encode(blake3::hash(text.as_bytes()).as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_of_abc_start_as_published() {
        for (algorithm, start) in [
            (Algorithm::Sha256, "ba7816bf8f01cfea"),
            (Algorithm::Sha384, "cb00753f45a35e8b"),
            (Algorithm::Sha512, "ddaf35a193617aba"),
            (Algorithm::Sha1, "a9993e364706816a"),
            (Algorithm::Md5, "900150983cd24fb0"),
            (Algorithm::Blake3, "6437b3ac38465133"),
        ] {
            assert_eq!(&hash("abc", algorithm)[..16], start);
        }
    }
}
