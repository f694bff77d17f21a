//! One host through many cycles of everything that comes and goes.

use std::collections::VecDeque;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};

use super::gauges::Gauges;
use super::host::Host;
use super::prose::Prose;
use super::{seed, setting};
use crate::support::*;

/// Each way of leaving and each kind of reload comes once in so many cycles.
const PERIOD: u64 = 4;
const FEWEST_CYCLES: u64 = 8 * PERIOD;
const LIVE_TASKS: usize = 200;
const TASKS_IN_A_CYCLE: usize = 10;
/// At this pace a long soak takes about a fifth of a core.
const CYCLE: Duration = Duration::from_millis(300);

#[test]
fn a_soak_leaves_memory_descriptors_threads_and_the_database_level() {
    let length = setting("PEGBOARD_SOAK_SECONDS").map(Duration::from_secs);
    let board = Pegboard::new();
    let editions =
        [("edition-one", fs::read(&*SAMPLER).unwrap()), ("edition-two", second_edition())];
    fs::write(board.path("sampler.wasm"), &editions[0].1).unwrap();
    configure(&board, 0);
    let host = Host::serving(&board);
    for key in ["s", "u"] {
        assert_eq!(board.plugin(key)["state"], "ready");
    }
    let mut soak = Soak {
        resident: board.client(),
        web: board.web(),
        prose: Prose::new(seed()),
        live: VecDeque::new(),
        board: &board,
        editions,
        cycle: 0,
        flaps: 0,
    };
    soak.add_tasks(LIVE_TASKS);
    let mut gauges = Gauges::new(host.pid(), board.path("data/pegboard.redb"));

    let began = Instant::now();
    while soak.cycle < FEWEST_CYCLES || length.is_some_and(|it| began.elapsed() < it) {
        let cycle_began = Instant::now();
        soak.turn_tasks_over();
        soak.visit_over_stdio();
        soak.visit_over_http();
        soak.trap();
        soak.flap();
        soak.reload();
        if length.is_some() {
            thread::sleep(CYCLE.saturating_sub(cycle_began.elapsed()));
        }
        gauges.sample();
        soak.resident.unclaimed.clear();
        soak.cycle += 1;
    }

    let Soak { cycle: cycles, flaps, mut resident, .. } = soak;
    println!(
        "{cycles} cycles in {:.0?} with seed {}, and {} s of processor time in the host and its children",
        began.elapsed(),
        seed(),
        gauges.processor_seconds()
    );
    println!(
        "{} clients, {} reloads, {} traps, {flaps} crashes of a server, {} tasks added and deleted",
        2 * cycles,
        2 * cycles / PERIOD,
        2 * cycles,
        cycles * TASKS_IN_A_CYCLE as u64
    );
    gauges.assert_level();
    assert!(flaps > 0);
    assert_eq!(board.pid(), host.pid());
    assert_eq!(resident.tasks("list_tasks", json!({}))["total"], LIVE_TASKS);
    assert_eq!(resident.text("u__count", json!({})), cycles.to_string());
}

/// A change of `turn` replaces the plugin `s` and the server `changing`. The rest stays throughout.
fn configure(board: &Pegboard, turn: u64) {
    let entries = [
        entry("s", "sampler.wasm".as_ref()) + &format!("config.turn = {turn}"),
        entry("u", &UNRULY),
        puppet::entry("own", &[]),
        puppet::entry("flapping", &[]) + "isolate = \"shared\"",
        puppet::entry("changing", &[]) + &format!("isolate = \"shared\"\nenv.TURN = \"{turn}\""),
    ];
    board.configure(&entries.join("\n"));
}

