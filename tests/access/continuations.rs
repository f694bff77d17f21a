//! Only the answer to an approved call's own question goes on without a new approval.

use serde_json::{Value, json};

use super::approvals::ASKING;
use super::{assert_omits, decide, deciding, waiting};
use crate::support::puppet::{self, Journal};
use crate::support::{Client, Pegboard, stateless_meta};

fn start() -> (Pegboard, Journal, Client) {
    let board = Pegboard::new();
    let journal = Journal::new(&board, "srv");
    board
        .configure(&(puppet::entry("srv", &["--era", "new", "--journal", &journal.path]) + ASKING));
    let client = Client::start(board.command(&["stdio", "--profile", "p"]));
    (board, journal, client)
}

/// A call whose server asks a question that has no `requestState`.
fn asking() -> Value {
    let form =
        json!({"message": "To whom?", "requestedSchema": {"type": "object", "properties": {}}});
    let requests = json!({"q": {"method": "elicitation/create", "params": form}});
    let result = json!({"resultType": "input_required", "inputRequests": requests});
    json!({"name": "srv__act", "arguments": {"steps": [["result", result.to_string()]]}})
}

/// The same in the new era, with an answer that nobody asked for.
fn answered() -> Value {
    let mut call = asking();
    call["_meta"] = stateless_meta();
    call["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
    call["inputResponses"] = json!({"q": {"action": "accept", "content": {"to": "canary"}}});
    call
}

#[test]
fn a_bare_answer_neither_reaches_the_server_nor_continues_a_call() {
    let (board, journal, mut client) = start();
    let mut send =
        |verdict, call| deciding(&board, &[verdict], || client.request("tools/call", call));

    let (question, _) = send("approve", answered());
    assert_eq!(question["result"]["resultType"], "input_required", "{question}");
    assert_omits(&journal.text(), &["canary"]);

    assert_eq!((send("deny", answered()).1.len(), journal.count("tools/call")), (1, 1));

    let mut genuine = answered();
    genuine["requestState"] = question["result"]["requestState"].clone();
    assert_eq!((send("deny", genuine).1.len(), journal.count("tools/call")), (0, 2));
}

#[test]
fn a_call_that_was_cancelled_at_its_question_cannot_be_continued() {
    let (board, journal, mut client) = start();
    client.request(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}, "clientInfo": {"name": "asker"}}),
    );
    let id = client.send("tools/call", asking());
    decide(&board, &["approve"], &waiting::<1>(&board)[0]);
    client.wait_for(|message| message["method"] == "elicitation/create");

    client.cancel(id);

    let (_, asked) = deciding(&board, &["deny"], || client.request("tools/call", answered()));
    assert_eq!((asked.len(), journal.count("tools/call")), (1, 1));
}
