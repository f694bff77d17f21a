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
    shop.reconfigure("runs.max_per_day = 4");
    shop.result(&waiting);
}
