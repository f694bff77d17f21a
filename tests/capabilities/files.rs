use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use tempfile::TempDir;

use super::{after_pasting_the_remedy, assert_unharmed, reconfigure, start, unruly};
use crate::support::{Pegboard, assert_mentions};

/// With `open/a.txt`, `shelf/b.txt` and `secret.txt`, and its path.
fn folders() -> (TempDir, String) {
    let root = TempDir::new().unwrap();
    for name in ["open/a.txt", "shelf/b.txt", "secret.txt"] {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    let path = root.path().canonicalize().unwrap().to_str().unwrap().to_owned();
    (root, path)
}

#[test]
fn the_line_in_a_denial_allows_the_file() {
    let ((_root, root), config) = (folders(), "[plugins.files]");
    let read = json!({"path": format!("{root}/open/a.txt")});
    assert_eq!(after_pasting_the_remedy("files", config, "files__read", read), "open/a.txt");
    let path = format!("{root}/open/new/c.txt");
    after_pasting_the_remedy(
        "files",
        config,
        "files__write",
        json!({"path": path, "content": "c"}),
    );
    assert_eq!(fs::read_to_string(path).unwrap(), "c");
}

#[test]
fn nothing_leads_out_of_a_granted_folder() {
    let (_root, root) = folders();
    symlink(format!("{root}/secret.txt"), format!("{root}/open/absolute")).unwrap();
    symlink("..", format!("{root}/open/up")).unwrap();
    let grants = format!("allow.write = ['{root}/open']\nallow.read = ['{root}/shelf']");
    let (board, mut client) = start("u", &unruly(&grants));
    let at = |path| json!({"path": format!("{root}/{path}")});
    assert_eq!(client.text("u__read", at("shelf/b.txt")), "shelf/b.txt");
    client.text("u__write", at("open/a.txt"));
    for path in ["secret.txt", "open/../secret.txt", "open/absolute", "open/up/secret.txt"] {
        client.error("u__read", at(path));
        client.error("u__write", at(path));
    }
    client.error("u__write", at("shelf/b.txt"));
    assert_eq!(fs::read_to_string(format!("{root}/secret.txt")).unwrap(), "secret.txt");
    assert_eq!(fs::read_to_string(format!("{root}/shelf/b.txt")).unwrap(), "shelf/b.txt");
    assert_mentions(&client.error("u__open_endlessly", at("shelf/b.txt")), &["too many handles"]);
    assert_unharmed(&board, 256);

    assert_eq!(client.text("u__read", at("open/a.txt")), "written");
    reconfigure(&board, "u", &unruly(""));
    client.error("u__read", at("open/a.txt"));
}

#[test]
fn a_grant_that_would_expose_the_home_is_refused() {
    let (board, (_root, root)) = (Pegboard::new(), folders());
    symlink(board.path(""), format!("{root}/link")).unwrap();
    symlink(format!("{root}/shelf/b.txt"), board.path("secrets.env")).unwrap();
    for folder in ["~", "/", "data", &format!("{root}/link"), &format!("{root}/shelf")] {
        board.configure(&format!("[plugins.files]\nallow.read = ['{folder}']"));
        let plugin = board.plugin("files");
        assert_mentions(
            plugin["error"].as_str().unwrap(),
            &["cannot be granted", "pegboard's home"],
        );
    }
    reconfigure(&board, "files", "[plugins.files]");
    let error = board.client().error("files__read", json!({"path": board.path("key")}));
    assert!(error.contains("cannot be granted") && !error.contains("allow.read ="), "{error}");
}

#[test]
fn files_are_edited_listed_and_searched() {
    let (_root, root) = folders();
    let (_board, mut client) =
        start("files", &format!("[plugins.files]\nallow.write = ['{root}']"));
    let script = format!("{root}/open/a.txt");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o750)).unwrap();
    client.text("files__edit", json!({"path": script, "old": "open", "new": "fern"}));
    assert_eq!(fs::metadata(&script).unwrap().permissions().mode() & 0o777, 0o750);
    client.text(
        "files__write",
        json!({"path": format!("{root}/.gitignore"), "content": "shelf\nsecret.*\n"}),
    );

    let found = client.result("files__search", json!({"path": root, "pattern": "\\.txt"}));
    assert_eq!(
        found["structuredContent"]["matches"],
        json!([{"path": script, "line": 1, "text": "fern/a.txt"}])
    );
    let listed = client.result("files__list", json!({"path": format!("{root}/open")}));
    assert_eq!(
        listed["structuredContent"]["entries"],
        json!([{"name": "a.txt", "kind": "file", "size": 10}])
    );
}

