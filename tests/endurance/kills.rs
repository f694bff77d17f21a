//! Rounds of `kill -9` under mixed load.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::connection::Connection;
use super::family::Family;
use super::host::Host;
use super::ledger::Ledger;
use super::prose::Prose;
use super::{percentile, seed, setting};
use crate::support::{Pegboard, UNRULY, entry, text_of};

/// Half of them use stdio, and half HTTP.
const WORKERS: u64 = 6;
const LONGEST_LOAD_MICROS: u64 = 300_000;

#[test]
fn kills_lose_nothing_that_was_acknowledged_and_leave_no_process() {
    let rounds = setting("PEGBOARD_KILL_ROUNDS").unwrap_or(3);
    let size = setting("PEGBOARD_KILL_TASKS").unwrap_or(200);
    let (board, mut random) = (Pegboard::new(), Rng::with_seed(seed()));
    let (family, ledger) = (Family::new(&board), Mutex::new(Ledger::default()));
    board.configure(&(entry("u", &UNRULY) + &family.entry("p")));
    let mut host = Host::serving(&board);
    assert_eq!(board.plugin("u")["state"], "ready");
    fill(&board, size);
    let (mut restarts, mut processes) = (Vec::<Duration>::new(), 0);

    for round in 0..rounds {
        let (is_doomed, web) = (AtomicBool::new(false), board.web());
        let workers = (0..WORKERS).map(|number| Worker {
            connection: match number % 2 {
                0 => Connection::stdio(&board),
                _ => Connection::http(&web),
            },
            prose: Prose::new(random.u64(..)),
            random: random.fork(),
            size,
            ledger: &ledger,
            is_doomed: &is_doomed,
        });
        let workers = thread::scope(|scope| {
            let warming: Vec<_> = workers.map(|it| scope.spawn(|| it.warmed_up())).collect();
            warming.into_iter().map(|it| it.join().unwrap()).collect::<Vec<_>>()
        });
        assert_eq!(board.pid(), host.pid());
        let mut killed_at = thread::scope(|scope| {
            for mut worker in workers {
                scope.spawn(move || while worker.do_any_job().is_some() {});
            }
            thread::sleep(Duration::from_micros(random.u64(..LONGEST_LOAD_MICROS)));
            is_doomed.store(true, Ordering::SeqCst);
            let now = Instant::now();
            drop(host);
            now
        });
        // Some hosts die while they recover, at any point of the time that the last one needed.
        if let Some(last) = restarts.last().filter(|_| round % 4 == 1) {
            let recovering = Host::starting(&board);
            thread::sleep(last.mul_f64(random.f64()));
            killed_at = Instant::now();
            drop(recovering);
        }
        let orphans = family.take();

        host = Host::serving(&board);
        board.run(&["task", "add", "The host is back"]);
        restarts.push(killed_at.elapsed());

        ledger.lock().check_round(&mut board.client(), WORKERS);
        processes += orphans.wait_until_gone();
    }

    let (ledger, mut client) = (ledger.into_inner(), board.client());
    ledger.check_all(&mut client);
    assert!(processes > 0);
    let tasks = &client.tasks("list_tasks", json!({}))["total"];
    let mebibytes = fs::metadata(board.path("data/pegboard.redb")).unwrap().len() >> 20;
    let [median, high, slowest] = [50, 95, 100].map(|it| percentile(&restarts, it).as_millis());
    println!(
        "{rounds} rounds with seed {}, from {size} tasks to {tasks} in {mebibytes} MiB",
        seed()
    );
    println!("acknowledged and kept: {ledger}");
    println!("processes of servers, all ended: {processes}");
    println!("ms from a kill to the next write: median {median}, 95% {high}, slowest {slowest}");
    if let Some(limit) = setting("PEGBOARD_RESTART_MILLIS").map(Duration::from_millis) {
        let late = restarts.iter().filter(|it| **it > limit).count();
        assert!(late == 0, "{late} restarts took more than {limit:?}");
    }
}

