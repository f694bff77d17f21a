//! `task …`: the built-in tools, for people.

mod show;
pub mod style;
mod watch;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use pegboard_store::{ListId, TaskId};
use serde::Serialize;
use serde_json::{Value, json};

use self::style::{joined, status, summary, text};
use super::mcp::Client;
use super::output::{self, remark};
use super::remote::local_home;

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
    /// Add a task
    Add {
        title: String,
        /// Let agents claim it at once
        #[arg(short, long)]
        queue: bool,
        #[command(flatten)]
        fields: Fields,
    },
    /// List or search tasks
    List(Filters),
    /// Show a task with its dependencies, subtasks, comments and history
    Show { id: String },
    /// Change a task. An empty --tag, --depends-on or --parent clears it
    Edit {
        id: String,
        #[arg(long)]
        title: Option<String>,
        /// Refuse if the task is no longer at this version
        #[arg(long, value_name = "N")]
        if_version: Option<u64>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Comment on a task
    Comment {
        id: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Let agents claim tasks
    Queue(Ids),
    /// Mark tasks as done, also running ones
    Done {
        #[command(flatten)]
        ids: Ids,
        /// What came of it
        #[arg(short, long, allow_hyphen_values = true)]
        result: Option<String>,
    },
    /// Cancel tasks, also running ones
    Cancel(Ids),
    /// Delete tasks for good
    Delete(Ids),
    /// Put tasks at the front of the runner's queue, whatever the hour and the daily limit
    Run(Ids),
    /// Continue the session of a task's last run
    Resume {
        id: String,
        #[arg(allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Print what a task's agent said and did
    Log {
        id: TaskId,
        /// Go on until the run has ended
        #[arg(short, long)]
        follow: bool,
    },
    /// Print each change as it happens
    Watch {
        /// Only this list
        #[arg(short, long, value_name = "L")]
        list: Option<ListId>,
    },
}

#[derive(Args)]
struct Ids {
    /// Such as T-42 or 42
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    #[arg(short, long = "list", value_name = "L")]
    list_id: Option<String>,
    /// Repeat it, or separate tags with commas
    #[arg(short, long = "tag", alias = "tags", value_name = "TAG", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// 0 (highest) to 4
    #[arg(short, long, value_name = "N")]
    priority: Option<u64>,
    /// Tasks that must be done first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Option<Vec<String>>,
    /// The task that this is a subtask of
    #[arg(long = "parent", value_name = "ID")]
    parent_id: Option<String>,
    /// Such as feat or fix
    #[arg(long, value_name = "TYPE")]
    commit_type: Option<String>,
}

impl Fields {
    fn with<const N: usize>(mut self, others: [(&str, Value); N]) -> Value {
        self.depends_on.iter_mut().for_each(|ids| ids.retain(|id| !id.is_empty()));
        let mut arguments = json!(self);
        others.into_iter().for_each(|(name, value)| arguments[name] = value);
        arguments
    }
}

#[derive(Args, Serialize)]
#[serde(rename_all = "camelCase")]
struct Filters {
    /// Words, or their starts, to search for
    query: Option<String>,
    /// * is all lists [default: this folder's list, else all]
    #[arg(short, long = "list", value_name = "L")]
    list_id: Option<String>,
    #[arg(short, long, value_parser = ["manual", "queued", "running", "done", "failed", "cancelled"])]
    status: Option<String>,
    #[arg(short, long = "tag", alias = "tags", value_name = "TAG", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// Only what can be claimed now, by priority
    #[arg(short, long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ready: bool,
    #[arg(long = "parent", value_name = "ID")]
    parent_id: Option<String>,
    #[arg(long, value_name = "NAME")]
    created_by: Option<String>,
    /// At most 500
    #[arg(short = 'n', long, value_name = "N", default_value = "50")]
    limit: u64,
    /// Continue an earlier listing
    #[arg(long)]
    cursor: Option<String>,
}

pub fn run(home: Option<PathBuf>, Options { json, command }: Options) -> Result<()> {
    let connect = || Client::connect(home.clone(), None);
    let print = |result: Value, describe: &dyn Fn(&Value) -> String| {
        if json { output::json(&result) } else { output::styled(&describe(&result)) }
    };
    let (tool, ids, mut arguments) = match command {
        Command::Add { title, queue, fields } => {
            return print(
                connect()?.tasks(
                    "add_task",
                    &fields.with([("title", json!(title)), ("queueImmediately", json!(queue))]),
                )?,
                &summary,
            );
        }
        Command::List(filters) => {
            let page = connect()?.tasks("list_tasks", &json!(filters))?;
            return if json { output::json(&page) } else { table(&page) };
        }
        Command::Show { id } => {
            let mut client = connect()?;
            let task = client.tasks("get_task", &json!({"taskId": id, "full": true}))?;
            return if json {
                output::json(&task)
            } else {
                output::styled(&show::describe(&mut client, &task)?)
            };
        }
        Command::Comment { id, text } => {
            return print(
                connect()?.tasks("add_comment", &json!({"taskId": id, "text": text}))?,
                &|it| format!("added comment {}", it["id"]),
            );
        }
        Command::Watch { list } => return watch::run(&mut connect()?, list, json),
        Command::Edit { id, title, if_version, fields } => (
            "update_task",
            vec![id],
            fields.with([("title", json!(title)), ("ifVersion", json!(if_version))]),
        ),
        Command::Queue(Ids { ids }) => ("update_task_status", ids, json!({"status": "queued"})),
        Command::Done { ids: Ids { ids }, result } => {
            ("finish_task", ids, json!({"status": "done", "result": result}))
        }
        Command::Log { id, follow } => {
            return super::runs::log(&local_home(home, "task log")?, id, follow, json);
        }
        Command::Run(Ids { ids }) => ("run_task_now", ids, json!({})),
        Command::Resume { id, message } => ("resume_task", vec![id], json!({"message": message})),
        Command::Cancel(Ids { ids }) => ("cancel_task", ids, json!({})),
        Command::Delete(Ids { ids }) => ("delete_task", ids, json!({})),
    };
    let mut client = connect()?;
    ids.into_iter().try_for_each(|id| {
        arguments["taskId"] = id.into();
        print(client.tasks(tool, &arguments)?, &|it| {
            if it["deleted"] == true { format!("deleted {}", text(&it["id"])) } else { summary(it) }
        })
    })
}

fn table(page: &Value) -> Result<()> {
    const TITLE_WIDTH: usize = 72;
    let tasks = style::items(&page["tasks"]);
    if tasks.is_empty() {
        remark("no tasks match; add one with `pegboard task add TITLE`");
        return Ok(());
    }
    let rows = tasks.iter().map(|task| {
        let mut title = text(&task["title"]);
        if let Some((end, _)) = title.char_indices().nth(TITLE_WIDTH) {
            title.replace_range(end.., "…");
        }
        [
            text(&task["id"]),
            status(task),
            text(&task["priority"]),
            text(&task["listId"]),
            title,
            joined(&task["tags"]),
        ]
    });
    output::styled_table(["ID", "STATUS", "PRI", "LIST", "TITLE", "TAGS"], rows)?;
    if let Some(cursor) = page["nextCursor"].as_str() {
        let more = if page["totalCapped"] == true { "more than " } else { "" };
        remark(format!(
            "{} of {more}{}; for the next, add --cursor {cursor}",
            tasks.len(),
            page["total"]
        ));
    }
    Ok(())
}
