use docker_credential::DockerCredential::{self, IdentityToken, UsernamePassword};

use super::*;
use crate::login::Login;
use crate::repository::Repository;

const BASIC: &str = "authorization: Basic bWU6aHVudGVyMg==";

type Stored = Result<Option<DockerCredential>, String>;

fn password() -> Stored {
    Ok(Some(UsernamePassword("me".into(), "hunter2".into())))
}

fn challenge(header: &str) -> Reply {
    Reply::status(401).with("www-authenticate", header)
}

fn bearer(tokens: &Server) -> Reply {
    challenge(&format!(r#"Bearer realm="{}",service="a,b""#, tokens.url("/token")))
}

/// Asks for one blob, `times` times, with this in place of what Docker stored.
async fn pull<const N: usize>(
    stored: Stored,
    replies: [Reply; N],
    times: u8,
) -> Result<Server, Error> {
    let (registry, digest) = (Server::start(), Digest::of(b""));
    registry.in_turn(&format!("/v2/demo/blobs/{digest}"), replies);
    let remote: Remote = registry.reference().parse()?;
    let Place::Oci(reference) = remote.place() else { unreachable!() };
    let mut repository = Repository::open(reference, "pull").await?;
    repository.login = Some(Login::new(reference, stored));
    for _ in 0..times {
        repository.blob(digest, "it").await?;
    }
    Ok(registry)
}

#[tokio::test]
async fn a_login_buys_a_token_and_another_when_that_expires() {
    let tokens = Server::start();
    tokens.in_turn("/token", [r#"{"token": "one"}"#, r#"{"access_token": "two"}"#].map(Reply::ok));
    let replies = [bearer(&tokens), Reply::ok(""), bearer(&tokens), Reply::ok("")];
    let registry = pull(password(), replies, 2).await.unwrap();
    assert!(tokens.saw(["GET /token?scope=repository%3Ademo%3Apull&service=a%2Cb ", BASIC]));
    assert!(registry.saw(["Bearer one"]) && registry.saw(["Bearer two"]));
    assert!(!registry.saw([BASIC]));
}

#[tokio::test]
async fn an_identity_token_is_posted_to_the_token_service_alone() {
    let (tokens, other) = (Server::start(), Server::start());
    let identity = || Ok(Some(IdentityToken("hunter2".into())));
    let moved = Reply::status(307).with("location", &other.url("/token"));
    tokens.in_turn("/token", [Reply::ok(r#"{"access_token": "one"}"#), moved]);
    let registry = pull(identity(), [bearer(&tokens), Reply::ok("")], 1).await.unwrap();
    assert!(tokens.saw(["POST /token ", "grant_type=refresh_token&refresh_token=hunter2"]));
    assert!(registry.saw(["Bearer one"]));

    assert_fails(pull(identity(), [bearer(&tokens)], 1).await.map(drop), "307");
    assert!(!other.saw([]));
}

#[tokio::test]
async fn a_broken_credential_helper_does_not_bar_a_public_repository() {
    let tokens = Server::start();
    tokens.on("/token", Reply::ok(r#"{"token": "anyone"}"#));
    let registry =
        pull(Err("it failed".into()), [bearer(&tokens), Reply::ok("")], 1).await.unwrap();
    assert!(registry.saw(["Bearer anyone"]));
}

#[tokio::test]
async fn a_login_does_not_follow_a_redirect_or_answer_another_host() {
    let storage = Server::start();
    storage.on("/a", Reply::status(307).with("location", "/b"));
    storage.in_turn("/b", [Reply::ok(""), bearer(&storage)]);
    let moved = || Reply::status(307).with("location", &storage.url("/a"));

    let registry = pull(password(), [challenge("Basic realm=x"), moved()], 1).await.unwrap();
    assert!(registry.saw([BASIC]));
    assert_fails(pull(password(), [moved()], 1).await.map(drop), "401");
    assert!(!storage.saw(["authorization"]) && !storage.saw(["/token"]));
}

#[tokio::test]
async fn a_refusal_says_what_is_wrong_with_the_login() {
    let tokens = Server::start();
    tokens.on("/token", Reply::status(401));
    for refusal in [challenge("Basic realm=x"), bearer(&tokens)] {
        for (stored, words) in [
            (Ok(None), "wants a login"),
            (password(), "refused the stored login"),
            (Err("it failed".into()), "it failed"),
        ] {
            assert_fails(pull(stored, [refusal.clone()], 1).await.map(drop), words);
        }
    }
}
