//! The first line each way on a home's socket.

use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};

use super::*;

#[test]
fn any_greeting_is_answered_or_hung_up_on() {
    let board = Pegboard::with(NO_PLUGINS);
    // A host without a client would make way for a newer version.
    let (mut client, pid) = (board.client(), board.pid());
    client.queue("a", json!({}));
    let bodies = json!([
        "status", "refresh", {"list": [board.home]}, {"transfer": {"import": {"dry_run": true}}},
        {"attach": {"operator": false, "profile": "default", "list": "inbox", "server": "tasks", "dirs": [board.home]}},
        {"order": {"inspect": "text"}}, {"order": {"awaitplugin": "text"}}, {"order": {"purge": "gone"}},
        {"order": {"newkey": {"name": "a", "profile": "default", "list": "inbox"}}},
        {"order": {"revokekey": "a"}}, {"order": {"approve": {"id": "a1", "always": true}}},
        {"order": {"runs": {"task": 1, "limit": 10}}}, {"order": {"log": 1}},
        {"order": {"fire": "nightly"}}, {"order": {"clearinbox": 1}},
    ]);
    let make = |it: &mut Mutator| {
        let body = it.pick(bodies.as_array().unwrap());
        let mut line = json!({"build": {"version": "0.1.0", "installed": 1}, "body": body});
        if it.one_in(3) {
            return it.document(&line.to_string());
        }
        line["body"] = it.json(body, &bodies);
        format!("{line}\n")
    };

    fuzz(200, make, |line| {
        let mut stream = UnixStream::connect(board.path("host.sock")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let _ = stream.write_all(line.as_bytes()).and(stream.shutdown(Shutdown::Write));
        let mut answer = String::new();
        if let Err(error) = BufReader::new(stream).read_line(&mut answer) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        !answer.is_empty()
            && serde_json::from_str::<Value>(&answer).unwrap()["body"].get("refused").is_none()
    });

    assert_unharmed(&board, &mut client);
    assert_eq!(board.pid(), pid);
}

#[test]
fn a_host_of_another_version_is_named_with_both_versions_and_the_remedy() {
    let board = Pegboard::new();
    fs::create_dir(board.path("data")).unwrap();
    let lock = fs::File::create(board.path("data/host.lock")).unwrap();
    lock.lock().unwrap();
    let listener = UnixListener::bind(board.path("host.sock")).unwrap();
    let cases = [
        ("0.0.1", json!({"refused": "the host does not know this request"}), "older"),
        ("0.0.1", json!("an answer of its time"), "older"),
        ("99.0.0", json!("an answer of its time"), "newer"),
    ];

    for (version, body, relation) in cases {
        let mut command = board.command(&["task", "list"]);
        let command = std::thread::spawn(move || command.output().unwrap());
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        stream.read_line(&mut String::new()).unwrap();
        let line = json!({"build": {"version": version, "installed": 1}, "body": body});
        writeln!(stream.get_mut(), "{line}").unwrap();

        let error = String::from_utf8(command.join().unwrap().stderr).unwrap();
        assert_mentions(&error, &[version, pegboard::VERSION, relation, "pegboard stop"]);
    }
}
