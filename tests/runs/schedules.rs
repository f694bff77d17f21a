//! Tasks that add themselves.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::*;

fn show(shop: &Workshop, id: &str) -> Value {
    shop.json(&["schedule", "show", id])
}

fn next_firing(schedule: &Value) -> Timestamp {
    text(&schedule["nextFiring"]).parse().unwrap()
}

fn task_count(shop: &Workshop) -> Value {
    shop.json(&["task", "list"])["total"].take()
}

/// The arguments of `set_schedule` for the schedule `s`.
fn setting(mut more: Value) -> Value {
    let mut all = json!({"scheduleId": "s", "title": "Water", "listId": "work"});
    all.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    all
}

#[test]
fn a_schedule_that_cannot_work_is_refused() {
    let shop = Workshop::new();
    let mut client = shop.client();

    for (arguments, named) in [
        (json!({}), "interval"),
        (json!({"cron": "0 9 * * *", "interval": "1h"}), "interval"),
        (json!({"interval": "59s"}), "minute"),
        (json!({"interval": "often"}), "interval"),
        (json!({"cron": "* * * * * *"}), "five"),
        (json!({"cron": "61 * * * *"}), "cron"),
        (json!({"cron": "0 9 * * *", "timeZone": "Mars/Olympus"}), "time zone"),
        (json!({"interval": "1h", "listId": "nowhere"}), "nowhere"),
        (json!({"interval": "1h", "title": " "}), "title"),
        (json!({"interval": "1h", "title": null}), "title"),
        (json!({"interval": "1h", "priority": 5}), "priority"),
        (json!({"interval": "1h", "scheduleId": ""}), "schedule"),
        (json!({"cron": "0 0 30 2 *"}), "never"),
    ] {
        println!("{arguments}");
        assert_mentions(&client.error("tasks__set_schedule", setting(arguments)), &[named]);
    }
    assert_eq!(client.tasks("list_schedules", json!({}))["schedules"], json!([]));
    for command in ["show", "pause", "resume", "fire", "delete"] {
        assert_mentions(&shop.fail(&["schedule", command, "unknown"]), &["unknown"]);
    }
}

#[test]
fn the_next_firing_is_in_the_schedules_time_zone() {
    let shop = Workshop::with("runs.time_zone = 'Asia/Kathmandu'");
    let mut client = shop.client();

    // New York is on daylight-saving time on only one of these days.
    for (cron, zone, in_utc) in [
        ("30 9 15 1 *", None, "01-15 03:45"),
        ("30 9 15 1 *", Some("America/New_York"), "01-15 14:30"),
        ("30 9 15 7 *", Some("America/New_York"), "07-15 13:30"),
    ] {
        let before = Timestamp::now();
        client.tasks("set_schedule", setting(json!({"cron": cron, "timeZone": zone})));

        let schedule = client.tasks("get_schedule", json!({"scheduleId": "s"}));
        let next = next_firing(&schedule);
        assert_eq!(schedule["timeZone"], zone.unwrap_or("Asia/Kathmandu"));
        assert_eq!(next.strftime("%m-%d %H:%M").to_string(), in_utc);
        assert!(before < next && next < before + SignedDuration::from_hours(367 * 24));
    }
}

#[test]
fn a_schedule_is_changed_in_part_survives_a_crash_and_is_deleted() {
    let shop = Workshop::new();
    shop.schedule("s", "echo watered");
    let change =
        json!({"scheduleId": "s", "cron": "0 0 29 2 *", "priority": 1, "commitType": "fix"});
    shop.client().tasks("set_schedule", change);
    let changed = show(&shop, "s");
    assert_eq!(
        fields(&changed, &["id", "title", "listId", "cron", "interval", "enabled", "lastFiring"]),
        json!(["s", "Water", "work", "0 0 29 2 *", null, true, null])
    );

    shop.kill();

    assert_eq!(show(&shop, "s"), changed);
    assert_mentions(&shop.run(&["schedule", "list"]), &["Water", "0 0 29 2 *"]);
    let id = shop.fire("s");
    assert_eq!(shop.result(&id), "watered");
    assert_eq!(
        fields(&shop.task(&id), &["title", "listId", "tags", "priority", "commitType"]),
        json!(["Water", "work", ["agent"], 1, "fix"])
    );
    let fired = show(&shop, "s");
    assert_eq!(fields(&fired, &["lastOutcome", "failuresInARow"]), json!(["done", 0]));
    assert_eq!(fired["lastTurnCount"], shop.runs()[0]["turns"]);
    text(&fired["lastFiring"]).parse::<Timestamp>().unwrap();

    shop.client().tasks("delete_schedule", json!({"scheduleId": "s"}));
    shop.kill();
    assert_eq!(shop.client().tasks("list_schedules", json!({}))["schedules"], json!([]));
    assert_eq!(task_count(&shop), 1);
}

#[test]
fn a_schedule_does_not_fire_while_its_last_task_waits_or_runs() {
    let shop = Workshop::new();
    shop.schedule("s", "hold");
    let (ahead, first) = (shop.hold(), shop.fire("s"));
    let assert_skips = || {
        shop.command(&["schedule", "fire", "s"]).output().unwrap();
        assert_eq!(
            (task_count(&shop), show(&shop, "s")["lastTaskId"].take()),
            (json!(2), json!(first))
        );
    };

    assert_skips();
    ahead.release("");
    let run = shop.held(&first);
    assert_skips();

    run.release("");
    shop.result(&first);
    assert_ne!(shop.fire("s"), first);
}

