//! Claims and leases.

use std::collections::HashSet;
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn sixteen_clients_do_two_thousand_interdependent_tasks_once_each_and_in_order() {
    let board = Pegboard::new();
    let needs = |id: u64| {
        [id / 2, id.saturating_sub(37), id * 7919 % 2003 % id].into_iter().filter(|it| *it > 0)
    };
    let mut planner = board.client();
    for first in [1, 1001] {
        let name = |id: u64| if id < first { format!("T-{id}") } else { format!("r{id}") };
        let task = |id| json!({"title": "t", "ref": name(id), "priority": id % 5, "queueImmediately": true, "dependsOn": needs(id).map(name).collect::<Vec<_>>()});
        planner.tasks(
            "add_tasks",
            json!({"tasks": (first..first + 1000).map(task).collect::<Vec<_>>()}),
        );
    }
    let worked = Mutex::new(HashSet::new());

    thread::scope(|scope| {
        for mut client in (0..16).map(|_| board.client()) {
            let worked = &worked;
            scope.spawn(move || {
                while worked.lock().unwrap().len() < 2000 {
                    let claim = client.tasks("claim_task", json!({}));
                    let Some(id) = claim["task"]["id"].as_str().map(|id| id[2..].parse().unwrap())
                    else {
                        thread::sleep(Duration::from_millis(2));
                        continue;
                    };
                    let mut worked = worked.lock().unwrap();
                    assert!(
                        needs(id).all(|it| worked.contains(&it)),
                        "T-{id} came before its dependencies"
                    );
                    assert!(worked.insert(id), "T-{id} was claimed twice");
                    drop(worked);
                    client.tasks(
                        "finish_task",
                        json!({"taskId": id, "claimId": claim["claimId"], "status": "done"}),
                    );
                }
            });
        }
    });

    assert_eq!(planner.tasks("list_tasks", json!({"status": "done"}))["total"], 2000);
}

#[test]
fn of_eight_claimers_one_wins_and_the_rest_are_told_who() {
    let board = Pegboard::new();
    board.client().tasks("add_task", json!({"title": "manual"}));
    let start = Barrier::new(8);

    let replies: Vec<Value> = thread::scope(|scope| {
        let claim = |mut client: Client| {
            start.wait();
            client.tasks("claim_task", json!({"taskId": 1}))
        };
        let claimers: Vec<_> = (0..8)
            .map(|_| board.client())
            .map(|client| scope.spawn(move || claim(client)))
            .collect();
        claimers.into_iter().map(|claimer| claimer.join().unwrap()).collect()
    });

    let (winners, losers): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply["task"].is_object());
    assert_eq!((winners.len(), &winners[0]["task"]["claimedBy"]), (1, &json!("tester")));
    losers.iter().for_each(|reply| {
        assert_mentions(reply["reason"].as_str().unwrap(), &["claimed by tester"])
    });
}

#[test]
fn a_claim_follows_its_filters_and_says_why_it_finds_nothing() {
    let board = Pegboard::with("[lists.other]");
    let mut client = board.client();
    client.queue("elsewhere", json!({"listId": "other", "tags": ["x"]}));
    client.queue("blocked", json!({"dependsOn": [1]}));
    let mut claim = |arguments| client.tasks("claim_task", arguments);

    assert_mentions(
        claim(json!({}))["reason"].as_str().unwrap(),
        &["`inbox`", "1 blocked", "1 ready in other lists"],
    );
    assert_mentions(
        claim(json!({"taskId": 2}))["reason"].as_str().unwrap(),
        &["waits for dependency T-1"],
    );
    assert_eq!(claim(json!({"listId": "*", "tags": ["y"]})).get("task"), Some(&Value::Null));
    assert_eq!(claim(json!({"listId": "*", "tags": ["X"]}))["task"]["id"], "T-1");
    assert_mentions(
        &client.error("tasks__claim_task", json!({"leaseSeconds": 86_401})),
        &["`leaseSeconds`", "86400"],
    );
}

