//! No child or grandchild outlives its reason to run.

use super::*;

const WRAPPER: &str = concat!(include_str!("../support/workers.sh"), "\"$@\"\nexec sleep 90\n");

/// Calls a server that has left workers of every stubborn kind, and expects `end` to end them all.
fn check(end: impl FnOnce(&Pegboard, &mut Agent, &str)) {
    let board = Pegboard::new();
    let noted = file(&board, "pids");
    let entry = wrapped(&board, "p", WRAPPER) + &format!("env.PIDS = {noted:?}\n");
    board.configure(&entry);
    let pids = || -> Vec<Value> {
        fs::read_to_string(&noted).unwrap().lines().map(|pid| pid.parse().unwrap()).collect()
    };
    assert_eq!(server(&board, "p")["state"], "ready");
    let of_the_first_start = pids().len();
    let mut agent = Agent::new(&board, Era::Old);
    let puppet = agent.whoami("p")["pid"].take();
    let all = [pids(), vec![puppet]].concat();
    assert!(all.len() > of_the_first_start + 1 && all[of_the_first_start..].iter().all(is_running));

    end(&board, &mut agent, &entry);

    wait_until(|| !all.iter().any(is_running));
}

#[test]
fn a_disabled_server_leaves_nothing_running() {
    check(|board, _, entry| board.configure(&format!("{entry}enabled = false")));
}

#[test]
fn a_removed_server_leaves_nothing_running() {
    check(|board, _, _| board.configure(""));
}

#[test]
fn a_client_that_goes_leaves_nothing_running() {
    check(|_, agent, _| agent.client.close_input());
}

#[test]
fn a_stopped_host_leaves_nothing_running() {
    check(|board, _, _| drop(board.run(&["stop"])));
}

#[test]
fn a_killed_host_leaves_nothing_running() {
    check(|board, _, _| board.kill());
}

#[test]
fn a_crash_is_noticed_and_cleaned_up_though_a_worker_holds_the_pipes() {
    let board = Pegboard::new();
    let noted = file(&board, "pid");
    board.configure(&wrapped(&board, "p", &format!("sleep 90 & echo $! > '{noted}'; exec \"$@\"")));
    server(&board, "p");

    let reply = Agent::new(&board, Era::Old).act("p", json!([["exit", 1]]));

    assert_eq!(reply["result"]["isError"], true, "{reply}");
    let worker = fs::read_to_string(noted).unwrap().parse().unwrap();
    wait_until(|| !is_running(&worker));
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_ends_when_its_watcher_is_killed() {
    use rustix::process::{Signal, kill_process};
    let board = Pegboard::new();
    let noted = file(&board, "pids");
    let script = format!("echo \"[$PPID, $$]\" > '{noted}'; \"$@\"; exec sleep 90");
    board.configure(&(wrapped(&board, "p", &script) + "isolate = \"shared\""));
    assert_eq!(server(&board, "p")["state"], "ready");
    let [watcher, child]: [i32; 2] = serde_json::from_slice(&fs::read(noted).unwrap()).unwrap();
    assert_ne!(watcher, board.pid());

    kill_process(Pid::from_raw(watcher).unwrap(), Signal::KILL).unwrap();

    wait_until(|| !is_running(&child.into()));
}
