//! OAuth for remote servers. `pegboard login` gets the tokens, and the host uses and refreshes them.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    OAuthClientConfig, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use tokio::net::lookup_host;
use tokio::sync::Mutex;
use tokio_util::task::TaskTracker;

use crate::config::contact::Endpoint;
use crate::config::server::ServerId;
use crate::home::{Home, read_text, replace_file};
use crate::http_client::choose_cryptography;

pub struct Login {
    id: ServerId,
    endpoint: Endpoint,
    file: TokenFile,
    /// Also lets only one request refresh the token.
    manager: Mutex<Option<AuthorizationManager>>,
}

#[derive(Clone)]
struct TokenFile {
    path: PathBuf,
    /// A hash of the URL, so that an entry which now names another server does not send it the tokens.
    server: String,
    client_secret: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    server: String,
    client_secret: Option<String>,
    credentials: StoredCredentials,
}

/// A login that waits for the browser to come back.
pub struct Begun(AuthorizationSession);

impl Login {
    pub fn new(home: &Home, id: ServerId, endpoint: Endpoint) -> Self {
        let server = blake3::hash(endpoint.url.as_str().as_bytes()).to_string();
        let file = TokenFile { path: home.login(&id), server, client_secret: None };
        Self { id, endpoint, file, manager: Mutex::default() }
    }

    pub(super) fn is_for(&self, endpoint: &Endpoint) -> bool {
        self.endpoint.url == endpoint.url
    }

    pub(super) fn advice(&self) -> String {
        format!(
            "it wants a login; run `pegboard login {}`, or give it `headers`",
            self.id.as_arguments()
        )
    }

    pub async fn begin(&self, redirect: &Url) -> Result<Begun> {
        let (mut manager, oauth) = (self.new_manager().await?, &self.endpoint.oauth);
        let found =
            manager.resolve_metadata().await.context("cannot find its authorization server")?;
        manager.set_metadata(found.metadata);
        let scopes = if oauth.scopes.is_empty() {
            manager.select_scopes(None, &[])
        } else {
            oauth.scopes.clone()
        };
        // Registering here gives the client's secret, which later refreshes need.
        let (client_id, client_secret) = match &oauth.client_id {
            Some(id) => (id.clone(), oauth.client_secret.clone()),
            None => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let client = manager.register_client("pegboard", redirect.as_str(), &scopes).await;
                let client = client.context("it did not register pegboard as a client; get a client id from its makers, and set oauth.client_id in its entry")?;
                (client.client_id, client.client_secret)
            }
        };
        let mut request = AuthorizationRequest::new(redirect.as_str())
            .with_scopes(scopes)
            .with_preregistered_client(client_id);
        request.client_secret = client_secret.clone();
        manager.set_credential_store(TokenFile { client_secret, ..self.file.clone() });
        Ok(Begun(AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?))
    }

    /// `None` if nobody has logged in. A token that the server has `rejected` is replaced.
    pub(super) async fn token(
        self: &Arc<Self>,
        rejected: Option<&str>,
        tasks: &TaskTracker,
    ) -> Result<Option<String>, String> {
        let (login, rejected) = (self.clone(), rejected.map(str::to_owned));
        // A refresh that is cut short may use up the old refresh token and lose the new one.
        let token = tasks.spawn(async move { login.fresh_token(rejected).await }).await;
        token.map_err(|error| error.to_string())?.map_err(|error| match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => self.advice(),
            // The details may quote what the authorization server sent.
            _ => format!(
                "its token could not be refreshed; if that lasts, run `pegboard login {}`",
                self.id.as_arguments()
            ),
        })
    }

    async fn fresh_token(&self, rejected: Option<String>) -> Result<Option<String>, AuthError> {
        let mut kept = self.manager.lock().await;
        let manager = match (&*kept, kept.is_none().then(|| self.file.read()).flatten()) {
            (Some(manager), _) => manager,
            (None, None) => return Ok(None),
            (None, Some(Saved { client_secret, credentials, .. })) => {
                let mut manager = self.new_manager().await?;
                manager.set_credential_store(TokenFile {
                    client_secret: client_secret.clone(),
                    ..self.file.clone()
                });
                if !manager.initialize_from_store().await? {
                    return Err(AuthError::AuthorizationRequired);
                }
                let mut client =
                    OAuthClientConfig::new(credentials.client_id, self.endpoint.url.as_str());
                client.client_secret = client_secret;
                manager.configure_client(client)?;
                kept.insert(manager)
            }
        };
        let token = manager.get_access_token().await?;
        if Some(&token) != rejected.as_ref() {
            return Ok(Some(token));
        }
        manager.refresh_token().await?;
        manager.get_access_token().await.map(Some)
    }

    async fn new_manager(&self) -> Result<AuthorizationManager, AuthError> {
        choose_cryptography();
        let url = self.endpoint.url.clone();
        let place = (url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned(), 0);
        let is_private = |address: SocketAddr| match address.ip() {
            IpAddr::V4(ip) => ip.is_private(),
            IpAddr::V6(ip) => ip.is_unique_local(),
        };
        // Only a server on a private network may send pegboard to an authorization server on one.
        if lookup_host(place).await.is_ok_and(|mut found| found.all(is_private)) {
            return AuthorizationManager::new_allowing_private_addresses(url).await;
        }
        AuthorizationManager::new(url).await
    }
}

impl Begun {
    pub fn url(&self) -> &str {
        self.0.get_authorization_url()
    }

    /// Saves the tokens.
    pub async fn finish(&self, redirected_to: &Url) -> Result<()> {
        Ok(self.0.handle_callback_url(redirected_to.as_str()).await.map(drop)?)
    }
}

impl TokenFile {
    fn read(&self) -> Option<Saved> {
        let saved: Saved = serde_json::from_str(&read_text(&self.path).ok()?).ok()?;
        (saved.server == self.server).then_some(saved)
    }
}

#[async_trait::async_trait]
impl CredentialStore for TokenFile {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read().map(|saved| saved.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let Self { path, server, client_secret } = self.clone();
        let saved = serde_json::json!(Saved { server, client_secret, credentials });
        replace_file(&path, &saved.to_string())
            .map_err(|error| AuthError::CredentialStoreError(format!("{error:#}")))
    }

    /// The library asks for this when discovery names another authorization server, which a passing
    /// outage can cause. It does not use the tokens then, so they can stay.
    async fn clear(&self) -> Result<(), AuthError> {
        Ok(())
    }
}
