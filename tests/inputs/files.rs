//! The config file, the lock file, and all that can be imported.

use std::collections::HashSet;
use std::path::Path;

use pegboard::config::Config;
use pegboard::home::Home;
use pegboard::install::Lock;
use pegboard_importers::server_lists;

use super::*;

const TRACKERS: [&str; 6] = [
    "beads/issues.jsonl",
    "beads/typed-records.jsonl",
    "task-master/flat.json",
    "task-master/tagged.json",
    "backlog-md/backlog/tasks/home-2 - Paint-the-hall.md",
    "backlog-md/backlog/completed/home-1 - Buy-paint.md",
];

fn read_fixture(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

/// No host is ever started in it.
fn scratch_home() -> (tempfile::TempDir, Home) {
    let root = tempfile::tempdir().unwrap();
    let home = Home::open(Some(root.path().join("home"))).unwrap();
    (root, home)
}

#[test]
fn a_config_is_read_or_refused_by_line() {
    let ((_root, home), sample) = (scratch_home(), include_str!("sample.toml"));
    Config::parse(&home, sample).unwrap();
    let check = |text: &String| {
        let Err(error) = Config::parse(&home, text) else { return true };
        assert_mentions(&error.to_string(), &["pegboard.toml, line "]);
        false
    };
    fuzz(100, |it| it.toml(sample), check);
}

#[test]
fn an_unknown_field_is_named_with_its_table_at_any_depth() {
    let (_root, home) = scratch_home();
    for table in [
        "tls",
        "verify",
        "runs",
        "notify",
        "runtimes.a",
        "lists.a",
        "plugins.a.allow",
        "plugins.a.verify",
        "servers.a",
        "profiles.a",
        "profiles.a.servers.b",
    ] {
        let error =
            Config::parse(&home, &format!("[{table}]\nenabeld = false")).err().expect(table);
        assert_mentions(&error.to_string(), &["line 2", table, "`enabeld`"]);
    }
}

#[test]
fn a_lock_file_keeps_its_pins_when_it_is_saved_again() {
    let ((_root, home), digest) = (scratch_home(), format!("sha256:{}", "0a".repeat(32)));
    let pin = json!({"source": "oci://registry.example/w:1", "digest": digest, "signer": digest});
    let sample = toml::to_string(&json!({"version": 1, "plugins": {"weather": pin}})).unwrap();
    let read = |text: &str| {
        fs::write(home.lock_file(), text).unwrap();
        Lock::read(&home)
    };
    let check = |text: &String| {
        let Ok(lock) = read(text) else { return false };
        assert!(read(&toml::to_string(&lock).unwrap()).unwrap().plugins == lock.plugins);
        true
    };
    fuzz(50, |it| it.toml(&sample), check);
}

#[test]
fn a_server_list_becomes_entries_that_a_config_may_hold() {
    let (root, home) = scratch_home();
    let path = root.path().join("list");
    for name in
        ["claude-code.json", "claude-desktop.json", "cursor.json", "vscode.json", "codex.toml"]
    {
        let sample = read_fixture(&format!("server-lists/{name}"));
        let mutate = if name.ends_with("toml") { Mutator::toml } else { Mutator::document };
        let check = |text: &String| {
            fs::write(&path, text).unwrap();
            let Ok(list) = server_lists::read(&path) else { return false };
            let entries = list
                .servers
                .iter()
                .map(|it| toml::to_string(&json!({"servers": {&it.key: it.entry}})).unwrap());
            let config = Config::parse(&home, &entries.collect::<String>()).unwrap();
            assert_eq!(config.servers.len(), list.servers.len());
            true
        };
        fuzz(20, |it| mutate(it, &sample), check);
    }
}

#[test]
fn a_trackers_tasks_keep_their_invariants() {
    let root = tempfile::tempdir().unwrap();
    for name in TRACKERS {
        let (sample, path) = (read_fixture(name), root.path().join(file_name(name)));
        let check = |text: &String| {
            fs::write(&path, text).unwrap();
            let Ok(project) = pegboard_importers::read(&path, &mut |_| ()) else { return false };
            let mut ids = HashSet::new();
            for (own, task) in project.tasks.iter().enumerate() {
                assert!(ids.insert(&task.source_id) && !task.title.trim().is_empty(), "{task:?}");
                assert!(task.priority.is_none_or(|it| it <= 4), "{task:?}");
                let mut links = task.depends_on.iter().chain(&task.parent).chain(&task.found_in);
                assert!(links.all(|it| *it != own && *it < project.tasks.len()), "{task:?}");
            }
            assert_eq!(pegboard_importers::read(&path, &mut |_| ()).unwrap(), project);
            true
        };
        fuzz(20, |it| it.document(&sample), check);
    }
}

#[test]
fn whatever_is_imported_can_be_exported_and_read_back() {
    let board = Pegboard::with(NO_PLUGINS);
    let mut client = board.client();
    board.run(&["import", &fixture(TRACKERS[0])]);
    client.tasks("add_task", json!({"title": "claimed", "requestKey": "k", "tags": ["a"]}));
    client.tasks("claim_task", json!({}));
    let mut samples = TRACKERS.map(|name| (file_name(name), read_fixture(name))).to_vec();
    samples.extend(vec![("export.jsonl", board.run(&["export"])); 4]);

    let make = |it: &mut Mutator| {
        let (name, sample) = it.pick(&samples);
        json!([name, it.document(sample)])
    };
    let mut lists = (0..).map(|number| format!("list-{number}"));
    fuzz(20, make, |case| {
        let path = board.root.path().join(case[0].as_str().unwrap());
        fs::write(&path, case[1].as_str().unwrap()).unwrap();
        let mut import = board.command(&["import", "--list", &lists.next().unwrap()]);
        let output = import.arg(&path).output().unwrap();
        let is_named = String::from_utf8_lossy(&output.stderr).contains(path.to_str().unwrap());
        assert!(
            output.status.success() || (output.status.code() == Some(1) && is_named),
            "{output:?}"
        );
        output.status.success()
    });

    assert_unharmed(&board, &mut client);
    let (copy, export) = (Pegboard::with(NO_PLUGINS), board.run(&["export"]));
    fs::write(copy.root.path().join("all.jsonl"), &export).unwrap();
    copy.run(&["import", "all.jsonl"]);
    assert_eq!(copy.run(&["export"]).lines().count(), export.lines().count());
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().unwrap().to_str().unwrap()
}
