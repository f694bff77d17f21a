use std::fs;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Pegboard, UNRULY, assert_mentions, entry, wait_until};

/// With a cache of its own, and no plugin to compile.
fn private_home(config: &str) -> Pegboard {
    let board = Pegboard::unused();
    board.run(&["config", "check"]);
    board.configure(&format!("plugins.text.enabled = false\n{config}"));
    set_mode(&board, "pegboard.toml", 0o600);
    board
}

fn set_mode(board: &Pegboard, name: &str, mode: u32) {
    fs::set_permissions(board.path(name), PermissionsExt::from_mode(mode)).unwrap();
}

fn report(board: &Pegboard) -> Value {
    let output = board.command(&["doctor", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some((report["problems"] != json!([])).into()), "{report}");
    report
}

fn texts(findings: &Value, area: &str) -> Vec<String> {
    let of_area = findings.as_array().unwrap().iter().filter(|it| it["area"] == area);
    of_area.map(|it| it["text"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_sound_home_passes_and_is_left_as_it_was() {
    let board = private_home("");
    assert_mentions(&board.run(&["doctor"]), &["database  ok", "no problems"]);
    assert!(!board.path("data/pegboard.redb").exists());

    board.run(&["task", "add", "Water the ferns"]);
    assert_eq!(report(&board), json!({"problems": [], "notes": [], "tasks": 1}));

    board.kill();
    wait_until(|| !board.has_host());
    let before = fs::read(board.path("data/pegboard.redb")).unwrap();
    let report = report(&board);
    assert_eq!((&report["problems"], &report["tasks"]), (&json!([]), &json!(1)));
    assert!(before == fs::read(board.path("data/pegboard.redb")).unwrap() && !board.has_host());
}

#[test]
fn the_commands_that_it_suggests_make_a_home_private() {
    let board = private_home("");
    board.pipe(&["secret", "set", "TOKEN"], "hush");
    for (name, mode) in [(".", 0o755), ("secrets.env", 0o640), ("pegboard.toml", 0o666)] {
        set_mode(&board, name, mode);
    }

    let problems = texts(&report(&board)["problems"], "home");

    assert_eq!(problems.len(), 3, "{problems:?}");
    for problem in problems {
        let remedy = problem.split('`').nth(1).unwrap();
        assert!(Command::new("sh").args(["-c", remedy]).status().unwrap().success());
    }
    board.run(&["doctor"]);
}

#[test]
fn damage_is_found_under_a_running_host_and_beside_all_else_that_stops_one() {
    let board = private_home("");
    board.run(&["task", "add", "Water the ferns"]);
    let path = board.path("data/pegboard.redb");
    let file = fs::File::options().write(true).open(&path).unwrap();
    for at in memchr::memmem::find_iter(&fs::read(&path).unwrap(), b"Water the ferns") {
        file.write_all_at(b"L", at as u64).unwrap();
    }
    assert_mentions(&board.fail(&["doctor"]), &["damaged", "pegboard restore", "1 problem"]);

    board.kill();
    wait_until(|| !board.has_host());
    board.configure("lisen = 1");
    fs::write(board.path("data/rules.json"), "{").unwrap();
    fs::write(board.path("pegboard.lock"), "[").unwrap();
    let before = fs::read(&path).unwrap();

    let problems = report(&board)["problems"].take();

    for (area, parts) in [
        ("database", ["damaged", "pegboard restore"]),
        ("config", ["lisen", "listen"]),
        ("home", ["rules.json", "move it away"]),
        ("plugins", ["pegboard.lock", "delete it"]),
    ] {
        assert_mentions(&texts(&problems, area).concat(), &parts);
    }
    assert!(before == fs::read(&path).unwrap());
}

#[test]
fn each_source_in_trouble_is_named_once_with_its_remedy() {
    let board = Pegboard::with(&format!(
        "plugins.text.enabled = false\nplugins.junk.source = 'junk.wasm'\n\
         servers.absent.command = 'no-such-program'\n\
         servers.quits = {{ command = '/bin/sh', args = ['-c', 'echo no luck >&2'] }}\n\
         runtimes.lost = {{ kind = 'command', command = 'no-such-agent' }}\n{}{}allow.tools = ['*']",
        entry("idle", &UNRULY),
        entry("partly", &UNRULY),
    ));
    fs::write(board.path("junk.wasm"), "junk").unwrap();
    let without_host = report(&board);
    assert_eq!(texts(&without_host["problems"], "servers").len(), 1);
    assert_mentions(&texts(&without_host["notes"], "host")[0], &["no server was tried"]);
    wait_until(|| board.run(&["status"]).contains("no luck"));

    let report = report(&board);

    let plugins = texts(&report["problems"], "plugins");
    assert_eq!(plugins, texts(&without_host["problems"], "plugins"));
    assert_eq!(plugins.len(), 3, "{plugins:?}");
    assert_mentions(&plugins.concat(), &["allow.tools under [plugins.idle]", "junk.wasm"]);
    let notes = texts(&report["notes"], "plugins").concat();
    assert_mentions(&notes, &["allow.write under [plugins.partly]"]);
    let [absent, quits] = &texts(&report["problems"], "servers")[..] else { panic!("{report}") };
    assert_mentions(absent, &["`absent`", "install it"]);
    assert_mentions(quits, &["`quits`", "no luck", "pegboard logs quits"]);
    assert_mentions(&texts(&report["problems"], "runtimes")[0], &["`lost`", "install it"]);
}

#[test]
fn a_lost_database_is_reported_and_its_ids_are_not_used_again() {
    let board = private_home("");
    board.run(&["task", "add", "Water the ferns"]);
    board.run(&["stop"]);
    fs::remove_file(board.path("data/pegboard.redb")).unwrap();

    assert_mentions(&texts(&report(&board)["problems"], "database")[0], &["gone", "restore"]);
    assert_eq!(board.json::<Value>(&["task", "add", "Sow"])["id"], "T-1002");
    board.run(&["doctor"]);
}

#[test]
fn a_mistyped_home_is_not_made() {
    let board = Pegboard::unused();

    assert_mentions(&board.fail(&["doctor"]), &["there is no home at"]);
    assert!(!board.path("").exists());
}

#[test]
fn a_blank_key_an_unreadable_secret_and_a_windows_script_are_each_explained() {
    let board = private_home(
        "servers.spaced = { command = 'cat', env.A = '${SPACED}' }\nservers.dos.command = './dos'",
    );
    for (name, text) in
        [("key", "\n"), ("secrets.env", "# mine\nSPACED=hush hush\n"), ("dos", "#!/bin/sh\r\n")]
    {
        fs::write(board.path(name), text).unwrap();
        set_mode(&board, name, 0o700);
    }
    wait_until(|| board.run(&["status"]).contains("Windows line end"));

    let problems = report(&board)["problems"].to_string();

    assert_mentions(&problems, &["key is empty", "SPACED on line 2", "single quotes", "`#!` line"]);
    assert!(!problems.contains("hush"));
}
