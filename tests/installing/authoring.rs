//! `plugin new`, `build` and `check`, as far as they go without a language's tools.

use std::fs;

use serde_json::{Value, json};

use super::*;

#[test]
fn a_missing_tool_is_named_with_the_command_that_installs_it() {
    let board = Pegboard::unused();

    for (language, remedy) in
        [("rust", "rustup"), ("python", "pip install componentize-py"), ("js", "install node")]
    {
        board.run(&["plugin", "new", language, "--lang", language]);
        assert_mentions(&board.fail(&["plugin", "build", language]), &["is missing", remedy]);
    }
    assert_mentions(&board.fail(&["plugin", "build"]), &["no Cargo.toml", "plugin new"]);
    assert!(!board.home.exists(), "an author needs no home");
}

#[test]
fn a_new_project_is_named_after_its_folder_and_overwrites_nothing() {
    let board = Pegboard::unused();
    let manifest = board.root.path().join("My Garden/Cargo.toml");

    assert_mentions(&board.run(&["plugin", "new", "My Garden"]), &["cd 'My Garden'"]);

    let written = fs::read_to_string(&manifest).unwrap();
    assert_mentions(&written, &["name = \"my-garden\""]);
    assert_mentions(&board.fail(&["plugin", "new", "My Garden", "--lang", "js"]), &["not empty"]);
    assert_eq!(fs::read_to_string(&manifest).unwrap(), written);
    assert_mentions(&board.fail(&["plugin", "new", "42"]), &["starts with a letter"]);
}

#[test]
fn check_shows_tools_schemas_needs_and_size() {
    let (board, file) = (Pegboard::new(), NEEDY.to_str().unwrap());

    let shown = board.run(&["plugin", "check", file]);
    let report: Value = board.json(&["plugin", "check", file]);

    assert_mentions(
        &shown,
        &[
            "needy 0.1.0",
            "KiB",
            r#""url":{"type":"string"}"#,
            "`url` (string, required)",
            "no problems",
        ],
    );
    assert_eq!(report["bytes"], NEEDY.metadata().unwrap().len());
    assert_eq!(report["needs"][1], json!({"capability": "hosts", "detail": "{url}"}));
    assert_eq!((&report["tools"][1]["name"], &report["findings"]), (&json!("retries"), &json!([])));
}

#[test]
fn check_flags_what_clients_would_reject() {
    let shown = Pegboard::new().fail(&["plugin", "check", HANDMADE.to_str().unwrap()]);

    assert_mentions(
        &shown,
        &[
            "error: tool `either` is left out",
            "error: tool `garbled` is left out",
            "warning: tool `admin.users/list` is listed as `handmade__admin_users_list_",
        ],
    );
}

#[test]
fn a_panic_comes_with_the_names_of_the_functions_that_led_to_it() {
    let error = Pegboard::with_sampler("").client().error("s__panic", json!({}));

    let first_frame = error.lines().nth(1).unwrap_or_default();
    assert_eq!(first_frame, "    at sampler::panic", "{error}");
}
