//! Carries the commands' MCP messages to the host at `PEGBOARD_URL`.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use pegboard::home::Home;
use pegboard::http_client::{self, cause_of};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{StatusCode, Url};
use sse_stream::Sse;
use tokio::runtime::Runtime;

pub struct Remote {
    runtime: Runtime,
    client: reqwest::Client,
    url: Url,
    /// Of the last request.
    events: BoxStream<'static, io::Result<Sse>>,
}

/// For a subcommand that no tool carries, where the same id would name another task or schedule.
pub fn local_home(home: Option<PathBuf>, command: &str) -> Result<Home> {
    ensure!(
        Remote::from_environment()?.is_none(),
        "`{command}` does not work through PEGBOARD_URL; run it on the host's machine, without that variable"
    );
    Home::open(home)
}

impl Remote {
    /// `None` unless the environment names a host.
    pub fn from_environment() -> Result<Option<Self>> {
        let [url, key] = ["PEGBOARD_URL", "PEGBOARD_KEY"]
            .map(|name| std::env::var(name).ok().filter(|it| !it.trim().is_empty()));
        let Some(url) = url else {
            // Going on would act with the operator's rights instead of the key's.
            ensure!(
                key.is_none(),
                "PEGBOARD_KEY is set without PEGBOARD_URL; set both, or neither"
            );
            return Ok(None);
        };
        let mut url = pegboard::config::web_url(url.trim()).context(
            "PEGBOARD_URL must be the host's endpoint, such as https://board.example/mcp",
        )?;
        if url.path() == "/" {
            url.set_path("/mcp");
        }
        if url.scheme() == "http" && !url.host_str().is_some_and(http_client::is_loopback) {
            super::output::remark(
                "warning: PEGBOARD_URL is not HTTPS, so the key crosses the network in the clear",
            );
        }
        let bearer =
            key.map(|key| HeaderValue::from_str(&format!("Bearer {}", key.trim()))).transpose();
        let bearer = bearer
            .ok()
            .context("PEGBOARD_KEY is not a key; set it to what `pegboard key new` printed")?;
        let client =
            http_client::connect(&url, HeaderMap::from_iter(bearer.map(|it| (AUTHORIZATION, it))));
        let client = client.map_err(|error| anyhow!(cause_of(error)))?;
        let runtime = pegboard::process::runtime()?;
        Ok(Some(Self { runtime, client, url, events: stream::empty().boxed() }))
    }

    pub fn send(&mut self, method: &str, name: Option<&str>, message: String) -> Result<()> {
        let request = http_client::post(&self.client, &self.url, message)
            .headers(http_client::routing_headers(method, name));
        let origin = self.url.origin().ascii_serialization();
        let response = self.runtime.block_on(async { request.send().await }).map_err(|error| {
            let advice = if error.is_connect() {
                "check PEGBOARD_URL"
            } else {
                "the call may have taken effect"
            };
            anyhow!("no answer from {origin}: {}; {advice}", cause_of(error))
        })?;
        ensure!(
            response.status() != StatusCode::UNAUTHORIZED,
            "{origin} wants a valid key; set PEGBOARD_KEY to one from `pegboard key new` there"
        );
        let media_type =
            response.headers().get("content-type").map_or(&b""[..], HeaderValue::as_bytes);
        ensure!(
            media_type.starts_with(b"application/json")
                || media_type.starts_with(b"text/event-stream"),
            "{origin} answered HTTP {} and no MCP; check PEGBOARD_URL",
            response.status()
        );
        self.events = http_client::events(response);
        Ok(())
    }

    /// `None` once the response has ended.
    pub fn receive(&mut self) -> Option<String> {
        loop {
            if let Some(message) = self.runtime.block_on(self.events.next())?.ok()?.data {
                return Some(message);
            }
        }
    }
}
