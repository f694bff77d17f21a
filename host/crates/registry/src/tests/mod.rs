mod logins;
mod server;
mod signatures;
mod sources;
mod transfers;

use std::io::{Read, Seek};

use serde_json::{Value, json};

use crate::manifest::{MANIFEST_TYPE, WASM_TYPE};
use crate::*;
use server::{Reply, Server};

/// One that holds nothing.
const COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";
const PLAIN: Fetch = Fetch { pinned: None, key: None, max_bytes: 1 << 20, progress: &|_, _| {} };

async fn get(source: &str, options: Fetch<'_>) -> Result<(Pin, Vec<u8>), Error> {
    let (mut file, mut bytes) = (tempfile::tempfile().unwrap(), Vec::new());
    let pin = fetch(&source.parse()?, options, file.try_clone().unwrap()).await?;
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    Ok((pin, bytes))
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T, Error>, words: &str) -> Error {
    let error = outcome.unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
    error
}

/// The server as a registry with the repository `demo`.
impl Server {
    fn reference(&self) -> String {
        format!("oci://{}/demo:1", self.address)
    }

    fn layer(&self, media_type: &str, bytes: &[u8]) -> Value {
        let digest = Digest::of(bytes);
        self.on(&format!("/v2/demo/blobs/{digest}"), Reply::ok(bytes));
        json!({ "mediaType": media_type, "digest": digest, "size": bytes.len() })
    }

    fn manifest(&self, tag: &str, manifest: Value) -> Digest {
        let text = manifest.to_string();
        let digest = Digest::of(text.as_bytes());
        for version in [tag, &digest.to_string()] {
            self.on(&format!("/v2/demo/manifests/{version}"), Reply::ok(&text));
        }
        digest
    }

    fn push(&self, component: &[u8]) -> Digest {
        self.manifest("1", json!({ "layers": [self.layer(WASM_TYPE, component)] }))
    }
}
