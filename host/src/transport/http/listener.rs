//! Chooses the address, and moves when the configuration does.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;

use super::connections;
use super::endpoint::{Endpoint, Site};
use super::tls::Certificate;
use crate::config::{Config, Listen};
use crate::home::{Home, read_text, replace_file};
use crate::host::Host;

const DEFAULT_PORT: u16 = 7411;

#[derive(Default)]
pub struct Http {
    endpoint: Option<Arc<Endpoint>>,
    serving: Option<Serving>,
}

struct Serving {
    wanted: Option<Listen>,
    address: SocketAddr,
    stop: DropGuard,
    accepting: JoinHandle<()>,
}

impl Http {
    /// For a client on this machine.
    pub fn url(&self) -> Option<String> {
        let mut address = self.serving.as_ref()?.address;
        if address.ip().is_unspecified() {
            address.set_ip(if address.is_ipv4() {
                Ipv4Addr::LOCALHOST.into()
            } else {
                Ipv6Addr::LOCALHOST.into()
            });
        }
        let is_secure = self.endpoint.as_ref()?.site.read().certificate.is_some();
        Some(format!("http{}://{address}/mcp", if is_secure { "s" } else { "" }))
    }

    /// If the new settings or address cannot be had, the old ones go on serving, unless the two
    /// addresses overlap.
    pub async fn configure(
        &mut self,
        host: &Arc<Host>,
        config: &Config,
        wanted: Option<Listen>,
    ) -> Result<()> {
        let endpoint = self
            .endpoint
            .get_or_insert_with(|| Arc::new(Endpoint::new(host.clone(), false)))
            .clone();
        host.keys.follow_home_key(&host.home, config.auth)?;
        config.check_exposure(wanted).map_err(|conflict| anyhow::anyhow!(conflict.message))?;
        let before = endpoint.site.read().certificate.clone();
        let certificate = config
            .tls
            .files(&host.home)
            .map(|files| Certificate::read(&files, before))
            .transpose()?;
        let public_url = config.public_url.clone();
        *endpoint.site.write() =
            Arc::new(Site { certificate, is_behind_proxy: config.tls.by_proxy, public_url });

        if self.serving.as_ref().is_some_and(|serving| serving.wanted == wanted) {
            return Ok(());
        }
        let address = wanted.map(|it| it.0).or_else(|| remembered(&host.home));
        if let Some(serving) = self.serving.as_mut().filter(|it| Some(it.address) == address) {
            serving.wanted = wanted;
            return Ok(());
        }
        // The address for all interfaces overlaps every other with its port.
        let overlaps = |old: &mut Serving| {
            address.is_some_and(|new| {
                new.port() == old.address.port()
                    && (new.ip().is_unspecified() || old.address.ip().is_unspecified())
            })
        };
        if let Some(Serving { stop, accepting, .. }) = self.serving.take_if(overlaps) {
            drop(stop);
            accepting.await?;
        }
        let listener = match address {
            Some(address) => TcpListener::bind(address).with_context(|| {
                format!("cannot listen on {address}; end the program that has it, or set `listen` in pegboard.toml")
            })?,
            None => bind_first(&host.home)?,
        };
        listener.set_nonblocking(true)?;
        let (address, stop) = (listener.local_addr()?, host.stopping.child_token());
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let accepting = tokio::spawn(connections::accept(
            endpoint,
            listener,
            address.ip().is_loopback(),
            stop.clone(),
        ));
        self.serving = Some(Serving { wanted, address, stop: stop.drop_guard(), accepting });
        Ok(())
    }
}

/// Opens an endpoint on loopback that takes only runs' keys, and returns its URL. It does not depend
/// on `listen`, `tls` or `auth`, which may change while a run is under way.
pub async fn serve_runs(host: &Arc<Host>) -> Result<String> {
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
    let listener = listener.context("cannot listen on 127.0.0.1 for the run's calls")?;
    let (url, endpoint) =
        (format!("http://{}/mcp", listener.local_addr()?), Endpoint::new(host.clone(), true));
    tokio::spawn(connections::accept(Arc::new(endpoint), listener, true, host.stopping.clone()));
    Ok(url)
}

fn remembered(home: &Home) -> Option<SocketAddr> {
    Some((Ipv4Addr::LOCALHOST, read_text(&home.port()).ok()?.trim().parse().ok()?).into())
}

/// Clients are configured with the port, so a home keeps the one that it first had.
fn bind_first(home: &Home) -> Result<TcpListener> {
    let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, DEFAULT_PORT)) {
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        }
        bound => bound,
    };
    let listener = listener.context("cannot listen on 127.0.0.1")?;
    replace_file(&home.port(), &format!("{}\n", listener.local_addr()?.port()))?;
    Ok(listener)
}
