//! A list outside a profile's `lists` is as good as absent.

use serde_json::{Value, json};

use super::{assert_omits, client_as, column, unruly};
use crate::support::{Client, Pegboard, assert_mentions};

pub const LISTS: &str = "[lists.a]\n[lists.b]\n[lists.vault]\n[profiles.p]\nlists = ['a', 'b']\n";
/// A word in every hidden text, and the hidden list's id.
pub const SECRETS: &[&str] = &["secret", "vault"];

/// A caller who sees every list, and one who sees `a` and `b`.
fn start(config: &str) -> (Pegboard, Client, Client) {
    let board = Pegboard::with(&format!("{LISTS}{config}"));
    let (owner, guest) = (board.client(), client_as(&board, "p"));
    (board, owner, guest)
}

#[test]
fn a_hidden_task_or_list_gives_the_error_of_a_missing_one() {
    let (_board, mut owner, mut guest) = start(&(unruly() + "[plugins.tables]"));
    owner.queue("open", json!({"listId": "a"}));
    owner.queue("secret", json!({"listId": "vault", "requestKey": "k"}));
    let mut everything = || {
        let tasks = [1, 2].map(|id| owner.tasks("get_task", json!({"taskId": id})));
        (tasks, owner.ids(json!({})), owner.tasks("list_task_lists", json!({})))
    };
    let before = everything();
    let calls = |task: &str, list: &str| {
        let link = |field: &str, value: Value| json!({"title": "t", "listId": "a", field: value});
        [
            ("tasks__get_task", json!({"taskId": task})),
            ("tasks__get_task", json!({"taskId": task, "part": "comments"})),
            ("tasks__get_task", json!({"taskId": task, "part": "history"})),
            ("tasks__list_tasks", json!({"listId": list})),
            ("tasks__list_tasks", json!({"parentId": task})),
            ("tasks__add_task_list", json!({"id": list})),
            ("tasks__add_task", json!({"title": "t", "listId": list})),
            ("tasks__add_task", json!({"title": "t", "listId": list, "requestKey": "k"})),
            ("tasks__add_task", link("dependsOn", json!([task]))),
            ("tasks__add_task", link("parentId", json!(task))),
            (
                "tasks__add_tasks",
                json!({"tasks": [link("ref", json!("r")), link("listId", json!(list))]}),
            ),
            ("tasks__add_tasks", json!({"tasks": [link("dependsOn", json!([task]))]})),
            ("tasks__add_tasks", json!({"tasks": [link("parentId", json!(task))]})),
            ("tasks__update_task", json!({"taskId": task, "listId": "a"})),
            ("tasks__update_task", json!({"taskId": task, "title": "t", "ifVersion": 7})),
            ("tasks__update_task", json!({"taskId": 1, "listId": list})),
            ("tasks__update_task", json!({"taskId": 1, "dependsOn": [task]})),
            ("tasks__update_task", json!({"taskId": 1, "parentId": task})),
            ("tasks__update_task_status", json!({"taskId": task, "status": "done"})),
            ("tasks__set_task_tags", json!({"taskId": task, "tags": ["t"]})),
            ("tasks__add_comment", json!({"taskId": task, "text": "t"})),
            ("tasks__claim_task", json!({"taskId": task})),
            ("tasks__claim_task", json!({"listId": list})),
            ("tasks__finish_task", json!({"taskId": task, "status": "done"})),
            ("tasks__cancel_task", json!({"taskId": task})),
            ("tasks__delete_task", json!({"taskId": task})),
            ("u__relay", json!({"tool": "tasks__get_task", "arguments": {"taskId": task}})),
            ("tables__list_tables", json!({"list": list})),
            ("tables__import_csv", json!({"list": list, "table": "t", "csv": "a\n1\n"})),
        ]
    };

    for ((tool, hidden), (_, missing)) in
        calls("T-2", "vault").into_iter().zip(calls("T-9", "waste"))
    {
        let expected = guest.result(tool, missing).to_string();
        assert_omits(&expected, SECRETS);
        assert_eq!(
            guest.result(tool, hidden.clone()).to_string(),
            expected.replace("T-9", "T-2").replace("waste", "vault"),
            "{tool} {hidden}"
        );
    }
    assert_eq!(everything(), before);
}

