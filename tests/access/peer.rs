//! One way to speak on either transport and in either era.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use ureq::http::Response;
use ureq::{Body, BodyReader};

use super::{column, web_as};
use crate::support::{Client, Pegboard, Web, next_event, stateless_meta};

type Events = BufReader<BodyReader<'static>>;

pub struct Peer {
    wire: Wire,
    stateless: bool,
}

enum Wire {
    Stdio(Client),
    Http(Web, Option<Events>),
}

impl Peer {
    /// On both transports and in both eras, of all sources or of one.
    pub fn all(board: &Pegboard, profile: &str, server: Option<&str>) -> [Self; 4] {
        let mut args = vec!["stdio", "--profile", profile];
        args.extend(server.iter().flat_map(|key| ["--server", key]));
        let stdio = |stateless| {
            let client = Client::start(board.command(&args));
            let client = if stateless { client } else { client.initialized() };
            Self { wire: Wire::Stdio(client), stateless }
        };
        let web = web_as(board, &format!("{profile}-{}", server.unwrap_or("all")), profile);
        let web = server.map_or(web.clone(), |key| web.at(&format!("/mcp/{key}")));
        [stdio(false), stdio(true), Self::session(&web), Self::stateless(&web)]
    }

    pub fn session(web: &Web) -> Self {
        Self { wire: Wire::Http(web.session("2025-11-25"), None), stateless: false }
    }

    pub fn stateless(web: &Web) -> Self {
        Self { wire: Wire::Http(web.clone(), None), stateless: true }
    }

    /// The reply, without its id.
    pub fn request(&mut self, method: &str, mut params: Value) -> Value {
        if self.stateless {
            params["_meta"] = stateless_meta();
        }
        let mut reply = match &mut self.wire {
            Wire::Stdio(client) => client.request(method, params),
            Wire::Http(web, _) if self.stateless => reply_in(post_stateless(web, method, params)),
            Wire::Http(web, _) => reply_in(web.post(method, params)),
        };
        reply["id"].take();
        reply
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        column(self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap(), "name")
    }

    /// Listens for changes to the tools and to these resources. Returns those that were accepted.
    pub fn listen(&mut self, uris: &[&str]) -> Value {
        if !self.stateless {
            if let Wire::Http(web, events) = &mut self.wire {
                *events = Some(events_in(web.send("GET", "")));
            }
            let mut accepts = |uri| {
                self.request("resources/subscribe", json!({"uri": uri}))["result"].is_object()
            };
            return uris.iter().copied().filter(|uri| accepts(*uri)).collect();
        }
        let wanted = json!({"toolsListChanged": true, "resourceSubscriptions": uris});
        let params = json!({"notifications": wanted, "_meta": stateless_meta()});
        match &mut self.wire {
            Wire::Stdio(client) => _ = client.send("subscriptions/listen", params),
            Wire::Http(web, events) => {
                *events = Some(events_in(post_stateless(web, "subscriptions/listen", params)));
            }
        }
        self.hear("subscriptions/acknowledged")["notifications"]["resourceSubscriptions"].take()
    }

    /// The parameters of the next such notification.
    pub fn hear(&mut self, method: &str) -> Value {
        let mut notification = match &mut self.wire {
            Wire::Stdio(client) => client.notification(method),
            Wire::Http(_, events) => {
                std::iter::repeat_with(|| next_event(events.as_mut().unwrap()))
                    .find(|event| event["method"] == format!("notifications/{method}"))
                    .unwrap()
            }
        };
        notification["params"].take()
    }

    /// Returns once the host has ended the stream that `listen` opened.
    pub fn hear_the_end(&mut self) {
        let Wire::Http(_, Some(events)) = &mut self.wire else { panic!("no stream is open") };
        if let Some(error) = events.lines().find_map(Result::err) {
            assert!(!error.to_string().contains("timeout"), "the stream stayed open");
        }
    }
}

fn post_stateless(web: &Web, method: &str, params: Value) -> Response<Body> {
    let (web, params) = web.stateless(method, params);
    params["uri"].as_str().map_or(web.clone(), |uri| web.with("mcp-name", uri)).post(method, params)
}

fn events_in(response: Response<Body>) -> Events {
    assert_eq!(response.status(), 200);
    BufReader::new(response.into_body().into_reader())
}

/// From a JSON body or the end of a stream. Without a reply, it is null.
fn reply_in(response: Response<Body>) -> Value {
    let lines = BufReader::new(response.into_body().into_reader()).lines().map_while(Result::ok);
    let messages =
        lines.filter_map(|it| serde_json::from_str(it.trim_start_matches("data: ")).ok());
    messages.last().unwrap_or_default()
}
