//! TLS, addresses beyond loopback, and `public_url`.

use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpStream;

use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::status_of;
use crate::support::{PATIENCE, Pegboard, Web, assert_mentions, wait_until};

pub const TLS: &str = "tls = { cert = 'cert.pem', key = 'key.pem' }\n";
const HEALTH: &[u8] = b"GET /healthz HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\r\n";

/// Puts a new certificate and its key where [`TLS`] names them.
pub fn certify(board: &Pegboard) -> CertificateDer<'static> {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(board.path("cert.pem"), made.cert.pem()).unwrap();
    fs::write(board.path("key.pem"), made.signing_key.serialize_pem()).unwrap();
    made.cert.der().clone()
}

fn port_of(board: &Pegboard) -> u16 {
    let url = board.status()["url"].take();
    url.as_str().unwrap().trim_end_matches("/mcp").rsplit(':').next().unwrap().parse().unwrap()
}

fn connect(port: u16) -> TcpStream {
    let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream
}

fn is_healthy(mut stream: impl Read + Write) -> bool {
    let mut start = [0; 12];
    let exchange: io::Result<()> = stream.write_all(HEALTH).and(stream.read_exact(&mut start));
    exchange.is_ok() && start == *b"HTTP/1.1 200"
}

fn serves_with(port: u16, trusted: &CertificateDer) -> bool {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.clone()).unwrap();
    #[expect(deprecated, reason = "the provider that the host uses")]
    let provider = rustls::crypto::ring::default_provider().into();
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let tls = ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
    is_healthy(StreamOwned::new(tls, connect(port)))
}

#[test]
fn tls_is_all_that_is_served_and_a_new_certificate_needs_no_restart() {
    let board = Pegboard::with(TLS);
    let first = certify(&board);
    let port = port_of(&board);
    let _silent = connect(port);

    assert_eq!(board.status()["url"], format!("https://127.0.0.1:{port}/mcp"));
    assert!(!is_healthy(connect(port)));
    assert!(serves_with(port, &first));

    fs::write(board.path("cert.pem"), "half saved").unwrap();
    assert!(serves_with(port_of(&board), &first));

    let second = certify(&board);
    wait_until(|| serves_with(port, &second));
    assert!(!serves_with(port, &first));
}

#[test]
fn a_missing_certificate_never_means_plain_http() {
    let board = Pegboard::with(TLS);

    assert_mentions(&board.fail(&["serve"]), &["cert.pem"]);
}

#[test]
fn an_address_beyond_loopback_needs_tls_or_a_proxy_and_always_a_key() {
    let board = Pegboard::new();
    certify(&board);
    let by_proxy = "tls = { by_proxy = true }\n";

    for address in ["0.0.0.0:7411", "[::]:7411", "192.0.2.1:7411"] {
        for (settings, fault) in [
            (String::new(), Some("tls")),
            ("tls = { by_proxy = false }".to_owned(), Some("tls")),
            ("tls = { cert = 'cert.pem' }".to_owned(), Some("key")),
            ("public_url = 'https://board.example'".to_owned(), Some("tls")),
            (format!("{TLS}auth = 'none'"), Some("auth")),
            (format!("{by_proxy}auth = 'none'"), Some("auth")),
            (TLS.to_owned(), None),
            (by_proxy.to_owned(), None),
        ] {
            fs::write(board.path("pegboard.toml"), format!("listen = '{address}'\n{settings}"))
                .unwrap();
            match fault {
                Some(field) => assert_mentions(&board.fail(&["config", "check"]), &[field]),
                None => assert_mentions(&board.run(&["config", "check"]), &["is valid"]),
            }
        }
    }
}

#[test]
fn the_listen_flag_is_held_to_the_same_rules() {
    for (config, field) in [("", "tls"), ("auth = 'none'\ntls = { by_proxy = true }", "auth")] {
        let board = Pegboard::with(config);
        assert_mentions(&board.fail(&["serve", "--listen", "0.0.0.0:0"]), &[field]);
    }
}

#[test]
fn behind_a_proxy_every_address_is_served_with_a_key() {
    let board = Pegboard::new();
    fs::write(board.path("pegboard.toml"), "listen = '0.0.0.0:0'\ntls = { by_proxy = true }")
        .unwrap();

    let web = Web::new(format!("http://127.0.0.1:{}/mcp", port_of(&board)), board.web().key);

    assert_eq!([status_of(&web), status_of(&web.without("authorization"))], [200, 401]);
}

#[test]
fn the_public_url_is_accepted_as_host_and_origin() {
    let board = Pegboard::new();
    let local = board.web();
    let public = local.with("host", "board.example");
    assert_eq!(status_of(&public), 403);

    board.configure("public_url = 'https://board.example'");

    wait_until(|| status_of(&public) == 200);
    for (header, value, expected) in [
        ("host", "Board.Example:443", 200),
        ("host", "localhost", 200),
        ("origin", "https://board.example", 200),
        ("host", "board.example.other.example", 403),
        ("host", "sub.board.example", 403),
        ("origin", "http://board.example", 403),
        ("origin", "https://board.example:8443", 403),
        ("origin", "https://board.example.other.example", 403),
        ("authorization", "Bearer wrong", 401),
    ] {
        assert_eq!(status_of(&public.with(header, value)), expected, "{header}: {value}");
    }
    let through_a_proxy_that_rewrites_host = local.with("origin", "https://board.example");
    assert_eq!(status_of(&through_a_proxy_that_rewrites_host), 200);
}
