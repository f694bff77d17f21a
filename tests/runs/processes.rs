//! However a run ends, none of its processes is left.

use super::*;
use crate::servers::is_running;

const WORKERS: &str = concat!("PIDS=$HOME/pids\n", include_str!("../support/workers.sh"));

/// Expects `end` to end a run and all its workers.
fn check(end: impl FnOnce(&Workshop, &Run)) -> (Workshop, String) {
    let shop = Workshop::new();
    let run = shop.hold();
    run.release(&format!("{WORKERS}hold"));
    let run = shop.held(&run.id);
    let pids: Vec<Value> = shop.read("pids").lines().map(|pid| pid.parse().unwrap()).collect();
    assert!(pids.len() >= 3 && pids.iter().all(is_running));

    end(&shop, &run);

    wait_until(|| !pids.iter().any(is_running));
    (shop, run.id)
}

#[test]
fn a_run_that_exits_is_done_though_its_workers_hold_the_pipes() {
    let (shop, id) = check(|_, run| run.release("echo left"));

    assert_eq!(shop.result(&id), "left");
}

#[test]
fn cancelling_ends_the_tree_and_frees_the_slot() {
    let (shop, id) =
        check(|shop, run| _ = shop.client().tasks("cancel_task", json!({"taskId": run.id})));

    shop.drain();
    shop.ended(&id, "cancelled");
    assert_eq!(column(&shop.runs(), "outcome"), ["cancelled", "done"]);
}

#[test]
fn a_host_that_is_killed_or_stopped_leaves_an_interrupted_task_to_resume() {
    let ends: [fn(&Workshop); 2] = [|shop| shop.kill(), |shop| drop(shop.run(&["stop"]))];

    for end in ends {
        let (shop, id) = check(|shop, _| {
            shop.queue("echo next");
            end(shop);
        });

        assert_mentions(&shop.reason(&id), &["interrupted", "resume"]);
        assert_eq!(shop.result("T-2"), "next");
        shop.resume(&id, "echo $PEGBOARD_RESUME");
        assert_eq!(shop.result(&id), "1");
        assert_eq!(column(&shop.runs(), "outcome"), ["failed", "done", "done"]);
    }
}

#[test]
fn a_run_that_hangs_is_ended_at_its_time_limit() {
    let shop = Workshop::with("runs.timeout = '2s'");
    fs::write(shop.file("workers"), WORKERS).unwrap();

    let id = shop.queue(". ~/workers; sleep 90");

    assert_mentions(&shop.reason(&id), &["2s", "timeout"]);
    wait_until(|| !shop.read("pids").lines().any(|pid| is_running(&pid.parse().unwrap())));
}

#[test]
fn a_host_on_demand_stays_for_a_run() {
    let shop = Workshop::with("idle_exit = '20ms'");
    let run = shop.hold();

    run.release("sleep 0.5; echo stayed");

    wait_until(|| !shop.has_host());
    assert_eq!(shop.result(&run.id), "stayed");
}
