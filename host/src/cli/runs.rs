//! `runs`, `task log` and `inbox`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use pegboard::control::{Answer, Order};
use pegboard::home::Home;
use pegboard::terminal::inert;
use pegboard::transcript::{self, Entry};
use pegboard_store::TaskId;
use serde_json::Value;

use super::client::order;
use super::output::{self, remark};
use super::task::style::{DIM, items, text, time};

const FOLLOW_PAUSE: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Options {
    /// Only this task's
    #[arg(long, value_name = "ID")]
    task: Option<TaskId>,
    /// How many of the latest to show
    #[arg(short = 'n', long, value_name = "N", default_value_t = 50)]
    limit: usize,
    #[arg(long)]
    json: bool,
}

pub fn show(home: &Home, Options { task, limit, json }: Options) -> Result<()> {
    let runs = view(home, Order::Runs { task, limit })?;
    if json {
        return output::json(&runs);
    }
    let rows = items(&runs).iter().map(|run| {
        let tokens =
            ["inputTokens", "outputTokens"].iter().filter_map(|it| run[it].as_u64()).sum::<u64>();
        let cost = run["dollars"].as_f64().map(|it| format!("${it:.2}")).unwrap_or_default();
        let [id, task, runtime, outcome, turns, why] =
            ["id", "taskId", "runtime", "outcome", "turns", "failureReason"]
                .map(|it| text(&run[it]));
        [
            id,
            task,
            runtime,
            time(&run["startedAt"]),
            outcome,
            turns,
            tokens.to_string(),
            cost,
            format!("{why:.80}"),
        ]
    });
    output::table_or(
        "nothing has run yet",
        ["RUN", "TASK", "RUNTIME", "STARTED", "OUTCOME", "TURNS", "TOKENS", "COST", ""],
        rows,
    )
}

/// Prints the runs of the task's latest session. Following ends when it is neither queued nor running.
pub fn log(home: &Home, id: TaskId, follow: bool, json: bool) -> Result<()> {
    let mut reached = None;
    loop {
        // Asked first, so that the transcript of a run that has ended is read to its end.
        let Answer::Log { runs, goes_on } = order(home, Order::Log(id))? else {
            bail!("the host did not name the runs")
        };
        for run in runs {
            let entries = transcript::read(home, run)?;
            let seen = reached
                .filter(|(last, _)| *last >= run)
                .map_or(0, |(last, number)| if last == run { number } else { u64::MAX });
            let mut expected = seen.saturating_add(1);
            for entry in entries.iter().filter(|it| it.number > seen) {
                if entry.number > expected {
                    remark(format!(
                        "({} earlier entries of run {run} are no longer kept)",
                        entry.number - expected
                    ));
                }
                (expected, reached) = (entry.number + 1, Some((run, entry.number)));
                if json {
                    output::data(&serde_json::to_string(entry)?)
                } else {
                    output::styled(&describe(entry))
                }?;
            }
        }
        if !(follow && goes_on) {
            return reached.map(drop).with_context(|| {
                format!("{id} has no transcript; it has not run, or that was long ago")
            });
        }
        std::thread::sleep(FOLLOW_PAUSE);
    }
}

fn describe(Entry { at, speaker, text, .. }: &Entry) -> String {
    let label = format!("{} {:6} ", at.strftime("%TZ"), speaker.to_string());
    format!(
        "{DIM}{label}{DIM:#}{}",
        inert(text).replace('\n', &format!("\n{:1$}", "", label.len()))
    )
}

pub fn inbox(home: &Home, clear: bool, json: bool) -> Result<()> {
    let notes = view(home, Order::Inbox)?;
    if json {
        output::json(&notes)?;
    } else {
        let rows = items(&notes).iter().map(|it| {
            [
                time(&it["at"]),
                text(&it["kind"]),
                text(&it["from"]),
                text(&it["taskId"]),
                text(&it["text"]),
            ]
        });
        output::table_or("the inbox is empty", ["AT", "KIND", "FROM", "TASK", ""], rows)?;
    }
    // Only what has been shown.
    let last = items(&notes).last().and_then(|it| it["id"].as_u64()).filter(|_| clear);
    last.map(|through| order(home, Order::ClearInbox(through))).transpose().map(drop)
}

pub fn view(home: &Home, question: Order) -> Result<Value> {
    let Answer::View(view) = order(home, question)? else { bail!("the host did not answer that") };
    Ok(view)
}
