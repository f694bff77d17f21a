use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};

use super::PATIENCE;

/// Speaks raw JSON-RPC to `pegboard stdio`, and fails on any line that is not that.
pub struct Client {
    pub child: Child,
    input: Option<ChildStdin>,
    lines: mpsc::Receiver<String>,
    /// Read while waiting for something else.
    pub unclaimed: VecDeque<Value>,
    last_id: u64,
}

impl Client {
    pub fn start(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        // With no buffer, a test that does not read leaves the pipe unread too.
        let (sender, lines) = mpsc::sync_channel(0);
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { input: child.stdin.take(), child, lines, unclaimed: VecDeque::new(), last_id: 0 }
    }

    pub fn initialized(mut self) -> Self {
        self.initialize("2025-11-25");
        self
    }

    pub fn initialize(&mut self, version: &str) -> Value {
        let client = json!({"name": "tester", "version": "1"});
        let reply = self.request(
            "initialize",
            json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}),
        );
        self.write(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        reply["result"].clone()
    }

    pub fn write(&mut self, line: impl AsRef<[u8]>) {
        self.input.as_mut().unwrap().write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
                .to_string(),
        );
        self.last_id
    }

    pub fn send_call(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn cancel(&mut self, id: u64) {
        self.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}).to_string());
    }

    /// The next message, or `None` once the output has ended.
    pub fn read(&mut self) -> Option<Value> {
        let line = self
            .lines
            .recv_timeout(PATIENCE)
            .inspect_err(|it| assert_eq!(*it, mpsc::RecvTimeoutError::Disconnected));
        let message: Value = serde_json::from_str(&line.ok()?).unwrap();
        assert!(message["jsonrpc"] == "2.0" || message.is_array(), "{message}");
        Some(message)
    }

    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(position) = self.unclaimed.iter().position(&wanted) {
            return self.unclaimed.remove(position).unwrap();
        }
        loop {
            match self.read().expect("the output ended") {
                message if wanted(&message) => return message,
                other => self.unclaimed.push_back(other),
            }
        }
    }

    pub fn reply(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id)
    }

    pub fn notification(&mut self, method: &str) -> Value {
        self.wait_for(|message| message["method"] == format!("notifications/{method}"))
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply(id)
    }

    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn has_tool(&mut self, name: &str) -> bool {
        self.tool_names().iter().any(|it| it == name)
    }

    #[track_caller]
    pub fn result(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.send_call(tool, arguments);
        let mut reply = self.reply(id);
        assert!(reply["result"].is_object(), "{reply}");
        reply["result"].take()
    }

    /// The text of a call that must succeed.
    #[track_caller]
    pub fn text(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        text_of(&result)
    }

    /// The text of a call that must give a tool error.
    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments);
        assert_eq!(result["isError"], true, "{:.500}", result.to_string());
        text_of(&result)
    }

    /// The object from a built-in tool, which must be the same as text and as structured content.
    #[track_caller]
    pub fn tasks(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(&format!("tasks__{tool}"), arguments);
        assert_eq!(result["isError"], false, "{result}");
        assert_eq!(
            serde_json::from_str::<Value>(&text_of(&result)).unwrap(),
            result["structuredContent"]
        );
        result["structuredContent"].take()
    }

    /// A task as the tools that change it return it, without comments and history.
    #[track_caller]
    pub fn task(&mut self, id: impl Into<Value>) -> Value {
        let mut task = self.tasks("get_task", json!({"taskId": id.into()}));
        task.as_object_mut().unwrap().retain(|field, _| field != "comments" && field != "history");
        task
    }

    /// Adds a queued task with these further fields.
    #[track_caller]
    pub fn queue(&mut self, title: &str, mut fields: Value) -> Value {
        (fields["title"], fields["queueImmediately"]) = (json!(title), json!(true));
        self.tasks("add_task", fields)
    }

    #[track_caller]
    pub fn ids(&mut self, filter: Value) -> Vec<String> {
        let page = self.tasks("list_tasks", filter);
        page["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["id"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn text_of(result: &Value) -> String {
    result["content"][0]["text"].as_str().unwrap_or_default().to_owned()
}

pub fn stateless_meta() -> Value {
    json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}})
}
