//! Going on with a session.

use super::*;
use crate::access::status_of;

#[test]
fn a_resumed_run_has_the_same_session_the_message_and_a_new_key() {
    let shop = Workshop::new();
    let first = shop.hold();
    first.release("echo half");
    shop.result(&first.id);

    let message = "Now the rest. DO: hold";
    let task = shop.client().tasks("resume_task", json!({"taskId": first.id, "message": message}));

    let second = shop.held(text(&task["id"]));
    let session = &first.env["PEGBOARD_SESSION"];
    assert_eq!(
        fields(&second.env, &["PEGBOARD_SESSION", "PEGBOARD_RESUME"]),
        json!([session, "1"])
    );
    assert_mentions(&shop.read("T-1.prompt"), &[message]);
    assert_eq!([&first.web, &second.web].map(status_of), [401, 200]);
    second.release("echo whole");
    assert_eq!(shop.result(&first.id), "whole");
    assert_eq!(fields(&shop.task(&first.id), &["sessionId", "resumeCount"]), json!([session, 1]));
}

#[test]
fn resuming_has_a_limit_and_a_fresh_run_has_a_new_session() {
    for (setting, limit) in [("", 3), ("runs.max_resumes = 1", 1)] {
        let shop = Workshop::with(setting);
        let (id, mut client) = (shop.queue("exit 1"), shop.client());
        let resume = json!({"taskId": id, "message": "DO: exit 1"});
        let session = shop.ended(&id, "failed")["sessionId"].take();

        for count in 1..=limit {
            client.tasks("resume_task", resume.clone());
            assert_eq!(shop.ended(&id, "failed")["resumeCount"], count);
        }
        assert_mentions(&client.error("tasks__resume_task", resume), &["max_resumes"]);

        shop.run(&["task", "run", &id]);
        assert_ne!(text(&shop.ended(&id, "failed")["sessionId"]), session);
        assert_eq!(shop.started().len(), limit + 2);
    }
}

#[test]
fn only_a_task_whose_run_is_over_can_be_resumed() {
    let shop = Workshop::new();
    let running = shop.hold();
    let never_run = shop.queue_with("", json!({"queueImmediately": false}));

    for (id, named) in [(&running.id, "running"), (&never_run, "session")] {
        let before = shop.task(id);
        assert_mentions(&shop.fail(&["task", "resume", id]), &[id, named]);
        assert_eq!(shop.task(id), before);
    }
}

#[test]
fn a_run_resumes_in_its_recorded_folder_and_fails_clearly_when_that_is_gone() {
    let shop = Workshop::new();
    let id = shop.queue("pwd -P");
    let recorded = shop.result(&id);
    shop.run(&["stop"]);
    fs::create_dir(shop.file("moved")).unwrap();
    stdout_of(shop.command(&["status"]).current_dir(shop.file("moved")).output().unwrap());
    reconfigure(&shop, &shop.config("").replace("~/work", "~/moved"));

    shop.resume(&id, "echo again in $(pwd -P)");
    assert_eq!(shop.result(&id), format!("again in {recorded}"));

    fs::remove_dir(&recorded).unwrap();
    shop.resume(&id, "");
    assert_mentions(&shop.reason(&id), &[shop.root.path().join("work").to_str().unwrap()]);
    assert_eq!(shop.started().len(), 2);
}

#[test]
fn messages_for_a_run_that_has_not_started_add_up() {
    let shop = Workshop::new();
    let id = shop.drain();
    let busy = shop.hold();

    shop.resume(&id, "echo one");
    shop.resume(&id, "echo two");
    busy.release("");

    assert_eq!(shop.result(&id), "one\ntwo");
    assert_eq!(shop.task(&id)["resumeCount"], 1);
}
