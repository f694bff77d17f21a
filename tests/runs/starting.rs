//! Which tasks start, when, and with what.

use jiff::{Timestamp, ToSpan};

use super::*;

#[test]
fn nothing_starts_until_its_list_has_a_dir_a_profile_and_a_runtime() {
    let lists = "lists.a.profile = 'worker'\nlists.b.dir = '~/work'\n\
                 lists.c.dir = '~/work'\nlists.c.profile = 'idle'\nprofiles.idle.lists = ['c']\n";
    let shop = Workshop::with(lists);
    let ids = ["a", "b", "c"].map(|list| shop.queue_with("", json!({"listId": list})));
    shop.queue_with("", json!({"listId": "inbox"}));
    shop.queue_with("", json!({"tags": []}));
    shop.queue_with("", json!({"queueImmediately": false}));
    let mut expected = vec![shop.drain()];
    assert_eq!(shop.started(), expected);

    shop.reconfigure(&format!(
        "{lists}lists.a.dir = '~/work'\nlists.b.profile = 'worker'\nprofiles.idle.runtime = 'sh'"
    ));

    shop.result(&ids[2]);
    expected.extend(ids);
    assert_eq!(shop.started(), expected);
}

#[test]
fn the_tools_for_runs_are_listed_only_with_a_runtime() {
    let without = Pegboard::new().client().tool_names();
    let mut added = Workshop::new().client().tool_names();
    added.retain(|name| !without.contains(name));
    added.sort();

    let expected = "delete_schedule get_schedule list_schedules notify resume_task run_task_now \
                    set_schedule";
    assert_eq!(added, expected.split(' ').map(|it| format!("tasks__{it}")).collect::<Vec<_>>());
}

#[test]
fn a_setting_that_cannot_work_rejects_the_file() {
    let shop = Workshop::new();

    for (setting, named) in [
        ("profiles.p.runtime = 'nowhere'", "nowhere"),
        ("runtimes.c.kind = 'codex'\nprofiles.p = { runtime = 'c', auto_deny = ['Read'] }", "Read"),
        ("runtimes.r.kind = 'comand'", "command"),
        ("runtimes.r.kind = 'command'", "command"),
        ("lists.work.run_hours = 'at night'", "22:00-07:00"),
        ("lists.work.run_hours = '25:00-07:00'", "22:00-07:00"),
        ("runs.time_zone = 'Mars/Olympus'", "time zone"),
        ("runs.concurency = 2", "concurrency"),
        ("notify.webhook = 'nonsense'", "webhook"),
    ] {
        println!("{setting}");
        shop.configure(&shop.config(setting));
        assert_mentions(&shop.fail(&["config", "check"]), &[named]);
    }
}

#[test]
fn a_run_gets_its_task_its_folder_and_only_the_environment_meant_for_it() {
    let shop = Workshop::with("runtimes.sh.env.TOKEN = '${TOKEN}'");
    stdout_of(shop.command(&["status"]).env("STRAY", "1").output().unwrap());
    shop.pipe(&["secret", "set", "TOKEN"], "open-sesame");
    let id = shop.queue_with("hold", json!({"title": "Prune roses", "queueImmediately": false}));
    shop.run(&["task", "comment", &id, "Mind the thorns"]);

    shop.run(&["task", "queue", &id]);

    let (run, task) = (shop.held(&id), shop.task(&id));
    assert_eq!(task["status"], "running");
    assert_mentions(&shop.read("T-1.prompt"), &[&id, "Prune roses", "Mind the thorns"]);
    assert_eq!(
        fields(&run.env, &["PEGBOARD_TASK", "PEGBOARD_SESSION", "TOKEN", "HOME", "PWD"]),
        json!([id, task["sessionId"], "open-sesame", shop.root.path(), shop.file("work")])
    );
    for name in ["PEGBOARD_RESUME", "PEGBOARD_HOME", "STRAY"] {
        assert_eq!(run.env[name], Value::Null, "{name}");
    }
    assert!(run.web.url.starts_with("http://127.0.0.1:"), "{}", run.web.url);
    run.release("echo pruned; echo aside >&2");
    assert_eq!(shop.result(&id), "pruned");
}

#[test]
fn tasks_start_by_priority_then_age_once_ready_and_run_task_now_goes_first() {
    let shop = Workshop::new();
    let first = shop.hold();
    let [low, older, newer, high] =
        [3, 2, 2, 1].map(|priority| shop.queue_with("", json!({"priority": priority})));
    let dependent = shop.queue_with("", json!({"priority": 0, "dependsOn": [older]}));
    let manual = shop.queue_with("", json!({"priority": 4, "queueImmediately": false, "tags": []}));

    let hurried = shop.client().tasks("run_task_now", json!({"taskId": manual}));

    assert_eq!(fields(&hurried, &["status", "tags"]), json!(["queued", ["agent"]]));
    shop.assert_waits(&high, "slot");
    first.release("");
    shop.result(&low);
    assert_eq!(shop.started(), [first.id, manual, high, older, dependent, newer, low]);
}

