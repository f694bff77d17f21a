//! What a run's key may do, and who gets to see it.

use super::*;
use crate::access::{decide, deciding, files_holding, status_of, waiting};

#[test]
fn only_reading_notifying_parking_and_tending_its_own_task_pass_unasked() {
    let shop = Workshop::new();
    let run = shop.hold();
    let other = shop.queue_with("", json!({"queueImmediately": false}));
    shop.schedule("s", "");
    let (manual, queued) = (json!({"title": "t"}), json!({"title": "t", "queueImmediately": true}));
    let asked = [
        ("text__hash", json!({"text": "t"})),
        ("tasks__add_task", queued.clone()),
        ("tasks__add_task", json!({"title": "t", "queueImmediately": "true"})),
        ("tasks__add_tasks", json!({"tasks": [manual, queued]})),
        ("tasks__add_tasks", json!({"tasks": json!([queued]).to_string()})),
        ("tasks__add_task_list", json!({"id": "new"})),
        ("tasks__add_comment", json!({"taskId": other, "text": "t"})),
        ("tasks__finish_task", json!({"taskId": other, "status": "done"})),
        ("tasks__update_task", json!({"taskId": other, "title": "t"})),
        ("tasks__update_task_status", json!({"taskId": other, "status": "queued"})),
        ("tasks__set_task_tags", json!({"taskId": other, "tags": []})),
        ("tasks__claim_task", json!({"taskId": other})),
        ("tasks__cancel_task", json!({"taskId": other})),
        ("tasks__delete_task", json!({"taskId": other})),
        ("tasks__run_task_now", json!({"taskId": other})),
        ("tasks__resume_task", json!({"taskId": other})),
        ("tasks__set_schedule", json!({"scheduleId": "s", "interval": "1m"})),
        ("tasks__delete_schedule", json!({"scheduleId": "s"})),
    ];
    let unasked = [
        ("tasks__list_task_lists", json!({})),
        ("tasks__list_tasks", json!({})),
        ("tasks__list_tags", json!({})),
        ("tasks__get_task", json!({"taskId": other})),
        ("tasks__list_schedules", json!({})),
        ("tasks__get_schedule", json!({"scheduleId": "s"})),
        ("tasks__notify", json!({"message": "t"})),
        ("tasks__add_task", json!({"title": "t", "tags": ["agent"]})),
        ("tasks__add_tasks", json!({"tasks": [manual, manual]})),
        ("tasks__add_comment", json!({"taskId": run.id, "text": "t"})),
        ("tasks__add_comment", json!({"taskId": 1, "text": "t"})),
        ("tasks__finish_task", json!({"taskId": run.id, "status": "done"})),
    ];

    for (calls, is_asked) in [(&asked[..], true), (&unasked[..], false)] {
        for (tool, arguments) in calls {
            let (reply, asked) = deciding(&shop, &["deny"], || run.call(tool, arguments.clone()));
            assert_eq!(
                (asked.len(), &reply["result"]["isError"]),
                (usize::from(is_asked), &json!(is_asked)),
                "{tool} {arguments}: {reply}"
            );
        }
    }
    run.release("");
    shop.result(&run.id);
}

