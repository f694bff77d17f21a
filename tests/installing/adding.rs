//! `plugin add` and `plugin remove`.

use std::fs;

use serde_json::json;

use super::*;
use crate::support::site::Site;

#[test]
fn a_plugin_is_shown_agreed_to_supplied_and_then_works() {
    let (site, board) = (Site::start(None), Pegboard::new());
    let mut client = board.client();
    client.tools();

    let answers = format!("y\n{}\nBearer canary123\n", site.url("/"));
    let said =
        board.pipe(&["plugin", "add", NEEDY.to_str().unwrap(), "--set", "retries=3"], &answers);

    assert_mentions(
        &said,
        &[
            "needy 0.1.0",
            "get: Fetches",
            "reach the host in the setting `url`",
            "Authorization",
            "added `needy`",
        ],
    );
    assert_mentions(&client.text("needy__get", json!({})), &["authorization: Bearer canary123"]);
    assert_eq!(client.text("needy__retries", json!({})), "3");
    client.notification("tools/list_changed");
    let config = board.config();
    let granted = format!("allow.hosts = [\"127.0.0.1:{}\"]", site.port);
    assert_mentions(&config, &[&granted, "config.retries = 3\n", "\"${NEEDY_AUTHORIZATION}\""]);
    assert!(!(config + &said).contains("canary123"));
}

#[test]
fn nothing_is_written_without_consent_or_what_is_required() {
    let board = Pegboard::new();
    let add = ["plugin", "add", NEEDY.to_str().unwrap()];

    for (input, cause) in [
        ("", "pass --yes"),
        ("n\n", "declined"),
        ("y\n", "--set url=VALUE"),
        ("y\nhttps://api.example\n", "the credential Authorization for api.example is required"),
        ("y\nhttps://api.example\nBearer ${UNSET}\n", "a secret that is not set"),
        ("y\nno host\n", "`url` must name a host"),
    ] {
        assert_mentions(&refusal(&board, &add, input), &[cause]);
    }
    let mistyped = [&add[..], &["--yes", "--set", "retries=often"]].concat();
    assert_mentions(
        &refusal(&board, &mistyped, "https://api.example\ntoken\n"),
        &["`retries` must be an integer"],
    );
}

#[test]
fn a_plugin_cannot_name_itself_into_a_secret_that_exists() {
    let board = Pegboard::new();
    board.pipe(&["secret", "set", "NEEDY_AUTHORIZATION"], "for another");

    board.pipe(
        &["plugin", "add", NEEDY.to_str().unwrap(), "--yes"],
        "https://api.example\nits own\n",
    );

    assert_mentions(&board.config(), &["${NEEDY_AUTHORIZATION_2}"]);
    assert_mentions(
        &files_of(&board).0[2],
        &["NEEDY_AUTHORIZATION=\"for another\"", "_2=\"its own\""],
    );
}

#[test]
fn a_key_that_is_reserved_or_taken_is_refused() {
    let board = Pegboard::with(
        &(entry("sampler", &SAMPLER) + "[servers.git]\ncommand = 'git'\nenabled = false"),
    );
    let add = ["plugin", "add", SAMPLER.to_str().unwrap(), "--yes"];

    assert_mentions(&refusal(&board, &add, ""), &["`sampler` is taken by another plugin", "--key"]);
    for (key, holder) in
        [("tasks", "built-in"), ("TASKS", "built-in"), ("fetch", "shipped"), ("git", "a server")]
    {
        assert_mentions(
            &refusal(&board, &[&add[..], &["--key", key]].concat(), ""),
            &[holder, "--key"],
        );
    }
}