fn fill(board: &Pegboard, size: u64) {
    let (mut client, mut prose) = (board.client(), Prose::new(seed()));
    for start in (0..size).step_by(1000) {
        let tasks = (start..size).take(1000).map(|_| new_task(&mut prose));
        client.tasks("add_tasks", json!({"tasks": tasks.collect::<Value>()}));
    }
}

fn new_task(prose: &mut Prose) -> Value {
    let (title, description) = prose.task();
    json!({"title": title, "description": description, "queueImmediately": true})
}

/// A client with one call in flight. Each of its jobs gives `None` once the host is dead.
struct Worker<'a> {
    connection: Connection,
    prose: Prose,
    random: Rng,
    size: u64,
    ledger: &'a Mutex<Ledger>,
    is_doomed: &'a AtomicBool,
}

impl Worker<'_> {
    const JOBS: [fn(&mut Self) -> Option<()>; 5] =
        [Self::add, Self::comment, Self::claim_and_finish, Self::count, Self::call_server];

    /// So that even an early kill has writes of each kind to lose, and processes to leave.
    fn warmed_up(mut self) -> Self {
        Self::JOBS.iter().for_each(|job| job(&mut self).unwrap());
        self
    }

    fn do_any_job(&mut self) -> Option<()> {
        self.random.choice(Self::JOBS).unwrap()(self)
    }

    fn add(&mut self) -> Option<()> {
        let tasks: Vec<_> = (0..self.random.u8(1..4)).map(|_| new_task(&mut self.prose)).collect();
        let ids = match &tasks[..] {
            [task] => json!([self.call("tasks__add_task", task.clone())?["id"]]),
            _ => self.call("tasks__add_tasks", json!({"tasks": tasks}))?["ids"].take(),
        };
        for (index, task) in tasks.iter().enumerate() {
            self.ledger.lock().added(&ids[index], task["title"].as_str().unwrap().to_owned());
        }
        Some(())
    }

    fn comment(&mut self) -> Option<()> {
        let (id, text) = (format!("T-{}", self.random.u64(1..=self.size)), self.prose.task().1);
        self.call("tasks__add_comment", json!({"taskId": id, "text": text}))?;
        self.ledger.lock().commented(&id.into(), text);
        Some(())
    }

    fn claim_and_finish(&mut self) -> Option<()> {
        // No lease expires, which would rightly allow a second claim.
        let claimed = self.call("tasks__claim_task", json!({"leaseSeconds": 86_400}))?;
        let (id, claim, result) =
            (&claimed["task"]["id"], &claimed["claimId"], self.prose.task().0);
        if !id.is_null() {
            self.ledger.lock().claimed(id, claim);
            let finish =
                json!({"taskId": id, "claimId": claim, "status": "done", "result": result});
            self.call("tasks__finish_task", finish)?;
            self.ledger.lock().finished(id, result);
        }
        Some(())
    }

    fn count(&mut self) -> Option<()> {
        let count = self.call("u__increment", json!({}))?;
        self.ledger.lock().counted(count.as_u64().unwrap());
        Some(())
    }

    fn call_server(&mut self) -> Option<()> {
        self.call("p__whoami", json!({})).map(|it| assert!(it["pid"].is_u64(), "{it}"))
    }

    /// The JSON in the text of a call that must succeed while the host lives.
    fn call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        // A dead host's port may soon be somebody else's.
        if self.is_doomed.load(Ordering::SeqCst) {
            return None;
        }
        let Some(result) = self.connection.call(tool, arguments) else {
            assert!(self.is_doomed.load(Ordering::SeqCst), "a living host did not answer {tool}");
            return None;
        };
        assert_ne!(result["isError"], true, "{tool}: {result}");
        Some(serde_json::from_str(&text_of(&result)).unwrap())
    }
}