#[test]
fn an_approved_call_goes_on_and_is_audited_as_the_runs() {
    let shop = Workshop::new();
    let id = shop.queue(r#"pegboard call text__encode '{"text": "hi"}'"#);
    let [approval] = waiting(&shop);

    decide(&shop, &["approve"], &approval);

    assert_eq!(shop.result(&id), "aGk=");
    let audited = eventually(|| rows(&shop, &["audit", "--tool", "text__*"]).pop());
    for record in [approval, audited] {
        assert_eq!(
            fields(&record, &["caller", "via", "profile"]),
            json!(["run-1", "run", "worker"])
        );
    }
}

#[test]
fn the_profile_is_applied_to_each_call_of_a_run() {
    let shop = Workshop::new();
    let run = shop.hold();

    for (rule, tool, is_allowed) in [
        ("auto_approve = ['text__*']", "text__encode", true),
        ("otherwise = 'allow'", "text__encode", true),
        ("otherwise = 'deny'", "text__encode", false),
        ("auto_deny = ['tasks__list_*']", "tasks__list_tags", false),
    ] {
        shop.reconfigure(&format!("profiles.worker.{rule}"));
        let arguments = if tool.starts_with("text") { json!({"text": "t"}) } else { json!({}) };
        let (reply, asked) = deciding(&shop, &["deny"], || run.call(tool, arguments));
        assert_eq!((asked.len(), &reply["result"]["isError"]), (0, &json!(!is_allowed)), "{rule}");
    }
}

#[test]
fn a_run_sees_only_its_own_list_unless_its_profile_names_more() {
    let lists = "profiles.worker.otherwise = 'allow'\n\
                 lists.deploy.profile = 'ops'\nprofiles.ops.runtime = 'sh'\n";
    let shop = Workshop::with(lists);
    let hidden = shop.queue_with("", json!({"listId": "inbox"}));
    let run = shop.hold();
    let visible =
        || column(run.tasks("list_task_lists", json!({}))["lists"].as_array().unwrap(), "id");
    let deploy = json!({"title": "t", "listId": "deploy"});

    assert_eq!(visible(), ["work"]);
    assert_eq!(run.tasks("list_tasks", json!({"listId": "*"}))["total"], 1);
    run.refusal("get_task", json!({"taskId": hidden}));
    run.refusal("add_task", json!({"title": "t", "listId": "inbox"}));
    let found = run.tasks("add_task", json!({"title": "t"}));
    assert_eq!(fields(&found, &["listId", "foundIn"]), json!(["work", run.id]));

    let lists = format!("{lists}profiles.worker.lists = ['deploy', 'work']\n");
    shop.reconfigure(&lists);
    assert_eq!(visible(), ["deploy", "work"]);
    assert_mentions(&run.refusal("add_task", deploy.clone()), &["may_launch"]);

    shop.reconfigure(&format!("{lists}profiles.worker.may_launch = ['ops']"));
    run.tasks("add_task", deploy);
}

#[test]
fn a_run_cannot_finish_the_task_of_another() {
    let shop = Workshop::with("runs.concurrency = 2\nprofiles.worker.otherwise = 'allow'");
    let [one, other] = [shop.hold(), shop.hold()];

    one.refusal("finish_task", json!({"taskId": other.id, "status": "failed"}));

    other.release("echo mine");
    assert_eq!(shop.result(&other.id), "mine");
}

#[test]
fn a_key_is_for_one_run_and_dies_with_it() {
    let shop = Workshop::new();
    let mut keys = Vec::new();

    for (script, status) in [("", "done"), ("exit 1", "failed"), ("hold", "cancelled")] {
        let run = shop.hold();
        assert_eq!(status_of(&run.web), 200);
        assert!(keys.iter().all(|old| status_of(old) == 401));
        run.release(script);
        if status == "cancelled" {
            shop.run(&["task", "cancel", &run.id]);
        }
        shop.ended(&run.id, status);
        assert_eq!(status_of(&run.web), 401, "{status}");
        keys.push(run.web);
    }
}

#[test]
fn the_endpoint_for_runs_takes_only_their_keys_even_where_the_host_needs_none() {
    let shop = Workshop::with("auth = 'none'");
    let run = shop.hold();
    let ordinary = Web::new(run.web.url.clone(), shop.run(&["key", "new", "ci"]).trim().to_owned());

    assert_eq!([ordinary, run.web.without("authorization")].each_ref().map(status_of), [401, 401]);
}

#[test]
fn a_key_or_secret_that_a_run_prints_is_kept_nowhere() {
    let shop = Workshop::with("runtimes.sh.env.TOKEN = '${TOKEN}'");
    shop.pipe(&["secret", "set", "TOKEN"], "open-sesame");
    let mut keys = Vec::new();

    for (code, status) in [(0, "done"), (1, "failed")] {
        let run = shop.hold();
        run.release(&format!(
            "say() {{ echo \"before $PEGBOARD_KEY $TOKEN after\"; }}; say; say >&2; exit {code}"
        ));
        let task = shop.ended(&run.id, status).to_string();
        for kept in [task, shop.run(&["task", "log", &run.id])] {
            assert_mentions(&kept, &["before", "after"]);
            assert_omits(&kept, &[&run.web.key, "open-sesame"]);
        }
        keys.push(run.web.key);
    }
    shop.run(&["stop"]);
    assert_eq!(keys.iter().flat_map(|key| files_holding(&shop, key)).next(), None);
    assert_eq!(files_holding(&shop, "open-sesame"), [shop.path("secrets.env")]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_key_is_in_no_command_line_from_the_agent_up_to_the_host() {
    let shop = Workshop::new();
    let (run, host) = (shop.hold(), shop.pid().to_string());
    let read = |pid: &str, name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
    let parent = |pid: &String| {
        let status = read(pid, "status");
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:")).unwrap();
        (*pid != host).then(|| parent.trim().to_owned())
    };

    let line = std::iter::successors(Some(text(&run.env["PID"]).to_owned()), parent);
    let commands: String = line.map(|pid| read(&pid, "cmdline")).collect();

    assert_mentions(&commands, &["agent.sh"]);
    assert_omits(&commands, &[&run.web.key]);
}

#[test]
fn a_runs_key_is_kept_out_of_all_that_it_stores() {
    let shop = Workshop::new();
    let run = shop.hold();
    let key = text(&run.env["PEGBOARD_KEY"]);

    run.tasks("notify", json!({"message": key}));
    run.tasks("add_comment", json!({"taskId": run.id, "text": key}));
    run.tasks("add_task", json!({"title": key, "description": key}));
    run.tasks("add_tasks", json!({"tasks": [{"title": key, "description": key}]}));
    run.tasks("finish_task", json!({"taskId": run.id, "status": "failed", "result": key}));
    run.release("");

    shop.runs();
    for stored in [shop.run(&["export"]), shop.run(&["inbox"])] {
        assert_mentions(&stored, &["[secret]"]);
        assert_omits(&stored, &[key]);
    }
}

#[test]
fn a_run_is_asked_before_it_holds_up_another_task_with_a_subtask() {
    let shop = Workshop::with("approval_timeout = '50ms'");
    let other = shop.queue_with("", json!({"tags": []}));
    let run = shop.hold();

    run.tasks("add_task", json!({"title": "t", "parentId": run.id}));
    run.tasks(
        "add_tasks",
        json!({"tasks": [{"title": "t", "ref": "a"}, {"title": "t", "parentId": "a"}]}),
    );

    assert_mentions(
        &run.refusal("add_task", json!({"title": "t", "parentId": other})),
        &["approval"],
    );
}
