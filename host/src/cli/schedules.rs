//! `schedule …`: the schedule tools, for people.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use pegboard::control::Order;
use serde::Serialize;
use serde_json::{Value, json};

use super::mcp::Client;
use super::remote::local_home;
use super::task::style::{items, summary, text, time};
use super::{output, runs};

#[derive(Args)]
pub struct Options {
    /// Print the tools' JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create or change a schedule
    Set(Fields),
    /// Show every schedule
    List,
    /// Show one
    Show { id: String },
    /// Stop it firing
    Pause { id: String },
    /// Let it fire again
    Resume { id: String },
    /// Add its task now
    Fire { id: String },
    /// Delete it, and keep its tasks
    Delete { id: String },
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    #[arg(value_name = "ID")]
    schedule_id: String,
    #[arg(long)]
    title: Option<String>,
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    #[arg(short, long = "list", value_name = "L")]
    list_id: Option<String>,
    /// Five fields, such as "0 9 * * MON-FRI"
    #[arg(long)]
    cron: Option<String>,
    /// A minute or more, such as 15m
    #[arg(long, alias = "every", conflicts_with = "cron")]
    interval: Option<String>,
    /// Such as Europe/Berlin
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    #[arg(short, long, value_name = "N")]
    priority: Option<u64>,
    #[arg(long, value_name = "TYPE")]
    commit_type: Option<String>,
}

pub fn run(home: Option<PathBuf>, Options { json, command }: Options) -> Result<()> {
    let call =
        |tool, arguments: Value| Client::connect(home.clone(), None)?.tasks(tool, &arguments);
    let result = match command {
        Command::Set(fields) => call("set_schedule", json!(fields))?,
        Command::Show { id } => call("get_schedule", json!({"scheduleId": id}))?,
        Command::Pause { ref id } | Command::Resume { ref id } => {
            call("get_schedule", json!({"scheduleId": id}))?;
            call(
                "set_schedule",
                json!({"scheduleId": id, "enabled": matches!(command, Command::Resume { .. })}),
            )?
        }
        Command::Delete { id } => call("delete_schedule", json!({"scheduleId": id}))?,
        Command::Fire { id } => {
            let task = runs::view(&local_home(home, "schedule fire")?, Order::Fire(id))?;
            return if json { output::json(&task) } else { output::styled(&summary(&task)) };
        }
        Command::List => {
            let (mut all, mut cursor) = (Vec::new(), json!(""));
            while cursor.is_string() {
                let mut page = call("list_schedules", json!({"cursor": cursor}))?;
                all.extend_from_slice(items(&page["schedules"]));
                cursor = page["nextCursor"].take();
            }
            json!({"schedules": all})
        }
    };
    match result.get("schedules") {
        _ if json => output::json(&result),
        _ if result["deleted"] == true => {
            output::say(format!("deleted the schedule `{}`", text(&result["id"])))
        }
        Some(schedules) => table(items(schedules)),
        None => {
            table(std::slice::from_ref(&result))?;
            let texts =
                ["description", "pausedBecause"].into_iter().filter_map(|it| result[it].as_str());
            texts.filter(|it| !it.is_empty()).try_for_each(|it| output::say(format!("\n{it}")))
        }
    }
}

fn table(schedules: &[Value]) -> Result<()> {
    let rows = schedules.iter().map(|it| {
        let when = match it.get("cron") {
            Some(cron) => format!("{} in {}", text(cron), text(&it["timeZone"])),
            None => format!("every {}", text(&it["interval"])),
        };
        let next = it.get("nextFiring").map_or("paused".to_owned(), time);
        let last = format!("{} {}", text(&it["lastTaskId"]), text(&it["lastOutcome"]));
        [text(&it["id"]), text(&it["listId"]), when, next, last, text(&it["title"])]
    });
    output::table_or(
        "there are no schedules; `pegboard schedule set` adds one",
        ["ID", "LIST", "WHEN", "NEXT", "LAST", "TITLE"],
        rows,
    )
}
