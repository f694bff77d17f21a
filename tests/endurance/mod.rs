//! A host that is killed again and again, and one that runs for long. Both are short unless these
//! variables are set, as `tests/endurance/run` does.
//!
//! | Variable | Default | |
//! |---|---|---|
//! | `PEGBOARD_SEED` | 1 | Chooses the work, and the moments of the kills |
//! | `PEGBOARD_KILL_ROUNDS` | 3 | |
//! | `PEGBOARD_KILL_TASKS` | 200 | The size of the store before the first round |
//! | `PEGBOARD_RESTART_MILLIS` | No limit | How soon after a kill the host must answer |
//! | `PEGBOARD_SOAK_SECONDS` | A few cycles, without pauses | |

mod connection;
mod family;
#[cfg(target_os = "linux")]
mod gauges;
mod host;
mod kills;
mod ledger;
#[path = "../bench/prose.rs"]
mod prose;
#[cfg(target_os = "linux")]
mod soak;

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}; give a whole number")))
}

fn seed() -> u64 {
    setting("PEGBOARD_SEED").unwrap_or(1)
}

fn percentile<T: Ord>(values: impl IntoIterator<Item = T>, percent: usize) -> T {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort();
    values.swap_remove((values.len() - 1) * percent / 100)
}