#[test]
fn run_task_now_takes_a_failed_task_but_none_that_is_blocked_busy_over_or_without_a_runtime() {
    let shop = Workshop::new();
    let (failed, done) = (shop.queue("[ -e again ] || { touch again; exit 1; }"), shop.drain());
    let running = shop.hold();
    let blocked = shop.queue_with("", json!({"dependsOn": [running.id]}));
    let elsewhere = shop.queue_with("", json!({"listId": "inbox"}));
    let mut client = shop.client();

    for (id, named) in
        [(&done, "done"), (&running.id, "running"), (&blocked, "blocked"), (&elsewhere, "runtime")]
    {
        assert_mentions(&client.error("tasks__run_task_now", json!({"taskId": id})), &[named]);
    }
    shop.reason(&failed);
    client.tasks("run_task_now", json!({"taskId": failed}));
    running.release("");
    assert_eq!(shop.ended(&failed, "done")["failureReason"], Value::Null);
}

#[test]
fn no_more_run_at_once_than_concurrency_allows() {
    let shop = Workshop::with("runs.concurrency = 2");
    let [first, _second] = [shop.hold(), shop.hold()];
    let [third, fourth] = ["hold"; 2].map(|script| shop.queue(script));
    shop.assert_waits(&third, "slot");

    first.release("");
    shop.held(&third);
    shop.assert_waits(&fourth, "slot");

    shop.reconfigure("runs.concurrency = 3");
    shop.held(&fourth);
}

#[test]
fn outside_run_hours_only_the_operator_starts_a_task() {
    // Far from any zone that a mistaken clock might be in.
    let zone = "Pacific/Kiritimati";
    let now = Timestamp::now().in_tz(zone).unwrap();
    let hours = |from: i64, to: i64| {
        let [from, to] = [from, to].map(|it| (&now + it.minutes()).strftime("%H:%M").to_string());
        format!("runs.time_zone = '{zone}'\nlists.work.run_hours = '{from}-{to}'\n")
    };
    let shop = Workshop::new();

    // Of each pair, one spans midnight.
    for (closed, open) in [((20, -20), (-20, 20)), ((20, 40), (40, 20))] {
        shop.reconfigure(&hours(closed.0, closed.1));
        let [waiting, forced] = [""; 2].map(|script| shop.queue(script));
        shop.client().tasks("run_task_now", json!({"taskId": waiting}));
        shop.run(&["task", "run", &forced]);
        shop.result(&forced);
        shop.assert_waits(&waiting, "run_hours");

        shop.reconfigure(&hours(open.0, open.1));
        shop.result(&waiting);
    }
}

#[test]
fn claim_task_and_the_runner_leave_each_others_tasks_alone() {
    let shop = Workshop::new();
    let run = shop.hold();
    let for_runner = shop.queue_with("", json!({"priority": 0}));
    let for_anyone = shop.queue_with("", json!({"tags": []}));
    let manual = shop.queue_with("", json!({"queueImmediately": false}));
    let mut client = shop.client();

    for filter in [json!({"taskId": for_runner}), json!({"listId": "*", "tags": ["agent"]})] {
        let result = client.result("tasks__claim_task", filter);
        assert_eq!(result["structuredContent"]["task"], Value::Null, "{result}");
    }
    assert_eq!(client.tasks("claim_task", json!({"listId": "work"}))["task"]["id"], for_anyone);
    assert_eq!(client.tasks("claim_task", json!({"listId": "work"}))["task"], Value::Null);
    assert_eq!(client.tasks("claim_task", json!({"taskId": manual}))["task"]["id"], manual);
    client.error("tasks__finish_task", json!({"taskId": run.id, "status": "done"}));

    run.release("");
    let last = shop.drain();
    assert_eq!(shop.started(), [run.id, for_runner, last]);
}

#[test]
fn an_imported_or_restored_task_waits_for_the_operator() {
    let source = Pegboard::with("[lists.work]");
    source.run(&["task", "add", "Weed", "--list", "work", "--tag", "agent", "--queue"]);

    for (save, load) in [("export", "import"), ("backup", "restore")] {
        let shop = Workshop::new();
        let saved = shop.file("saved").display().to_string();
        source.run(&[save, &saved]);
        shop.run(&[load, &saved]);

        let last = shop.drain();
        shop.assert_waits("T-1", "operator");
        assert_eq!(shop.started(), [last]);

        shop.run(&["task", "queue", "T-1"]);
        shop.result("T-1");
    }
}
