//! What the operator is told.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use super::*;
use crate::access::{decide, waiting};

fn with_webhook() -> (Workshop, TcpListener) {
    let hook = TcpListener::bind("127.0.0.1:0").unwrap();
    hook.set_nonblocking(true).unwrap();
    let shop =
        Workshop::with(&format!("notify.webhook = 'http://{}/hook'", hook.local_addr().unwrap()));
    (shop, hook)
}

/// The body of the next request, and the connection on which it awaits its answer.
fn delivery(hook: &TcpListener) -> (Value, TcpStream) {
    let (stream, _) = eventually(|| hook.accept().ok());
    stream.set_nonblocking(false).unwrap();
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map(|line| line.unwrap().to_lowercase());
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    assert_mentions(&head.join("\n"), &["post /hook ", "content-type: application/json"]);
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    (serde_json::from_reader(reader.take(length.unwrap())).unwrap(), stream)
}

#[test]
fn messages_approvals_and_failures_reach_the_inbox_and_the_webhook() {
    let (shop, hook) = with_webhook();
    let receive = || {
        let (body, mut stream) = delivery(&hook);
        stream.write_all(b"HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n").unwrap();
        body
    };
    shop.drain();
    let run = shop.hold();

    run.tasks("notify", json!({"message": "The ferns are dry"}));
    let message = receive();
    run.release(r#"pegboard call text__hash '{"text": "private"}'; exit 17"#);
    let approval = receive();
    decide(&shop, &["deny"], &waiting::<1>(&shop)[0]);
    let delivered = [message, approval, receive()];

    let expected =
        [("message", "The ferns are dry"), ("approval", "text__hash"), ("failure", "17")];
    for (entry, (kind, named)) in delivered.iter().zip(expected) {
        assert_eq!(fields(entry, &["kind", "taskId"]), json!([kind, run.id]));
        assert_mentions(text(&entry["text"]), &[named]);
        assert_omits(text(&entry["text"]), &["private"]);
        assert_mentions(&shop.run(&["inbox"]), &[named]);
        text(&entry["at"]).parse::<jiff::Timestamp>().unwrap();
    }
    shop.kill();
    assert_eq!(rows(&shop, &["inbox"]), delivered);
    shop.run(&["inbox", "--clear"]);
    assert!(rows(&shop, &["inbox"]).is_empty());
}

#[test]
fn a_webhook_that_hangs_or_hangs_up_loses_nothing_from_the_inbox() {
    let (shop, hook) = with_webhook();
    let mut client = shop.client();

    client.tasks("notify", json!({"message": "one"}));
    let unanswered = delivery(&hook);
    client.tasks("notify", json!({"message": "two"}));
    shop.drain();
    drop(unanswered);
    client.tasks("notify", json!({"message": "three"}));

    assert_mentions(&client.error("tasks__notify", json!({"message": " "})), &["message"]);
    let inbox = rows(&shop, &["inbox"]);
    assert_eq!(column(&inbox, "text"), ["one", "two", "three"]);
    assert_eq!(fields(&inbox[0], &["from", "taskId"]), json!(["tester", null]));
}

#[test]
fn a_failure_while_the_host_stops_reaches_the_webhook_from_the_next() {
    let (shop, hook) = with_webhook();
    let run = shop.hold();
    shop.run(&["stop"]);
    hook.incoming().map_while(Result::ok).for_each(drop);

    shop.run(&["status"]);

    assert_mentions(text(&delivery(&hook).0["text"]), &[&run.id, "interrupted"]);
}