#[test]
fn the_claim_on_a_hidden_task_is_of_no_use() {
    let (_board, mut owner, mut guest) = start("");
    owner.queue("secret", json!({"listId": "vault"}));
    let claim = owner.tasks("claim_task", json!({"taskId": 1}))["claimId"].take();

    for (tool, arguments) in [
        ("tasks__claim_task", json!({"claimId": claim})),
        ("tasks__finish_task", json!({"taskId": 1, "claimId": claim, "status": "done"})),
    ] {
        assert_mentions(&guest.error(tool, arguments), &["no task T-1"]);
    }
}

#[test]
fn queries_totals_and_pages_cover_the_visible_lists_only() {
    let (_board, mut owner, mut guest) = start("");
    for (list, priority) in [
        ("vault", 0),
        ("a", 3),
        ("b", 1),
        ("vault", 1),
        ("inbox", 0),
        ("b", 2),
        ("a", 0),
        ("vault", 4),
    ] {
        let word = if ["a", "b"].contains(&list) { "open" } else { "secret" };
        let fields = json!({"listId": list, "priority": priority, "tags": ["both", word]});
        owner.queue(&format!("fern {word}"), fields);
    }
    owner.tasks("add_comment", json!({"taskId": 1, "text": "remark"}));
    owner.tasks("update_task", json!({"taskId": 4, "parentId": 2}));

    for (filter, expected) in [
        (json!({"listId": "*"}), &[2, 3, 6, 7][..]),
        (json!({"listId": "b"}), &[3, 6]),
        (json!({"listId": "*", "status": "queued"}), &[2, 3, 6, 7]),
        (json!({"listId": "*", "ready": true}), &[7, 3, 6]),
        (json!({"listId": "*", "ready": false}), &[2]),
        (json!({"listId": "*", "tags": ["both"]}), &[2, 3, 6, 7]),
        (json!({"listId": "*", "tags": ["secret"]}), &[]),
        (json!({"listId": "*", "createdBy": "tester"}), &[2, 3, 6, 7]),
        (json!({"listId": "*", "query": "fern"}), &[2, 3, 6, 7]),
        (json!({"listId": "*", "query": "secret"}), &[]),
        (json!({"listId": "*", "query": "remark"}), &[]),
        (json!({"listId": "*", "parentId": 2}), &[]),
    ] {
        let (mut arguments, mut pages) = (filter.clone(), Vec::new());
        arguments["limit"] = json!(2);
        loop {
            let page = guest.tasks("list_tasks", arguments.clone());
            assert_eq!(page["total"], expected.len(), "{filter}");
            pages.push(column(page["tasks"].as_array().unwrap(), "id"));
            arguments["cursor"] = page["nextCursor"].clone();
            if arguments["cursor"].is_null() {
                break;
            }
        }
        let expected: Vec<_> = expected.iter().map(|id| format!("T-{id}")).collect();
        assert_eq!(pages.len(), expected.len().div_ceil(2).max(1), "{filter}");
        assert_eq!(pages.concat(), expected, "{filter}");
    }
    let lists = guest.tasks("list_task_lists", json!({}));
    assert_eq!(column(lists["lists"].as_array().unwrap(), "id"), ["a", "b"]);
    let tags = guest.tasks("list_tags", json!({})).to_string();
    assert_mentions(&tags, &["agent", "both", "open"]);
    assert_omits(&tags, SECRETS);
}

#[test]
fn a_claim_takes_no_hidden_task_and_its_reason_counts_none() {
    let (_board, mut owner, mut guest) = start("");
    let mut claim = || guest.tasks("claim_task", json!({"listId": "*"}));
    let on_an_empty_board = claim();
    for depends_on in [json!([]), json!([1]), json!([])] {
        owner.queue("secret", json!({"listId": "vault", "priority": 0, "dependsOn": depends_on}));
    }
    owner.tasks("claim_task", json!({"taskId": 1}));

    assert_eq!(claim(), on_an_empty_board);

    owner.queue("blocked", json!({"listId": "a", "dependsOn": [1]}));
    owner.queue("later", json!({"listId": "a", "priority": 4}));
    owner.queue("sooner", json!({"listId": "b", "priority": 3}));
    assert_eq!([(); 2].map(|()| claim()["task"]["title"].take()), ["sooner", "later"]);
    let nothing = claim();
    assert!(nothing["task"].is_null(), "{nothing}");
    assert_omits(&nothing.to_string(), SECRETS);
}

