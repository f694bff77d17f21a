//! `wasi:http`. A name is checked before the request, and each address after it is resolved; the
//! connection is made to the very address that passed. Redirects are the guest's to follow, so each
//! is checked like any other request.

use std::error::Error as _;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, LazyLock, OnceLock};
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::uri::Scheme;
use http::{Method, Request, Response, Uri};
use http_body_util::BodyExt;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::{CallServices, Denial, Permissions};

/// For each instance, counted until the response's body is dropped.
const MAX_REQUESTS: usize = 16;
/// For each plugin.
const MAX_LOOKUPS: usize = 8;
const BODY_CHUNK: usize = 64 << 10;

/// The system's root certificates. Reading them takes a while, so plain HTTP does not.
static TLS: LazyLock<Result<rustls::ClientConfig, rustls::Error>> = LazyLock::new(|| {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but aws-lc takes minutes to build"
    )]
    let builder = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    );
    Ok(builder
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
});

/// One plugin's connections. No other reuses them, since they were checked against its grants.
pub struct Network {
    connector: Connector,
    plain: OnceLock<Client<Connector, WasiBody>>,
    secure: tokio::sync::OnceCell<Client<HttpsConnector<Connector>, WasiBody>>,
}

impl Network {
    pub fn new(permissions: Arc<Permissions>) -> Self {
        Self {
            connector: Connector { permissions, lookups: Arc::new(Semaphore::new(MAX_LOOKUPS)) },
            plain: OnceLock::new(),
            secure: tokio::sync::OnceCell::new(),
        }
    }

    async fn send(
        &self,
        mut request: Request<WasiBody>,
        call: &dyn CallServices,
    ) -> Result<Response<WasiBody>, Error> {
        let deny = |denial: &Denial| {
            call.note_denial(denial.clone());
            Error::HttpRequestDenied
        };
        let uri = request.uri().clone();
        let (name, port) = destination(&uri).ok_or(Error::HttpRequestUriInvalid)?;
        // One opens a tunnel, and the other sends the credentials back.
        if matches!(*request.method(), Method::CONNECT | Method::TRACE) {
            return Err(Error::HttpRequestMethodInvalid);
        }
        let (permissions, is_secure) =
            (&self.connector.permissions, uri.scheme() == Some(&Scheme::HTTPS));
        permissions.check_host(name, port).map_err(|denial| deny(&denial))?;
        for (header, value) in permissions.credentials_for(name, port, is_secure) {
            request.headers_mut().insert(header, value);
        }
        let sent = if is_secure {
            self.secure.get_or_try_init(|| self.secure_client()).await?.request(request)
        } else {
            self.plain.get_or_init(|| pooled().build(self.connector.clone())).request(request)
        };
        let response = sent.await.map_err(|error| {
            let causes: Vec<_> =
                std::iter::successors(error.source(), |&cause| cause.source()).collect();
            match causes.iter().find_map(|cause| cause.downcast_ref()) {
                Some(denial) => deny(denial),
                None => failure(causes.last().copied().unwrap_or(&error)),
            }
        })?;
        Ok(response.map(|body| body.map_err(|error| failure(&error)).boxed_unsync()))
    }

    async fn secure_client(&self) -> Result<Client<HttpsConnector<Connector>, WasiBody>, Error> {
        let tls =
            tokio::task::spawn_blocking(|| TLS.clone()).await.map_err(|error| failure(&error))?;
        let builder =
            HttpsConnectorBuilder::new().with_tls_config(tls.map_err(|error| failure(&error))?);
        Ok(pooled()
            .build(builder.https_only().enable_http1().wrap_connector(self.connector.clone())))
    }
}

fn pooled() -> hyper_util::client::legacy::Builder {
    let mut builder = Client::builder(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).pool_max_idle_per_host(MAX_REQUESTS);
    builder
}

fn failure(cause: &dyn std::error::Error) -> Error {
    Error::InternalError(Some(cause.to_string()))
}

fn destination(uri: &Uri) -> Option<(&str, u16)> {
    let authority = uri.authority().filter(|it| !it.as_str().contains('@'))?;
    Some((
        authority.host(),
        authority.port_u16().unwrap_or(if uri.scheme() == Some(&Scheme::HTTPS) { 443 } else { 80 }),
    ))
}

#[derive(Clone)]
struct Connector {
    permissions: Arc<Permissions>,
    lookups: Arc<Semaphore>,
}

impl Connector {
    /// A lookup cannot be cancelled, so it takes a thread of its own and none that the host needs.
    async fn resolve(&self, name: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let turn = self.lookups.clone().acquire_owned().await;
        let (name, (found, addresses)) =
            (name.trim_matches(['[', ']']).to_owned(), tokio::sync::oneshot::channel());
        std::thread::Builder::new().name("lookup".into()).spawn(move || {
            let _ = found.send((name, port).to_socket_addrs().map(Vec::from_iter));
            drop(turn);
        })?;
        addresses.await.map_err(io::Error::other)?
    }
}

impl tower_service::Service<Uri> for Connector {
    type Response = TokioIo<TcpStream>;
    type Error = Box<dyn std::error::Error + Send + Sync>;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let (connector, permissions) = (self.clone(), self.permissions.clone());
        async move {
            let (name, port) =
                destination(&uri).ok_or(io::Error::from(io::ErrorKind::InvalidInput))?;
            let mut addresses = connector.resolve(name, port).await?;
            // A route to IPv6 that leads nowhere is common, and would cost a whole time-out.
            addresses.sort_by_key(|address| address.is_ipv6());
            let first = addresses.first().map(|address| permissions.check_address(*address));
            addresses.retain(|address| permissions.check_address(*address).is_ok());
            if let (Some(Err(denial)), true) = (first, addresses.is_empty()) {
                return Err(denial.into());
            }
            let stream = TcpStream::connect(&*addresses).await?;
            stream.set_nodelay(true)?;
            Ok(TokioIo::new(stream))
        }
        .boxed()
    }
}

pub struct Hooks {
    network: Arc<Network>,
    requests: Arc<Semaphore>,
    pub call: Option<Arc<dyn CallServices>>,
}

impl Hooks {
    pub fn new(network: Arc<Network>) -> Self {
        Self { network, requests: Arc::new(Semaphore::new(MAX_REQUESTS)), call: None }
    }
}

type Completion = Box<dyn Future<Output = Result<(), Error>> + Send>;

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Completion,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Completion), Error>> + Send> {
        let (network, call, turn) =
            (self.network.clone(), self.call.clone(), self.requests.clone().try_acquire_owned());
        let patience = options.and_then(|it| {
            it.first_byte_timeout?.checked_add(it.connect_timeout.unwrap_or_default())
        });
        Box::new(async move {
            let (call, turn) = (
                call.ok_or(Error::HttpRequestDenied)?,
                turn.map_err(|_| Error::ConnectionLimitReached)?,
            );
            let response = match (patience, network.send(request, &*call)) {
                (Some(patience), sending) => tokio::time::timeout(patience, sending)
                    .await
                    .map_err(|_| Error::HttpResponseTimeout)?,
                (None, sending) => sending.await,
            };
            let counted =
                move |body: WasiBody| body.map_frame(move |frame| (frame, &turn).0).boxed_unsync();
            Ok((response?.map(counted), Box::new(std::future::ready(Ok(()))) as Completion))
        })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK
    }
}