#[test]
fn plugin_show_lists_what_is_asked_granted_and_missing() {
    let (_root, root) = folders();
    let board = Pegboard::with(&format!("[plugins.files]\nallow.read = ['{root}']"));
    let report: serde_json::Value = board.json(&["plugin", "show", "files"]);
    assert_eq!(
        report["capabilities"][1],
        json!({"capability": "read", "asked": ["/"], "granted": [root], "missing": []})
    );
    assert_eq!(report["capabilities"][2]["missing"], json!(["/"]));
    assert_mentions(
        &board.run(&["plugin", "show", "fetch"]),
        &["disabled", "MISSING", "hosts", "*"],
    );
    assert_mentions(&board.fail(&["plugin", "show", "nothing"]), &["no plugin has that key"]);
}

#[test]
fn a_grant_cannot_be_widened_by_a_symlink_or_hold_its_own_secret() {
    let (board, (_root, root)) = (Pegboard::new(), folders());
    symlink("../shelf", format!("{root}/open/sub")).unwrap();
    let writer = unruly(&format!("allow.write = ['{root}/open']"));
    for (key, more, cause) in [
        ("u", format!("allow.read = ['{root}/open/sub']"), "symlink"),
        ("files", format!("[plugins.files]\nallow.write = ['{root}/open/sub']"), "symlink"),
        (
            "u",
            format!("credentials.localhost.X-Key = '${{file:{root}/open/a.txt}}'"),
            "secret file",
        ),
    ] {
        board.configure(&format!("{writer}{more}"));
        assert_mentions(board.plugin(key)["error"].as_str().unwrap(), &[cause]);
    }
}

#[test]
fn a_queued_call_does_not_start_on_a_grant_that_is_gone() {
    let (_root, root) = folders();
    let (board, mut client) = start("u", &unruly(&format!("allow.write = ['{root}']")));
    let sleepers = [(); 32].map(|()| client.send_call("u__increment", json!({"then": "sleep"})));
    let queued = client.send_call("u__write", json!({"path": format!("{root}/late")}));
    client.request("ping", json!({}));
    reconfigure(&board, "u", &unruly(""));
    sleepers.into_iter().for_each(|id| client.cancel(id));
    assert_mentions(&client.reply(queued).to_string(), &["grants changed"]);
    assert!(!fs::exists(format!("{root}/late")).unwrap());
}

#[cfg(target_os = "linux")]
#[test]
fn pipes_odd_names_and_untidy_paths_do_no_harm() {
    use std::os::unix::ffi::OsStrExt;

    let (_root, root) = folders();
    let (open, pipe) = (format!("{root}/open"), format!("{root}/open/pipe"));
    rustix::fs::mkfifoat(rustix::fs::CWD, &pipe, rustix::fs::Mode::RWXU).unwrap();
    fs::write(std::ffi::OsStr::from_bytes(&[open.as_bytes(), b"/bad\xff"].concat()), "").unwrap();
    let grant = format!("allow.write = ['{open}']\n");
    let (_board, mut client) = start("u", &format!("{}[plugins.files]\n{grant}", unruly(&grant)));
    for tool in ["u__read", "u__write", "files__list"] {
        assert!(!client.error(tool, json!({"path": pipe})).contains("timed out"));
    }
    assert_eq!(
        client.result("files__list", json!({"path": open}))["structuredContent"]["total"],
        2
    );
    assert_eq!(
        client.text("files__read", json!({"path": format!("{root}//shelf/../open/./a.txt")})),
        "open/a.txt"
    );
    for glob in ["*.txt", "./*.txt", &format!("{open}/*.txt")] {
        assert_mentions(
            &client.text("files__search", json!({"path": open, "pattern": "a", "glob": glob})),
            &["a.txt"],
        );
    }
}