struct Soak<'a> {
    board: &'a Pegboard,
    /// The client that never leaves.
    resident: Client,
    web: Web,
    prose: Prose,
    editions: [(&'static str, Vec<u8>); 2],
    /// Task ids, oldest first.
    live: VecDeque<Value>,
    cycle: u64,
    flaps: u64,
}

impl Soak<'_> {
    fn add_tasks(&mut self, count: usize) {
        let tasks = (0..count).map(|_| {
            // Long enough for anything that outlives its task to show in the file's size.
            let ((title, text), (_, more)) = (self.prose.task(), self.prose.task());
            json!({"title": title, "description": text + &more.repeat(8), "queueImmediately": true})
        });
        let added = self.resident.tasks("add_tasks", json!({"tasks": tasks.collect::<Value>()}));
        self.live.extend(added["ids"].as_array().unwrap().iter().cloned());
    }

    fn turn_tasks_over(&mut self) {
        self.add_tasks(TASKS_IN_A_CYCLE);
        let (client, (word, text)) = (&mut self.resident, self.prose.task());
        let id = client.tasks("claim_task", json!({}))["task"]["id"].take();
        client.tasks("add_comment", json!({"taskId": id, "text": text}));
        client.tasks("finish_task", json!({"taskId": id, "status": "done", "result": text}));
        client.tasks("list_tasks", json!({"query": word}));
        let deletions: Vec<_> = (self.live.drain(..TASKS_IN_A_CYCLE))
            .map(|id| client.send_call("tasks__delete_task", json!({"taskId": id})))
            .collect();
        for call in deletions {
            assert_eq!(client.reply(call)["result"]["isError"], false);
        }
    }

    /// The client gets an instance, a subscription and a process, and leaves in one of several ways.
    fn visit_over_stdio(&mut self) {
        let mut client = self.board.client();
        client.request("resources/subscribe", json!({"uri": "pegboard://tasks"}));
        client.text("u__increment", json!({}));
        client.result("own__whoami", json!({}));
        match self.cycle % PERIOD {
            0 => {
                client.close_input();
                while client.read().is_some() {}
            }
            1 => _ = client.send_call("s__edition", json!({"millis": 1_000_000})),
            2 => _ = client.send_call("own__act", json!({"steps": [["sleep", 1_000_000]]})),
            _ => client.write("{\"jsonrpc\":"),
        }
    }

    /// The client drops its stream of notifications. Only some say goodbye.
    fn visit_over_http(&mut self) {
        let session = self.web.session("2025-11-25");
        let stream = session.send("GET", "");
        assert_eq!(stream.status(), 200);
        session.request("resources/subscribe", json!({"uri": "pegboard://tasks"}));
        let call = json!({"name": "s__echo", "arguments": {"text": "hello"}});
        let (stateless, params) = self.web.stateless("tools/call", call.clone());
        for (web, params) in [(&session, call), (&stateless, params)] {
            assert_mentions(
                &web.post("tools/call", params).body_mut().read_to_string().unwrap(),
                &["hello"],
            );
        }
        if !self.cycle.is_multiple_of(PERIOD) {
            assert!(session.send("DELETE", "").status().is_success());
        }
    }

    fn trap(&mut self) {
        let client = &mut self.resident;
        assert_mentions(&client.error("u__increment", json!({"then": "trap"})), &["panicked"]);
        assert_mentions(&client.error("s__recurse", json!({"frames": true})), &["overflowed"]);
    }

    fn flap(&mut self) {
        // Left alone, the pauses between its starts would grow to a minute.
        match self.cycle % PERIOD {
            0 => _ = self.board.run(&["server", "restart", "flapping"]),
            3 => {}
            _ => return,
        }
        let error = self.resident.error("flapping__act", json!({"steps": [["exit", 1]]}));
        self.flaps += u64::from(error.contains("unknown"));
    }

    fn reload(&mut self) {
        let (client, turn) = (&mut self.resident, self.cycle / PERIOD + 1);
        match self.cycle % PERIOD {
            0 => {
                configure(self.board, turn);
                let settings = json!({"turn": turn}).to_string();
                wait_until(|| client.text("s__settings", json!({})) == settings);
            }
            2 => {
                let (name, component) = &self.editions[turn as usize % 2];
                fs::write(self.board.path("draft.wasm"), component).unwrap();
                fs::rename(self.board.path("draft.wasm"), self.board.path("sampler.wasm")).unwrap();
                wait_until(|| client.text("s__edition", json!({})) == *name);
            }
            _ => {}
        }
    }
}
