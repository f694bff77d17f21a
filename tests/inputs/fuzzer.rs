use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::{env, io, process, thread};

use super::Mutator;
use crate::support::PATIENCE;

const MAX_FAILURES: usize = 5;

/// Checks so many inputs, and prints those that fail. `check` says whether the product took one.
pub fn fuzz<T: Display>(
    cases: u64,
    mut make: impl FnMut(&mut Mutator) -> T,
    mut check: impl FnMut(&T) -> bool,
) {
    let number = |name| env::var(name).ok().map(|it| it.parse::<u64>().expect(name));
    let cases = cases * number("PEGBOARD_FUZZ").unwrap_or(1);
    let mut mutator = Mutator::new(number("PEGBOARD_FUZZ_SEED").unwrap_or(0));
    let (watchdog, mut taken, mut failures) = (watchdog(), 0, 0);
    for case in 0..cases {
        let input = make(&mut mutator);
        watchdog.send(input.to_string()).unwrap();
        match catch_unwind(AssertUnwindSafe(|| check(&input))) {
            Ok(is_taken) => taken += u64::from(is_taken),
            Err(_) => {
                println!("case {case} failed: {:.2000}", input.to_string());
                failures += 1;
                assert!(failures < MAX_FAILURES, "too many cases failed");
            }
        }
    }
    println!("{}: {cases} cases, {taken} taken", thread::current().name().unwrap_or_default());
    assert_eq!(failures, 0, "cases failed");
    assert!(taken > 0, "the mutations never get past the first check");
}

/// Hears of each input. A parser that loops cannot be interrupted, so this ends the process.
fn watchdog() -> mpsc::Sender<String> {
    let (sender, inputs) = mpsc::channel();
    thread::spawn(move || {
        let mut input = String::new();
        loop {
            match inputs.recv_timeout(3 * PATIENCE) {
                Ok(next) => input = next,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    // `eprintln!` would be captured, and lost.
                    let _ = writeln!(io::stderr(), "this input hangs: {input}");
                    process::exit(101);
                }
            }
        }
    });
    sender
}
