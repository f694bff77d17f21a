//! How a host starts, stops and makes way.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::*;

#[test]
fn a_new_home_is_private_and_keeps_its_port() {
    // If this fails, something else has the default port, which is just as good.
    let _taken = TcpListener::bind("127.0.0.1:7411");
    let board = Pegboard::unused();
    let url = board.status()["url"].take();
    board.pipe(&["secret", "set", "A"], "b");

    let mode = |name| board.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["", "key", "secrets.env", "host.sock", "data/pegboard.redb"].map(mode),
        [0o700, 0o600, 0o600, 0o600, 0o600]
    );
    assert!(board.config().starts_with('#'));
    board.run(&["stop"]);
    assert_eq!(board.status()["url"], url);
}

#[test]
fn a_very_long_home_works() {
    let mut board = Pegboard::new();
    let long = board.root.path().join("long".repeat(50));
    fs::rename(&board.home, &long).unwrap();
    board.home = long;

    assert_eq!(board.client().tasks("add_task", json!({"title": "a"}))["id"], "T-1");
}

#[test]
fn serve_says_how_to_connect_refuses_a_second_and_ends_on_a_signal() {
    let board = Pegboard::new();
    let mut serve =
        board.command(&["serve"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(serve.stdout.take().unwrap()).lines().map(Result::unwrap);

    let url = lines.find(|line| line.contains("http://")).unwrap();
    assert!(
        url.ends_with(board.status()["url"].as_str().unwrap()) && board.pid() == serve.id() as i32
    );
    assert_mentions(&board.fail(&["serve"]), &["already running", "pegboard stop"]);

    rustix::process::kill_process(
        rustix::process::Pid::from_child(&serve),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    assert!(serve.wait().unwrap().success());
}

#[test]
fn a_taken_port_stops_serve_but_not_stdio_and_can_be_corrected_live() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let board = Pegboard::new();
    fs::write(board.path("pegboard.toml"), format!("listen = \"{}\"", taken.local_addr().unwrap()))
        .unwrap();

    assert_mentions(&board.fail(&["serve"]), &["cannot listen", "`listen`"]);
    assert_eq!(board.client().tasks("add_task", json!({"title": "a"}))["id"], "T-1");
    assert_mentions(&board.run(&["status"]), &["no HTTP", "cannot listen"]);

    board.configure("");
    assert_eq!(board.web().post("ping", json!({})).status(), 200);
}

#[test]
fn stop_lets_a_call_finish_and_returns_when_the_host_is_gone() {
    let board = Pegboard::with_sampler("");
    let mut client = board.client();
    client.tools();
    let slow = client.send_call("s__edition", json!({"millis": 1000}));
    client.request("ping", json!({}));

    board.run(&["stop"]);

    assert!(!board.has_host());
    assert_eq!(text_of(&client.reply(slow)["result"]), "edition-one");
    assert!(!client.child.wait().unwrap().success());
    board.run(&["stop"]);
    assert!(!board.has_host());
}

#[test]
fn an_idle_host_leaves_unless_it_has_served_http_and_a_racing_client_gets_the_next() {
    let board = Pegboard::with("idle_exit = \"20ms\"");
    for pause in 10..30 {
        board.run(&["call", "tasks__add_task", r#"{"title": "a"}"#]);
        std::thread::sleep(Duration::from_millis(pause));
    }
    wait_until(|| !board.has_host());

    let mut client = board.client();
    assert_eq!(client.ids(json!({})).len(), 20);
    board.web().post("ping", json!({}));
    drop(client);
    std::thread::sleep(Duration::from_millis(300));
    assert!(board.has_host());
}

#[test]
fn the_host_keeps_none_of_its_starters_descriptors() {
    let board = Pegboard::new();
    let mut shell =
        board.command_of("/bin/sh".as_ref(), &["-c", "\"$0\" status 7>&1 >/dev/null", EXECUTABLE]);
    let mut shell = shell.stdout(Stdio::piped()).spawn().unwrap();

    shell.stdout.take().unwrap().read_to_end(&mut Vec::new()).unwrap();

    assert!(shell.wait().unwrap().success() && board.has_host());
}

#[test]
fn an_older_host_is_replaced_once_it_is_idle() {
    let board = Pegboard::new();
    let older = board.root.path().join("pegboard");
    // A copy made by this process could still be open for writing in a child of another test.
    stdout_of(std::process::Command::new("cp").arg(EXECUTABLE).arg(&older).output().unwrap());
    fs::File::open(&older)
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1))
        .unwrap();
    let client = Client::start(board.command_of(&older, &["stdio"])).initialized();

    let old_host = board.pid();
    assert_mentions(&board.run(&["status"]), &["is older than this pegboard", "pegboard stop"]);

    drop(client);
    wait_until(|| board.pid() != old_host);
    assert_eq!(board.status()["warnings"], json!([]));
}
