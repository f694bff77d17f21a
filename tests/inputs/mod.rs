//! Damaged and oversized input, for everything that pegboard parses itself.
//!
//! `PEGBOARD_FUZZ=N` runs N times as many cases, and `PEGBOARD_FUZZ_SEED=N` runs other ones.
//! Mutated configs, server lists and sources are only parsed, since they name commands and addresses.

mod arguments;
mod component;
mod files;
mod fuzzer;
mod limits;
mod mutation;
mod names;
mod socket;
mod tools;

use std::fs;

use fuzzer::fuzz;
use mutation::Mutator;
use serde_json::{Value, json};

use crate::support::*;

const NO_PLUGINS: &str = "[plugins.text]\nenabled = false\n";

/// A panic in one of the host's tasks does not end it, and shows only in the log.
fn assert_unharmed(board: &Pegboard, client: &mut Client) {
    client.tasks("list_task_lists", json!({}));
    let log = board.log();
    assert_eq!(log.lines().find(|line| line.contains("ERROR panicked at")), None);
}
