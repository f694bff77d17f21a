//! Reads Claude Code's `stream-json`.

use std::collections::HashSet;

use serde_json::Value;

use super::SERVER;
use crate::{Event, Listener, items, text};

#[derive(Default)]
pub struct Output {
    /// Each block of a reply comes on its own line, and those of subagents come in between.
    replies: HashSet<String>,
    /// Up to the last result. Work in the background can lead to more than one.
    settled: Tokens,
    dollars: Option<f64>,
    /// Since then, for a run that is stopped early. Output is undercounted until the result.
    estimated: Tokens,
    /// Why the run fails, whatever Claude says in the end.
    fault: Option<String>,
}

#[derive(Default)]
struct Tokens {
    input: u64,
    output: u64,
}

impl Listener for Output {
    fn hear(&mut self, line: &str) -> Option<Vec<Event>> {
        let line: Value = serde_json::from_str(line).ok()?;
        Some(match (line["type"].as_str()?, text(&line["subtype"])) {
            ("system", "init") => self.started(&line),
            ("system", "api_retry") => vec![retried(&line)],
            ("system", "compact_boundary") => {
                vec![Event::Noted("The conversation was compacted.".into())]
            }
            ("assistant", _) => self.replied(&line["message"]),
            ("user", _) => items(&line["message"]["content"]).filter_map(returned).collect(),
            ("result", _) => self.finished(&line),
            _ => Vec::new(),
        })
    }
}

impl Output {
    fn started(&mut self, line: &Value) -> Vec<Event> {
        let session = line["session_id"].as_str().map(|it| Event::Session(it.to_owned()));
        let server = items(&line["mcp_servers"]).find(|it| it["name"] == SERVER);
        let status = server.map_or("missing", |it| text(&it["status"]));
        // Claude would carry on without the host's tools.
        if status != "connected" {
            self.fault = Some(format!(
                "Claude Code did not connect to pegboard (its MCP server is {status}). Check that \
                 neither a proxy nor its managed settings keep it from 127.0.0.1"
            ));
        }
        session.into_iter().chain(self.fault.clone().map(|it| Event::Finished(Err(it)))).collect()
    }

    fn replied(&mut self, message: &Value) -> Vec<Event> {
        let blocks = items(&message["content"]);
        // Claude Code words its own errors as replies.
        if message["model"] == "<synthetic>" {
            return blocks.map(|it| Event::Noted(text(&it["text"]).to_owned())).collect();
        }
        let mut events = Vec::new();
        if self.replies.insert(text(&message["id"]).to_owned()) {
            self.estimated.add(&message["usage"]);
            events.extend([Event::Turn, self.spent()]);
        }
        events.extend(blocks.filter_map(|block| match text(&block["type"]) {
            "text" => Some(Event::Said(text(&block["text"]).to_owned())),
            "tool_use" => {
                let name = text(&block["name"]);
                let tool = name.strip_prefix(&format!("mcp__{SERVER}__")).unwrap_or(name);
                Some(Event::Called { tool: tool.to_owned(), input: block["input"].to_string() })
            }
            _ => None,
        }));
        events
    }

    fn finished(&mut self, line: &Value) -> Vec<Event> {
        // `total_cost_usd` includes the earlier runs of a resumed session, and `usage` leaves out
        // subagents, so they serve only for versions that give nothing better.
        if let Some(models) = line["model_usage_since_last_result"].as_object() {
            for usage in models.values() {
                self.settled.add(usage);
                *self.dollars.get_or_insert(0.0) += usage["costUSD"].as_f64().unwrap_or(0.0);
            }
        } else {
            self.settled.add(&line["usage"]);
            self.dollars = line["total_cost_usd"].as_f64();
        }
        self.estimated = Tokens::default();
        let outcome = match &self.fault {
            Some(fault) => Err(fault.clone()),
            None if line["subtype"] == "success" && line["is_error"] != true => {
                Ok(text(&line["result"]).to_owned())
            }
            None => Err(failure(line)),
        };
        vec![self.spent(), Event::Finished(outcome)]
    }

    fn spent(&self) -> Event {
        Event::Spent {
            input_tokens: self.settled.input.saturating_add(self.estimated.input),
            output_tokens: self.settled.output.saturating_add(self.estimated.output),
            dollars: self.dollars,
        }
    }
}

impl Tokens {
    /// The API's figures and Claude Code's own differ only in how they are spelled.
    fn add(&mut self, usage: &Value) {
        let sum = |start, fields: &[&str]| {
            fields.iter().filter_map(|it| usage[it].as_u64()).fold(start, u64::saturating_add)
        };
        let api = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let own = ["inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];
        self.input = sum(self.input, &[api, own].concat());
        self.output = sum(self.output, &["output_tokens", "outputTokens"]);
    }
}

fn failure(line: &Value) -> String {
    let errors = items(&line["errors"]).chain([&line["result"]]).filter_map(Value::as_str);
    let said = errors.collect::<Vec<_>>().join("; ");
    let said = if said.is_empty() { text(&line["subtype"]) } else { said.trim_end_matches('.') };
    let remedy = match line["api_error_status"].as_u64() {
        _ if line["subtype"] == "error_max_turns" => "Resume the task, or raise runs.max_turns",
        _ if said.starts_with("No conversation found") => "Start afresh with `pegboard task run`",
        status if matches!(status, Some(401 | 403)) || said.contains("/login") => {
            "Run `claude auth login` as the host's user, or put a valid ANTHROPIC_API_KEY in the \
             runtime's `env`"
        }
        Some(404) => "Check the runtime's `model` and `base_url`",
        Some(429 | 500..) => "Resume the task later",
        None if line["terminal_reason"] == "api_error" => {
            "Check the network and the runtime's `base_url`, then resume the task"
        }
        _ => "See `pegboard task log`, then resume the task",
    };
    format!("Claude Code failed: {said}. {remedy}")
}

fn retried(line: &Value) -> Event {
    let (error, attempt, most) = (text(&line["error"]), &line["attempt"], &line["max_retries"]);
    Event::Noted(format!("The model's API failed ({error}). Retry {attempt} of {most} follows."))
}

fn returned(block: &Value) -> Option<Event> {
    let content = &block["content"];
    let parts = items(content).map(|it| it["text"].as_str().unwrap_or(text(&it["type"])));
    let text = content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n");
    let is_error = block["is_error"] == true;
    (block["type"] == "tool_result").then_some(Event::Returned { text, is_error })
}
