use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use ureq::http::{Request, Response};
use ureq::{Agent, Body, BodyReader};

use super::{PATIENCE, Pegboard, stateless_meta};

/// An HTTP client that sends these headers with every request.
#[derive(Clone)]
pub struct Web {
    pub url: String,
    pub key: String,
    headers: Vec<(&'static str, String)>,
}

impl Web {
    pub fn new(url: String, key: String) -> Self {
        let web = Self { url, key: key.clone(), headers: Vec::new() };
        let web = web
            .with("content-type", "application/json")
            .with("accept", "application/json, text/event-stream");
        web.with("authorization", &format!("Bearer {key}"))
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut web = self.without(name);
        web.headers.push((name, value.to_owned()));
        web
    }

    pub fn without(&self, name: &str) -> Self {
        let mut web = self.clone();
        web.headers.retain(|(other, _)| *other != name);
        web
    }

    pub fn at(&self, path: &str) -> Self {
        Self { url: self.url.replace("/mcp", path), ..self.clone() }
    }

    pub fn send(&self, method: &str, body: &str) -> Response<Body> {
        let config = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(PATIENCE));
        let request = Request::builder().method(method).uri(&self.url);
        let request = self
            .headers
            .iter()
            .fold(request, |request, (name, value)| request.header(*name, value));
        let agent = config.build().new_agent();
        if method == "POST" {
            agent.run(request.body(body).unwrap())
        } else {
            agent.run(request.body(()).unwrap())
        }
        .unwrap()
    }

    pub fn post(&self, method: &str, params: Value) -> Response<Body> {
        self.send(
            "POST",
            &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
        )
    }

    /// The status and the body.
    pub fn request(&self, method: &str, params: Value) -> (u16, Value) {
        let mut response = self.post(method, params);
        (
            response.status().as_u16(),
            serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap(),
        )
    }

    /// With the headers of revision 2026-07-28, and the parameters with its `_meta`.
    pub fn stateless(&self, method: &str, mut params: Value) -> (Self, Value) {
        let mut web = self.with("mcp-protocol-version", "2026-07-28").with("mcp-method", method);
        if let Some(name) = params["name"].as_str() {
            web = web.with("mcp-name", name);
        }
        params["_meta"] = stateless_meta();
        (web, params)
    }

    pub fn session(&self, version: &str) -> Self {
        let client = json!({"name": "web", "version": "1"});
        let mut response = self.post(
            "initialize",
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}),
        );
        let reply: Value =
            serde_json::from_str(&response.body_mut().read_to_string().unwrap()).unwrap();
        assert_eq!(reply["result"]["protocolVersion"], version);
        self.with("mcp-session-id", response.headers()["mcp-session-id"].to_str().unwrap())
            .with("mcp-protocol-version", version)
    }
}

/// A client with a new key.
pub fn web_as(board: &Pegboard, name: &str, profile: &str) -> Web {
    web_with(board, &board.run(&["key", "new", name, "--profile", profile]))
}

pub fn web_with(board: &Pegboard, key: &str) -> Web {
    Web::new(board.status()["url"].as_str().unwrap().to_owned(), key.trim().to_owned())
}

pub fn next_event(stream: &mut BufReader<BodyReader>) -> Value {
    let mut lines = stream.lines().map(Result::unwrap);
    serde_json::from_str(
        &lines.find_map(|line| Some(line.strip_prefix("data: ")?.to_owned())).unwrap(),
    )
    .unwrap()
}
