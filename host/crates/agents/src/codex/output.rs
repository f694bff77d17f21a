//! Reads what `codex exec --json` prints.

use serde_json::Value;

use super::API_KEY_VARIABLE;
use crate::{Event, Listener, items, text};

#[derive(Default)]
pub struct Output {
    earlier_input_tokens: u64,
    earlier_output_tokens: u64,
    /// Codex does not mark the model's replies. One is taken to last until a tool returns.
    is_in_reply: bool,
    last_said: String,
}

impl Output {
    /// For a resumed run, given what the session's earlier runs have reported in all, because
    /// Codex counts tokens from the start of the session.
    pub fn after(input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            earlier_input_tokens: input_tokens,
            earlier_output_tokens: output_tokens,
            ..Self::default()
        }
    }

    fn started(&mut self, item: &Value) -> Vec<Event> {
        let (tool, input) = match text(&item["type"]) {
            "mcp_tool_call" => (text(&item["tool"]), item["arguments"].to_string()),
            "command_execution" => ("shell", text(&item["command"]).into()),
            "file_change" => ("apply_patch", item["changes"].to_string()),
            _ => return Vec::new(),
        };
        self.in_reply(Some(Event::Called { tool: tool.into(), input }))
    }

    fn completed(&mut self, item: &Value) -> Vec<Event> {
        let returned = match text(&item["type"]) {
            "agent_message" => {
                self.last_said = text(&item["text"]).into();
                return self.in_reply(Some(Event::Said(self.last_said.clone())));
            }
            "reasoning" => return self.in_reply(None),
            // The API searches by itself, within one reply.
            "web_search" => {
                let input = text(&item["query"]).into();
                return self.in_reply(Some(Event::Called { tool: "web_search".into(), input }));
            }
            "error" => return vec![Event::Noted(text(&item["message"]).into())],
            "mcp_tool_call" => result_of_call(item),
            "command_execution" => text(&item["aggregated_output"]).into(),
            "file_change" => text(&item["status"]).into(),
            _ => return Vec::new(),
        };
        self.is_in_reply = false;
        vec![Event::Returned { text: returned, is_error: item["status"] != "completed" }]
    }

    fn in_reply(&mut self, event: Option<Event>) -> Vec<Event> {
        let is_new = !std::mem::replace(&mut self.is_in_reply, true);
        is_new.then_some(Event::Turn).into_iter().chain(event).collect()
    }

    fn finished(&mut self, usage: &Value) -> Vec<Event> {
        let since = |name, earlier| usage[name].as_u64().unwrap_or(0).saturating_sub(earlier);
        let spent = Event::Spent {
            input_tokens: since("input_tokens", self.earlier_input_tokens),
            output_tokens: since("output_tokens", self.earlier_output_tokens),
            dollars: None,
        };
        // The last reply may have been empty.
        let mut events = self.in_reply(Some(spent));
        events.push(Event::Finished(Ok(self.last_said.clone())));
        events
    }
}

impl Listener for Output {
    fn hear(&mut self, line: &str) -> Option<Vec<Event>> {
        let event: Value = serde_json::from_str(line).ok()?;
        Some(match event["type"].as_str()? {
            "thread.started" => vec![Event::Session(event["thread_id"].as_str()?.into())],
            "item.started" => self.started(&event["item"]),
            "item.completed" => self.completed(&event["item"]),
            "turn.completed" => self.finished(&event["usage"]),
            "turn.failed" => vec![Event::Finished(Err(reason(text(&event["error"]["message"]))))],
            // Codex retries after most of these, and `turn.failed` follows the others.
            "error" => vec![Event::Noted(text(&event["message"]).into())],
            other if other.starts_with("turn.") || other.starts_with("item.") => Vec::new(),
            _ => return None,
        })
    }
}

fn result_of_call(item: &Value) -> String {
    let parts = items(&item["result"]["content"]);
    let texts = parts.map(|part| &part["text"]).chain([&item["error"]["message"]]);
    texts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
}

fn reason(message: &str) -> String {
    let lowercase = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
    // The API's own message may quote the key.
    if mentions(&["status 401", "unauthorized"]) {
        return format!(
            "the model API did not accept Codex's credentials; set `env.{API_KEY_VARIABLE}` of \
             the runtime or, if it has no `base_url`, run `codex login`, then resume the task"
        );
    }
    let remedy = if mentions(&["quota", "usage limit", "billing"]) {
        "add credit or wait for the account's limit to reset, then resume the task"
    } else if mentions(&["context window"]) {
        "split the task into smaller ones"
    } else if mentions(&["429", "rate limit", "high demand", "overloaded", "capacity"]) {
        "resume the task later"
    } else {
        "check the runtime's `model` and `base_url`, then resume the task"
    };
    format!("Codex failed: {}; {remedy}", message.trim_end_matches('.'))
}
