//! Lays a component out as a CNCF Wasm OCI artifact.

use bytes::Bytes;
use serde_json::{Value, json};
use wasmparser::{BinaryReaderError, Parser, Payload};

use crate::manifest::{MANIFEST_TYPE, TITLE, WASM_TYPE};
use crate::{Digest, Error};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
/// Readers require a time, but the real one would change the digest of the same bytes.
const CREATED: &str = "1970-01-01T00:00:00Z";

pub struct Artifact {
    pub component: Vec<u8>,
    pub name: String,
    pub version: String,
}

pub struct Layout {
    pub component: Blob,
    pub config: Blob,
    pub manifest: Blob,
}

pub struct Blob {
    pub digest: Digest,
    pub bytes: Bytes,
}

impl Artifact {
    /// Blocks while it hashes.
    pub(crate) fn lay_out(self) -> Result<Layout, Error> {
        if !Parser::is_component(&self.component) {
            return Err(Error::NotComponent);
        }
        let world = world_of(&self.component).map_err(|_| Error::NotComponent)?;
        let component = Blob::new(self.component);
        let config = Blob::of_json(&json!({
            "created": CREATED,
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [component.digest],
            "component": world,
        }));
        // `oras pull` takes the title for a path.
        let stem = self.name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        let mut layer = component.descriptor(WASM_TYPE);
        layer["annotations"] = json!({ TITLE: format!("{stem}.wasm") });
        let manifest = Blob::of_json(&json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "config": config.descriptor(CONFIG_TYPE),
            "layers": [layer],
            "annotations": { TITLE: self.name, "org.opencontainers.image.version": self.version },
        }));
        Ok(Layout { component, config, manifest })
    }
}

impl Blob {
    fn new(bytes: Vec<u8>) -> Self {
        Self { digest: Digest::of(&bytes), bytes: bytes.into() }
    }

    fn of_json(value: &Value) -> Self {
        Self::new(value.to_string().into_bytes())
    }

    fn descriptor(&self, media_type: &str) -> Value {
        json!({ "mediaType": media_type, "digest": self.digest, "size": self.bytes.len() })
    }
}

/// The names that the outermost component imports and exports.
fn world_of(component: &[u8]) -> Result<Value, BinaryReaderError> {
    let (mut imports, mut exports, mut depth) = (Vec::new(), Vec::new(), 0);
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok(json!({ "exports": exports, "imports": imports }))
}
