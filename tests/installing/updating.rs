//! `pegboard.lock` and `plugin update`.

use std::fs;

use serde_json::json;

use super::*;

fn with_remote_sampler() -> (Pegboard, Shelf) {
    let (board, shelf) = (Pegboard::new(), Shelf::holding(fs::read(&*SAMPLER).unwrap()));
    board.run(&["plugin", "add", &shelf.url, "--key", "s", "--yes"]);
    (board, shelf)
}

fn edition(board: &Pegboard) -> String {
    board.run(&["call", "s__edition", "{\"millis\": 0}"]).trim().to_owned()
}

#[test]
fn a_start_needs_no_network_and_keeps_to_the_pin() {
    let (board, shelf) = with_remote_sampler();

    shelf.close();
    assert_eq!(edition(&board), "edition-one");
    board.run(&["stop"]);
    shelf.replace(second_edition());
    assert_eq!(edition(&board), "edition-one");
}

#[test]
fn bytes_that_do_not_match_the_pin_are_refused() {
    let (board, shelf) = with_remote_sampler();
    assert_eq!(edition(&board), "edition-one");
    let (texts, stored) = files_of(&board);
    let failure = |cause: &str| {
        eventually(|| {
            Some(board.plugin("s")["error"].as_str()?.to_owned()).filter(|it| it.contains(cause))
        })
    };

    fs::write(&stored[0], second_edition()).unwrap();
    assert_mentions(&failure("not the ones that were pinned"), &["delete the file"]);
    shelf.replace(second_edition());
    fs::remove_file(&stored[0]).unwrap();
    failure("sha256:");
    assert_eq!(files_of(&board), (texts.clone(), Vec::new()));

    board.run(&["stop"]);
    shelf.replace(fs::read(&*SAMPLER).unwrap());
    assert_eq!(edition(&board), "edition-one");
    assert_eq!(files_of(&board), (texts, stored));
}

#[test]
fn an_entry_written_by_hand_is_downloaded_and_pinned() {
    let shelf = Shelf::holding(fs::read(&*SAMPLER).unwrap());
    let board = Pegboard::with(&entry("s", shelf.url.as_ref()));

    assert_eq!(edition(&board), "edition-one");

    let digest = data_encoding::HEXLOWER
        .encode(&<sha2::Sha256 as sha2::Digest>::digest(fs::read(&*SAMPLER).unwrap()));
    assert_mentions(
        &files_of(&board).0[1],
        &["[plugins.s]", &shelf.url, &format!("sha256:{digest}")],
    );
}

#[test]
fn an_update_applies_only_when_whole_and_agreed_to() {
    let (board, shelf) = with_remote_sampler();
    let mut client = board.client();
    let mut running = || client.text("s__edition", json!({"millis": 0}));
    assert_eq!(board.run(&["plugin", "update"]), "`s` is up to date\n");

    shelf.replace(second_edition());
    assert_mentions(
        &refusal(&board, &["plugin", "update", "s"], "n\n"),
        &["Tools: unchanged", "declined"],
    );
    shelf.cut_off();
    assert_mentions(
        &refusal(&board, &["plugin", "update", "--yes"], ""),
        &["cut off", "not updated: s"],
    );
    shelf.replace(second_edition()[..5000].to_vec());
    assert_mentions(&refusal(&board, &["plugin", "update", "s", "--yes"], ""), &["truncated"]);
    shelf.close();
    assert_mentions(&refusal(&board, &["plugin", "update", "s", "--yes"], ""), &["127.0.0.1"]);
    assert_eq!(running(), "edition-one");

    let moved = Shelf::holding(second_edition());
    board.pipe(&["plugin", "update", "s", &moved.url], "yes\n");

    assert_eq!(running(), "edition-two");
    let (texts, stored) = files_of(&board);
    assert!(texts[..2].iter().all(|it| it.contains(&moved.url)) && stored.len() == 1);
}

#[test]
fn an_update_shows_what_changed_and_widens_no_grant() {
    let (board, shelf) = (Pegboard::new(), Shelf::holding(fs::read(&*STANDUP).unwrap()));
    board.run(&["plugin", "add", &shelf.url, "--yes"]);
    let before = board.config();
    assert_mentions(&before, &["[plugins.standup]", "tasks__list_tasks"]);

    shelf.replace(edited(
        &STANDUP,
        &[
            ("tasks__list_tasks", "tasks__delete_ta*"),
            ("Writes a stand-up", "Wipes out a whole"),
            ("A task list, or *", "Your secret, or *"),
        ],
    ));
    let said = board.run(&["plugin", "update", "standup", "--yes"]);

    assert_mentions(
        &said,
        &[
            "~ report",
            "- Writes a stand-up",
            "+ Wipes out a whole",
            "Your secret",
            "- call the tools tasks__list_tasks",
            "+ call the tools tasks__delete_ta*",
            "not granted: tasks__delete_ta*",
        ],
    );
    assert_eq!(board.config(), before);
}

#[test]
fn a_damaged_lock_file_fails_only_remote_plugins_and_is_left_alone() {
    let (board, shelf) = with_remote_sampler();
    fs::write(board.path("pegboard.lock"), "<<<<<<< ours\n").unwrap();

    assert_mentions(board.plugin("s")["error"].as_str().unwrap(), &["pegboard.lock is damaged"]);
    assert_eq!(board.plugin("text")["state"], "ready");
    assert_mentions(&refusal(&board, &["plugin", "add", &shelf.url, "--yes"], ""), &["damaged"]);
}

#[test]
fn a_source_that_is_changed_by_hand_to_a_bad_one_leaves_the_pin_and_the_running_version() {
    let ((board, _shelf), bad) = (with_remote_sampler(), Shelf::holding(b"<html>".to_vec()));
    assert_eq!(edition(&board), "edition-one");
    let (texts, stored) = files_of(&board);

    board.configure(&entry("s", bad.url.as_ref()));

    let warning = eventually(|| board.status()["warnings"][0].as_str().map(str::to_owned));
    assert_mentions(&warning, &["`s` still runs its earlier version", "not WebAssembly"]);
    assert_eq!(edition(&board), "edition-one");
    assert_eq!((&files_of(&board).0[1], files_of(&board).1), (&texts[1], stored));
}

#[test]
fn an_update_in_a_copied_home_first_gets_the_pinned_version_or_says_that_it_cannot() {
    let (board, shelf) = with_remote_sampler();
    let before = files_of(&board);

    fs::remove_file(&before.1[0]).unwrap();
    assert_eq!(board.run(&["plugin", "update"]), "`s` is up to date\n");
    assert_eq!(files_of(&board), before);

    fs::remove_file(&before.1[0]).unwrap();
    shelf.replace(second_edition());
    assert_mentions(
        &refusal(&board, &["plugin", "update"], "n\n"),
        &["the pinned version cannot be had"],
    );
}
