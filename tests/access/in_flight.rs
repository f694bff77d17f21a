//! A key's calls in flight are bounded, and can always be ended.

use std::thread;

use serde_json::{Value, json};

use super::approvals::ASKING;
use super::{status_of, titles, waiting, web_as};
use crate::support::{Pegboard, Web, wait_until};

fn add(id: u64) -> Value {
    let params = json!({"name": "tasks__add_task", "arguments": {"title": id.to_string()}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

fn cancel(session: &Web, id: u64) {
    let message =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    assert_eq!(session.send("POST", &message.to_string()).status(), 202);
}

#[test]
fn a_key_with_64_mib_in_flight_is_told_to_wait_and_can_still_cancel() {
    let board = Pegboard::with(ASKING);
    let session = &web_as(&board, "k", "p").session("2025-11-25");

    thread::scope(|scope| {
        for id in 2..6 {
            let call = add(id).to_string();
            let padded = " ".repeat((16 << 20) - call.len()) + &call;
            scope.spawn(move || session.send("POST", &padded).into_body().read_to_string());
        }
        waiting::<4>(&board);
        assert_eq!([status_of(session), status_of(&board.web())], [429, 200]);

        (2..6).for_each(|id| cancel(session, id));
    });

    wait_until(|| status_of(session) == 200);
    waiting::<0>(&board);
}

#[test]
fn cancelling_and_ending_the_session_reach_the_calls_of_a_batch() {
    let board = Pegboard::with(ASKING);
    let session = web_as(&board, "k", "p").session("2025-03-26");
    let batch = json!([1, 2, 3, 4].map(add)).to_string();

    thread::scope(|scope| {
        scope.spawn(|| session.send("POST", &batch).into_body().read_to_string());
        waiting::<1>(&board);

        cancel(&session, 2);
        cancel(&session, 1);
        wait_until(|| waiting::<1>(&board)[0]["arguments"]["title"] == "3");
        session.send("DELETE", "");
    });

    waiting::<0>(&board);
    assert!(titles(&board).is_empty());
}
