//! The host's certificate.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::home::read_text;
use crate::http_client::cryptography;

#[derive(Clone)]
pub struct Certificate {
    pub acceptor: TlsAcceptor,
    /// Of the two files, so that they are parsed only when they change.
    digest: blake3::Hash,
}

impl Certificate {
    pub fn read([cert_file, key_file]: &[PathBuf; 2], before: Option<Self>) -> Result<Self> {
        let (chain, key) = (read_text(cert_file)?, read_text(key_file)?);
        let digest =
            blake3::Hasher::new().update(chain.as_bytes()).update(key.as_bytes()).finalize();
        if let Some(unchanged) = before.filter(|it| it.digest == digest) {
            return Ok(unchanged);
        }
        let chain =
            CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
        let chain = chain.filter(|it| !it.is_empty()).with_context(|| {
            format!(
                "{} is missing or holds no PEM certificate; correct tls.cert",
                cert_file.display()
            )
        })?;
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok().with_context(|| {
            format!(
                "{} is missing or holds no unencrypted PEM private key; correct tls.key",
                key_file.display()
            )
        })?;
        let config = ServerConfig::builder_with_provider(cryptography().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key);
        let config = config.context("tls.cert and tls.key do not make a pair")?;
        Ok(Self { acceptor: Arc::new(config).into(), digest })
    }
}
