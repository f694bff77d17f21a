//! The config file, and what a running host does when it or a plugin's file changes.
//!
//! Any command makes the host look at its files, so tests of the watcher run none after the change.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::*;

const TEXT_OFF: &str = "[plugins.text]\nenabled = false\n";

#[test]
fn a_plugin_is_switched_off_and_on_under_a_connected_client() {
    let board = Pegboard::with_sampler("");
    let mut client = board.client();
    assert!(client.has_tool("text__hash"));
    assert_eq!(client.text("s__count", json!({})), "1");

    board.configure(&(entry("s", &SAMPLER) + TEXT_OFF));
    client.notification("tools/list_changed");
    assert!(!client.has_tool("text__hash"));
    assert_mentions(
        &client.error("text__hash", json!({"text": ""})),
        &["is off", "pegboard plugin enable text"],
    );

    board.configure(&entry("s", &SAMPLER));
    client.notification("tools/list_changed");
    assert!(client.has_tool("text__hash"));
    assert_eq!(
        client.text("s__count", json!({})),
        "2",
        "an entry that did not change keeps its instances"
    );

    board.configure("");
    client.notification("tools/list_changed");
    assert!(!client.has_tool("s__count"));
}

#[test]
fn a_symlinked_config_is_followed_through_edits_renames_and_retargeting() {
    let board = Pegboard::new();
    let dotfiles = board.root.path().join("dotfiles");
    let (file, other) = (dotfiles.join("a.toml"), dotfiles.join("b.toml"));
    let on = board.config();
    let off = format!("{on}{TEXT_OFF}");
    fs::create_dir(&dotfiles).unwrap();
    fs::rename(board.path("pegboard.toml"), &file).unwrap();
    symlink("../dotfiles/a.toml", board.path("pegboard.toml")).unwrap();
    let mut client = board.client();
    let mut expect_text = |expected| wait_until(|| client.has_tool("text__hash") == expected);
    expect_text(true);

    fs::write(&file, &off).unwrap();
    expect_text(false);
    fs::write(&other, &on).unwrap();
    fs::rename(&other, &file).unwrap();
    expect_text(true);
    fs::write(&other, &off).unwrap();
    symlink(&other, board.path("link")).unwrap();
    fs::rename(board.path("link"), board.path("pegboard.toml")).unwrap();
    expect_text(false);
    fs::write(&other, &on).unwrap();
    expect_text(true);

    board.run(&["plugin", "disable", "text"]);
    assert!(
        board.path("pegboard.toml").is_symlink()
            && fs::read_to_string(&other).unwrap().contains("enabled = false")
    );
}

#[test]
fn a_call_in_flight_finishes_on_the_file_that_it_began_on() {
    let board = Pegboard::with(&entry("s", "s.wasm".as_ref()));
    fs::copy(&*SAMPLER, board.path("s.wasm")).unwrap();
    let mut client = board.client();
    client.tools();
    let slow = client.send_call("s__edition", json!({"millis": 4000}));
    client.request("ping", json!({}));

    fs::write(board.path("s.wasm"), second_edition()).unwrap();

    wait_until(|| client.text("s__edition", json!({})) == "edition-two");
    board.configure("");
    assert_eq!(text_of(&client.reply(slow)["result"]), "edition-one");
}

#[test]
fn a_plugin_loads_when_its_folder_appears_and_again_after_a_clean() {
    let board = Pegboard::with(&entry("s", "target/release/s.wasm".as_ref()));
    let mut client = board.client();

    for _ in 0..2 {
        wait_until(|| !client.has_tool("s__echo"));
        fs::create_dir_all(board.path("target/release")).unwrap();
        fs::copy(&*SAMPLER, board.path("target/release/s.wasm")).unwrap();
        wait_until(|| client.has_tool("s__echo"));
        fs::remove_dir_all(board.path("target")).unwrap();
    }
    fs::create_dir_all(board.path("next/release")).unwrap();
    fs::copy(&*SAMPLER, board.path("next/release/s.wasm")).unwrap();
    for (from, to, expected) in [("next", "target", true), ("target", "next", false)] {
        fs::rename(board.path(from), board.path(to)).unwrap();
        wait_until(|| client.has_tool("s__echo") == expected);
    }
}

