//! Answers a registry's challenge with the login that Docker stored for it.
//!
//! Invariant: a login goes only to its registry, or to the token service which that names.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use data_encoding::BASE64;
use docker_credential::{CredentialRetrievalError as Fault, DockerCredential};
use http_auth::{ChallengeParser, ChallengeRef};
use reqwest::header::{HeaderValue, WWW_AUTHENTICATE};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::http::{Http, Request, Response};
use crate::remote::Reference;
use crate::{Error, blocking};

/// Long enough for a person to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TOKEN: u64 = 1 << 20;

pub struct Login {
    host: String,
    name: String,
    /// Why it could not be read matters only if the registry refuses a stranger.
    stored: Result<Option<DockerCredential>, String>,
}

impl Login {
    pub async fn find(reference: &Reference) -> Result<Self, Error> {
        let server = reference.login_name().to_owned();
        let lookup = blocking(move || Ok(look_up(&server)));
        let stored = tokio::time::timeout(HELPER_TIMEOUT, lookup).await;
        let stored = stored.unwrap_or(Ok(Err("the credential helper gave no answer".into())))?;
        Ok(Self::new(reference, stored))
    }

    pub fn new(reference: &Reference, stored: Result<Option<DockerCredential>, String>) -> Self {
        Self { host: reference.host.clone(), name: reference.name.clone(), stored }
    }

    /// The `Authorization` that the challenges of `refusal` ask for.
    pub async fn answer(
        &self,
        http: &mut Http,
        refusal: Response,
        actions: &str,
    ) -> Result<HeaderValue, Error> {
        let bearer = refusal
            .headers(WWW_AUTHENTICATE)
            .flat_map(|header| ChallengeParser::new(header).flatten())
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"));
        let Some(bearer) = bearer else { return self.basic().ok_or_else(|| self.denial()) };
        let realm = parameter(&bearer, "realm");
        let realm = realm.ok_or_else(|| refusal.malformed("names no token service"))?;
        let mut query = vec![("scope", format!("repository:{}:{actions}", self.name))];
        query.extend(parameter(&bearer, "service").map(|service| ("service", service)));
        self.token(http, refusal.link(&realm)?, &query).await
    }

    /// The error for a registry that will not let this login in.
    pub fn denial(&self) -> Error {
        let (host, name) = (self.host.clone(), self.name.clone());
        match &self.stored {
            Ok(Some(_)) => Error::LoginRefused { host, name },
            Ok(None) => Error::NoLogin { host, name },
            Err(cause) => Error::LoginUnreadable { host, cause: cause.clone() },
        }
    }

    fn basic(&self) -> Option<HeaderValue> {
        let Ok(Some(DockerCredential::UsernamePassword(user, password))) = &self.stored else {
            return None;
        };
        secret_header("Basic", &BASE64.encode(format!("{user}:{password}").as_bytes()))
    }

    async fn token(
        &self,
        http: &mut Http,
        realm: Url,
        query: &[(&str, String)],
    ) -> Result<HeaderValue, Error> {
        let what = format!("the token for {}", self.host);
        let mut request = Request::new(Method::GET, realm, &what);
        if let Ok(Some(DockerCredential::IdentityToken(token))) = &self.stored {
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(query)
                .append_pair("client_id", "pegboard")
                .append_pair("grant_type", "refresh_token")
                .append_pair("refresh_token", token)
                .finish();
            request.method = Method::POST;
            request.body = Some(("application/x-www-form-urlencoded", form.into()));
        } else {
            request.url.query_pairs_mut().extend_pairs(query);
            request.authorization = self.basic();
        }
        let response = http.send(&request).await?;
        match response.status() {
            StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                return Err(self.denial());
            }
            // Its complaint might quote the login.
            status if !status.is_success() => {
                return Err(Error::Refused { what, status, detail: String::new() });
            }
            _ => {}
        }
        let malformed = response.malformed("is missing from the token service's answer");
        let body: Value =
            serde_json::from_slice(&response.bytes(MAX_TOKEN).await?).unwrap_or_default();
        let tokens = ["token", "access_token"].map(|name| body[name].as_str().unwrap_or_default());
        let token = tokens.into_iter().find(|token| !token.is_empty());
        token.and_then(|token| secret_header("Bearer", token)).ok_or(malformed)
    }
}

/// What a failed helper printed is left out, because it may be a secret.
fn look_up(server: &str) -> Result<Option<DockerCredential>, String> {
    // The library would find the file too, but cannot tell an absent one from a broken one.
    let set = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let folder = set("DOCKER_CONFIG").or_else(|| Some(set("HOME")?.join(".docker")));
    let Some(path) = folder.map(|folder| folder.join("config.json")) else { return Ok(None) };
    let config = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other.map_err(|error| format!("{}: {error}", path.display()))?,
    };
    match docker_credential::get_credential_from_reader(&*config, server) {
        Ok(credential) => Ok(Some(credential)),
        Err(Fault::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => {
            Ok(None)
        }
        Err(Fault::HelperFailure { helper, .. }) => Err(format!("{helper} failed")),
        Err(Fault::HelperCommunicationError) => Err("the credential helper cannot be run".into()),
        Err(Fault::NoCredentialConfigured) => Ok(None),
        Err(Fault::ConfigReadError) => Err(format!("{} is malformed", path.display())),
        Err(other) => Err(other.to_string().to_lowercase()),
    }
}

fn parameter(challenge: &ChallengeRef, name: &str) -> Option<String> {
    let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.to_unescaped())
}

fn secret_header(scheme: &str, secret: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("{scheme} {secret}")).ok()?;
    value.set_sensitive(true);
    Some(value)
}
