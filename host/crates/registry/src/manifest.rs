//! The parts of OCI manifests and indexes that a reader needs.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Digest, Error};

pub const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub const WASM_TYPE: &str = "application/wasm";
pub const TITLE: &str = "org.opencontainers.image.title";

/// What publishers used before the CNCF layout.
const OLDER_WASM_TYPES: [&str; 3] = [
    "application/vnd.wasm.content.layer.v1+wasm",
    "application/vnd.module.wasm.content.layer.v1+wasm",
    "application/vnd.bytecodealliance.wasm.component.layer.v0+wasm",
];
/// What `oras push` calls a file when it is given no type.
const DEFAULT_TYPE: &str = "application/vnd.oci.image.layer.v1.tar";
const CONTAINER_CONFIGS: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

/// A manifest has layers, and an index has manifests.
#[derive(Deserialize)]
pub struct Manifest {
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    pub artifact_type: Option<String>,
    annotations: Option<BTreeMap<String, String>>,
}

impl Manifest {
    pub fn parse(bytes: &[u8], what: &str) -> Result<Self, Error> {
        serde_json::from_slice(bytes).map_err(|_| Error::Malformed {
            what: what.to_owned(),
            fault: "is not an OCI manifest with SHA-256 digests",
        })
    }

    pub fn layers(&self) -> &[Descriptor] {
        self.layers.as_deref().unwrap_or_default()
    }

    pub fn manifests(&self) -> &[Descriptor] {
        self.manifests.as_deref().unwrap_or_default()
    }

    /// The one Wasm layer. Others, such as a policy or a README, are left alone.
    pub fn component(&self, what: &str) -> Result<&Descriptor, Error> {
        let mut components = self.layers().iter().filter(|layer| layer.is_wasm());
        let config = self.config.as_ref().map_or("", |config| &config.media_type);
        let found = match (components.next(), components.next()) {
            (Some(only), None) => return Ok(only),
            (Some(_), Some(_)) => "a set of several Wasm files",
            _ if self.manifests.is_some() => "an index of container images or artifacts",
            _ if CONTAINER_CONFIGS.contains(&config) => "a container image",
            _ => "another kind of artifact",
        };
        Err(Error::NotWasm { what: what.to_owned(), found })
    }
}

impl Descriptor {
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(name).map(String::as_str)
    }

    fn is_wasm(&self) -> bool {
        match self.media_type.as_str() {
            WASM_TYPE => true,
            DEFAULT_TYPE => self.annotation(TITLE).is_some_and(|it| it.ends_with(".wasm")),
            other => OLDER_WASM_TYPES.contains(&other),
        }
    }
}
