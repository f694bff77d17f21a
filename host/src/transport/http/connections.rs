//! Accepts connections, and speaks HTTP on each.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::IntoResponse;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::endpoint::Endpoint;
use super::guard::Door;

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// Also ends idle connections, so it is longer than most clients keep theirs.
const HEADER_TIME: Duration = Duration::from_secs(120);

pub async fn accept(
    endpoint: Arc<Endpoint>,
    listener: TcpListener,
    is_loopback: bool,
    stop: CancellationToken,
) {
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((stream, _)) => drop(endpoint.host.connections.spawn(greet(
                endpoint.clone(),
                stream,
                is_loopback,
                stop.clone(),
            ))),
            // Most likely out of descriptors, which retrying at once would not cure.
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn greet(
    endpoint: Arc<Endpoint>,
    stream: TcpStream,
    is_loopback: bool,
    stop: CancellationToken,
) {
    let site = endpoint.site.read().clone();
    let door = Door { is_loopback, is_secure: site.certificate.is_some() };
    let _ = stream.set_nodelay(true);
    match &site.certificate {
        Some(certificate) => {
            let handshake = timeout(HANDSHAKE_TIME, certificate.acceptor.accept(stream));
            if let Some(Ok(Ok(stream))) = stop.run_until_cancelled(handshake).await {
                Box::pin(converse(endpoint, stream, door, stop)).await;
            }
        }
        // An address that was to be given up may outlast the settings that made it safe.
        None if !is_loopback && !site.is_behind_proxy => {}
        None => converse(endpoint, stream, door, stop).await,
    }
}

async fn converse(
    endpoint: Arc<Endpoint>,
    stream: impl AsyncRead + AsyncWrite + Unpin,
    door: Door,
    stop: CancellationToken,
) {
    let service = service_fn(|request: hyper::Request<_>| {
        let endpoint = &endpoint;
        async move {
            Ok::<_, Infallible>(endpoint.route(request.map(Body::new), door).await.into_response())
        }
    });
    let mut http = http1::Builder::new();
    let mut connection = pin!(
        http.timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIME)
            .serve_connection(TokioIo::new(stream), service)
    );
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