#[test]
fn a_running_task_takes_only_comments_a_finish_or_a_cancellation() {
    let board = Pegboard::new();
    let (mut worker, mut other) = (board.client(), board.client());
    worker.queue("a", json!({}));
    worker.tasks("claim_task", json!({}));

    for (tool, mut arguments) in [
        ("update_task", json!({"title": "b"})),
        ("update_task_status", json!({"status": "done"})),
        ("set_task_tags", json!({"tags": []})),
        ("delete_task", json!({})),
        ("finish_task", json!({"status": "done"})),
    ] {
        arguments["taskId"] = json!(1);
        assert_mentions(&other.error(&format!("tasks__{tool}"), arguments), &["claimed by tester"]);
    }
    other.tasks("add_comment", json!({"taskId": 1, "text": "how is it going?"}));
    assert_eq!(
        [
            &worker.queue("finding", json!({}))["foundIn"],
            &other.queue("idea", json!({}))["foundIn"]
        ],
        [&json!("T-1"), &Value::Null]
    );

    let finish = json!({"taskId": 1, "status": "failed", "result": "no disk"});
    let failed = worker.tasks("finish_task", finish.clone());
    assert_eq!((&failed["failureReason"], failed.get("claimedBy")), (&json!("no disk"), None));
    assert_eq!(worker.tasks("finish_task", finish), failed);
    assert_eq!(worker.queue("unrelated", json!({})).get("foundIn"), None);

    let claim = worker.tasks("claim_task", json!({"taskId": 2}))["claimId"].take();
    other.tasks("cancel_task", json!({"taskId": 2}));
    assert_mentions(
        &worker
            .error("tasks__finish_task", json!({"taskId": 2, "claimId": claim, "status": "done"})),
        &["cancelled"],
    );
}

#[test]
fn a_lease_renews_itself_while_its_connection_lives_and_expires_after() {
    let board = Pegboard::new();
    let mut observer = board.client();
    observer.queue("a", json!({}));

    for status in ["queued", "queued", "failed"] {
        let mut worker = board.client();
        let claim = worker.tasks("claim_task", json!({"leaseSeconds": 1}));
        if status == "failed" {
            thread::sleep(Duration::from_millis(2200));
            assert_eq!(observer.task(1)["status"], "running");
        }
        drop(worker);
        wait_until(|| observer.task(1)["status"] == status);
        for (tool, arguments) in [
            ("finish", json!({"taskId": 1, "claimId": claim["claimId"], "status": "done"})),
            ("claim", json!({"claimId": claim["claimId"]})),
        ] {
            assert_mentions(
                &observer.error(&format!("tasks__{tool}_task"), arguments),
                &["expired"],
            );
        }
    }

    assert_mentions(
        observer.task(1)["failureReason"].as_str().unwrap(),
        &["lease expired 3 times"],
    );
}

#[test]
fn a_lease_survives_a_crash_and_still_runs_out() {
    let board = Pegboard::new();
    let mut worker = board.client();
    worker.tasks(
        "add_tasks",
        json!({"tasks": vec![json!({"title": "t", "queueImmediately": true}); 2]}),
    );
    let claim = worker.tasks("claim_task", json!({}));
    worker.tasks("claim_task", json!({"leaseSeconds": 2}));

    board.kill();

    let mut worker = board.client();
    assert_eq!(worker.task(1), claim["task"]);
    assert_mentions(
        &worker.error("tasks__finish_task", json!({"taskId": 1, "status": "done"})),
        &["`claimId`"],
    );
    let renewed =
        worker.tasks("claim_task", json!({"claimId": claim["claimId"], "leaseSeconds": 86_400}));
    assert_eq!(renewed["claimId"], claim["claimId"]);
    assert!(renewed["task"]["leaseExpiresAt"].as_str() > claim["task"]["leaseExpiresAt"].as_str());
    assert_eq!(
        worker.tasks("finish_task", json!({"taskId": 1, "status": "done"}))["status"],
        "done"
    );
    wait_until(|| worker.task(2)["status"] == "queued");
}

#[test]
fn a_key_may_be_shared_so_it_must_show_its_claim() {
    let board = Pegboard::new();
    board.client().queue("a", json!({}));
    let web = board.web();
    let call = |tool: &str, arguments| {
        web.request("tools/call", json!({"name": format!("tasks__{tool}"), "arguments": arguments}))
            .1["result"]
            .take()
    };

    let claim = call("claim_task", json!({}))["structuredContent"]["claimId"].take();

    assert_eq!(call("finish_task", json!({"taskId": 1, "status": "done"}))["isError"], true);
    assert_eq!(
        call("finish_task", json!({"taskId": 1, "status": "done", "claimId": claim}))["isError"],
        false
    );
}