#[test]
fn a_bad_download_or_source_leaves_nothing_behind() {
    let (board, shelf) = (Pegboard::new(), Shelf::holding(b"<html>Not here</html>".to_vec()));
    let add = |source: &str| refusal(&board, &["plugin", "add", source, "--yes"], "");

    assert_mentions(&add(&shelf.url), &["not WebAssembly"]);
    shelf.replace(fs::read(&*SAMPLER).unwrap());
    shelf.cut_off();
    assert_mentions(&add(&shelf.url), &["cut off"]);
    assert_mentions(&add("missing.wasm"), &["no file missing.wasm", "oci://"]);
    assert_mentions(&add("ftp://127.0.0.1/a.wasm"), &["https://", "oci://"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_temporary_folder_may_be_on_another_file_system() {
    use std::os::unix::fs::MetadataExt;
    let (board, shelf) = (Pegboard::new(), Shelf::holding(fs::read(&*SAMPLER).unwrap()));
    let elsewhere = tempfile::tempdir_in("/dev/shm").unwrap();
    assert_ne!(elsewhere.path().metadata().unwrap().dev(), board.home.metadata().unwrap().dev());

    let mut add = board.command(&["plugin", "add", &shelf.url, "--yes"]);
    let output = add.env("TMPDIR", elsewhere.path()).output().unwrap();

    assert_mentions(str::from_utf8(&output.stderr).unwrap(), &["downloading: ", " of "]);
    assert_eq!(board.run(&["call", "sampler__count"]), "1\n");
    assert_eq!((files_of(&board).1.len(), fs::read_dir(&elsewhere).unwrap().count()), (1, 0));
}

#[test]
fn removal_keeps_comments_and_storage_until_a_purge() {
    let shelf = Shelf::holding(fs::read(&*UNRULY).unwrap());
    let board = Pegboard::with(&format!("{}\n# A last thought.", entry("u-2", &UNRULY)));
    let (before, mut client) = (board.config(), board.client());
    let add = || board.run(&["plugin", "add", &shelf.url, "--key", "u", "--yes"]);
    let mut count = |key: &str| client.text(&format!("{key}__increment"), json!({}));
    add();
    assert_eq!([count("u"), count("u-2")], ["1", "1"]);

    board.run(&["plugin", "remove", "u"]);

    assert_eq!(board.config(), before);
    assert!(!files_of(&board).0[1].contains("sha256") && files_of(&board).1.is_empty());
    add();
    assert_eq!(count("u"), "2");

    board.run(&["plugin", "remove", "u", "--purge"]);

    add();
    assert_eq!([count("u"), count("u-2")], ["1", "2"]);
    assert_mentions(&refusal(&board, &["plugin", "remove", "v"], ""), &["no entry [plugins.v]"]);
    assert_mentions(&refusal(&board, &["plugin", "remove", "v", "--purge"], ""), &["spelling"]);
    assert_mentions(&refusal(&board, &["plugin", "remove", "text"], ""), &["plugin disable text"]);
}

#[test]
fn removal_keeps_the_comment_above_an_entry_however_that_is_written() {
    let board = Pegboard::new();

    for entry in [
        "[plugins.a]\nsource = 'a'\n[plugins.a.config]\nx = 1",
        "plugins.a.source = 'a'",
        "[plugins.a.config]",
    ] {
        for line_end in ["\n", "\r\n"] {
            let file = |entry: &str| {
                format!("# First.\n{entry}\n# Second.\n[lists.b]\n").replace('\n', line_end)
            };
            fs::write(board.path("pegboard.toml"), file(&format!("{entry}\n"))).unwrap();

            board.run(&["plugin", "remove", "a"]);

            assert_eq!(board.config(), file(""));
        }
    }
}

#[test]
fn a_closed_stdout_does_not_stop_it_and_a_path_does_not_depend_on_this_folder() {
    let (board, (reader, writer)) = (Pegboard::new(), std::io::pipe().unwrap());
    let here = board.root.path().join("here");
    fs::create_dir(&here).unwrap();
    fs::copy(&*SAMPLER, board.root.path().join("s.wasm")).unwrap();
    drop(reader);

    let mut add = board.command(&["plugin", "add", "../s.wasm", "--yes"]);
    assert!(add.current_dir(&here).stdout(writer).status().unwrap().success());

    fs::remove_dir(here).unwrap();
    assert_eq!(board.run(&["call", "sampler__count"]), "1\n");
}

#[test]
fn a_plugin_s_words_cannot_hide_or_forge_a_line() {
    let board = Pegboard::new();
    let swaps = [
        ("Fetches the configured", "Fetches\u{e0041}\x1b[2Jfigured"),
        ("a token from", "\nreach none\n"),
    ];
    fs::write(board.path("sly.wasm"), edited(&NEEDY, &swaps)).unwrap();

    let shown =
        refusal(&board, &["plugin", "add", board.path("sly.wasm").to_str().unwrap()], "n\n");

    assert_mentions(&shown, &[r"Fetches\udb40\udc41\u{1b}[2J", "(reach none the service"]);
}
