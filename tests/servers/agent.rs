//! A stdio client of either era, so that one test serves both.

use std::process::Command;

use serde_json::{Value, json};

use super::json_of;
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    Old,
    New,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Old, Self::New];
}

pub struct Agent {
    pub client: Client,
    pub era: Era,
    /// What each request of the new era carries.
    meta: Value,
}

/// A tool call that is under way.
pub struct Call {
    pub id: u64,
    params: Value,
}

pub struct Question {
    /// Has `method` and `params`.
    pub request: Value,
    /// In the new era, the result that held the request.
    result: Value,
}

impl Agent {
    pub fn new(board: &Pegboard, era: Era) -> Self {
        let capabilities = json!({"elicitation": {}, "sampling": {}, "roots": {}});
        Self::start(board.command(&["stdio"]), era, capabilities)
    }

    pub fn start(command: Command, era: Era, capabilities: Value) -> Self {
        let (mut client, mut meta) = (Client::start(command), stateless_meta());
        if era == Era::Old {
            let info = json!({"name": "tester", "version": "1"});
            client.request(
                "initialize",
                json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info}),
            );
            client.write(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        }
        meta["io.modelcontextprotocol/clientCapabilities"] = capabilities;
        Self { client, era, meta }
    }

    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        for (name, value) in self.meta.as_object().unwrap().iter().filter(|_| self.era == Era::New)
        {
            params["_meta"][name] = value.clone();
        }
        self.client.send(method, params)
    }

    /// A request from pegboard may have the same id.
    pub fn reply(&mut self, id: u64) -> Value {
        self.client.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply(id)
    }

    #[track_caller]
    pub fn result(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.request(method, params);
        assert!(reply["result"].is_object(), "{reply}");
        reply["result"].take()
    }

    /// `tools`, `resources` or `prompts`.
    pub fn list(&mut self, section: &str) -> Value {
        self.result(&format!("{section}/list"), json!({}))[section].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub fn whoami(&mut self, key: &str) -> Value {
        json_of(&self.call(&format!("{key}__whoami"), json!({})))
    }

    /// Has a puppet begin these steps. Progress comes with the token `token`.
    pub fn begin(&mut self, key: &str, steps: Value) -> Call {
        let params = json!({
            "name": format!("{key}__act"),
            "arguments": {"steps": steps},
            "_meta": {"progressToken": "token"},
        });
        Call { id: self.send("tools/call", params.clone()), params }
    }

    /// The whole reply, once the steps are done.
    pub fn act(&mut self, key: &str, steps: Value) -> Value {
        let call = self.begin(key, steps);
        self.reply(call.id)
    }

    /// The answers that the puppet got to its questions.
    #[track_caller]
    pub fn finish(&mut self, call: Call) -> Value {
        let reply = self.reply(call.id);
        assert!(reply["result"].is_object(), "{reply}");
        json_of(&reply["result"])
    }

    #[track_caller]
    pub fn question(&mut self, call: &Call) -> Question {
        let is_request =
            |message: &Value| message["method"].is_string() && !message["id"].is_null();
        let mut message = self.client.wait_for(|it| it["id"] == call.id || is_request(it));
        if self.era == Era::Old {
            assert!(is_request(&message), "{message}");
            return Question { request: message, result: Value::Null };
        }
        assert_eq!(message["result"]["resultType"], "input_required", "{message}");
        let result = message["result"].take();
        let request = result["inputRequests"].as_object().unwrap().values().next().unwrap().clone();
        Question { request, result }
    }

    pub fn answer(&mut self, call: &mut Call, question: Question, answer: &Value) {
        let Question { request, result } = question;
        if self.era == Era::Old {
            let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": answer});
            return self.client.write(response.to_string());
        }
        let name = result["inputRequests"].as_object().unwrap().keys().next().unwrap();
        call.params["inputResponses"] = json!({name: answer});
        call.params["requestState"] = result["requestState"].clone();
        call.id = self.send("tools/call", call.params.clone());
    }

    /// Asks to hear of changes to every list, and to these resources.
    pub fn listen(&mut self, uris: &[&str]) {
        if self.era == Era::Old {
            for uri in uris {
                self.result("resources/subscribe", json!({"uri": uri}));
            }
            return;
        }
        let wanted = json!({
            "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true,
            "resourceSubscriptions": uris,
        });
        self.send("subscriptions/listen", json!({"notifications": wanted}));
        self.client.notification("subscriptions/acknowledged");
    }

    pub fn set_log_level(&mut self, level: &str) {
        if self.era == Era::Old {
            self.result("logging/setLevel", json!({"level": level}));
        }
        self.meta["io.modelcontextprotocol/logLevel"] = level.into();
    }

    /// Takes the parameters of the notifications of this kind that came before the latest reply.
    pub fn heard(&mut self, kind: &str) -> Vec<Value> {
        let is_wanted = |message: &Value| message["method"] == format!("notifications/{kind}");
        let (wanted, others) = self.client.unclaimed.drain(..).partition(is_wanted);
        self.client.unclaimed = others;
        wanted.into_iter().map(|mut message: Value| message["params"].take()).collect()
    }
}
