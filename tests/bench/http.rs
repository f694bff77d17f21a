//! Plugin calls over HTTP under `wrk`, beside a server that only sends the body back.

use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};

use serde_json::json;

use crate::hosts::{Guests, Pegboard};
use crate::plugins::SHORT;
use crate::report::{Report, Target, Unit};

pub const BARE_SERVER: &str = "bare-echo-server";

pub fn serve_bare_echo() -> ExitCode {
    let serve = async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("http://{}/mcp", listener.local_addr()?);
        axum::serve(
            listener,
            axum::Router::new().route("/mcp", axum::routing::post(async |body: bytes::Bytes| body)),
        )
        .await
    };
    tokio::runtime::Runtime::new().unwrap().block_on(serve).unwrap();
    ExitCode::SUCCESS
}

pub fn echo(guests: &Guests, report: &mut Report) {
    let board = Pegboard::with(&guests.component, 1);
    let url = board.status()["url"].as_str().unwrap().to_owned();
    let key = std::fs::read_to_string(board.0.path().join("key")).unwrap();
    let mut bare = Command::new(std::env::current_exe().unwrap())
        .arg(BARE_SERVER)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let bare_url = BufReader::new(bare.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let common = [("content-type", "application/json"), ("x-pegboard-key", key.trim())];
    let post = |headers: &[(&str, &str)], body: &str| {
        headers
            .iter()
            .fold(agent.post(&url), |request, (name, value)| request.header(*name, *value))
            .send(body)
            .unwrap()
    };
    let opened = post(
        &common,
        r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}"#,
    );
    let session = [
        ("mcp-protocol-version", "2025-11-25"),
        ("mcp-session-id", opened.headers()["mcp-session-id"].to_str().unwrap()),
    ];
    let stateless = [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "p0__echo"),
    ];
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});

    for (era, headers, meta) in
        [("2026-07-28", &stateless[..], meta), ("in a session", &session, json!({}))]
    {
        let params = json!({"name": "p0__echo", "arguments": {"text": SHORT}, "_meta": meta});
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
            .to_string();
        let headers = [&common, headers].concat();
        assert!(post(&headers, &body).body_mut().read_to_string().unwrap().contains(SHORT));
        let script = board.0.path().join("post.lua");
        std::fs::write(&script, format!("wrk.method = 'POST'\nwrk.body = '{body}'\n")).unwrap();
        let rate = |url: &str| {
            let mut wrk = Command::new("wrk");
            wrk.args(["-t1", "-c32", "-d1s", url, "-s"]).arg(&script);
            wrk.args(headers.iter().map(|(name, value)| format!("-H{name}: {value}")));
            let summary = String::from_utf8(wrk.output().expect("install wrk").stdout).unwrap();
            assert!(
                !summary.contains("Non-2xx") && !summary.contains("Socket errors"),
                "{summary}"
            );
            summary
                .lines()
                .find_map(|line| line.strip_prefix("Requests/sec:")?.trim().parse().ok())
                .unwrap()
        };
        let work = format!("HTTP `echo`, 32 connections, {era}");
        report.compare(
            &work,
            Unit::PerSecond,
            Target::ShareAtLeast(0.2),
            || rate(&url),
            ("bare axum", || rate(&bare_url)),
        );
    }
    bare.kill().and_then(|()| bare.wait()).unwrap();
}
