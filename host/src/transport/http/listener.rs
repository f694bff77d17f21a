//! Chooses the address, and moves when the configuration does.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio_util::sync::DropGuard;

use super::endpoint::Endpoint;
use crate::config::{Auth, Listen};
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
    _stop: DropGuard,
}

impl Http {
    pub fn url(&self) -> Option<String> {
        self.serving.as_ref().map(|serving| format!("http://{}/mcp", serving.address))
    }

    /// If the new address cannot be had, the old one goes on serving.
    pub fn configure(
        &mut self,
        host: &Arc<Host>,
        wanted: Option<Listen>,
        auth: Auth,
    ) -> Result<()> {
        let endpoint = match &self.endpoint {
            Some(endpoint) => endpoint,
            None => self.endpoint.insert(Arc::new(Endpoint::new(host.clone()))),
        };
        endpoint.guard.configure(&host.home, auth)?;
        if self.serving.as_ref().is_some_and(|serving| serving.wanted == wanted) {
            return Ok(());
        }
        let address = wanted.map(|it| it.0).or_else(|| remembered(&host.home));
        if let Some(serving) = self.serving.as_mut().filter(|it| Some(it.address) == address) {
            serving.wanted = wanted;
            return Ok(());
        }
        let listener = match address {
            Some(address) => TcpListener::bind(address).with_context(|| {
                format!("cannot listen on {address}; end the program that has it, or set `listen` in pegboard.toml")
            })?,
            None => bind_first(&host.home)?,
        };
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let listener = tokio::net::TcpListener::from_std(listener)?
            .tap_io(|stream| drop(stream.set_nodelay(true)));
        let stop = host.stopping.child_token();
        let server = axum::serve(listener, endpoint.clone().router())
            .with_graceful_shutdown(stop.clone().cancelled_owned());
        host.connections.spawn(server.into_future());
        self.serving = Some(Serving { wanted, address, _stop: stop.drop_guard() });
        Ok(())
    }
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