#[test]
fn three_failures_in_a_row_pause_a_schedule_until_it_is_resumed() {
    let shop = Workshop::new();
    shop.schedule("s", "hold");
    let state = || fields(&show(&shop, "s"), &["failuresInARow", "enabled"]);

    for (code, failures) in [(1, 1), (1, 2), (0, 0), (1, 1), (1, 2), (1, 3)] {
        let run = shop.held(&shop.fire("s"));
        run.release(&format!("exit {code}"));
        shop.ended(&run.id, if code == 0 { "done" } else { "failed" });
        assert_eq!(state(), json!([failures, failures < 3]));
    }

    let paused = show(&shop, "s");
    assert_eq!(fields(&paused, &["lastOutcome", "nextFiring"]), json!(["failed", null]));
    assert_mentions(text(&paused["pausedBecause"]), &["fail"]);
    assert_mentions(&shop.run(&["inbox"]), &["paused"]);
    shop.run(&["schedule", "resume", "s"]);
    assert_eq!(state(), json!([0, true]));
    let resumed = show(&shop, "s");
    assert!(resumed["pausedBecause"].is_null() && next_firing(&resumed) > Timestamp::now());
}

#[test]
fn schedules_are_seen_and_changed_as_the_tasks_of_their_list_are() {
    let shop = Workshop::with(
        "profiles.blind.lists = ['inbox']\nprofiles.reader.may_launch = []\n\
         profiles.lead.may_launch = ['worker']",
    );
    shop.schedule("s", "");
    let (before, id) = (show(&shop, "s"), json!({"scheduleId": "s"}));
    let manual = shop.queue_with("", json!({"queueImmediately": false}));
    let finished = shop.drain();
    let writes = [
        ("tasks__set_schedule", setting(json!({"scheduleId": "new", "interval": "1h"}))),
        ("tasks__set_schedule", json!({"scheduleId": "s", "description": "changed"})),
        ("tasks__delete_schedule", id.clone()),
        ("tasks__run_task_now", json!({"taskId": manual})),
        ("tasks__resume_task", json!({"taskId": finished})),
    ];
    let [mut blind, mut reader, mut lead] =
        ["blind", "reader", "lead"].map(|it| client_as(&shop, it));

    assert_eq!(blind.tasks("list_schedules", json!({}))["schedules"], json!([]));
    blind.error("tasks__get_schedule", id.clone());
    for client in [&mut blind, &mut reader] {
        client.error("tasks__set_schedule", setting(json!({"listId": "inbox", "interval": "1h"})));
    }
    for (tool, arguments) in &writes {
        blind.error(tool, arguments.clone());
        assert_mentions(&reader.error(tool, arguments.clone()), &["may_launch"]);
    }
    assert_eq!(reader.tasks("get_schedule", id), before);
    for (tool, arguments) in writes {
        lead.text(tool, arguments);
    }
}

#[test]
fn a_host_on_demand_leaves_once_its_schedule_is_paused() {
    let shop = Workshop::with("idle_exit = '20ms'");
    shop.schedule("s", "");
    std::thread::sleep(Duration::from_millis(300));
    assert!(shop.has_host());

    shop.run(&["schedule", "pause", "s"]);

    wait_until(|| !shop.has_host());
    assert_eq!(fields(&show(&shop, "s"), &["enabled", "nextFiring"]), json!([false, null]));
}

/// This takes a minute, the shortest interval.
#[test]
fn a_schedule_fires_by_itself_and_once_after_downtime() {
    let shops = ["idle_exit = '20ms'", ""].map(Workshop::with);
    let [_, due] = shops.each_ref().map(|shop| {
        for id in ["paused", "s"] {
            let set = ["schedule", "set", id, "--title", id, "--list", "work", "--interval", "1m"];
            shop.run(&set);
        }
        shop.run(&["schedule", "pause", "paused"]);
        next_firing(&show(shop, "s"))
    });
    let [awake, stopped] = &shops;
    stopped.run(&["stop"]);

    std::thread::sleep(
        due.duration_since(Timestamp::now()).unsigned_abs() + Duration::from_secs(1),
    );

    wait_until(|| !awake.started().is_empty());
    assert!(stopped.started().is_empty());
    stopped.status();
    for shop in &shops {
        wait_until(|| !shop.started().is_empty());
        assert_eq!(shop.ended("T-1", "done")["title"], "s");
        shop.run(&["stop"]);
        let last = shop.drain();
        assert_eq!(shop.started(), ["T-1", &last]);
        assert!(next_firing(&show(shop, "s")) > due);
    }
}

#[test]
fn a_firing_waits_for_an_older_one_that_was_resumed() {
    let shop = Workshop::with("runs.concurrency = 3");
    shop.schedule("daily", "exit 1");
    let older = shop.fire("daily");
    shop.reason(&older);
    shop.reason(&shop.fire("daily"));
    shop.resume(&older, "hold");
    let run = shop.held(&older);

    let newest = shop.fire("daily");

    shop.drain();
    assert_eq!(shop.task(&newest)["status"], "queued");
    run.release("");
    shop.reason(&newest);
}