#[test]
fn links_and_history_tell_nothing_of_what_a_hidden_task_holds() {
    let (_board, mut owner, mut guest) = start("");
    owner.queue("open base", json!({"listId": "a"}));
    owner.queue("secret dependency", json!({"listId": "vault", "dependsOn": [1]}));
    owner.queue("secret parent", json!({"listId": "vault"}));
    owner.queue("open", json!({"listId": "vault", "dependsOn": [2], "parentId": 3}));
    owner.tasks("update_task", json!({"taskId": 4, "listId": "a"}));
    owner.queue("secret subtask", json!({"listId": "vault", "parentId": 4}));

    let task = guest.tasks("get_task", json!({"taskId": 4, "full": true}));
    assert!(task["waitingFor"].is_string(), "{task}");
    assert_omits(&task.to_string(), SECRETS);
    for (tool, arguments) in [
        ("get_task", json!({"taskId": 4, "part": "history"})),
        ("list_tasks", json!({"listId": "*"})),
        ("claim_task", json!({"taskId": 4})),
        ("update_task", json!({"taskId": 4, "title": "stale", "ifVersion": 99})),
        ("update_task", json!({"taskId": 1, "dependsOn": [4]})),
        ("delete_task", json!({"taskId": 4})),
    ] {
        assert_omits(&guest.result(&format!("tasks__{tool}"), arguments).to_string(), SECRETS);
    }
    assert_eq!(guest.ids(json!({"listId": "*", "ready": true})), ["T-1"]);
}

#[test]
fn a_request_key_does_not_fetch_a_task_that_has_moved_out_of_sight() {
    let (_board, mut owner, mut guest) = start("");
    let add = json!({"title": "open", "listId": "a", "requestKey": "k"});
    guest.tasks("add_task", add.clone());
    owner.tasks("update_task", json!({"taskId": 1, "listId": "vault", "description": "secret"}));

    assert_omits(&guest.error("tasks__add_task", add), SECRETS);
}

#[test]
fn a_hidden_list_never_becomes_the_default() {
    let board = Pegboard::with(&LISTS.replace("[lists.vault]", "[lists.vault]\ndir = '~'"));
    let mut owner = board.client();
    assert_eq!(owner.queue("secret", json!({}))["listId"], "vault");
    owner.queue("secret", json!({"listId": "inbox"}));

    let mut guest = Client::start(board.command(&["stdio", "--profile", "p"]));
    assert_omits(&guest.initialize("2025-11-25").to_string(), SECRETS);
    assert_eq!(guest.tasks("claim_task", json!({}))["task"], Value::Null);
    assert_eq!(guest.queue("open", json!({}))["listId"], "a");
    assert_eq!(guest.ids(json!({})), ["T-3"]);

    for command in [&["stdio"][..], &["key", "new", "k"]] {
        let refusal = board.fail(&[command, &["--profile", "p", "--list", "vault"]].concat());
        assert_mentions(&refusal, &["vault"]);
    }
    let mut chosen = Client::start(board.command(&["stdio", "--profile", "p", "--list", "b"]));
    assert_eq!(chosen.queue("open", json!({}))["listId"], "b");
}

#[test]
fn a_task_that_a_hidden_one_depends_on_cannot_be_deleted() {
    let (_board, mut owner, mut guest) = start("");
    owner.queue("gate", json!({"listId": "a"}));
    let dependent = owner.queue("secret", json!({"listId": "vault", "dependsOn": [1]}));

    let error = guest.error("tasks__delete_task", json!({"taskId": 1}));

    assert_mentions(&error, &["depends on T-1"]);
    assert_omits(&error, &[SECRETS, &["T-2"]].concat());
    assert_eq!(owner.task(2), dependent);
}
