//! A stdio MCP client that costs less than the servers that it times, and checks every reply.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::report::median;

pub struct Driver {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    last_id: u64,
}

/// A request, and bytes that its reply must hold.
pub struct Work {
    /// All but the id and the closing brace.
    start: Vec<u8>,
    expected: memchr::memmem::Finder<'static>,
}

impl Work {
    pub fn new(method: &str, params: Value, expected: &str) -> Self {
        let start = format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params},"id":"#)
            .into_bytes();
        Self { start, expected: memchr::memmem::Finder::new(expected).into_owned() }
    }

    pub fn call(tool: &str, arguments: Value, expected: &str) -> Self {
        Self::new("tools/call", json!({"name": tool, "arguments": arguments}), expected)
    }

    pub fn list(expected: &str) -> Self {
        Self::new("tools/list", json!({}), expected)
    }
}

impl Driver {
    pub fn start(mut command: Command) -> Self {
        let spawned =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (input, output) = (
            child.stdin.take().unwrap(),
            BufReader::with_capacity(1 << 20, child.stdout.take().unwrap()),
        );
        let mut driver = Self { child, input, output, line: Vec::new(), last_id: 0 };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
        driver.time(&Work::new("initialize", hello, "serverInfo"));
        driver
            .input
            .write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")
            .unwrap();
        driver
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Seconds from sending to having the whole reply.
    pub fn time(&mut self, work: &Work) -> f64 {
        let request = self.request(work);
        let began = Instant::now();
        self.input.write_all(&request).unwrap();
        (self.receive_any(&mut [work].into()) - began).as_secs_f64()
    }

    /// The median of one call at a time.
    pub fn latency(&mut self, work: &Work, calls: usize) -> f64 {
        median((0..calls).map(|_| self.time(work)).collect())
    }

    /// Calls a second, with `depth` in flight.
    pub fn rate<'a>(&mut self, works: impl Iterator<Item = &'a Work>, depth: usize) -> f64 {
        let (began, first_id, mut in_flight) = (Instant::now(), self.last_id, VecDeque::new());
        for work in works {
            if in_flight.len() == depth {
                self.receive_any(&mut in_flight);
            }
            self.send(work);
            in_flight.push_back(work);
        }
        while !in_flight.is_empty() {
            self.receive_any(&mut in_flight);
        }
        (self.last_id - first_id) as f64 / began.elapsed().as_secs_f64()
    }

    pub fn await_line(&mut self, expected: &str) {
        self.receive_any(&mut [&Work::new("", json!({}), expected)].into());
    }

    pub fn send(&mut self, work: &Work) {
        let request = self.request(work);
        self.input.write_all(&request).unwrap();
    }

    fn request(&mut self, work: &Work) -> Vec<u8> {
        self.last_id += 1;
        [&work.start, format!("{}}}\n", self.last_id).as_bytes()].concat()
    }

    /// Takes the work that the next reply answers out of `in_flight`.
    fn receive_any(&mut self, in_flight: &mut VecDeque<&Work>) -> Instant {
        loop {
            self.line.clear();
            assert!(
                self.output.read_until(b'\n', &mut self.line).unwrap() > 0,
                "the server closed its output"
            );
            let arrived = Instant::now();
            if let Some(answered) =
                in_flight.iter().position(|work| work.expected.find(&self.line).is_some())
            {
                in_flight.remove(answered);
                return arrived;
            }
            let line = String::from_utf8_lossy(&self.line);
            assert!(line.contains(r#""method":"notifications/"#), "a wrong reply: {line:.400}");
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn peak_memory(pid: u32) -> f64 {
    memory(pid, "VmHWM:")
}

/// Without the pages of files, which processes share.
pub fn own_memory(pid: u32) -> f64 {
    memory(pid, "RssAnon:")
}

fn memory(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))
        .expect("memory is read from Linux's /proc");
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    kibibytes.unwrap() * 1024.0
}
