//! `task watch`.

use anyhow::{Result, bail, ensure};
use pegboard_store::ListId;
use serde_json::{Value, json};

use super::style::{DIM, items, summary, text, time};
use crate::cli::mcp::Client;
use crate::cli::output::{self, remark};

pub fn run(client: &mut Client, list: Option<ListId>, json: bool) -> Result<()> {
    let uri = list.as_ref().map_or(pegboard::ALL_TASKS.to_owned(), pegboard::list_uri);
    client.tasks("list_tasks", &json!({"listId": list, "limit": 1}))?;
    client.send(
        "subscriptions/listen",
        None,
        &format!(r#""notifications":{},"#, json!({"resourceSubscriptions": [uri]})),
    )?;
    let accepted = client.receive::<Value>()?.unwrap_or_default();
    ensure!(
        accepted["params"]["notifications"]["resourceSubscriptions"][0] == uri,
        "watching needs \"tasks__list_tasks\" to be allowed without asking"
    );
    remark("watching; Ctrl+C ends it");
    while let Some(message) = client.receive::<Value>()? {
        let (changes, now) =
            (&message["params"]["_meta"]["pegboard/changes"], json!(jiff::Timestamp::now()));
        for task in items(&changes["tasks"]) {
            if json {
                let mut line = task.clone();
                (line["by"], line["at"]) = (changes["by"].clone(), now.clone());
                output::data(&line.to_string())?;
            } else {
                let (action, by) = (text(&task["action"]), text(&changes["by"]));
                output::styled(&format!(
                    "{DIM}{}{DIM:#}  {action:9}  {}  {DIM}({by}){DIM:#}",
                    time(&now),
                    summary(task)
                ))?;
            }
        }
        if let Some(more) = changes["more"].as_u64().filter(|more| *more > 0) {
            remark(format!("and {more} more"));
        }
    }
    bail!("the host has stopped, or no longer takes the key")
}
