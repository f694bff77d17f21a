use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;

use super::{after_pasting_the_remedy, assert_unharmed, reconfigure, start, unruly};
use crate::support::site::Site;
use crate::support::{Pegboard, assert_mentions, entry, guests, wait_until};

fn fetch_from(site: &Site) -> String {
    format!("[plugins.fetch]\nallow.hosts = ['127.0.0.1:{}']\n", site.port)
}

#[test]
fn the_line_in_a_denial_allows_the_host() {
    let url = json!({"url": Site::start(None).url("/page")});
    assert_eq!(after_pasting_the_remedy("fetch", "[plugins.fetch]", "fetch__get", url), "# Ferns");
}

#[test]
fn a_wildcard_does_not_reach_loopback() {
    let site = Site::start(None);
    let (board, mut client) = start("fetch", "[plugins.fetch]\nallow.hosts = ['*']");
    let by_name = json!({"url": format!("http://localhost:{}/page", site.port)});
    client.error("fetch__get", json!({"url": site.url("/page")}));
    let error = client.error("fetch__get", by_name.clone());
    assert_eq!(site.connections.load(Relaxed), 0);
    reconfigure(&board, "fetch", &format!("[plugins.fetch]\n{}", error.lines().last().unwrap()));
    assert_eq!(client.text("fetch__get", by_name), "# Ferns");
}

#[test]
fn a_grant_gives_nothing_that_the_plugin_does_not_declare() {
    let site = Site::start(None);
    let (_board, mut client) = start("u", &unruly("allow.hosts = ['127.0.0.1']"));
    assert_mentions(&client.error("u__get", json!({"url": site.url("/")})), &["does not declare"]);
    assert_eq!(site.connections.load(Relaxed), 0);
}

#[test]
fn each_redirect_is_checked_and_credentials_stay_with_their_host() {
    let (site, other) = (Site::start(None), Site::start(None));
    let credential = format!("credentials.'127.0.0.1:{}'.X-Token = 'hush'\n", site.port);
    let (board, mut client) = start("fetch", &(fetch_from(&site) + &credential));
    let redirected = json!({"url": site.url(&format!("/to/{}", other.url("/")))});
    assert_mentions(&client.text("fetch__get", json!({"url": site.url("/")})), &["x-token: hush"]);
    assert_mentions(&client.error("fetch__get", redirected.clone()), &[&other.port.to_string()]);
    assert_eq!(other.connections.load(Relaxed), 0);

    reconfigure(
        &board,
        "fetch",
        &format!("[plugins.fetch]\nallow.hosts = ['127.0.0.1']\n{credential}"),
    );
    let seen = client.text("fetch__get", redirected);
    assert!(seen.starts_with("GET / ") && !seen.contains("hush"), "{seen}");
}

#[test]
fn fetch_sends_bodies_pages_results_and_keeps_its_connection() {
    let site = Site::start(None);
    let (_board, mut client) = start("fetch", &fetch_from(&site));
    let sent = client
        .result("fetch__request", json!({"method": "PUT", "url": site.url("/a"), "body": "fern"}));
    let seen = sent["structuredContent"]["body"].as_str().unwrap();
    assert!(seen.starts_with("PUT /a ") && seen.ends_with("\r\n\r\nfern"), "{seen}");
    assert_mentions(
        &client.text("fetch__get", json!({"url": site.url("/page"), "limit": 4})),
        &["# Fe", "offset=4"],
    );
    assert_eq!(client.text("fetch__get", json!({"url": site.url("/page"), "offset": 4})), "rns");
    for _ in 0..20 {
        assert_eq!(client.text("fetch__get", json!({"url": site.url("/deep")})), "bottom");
    }
    assert!(site.connections.load(Relaxed) < 10);
}

#[test]
fn a_response_that_never_ends_or_never_comes_is_an_error() {
    let site = Site::start(None);
    let (board, mut client) = start("fetch", &fetch_from(&site));
    assert_mentions(&client.error("fetch__get", json!({"url": site.url("/endless")})), &["32 MiB"]);
    assert_unharmed(&board, 256);
    reconfigure(&board, "fetch", &(fetch_from(&site) + "timeout = '1s'"));
    assert_mentions(
        &client.error("fetch__get", json!({"url": site.url("/silent")})),
        &["timed out"],
    );
}

#[test]
fn https_needs_a_trusted_certificate_for_the_name() {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    #[expect(deprecated, reason = "the provider that the host uses")]
    let provider = rustls::crypto::ring::default_provider().into();
    let tls = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key);
    let site = Site::start(Some(Arc::new(tls.unwrap())));
    let board = Pegboard::with("[plugins.fetch]\nallow.hosts = ['localhost', '127.0.0.1']");
    let at = |host| json!({"url": format!("https://{host}:{}/page", site.port)});
    board.plugin("fetch");
    assert_mentions(&board.client().error("fetch__get", at("localhost")), &["certificate"]);
    board.run(&["stop"]);

    fs::write(board.path("roots.pem"), made.cert.pem()).unwrap();
    let mut host =
        board.command(&["serve"]).env("SSL_CERT_FILE", board.path("roots.pem")).spawn().unwrap();
    wait_until(|| board.has_host());
    assert_eq!(board.client().text("fetch__get", at("localhost")), "# Ferns");
    assert_mentions(&board.client().error("fetch__get", at("127.0.0.1")), &["certificate"]);
    board.run(&["stop"]);
    host.wait().unwrap();
}

#[test]
fn a_missing_setting_or_credential_fails_the_plugin_by_name() {
    let (site, board) = (Site::start(None), Pegboard::new());
    let needy =
        entry("n", &guests::build("needy", "wasm32-wasip2")) + "allow.hosts = ['127.0.0.1']\n";
    let failure = |more: &str| {
        board.configure(&format!("{needy}{more}"));
        board.plugin("n")["error"].as_str().unwrap().to_owned()
    };
    let url = format!("config.url = '{}'\n", site.url("/"));
    assert_mentions(&failure(""), &["`url` is required", "[plugins.n]"]);
    let mistyped = failure(&format!("{url}config.retries = 'often'"));
    assert!(
        mistyped.contains("`retries` must be an integer") && !mistyped.contains("often"),
        "{mistyped}"
    );
    assert_mentions(
        &failure(&format!("{url}config.retries = -1")),
        &["retries` must be at least 0"],
    );
    board.pipe(&["secret", "set", "URL"], "https://Hidden.example/a");
    assert_mentions(&failure("config.url = '${URL}'"), &["Authorization for HOST"]);
    let error = failure(&url);
    assert_mentions(&error, &["Authorization", "settings page"]);

    let line = error.split_once("add ").unwrap().1.split_once(" under").unwrap().0;
    board.pipe(&["secret", "set", "NAME"], "Bearer hush");
    reconfigure(&board, "n", &format!("{needy}{url}config.retries = '3'\n{line}"));
    let mut client = board.client();
    assert_mentions(&client.text("n__get", json!({})), &["authorization: Bearer hush"]);
    assert_eq!(client.text("n__retries", json!({})), "3");
    assert_mentions(
        &client.error("n__get", json!({"url": Site::start(None).url("/")})),
        &["does not declare"],
    );
}