#[test]
fn a_mistake_rejects_the_file_naming_the_line_and_the_fix() {
    for (config, parts) in [
        (
            "[plugins.text]\nenabeld = false",
            &["line 3", "plugins.text", "`enabeld`", "did you mean `enabled`"][..],
        ),
        ("[plugin.text]", &["line 2", "did you mean `plugins`"]),
        ("[lists.a]\ndri = \"x\"", &["line 3", "lists.a", "did you mean `dir`"]),
        ("[plugins.My_Plugin]", &["line 2", "`My_Plugin` is not a valid key"]),
        ("[plugins.text]\n\ntimeout = 30", &["line 4", "\"30s\""]),
        ("[plugins.text]\nmemory = \"lots\"", &["line 3", "\"256MiB\""]),
        ("[plugins.text]\nisolate = \"calls\"", &["line 3", "did you mean `call`"]),
        ("auth = \"canary\"", &["line 2", "`key` or `none`"]),
        ("[plugins.text]\nenabled = \"canary\"", &["line 3", "expected a boolean"]),
        ("[plugins.text]\nconfig = { token = \"canary }", &["line 3"]),
    ] {
        let board = Pegboard::with(config);
        for command in [&["config", "check"][..], &["stdio"], &["serve"]] {
            let error = board.fail(command);
            assert_mentions(&error, parts);
            assert!(error.contains("pegboard.toml") && !error.contains("canary"), "{error}");
        }
    }
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    let board = Pegboard::new();
    fs::write(
        board.path("pegboard.toml"),
        "\u{feff}listen = 'localhost:0'\r\n\r\n[plugins.text]\r\nenabled = false",
    )
    .unwrap();

    assert_eq!(board.plugin("text")["state"], "disabled");
}

#[test]
fn a_running_host_keeps_its_last_good_configuration() {
    let board = Pegboard::with(TEXT_OFF);
    board.status();
    let expect_rejection = |cause| {
        assert_mentions(
            board.status()["configError"].as_str().unwrap(),
            &["last good configuration", cause],
        );
        assert_mentions(&board.run(&["status"]), &[cause]);
        assert_eq!(board.plugin("text")["state"], "disabled");
    };

    board.configure("[plugins.text");
    expect_rejection("line 2");
    fs::write(board.path("pegboard.toml"), "").unwrap();
    expect_rejection("half-finished save");
    fs::remove_file(board.path("pegboard.toml")).unwrap();
    expect_rejection("half-finished save");

    board.configure("");
    assert_eq!(
        (board.status().get("configError"), &board.plugin("text")["state"]),
        (None, &json!("ready"))
    );
}

#[test]
fn secrets_reach_their_plugin_and_no_log() {
    let board = Pegboard::with_sampler(
        "config = { token = \"Bearer ${TOKEN}\", more = [\"${file:extra}\", \"$${kept}\", 1] }",
    );
    fs::write(board.path("extra"), "from a file\n").unwrap();
    assert_mentions(
        board.plugin("s")["error"].as_str().unwrap(),
        &["TOKEN is not set", "pegboard secret set TOKEN"],
    );
    assert_eq!(board.plugin("text")["state"], "ready");
    let secret = "canary \"q\" 'a' $HOME \\n # é\nsecond line";

    board.pipe(&["secret", "set", "TOKEN"], "first");
    board.pipe(&["secret", "set", "OTHER"], "kept");
    board.pipe(&["secret", "set", "TOKEN"], &format!("{secret}\n"));

    let mut client = board.client();
    let expected =
        json!({"token": format!("Bearer {secret}"), "more": ["from a file", "${kept}", 1]});
    wait_until(|| client.result("s__settings", json!({}))["structuredContent"] == expected);
    fs::write(board.path("secrets.env"), "BROKEN=it's\r\nexport TOKEN=canary2\r\n").unwrap();
    wait_until(|| client.text("s__settings", json!({})).contains("Bearer canary2"));
    client.error("s__echo", json!({"canary": "canary"}));
    assert!(!board.log().contains("canary") && !board.status().to_string().contains("canary"));
}

#[test]
fn a_host_that_was_started_on_demand_ignores_its_starters_environment() {
    let board = Pegboard::with_sampler("config = { token = \"${TOKEN}\" }");
    stdout_of(board.command(&["status"]).env("TOKEN", "x").output().unwrap());
    assert_eq!(board.plugin("s")["state"], "failed");

    let mut serve = board
        .command(&["serve"])
        .env("TOKEN", "x")
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| board.log().matches("started as process").count() == 2);

    assert_eq!(board.run(&["call", "s__settings"]), "{\"token\":\"x\"}\n");
    board.run(&["stop"]);
    assert!(serve.wait().unwrap().success());
}
