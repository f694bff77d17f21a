//! What plugins can do beyond computing, and what stops them.

mod catalog;
mod context;
mod files;
mod network;
mod shipped;
mod storage;

use serde_json::{Value, json};

use crate::support::{Client, Pegboard, UNRULY, entry};

/// The fixture under the key `u`.
fn unruly(settings: &str) -> String {
    format!("{}{settings}\n", entry("u", &UNRULY))
}

/// A client of a host whose plugin `key` is ready.
fn start(key: &str, config: &str) -> (Pegboard, Client) {
    let board = Pegboard::with(config);
    reconfigure(&board, key, config);
    let client = board.client();
    (board, client)
}

fn reconfigure(board: &Pegboard, key: &str, config: &str) {
    board.configure(config);
    let plugin = board.plugin(key);
    assert_eq!(plugin["state"], "ready", "{plugin}");
}

/// Sees the call denied, puts the line from its error under the entry, and gives the next result.
fn after_pasting_the_remedy(key: &str, config: &str, tool: &str, arguments: Value) -> String {
    let (board, mut client) = start(key, config);
    let error = client.error(tool, arguments.clone());
    let line = error.lines().last().unwrap();
    assert!(line.starts_with("allow."), "{error}");
    reconfigure(&board, key, &format!("{config}\n{line}"));
    client.text(tool, arguments)
}

/// After a plugin has run into a limit, another caller is served and the host has stayed small.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn assert_unharmed(board: &Pegboard, mebibytes: u64) {
    assert_eq!(board.client().text("text__encode", json!({"text": "a"})), "YQ==");
    #[cfg(target_os = "linux")]
    {
        let peak = crate::support::peak_mebibytes(board.pid());
        assert!(peak < mebibytes, "the host took {peak} MiB");
    }
}
