//! Runs that cause runs cannot go on for ever.

use super::*;

const FREE: &str = "profiles.worker.otherwise = 'allow'";

/// `link` makes a run cause another that holds, and returns that one's task.
fn check(link: impl Fn(&Workshop, &Run) -> String) {
    let shop = Workshop::with(FREE);
    let mut id = shop.queue("hold");
    for _ in 0..3 {
        let run = shop.held(&id);
        id = link(&shop, &run);
        run.release("");
    }

    shop.drain();
    shop.assert_waits(&id, "operator");
    assert_mentions(&shop.run(&["inbox"]), &["depth 3", &id]);
    let depths: Vec<_> = shop.runs().iter().map(|run| run["depth"].clone()).collect();
    assert_eq!(depths, [1, 2, 3, 1]);
    shop.kill();
    shop.drain();
    shop.assert_waits(&id, "operator");

    shop.run(&["task", "run", &id]);
    shop.held(&id);
}

fn add(run: &Run, is_queued: bool) -> String {
    let task = json!({
        "title": "t", "description": "DO: hold", "tags": ["agent"], "queueImmediately": is_queued,
    });
    text(&run.tasks("add_task", task)["id"]).to_owned()
}

#[test]
fn a_chain_of_added_tasks_stops_at_depth_three() {
    check(|_, run| add(run, true));
}

#[test]
fn a_chain_through_run_task_now_stops_at_depth_three() {
    check(|_, run| {
        let id = add(run, false);
        run.tasks("run_task_now", json!({"taskId": id}));
        id
    });
}

#[test]
fn a_chain_through_tagging_stops_at_depth_three() {
    check(|shop, run| {
        let id = shop.queue_with("hold", json!({"tags": []}));
        run.tasks("set_task_tags", json!({"taskId": id, "tags": ["agent"]}));
        id
    });
}

#[test]
fn a_task_that_queues_itself_stops_at_depth_three() {
    check(|_, run| {
        run.tasks("finish_task", json!({"taskId": run.id, "status": "queued"}));
        run.id.clone()
    });
}

#[test]
fn a_chain_of_schedules_stops_at_depth_three() {
    check(|shop, run| {
        let id = format!("after-{}", run.id.to_lowercase());
        run.tasks(
            "set_schedule",
            json!({"scheduleId": id, "title": "t", "description": "DO: hold", "interval": "1h"}),
        );
        shop.fire(&id)
    });
}

#[test]
fn past_max_per_day_only_the_operator_starts_a_run() {
    let shop = Workshop::with("runs.max_per_day = 2");
    let first = shop.drain();
    shop.resume(&first, "");
    shop.result(&first);
    shop.kill();

    let [waiting, forced] = [""; 2].map(|script| shop.queue(script));
    shop.client().tasks("run_task_now", json!({"taskId": waiting}));
    shop.run(&["task", "run", &forced]);

    shop.result(&forced);
    shop.assert_waits(&waiting, "max_per_day");
    eventually(|| shop.run(&["inbox"]).contains("max_per_day").then_some(()));
    shop.reconfigure("runs.max_per_day = 4");
    shop.result(&waiting);
}

#[test]
fn a_chain_through_an_expired_lease_stops_at_depth_three() {
    check(|shop, run| {
        let id = add(run, false);
        run.tasks("claim_task", json!({"taskId": id, "leaseSeconds": 1}));
        eventually(|| (shop.task(&id)["status"] == "queued").then_some(()));
        id
    });
}

#[test]
fn a_run_cannot_vouch_for_what_was_restored_and_schedules_come_back_paused() {
    let shop = Workshop::with(FREE);
    let restored = shop.queue_with("", json!({"tags": []}));
    shop.schedule("daily", "");
    let backup = shop.file("backup");
    for command in ["backup", "restore"] {
        shop.run(&[command, backup.to_str().unwrap()]);
    }

    let run = shop.hold();
    run.tasks("run_task_now", json!({"taskId": restored}));
    run.tasks("update_task_status", json!({"taskId": restored, "status": "queued"}));
    run.release("");

    shop.drain();
    shop.assert_waits(&restored, "restored");
    assert_eq!(shop.json(&["schedule", "show", "daily"])["enabled"], false);
    assert_mentions(&shop.run(&["inbox"]), &["pegboard schedule resume daily"]);
}
