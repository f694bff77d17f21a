//! An example plugin that builds on another tool, and offers a prompt and a resource.

use pegboard_sdk::{Result, Variables, call_tool, caller};
use serde::Deserialize;
use serde_json::{Value, json};

const LIST_TASKS: &str = "tasks__list_tasks";
const MAX_PAGES: usize = 20;
/// Tasks named in each section.
const SHOWN: usize = 10;

pegboard_sdk::plugin!(report; |plugin| plugin
    .needs_tools([LIST_TASKS])
    .resource("standup://{list}", "Stand-up report", "text/markdown", report_for)
    .prompt("standup", "Talk through a task list", &["list?"], |arguments| {
        Ok(format!("Sum up this report, and say what needs me.\n\n{}", report_for(arguments)?))
    })
);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tasks: Vec<Task>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    id: String,
    title: String,
    claimed_by: Option<String>,
    waiting_for: Option<String>,
}

/// Writes a stand-up report in Markdown: what is done, in progress, ready, blocked and failed.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn report(
    /// A task list, or * for all. Omitted, it is the caller's.
    list: Option<String>,
) -> Result<String> {
    let list = &*list.unwrap_or_else(|| caller().list);
    let mut report = format!("# Stand-up: {list}\n");
    for (heading, mut filter) in [
        ("Done", json!({"status": "done"})),
        ("In progress", json!({"status": "running"})),
        ("Ready next", json!({"ready": true})),
        ("Blocked", json!({"status": "queued", "ready": false})),
        ("Failed", json!({"status": "failed"})),
    ] {
        (filter["listId"], filter["limit"]) = (list.into(), 500.into());
        let (mut tasks, is_complete) = all_pages(filter)?;
        if matches!(heading, "Done" | "Failed") {
            // They come oldest first, and the newest are the news.
            tasks.reverse();
        }
        report +=
            &format!("\n## {heading} ({}{})\n", tasks.len(), if is_complete { "" } else { "+" });
        for Task { id, title, claimed_by, waiting_for } in tasks.into_iter().take(SHOWN) {
            let why =
                waiting_for.filter(|_| heading == "Blocked").map(|it| format!("waits for {it}"));
            let note = claimed_by.or(why).map(|it| format!(" ({it})")).unwrap_or_default();
            report += &format!("- {id} {title}{note}").replace(['\r', '\n'], " ");
            report.push('\n');
        }
    }
    Ok(report)
}

fn report_for(variables: &Variables) -> Result<String> {
    report(variables.get("list").cloned())
}

/// Also whether the last page was reached.
fn all_pages(mut filter: Value) -> Result<(Vec<Task>, bool)> {
    let mut tasks = Vec::new();
    for _ in 0..MAX_PAGES {
        let page: Page = call_tool(LIST_TASKS, &filter)?;
        tasks.extend(page.tasks);
        let Some(cursor) = page.next_cursor else { return Ok((tasks, true)) };
        filter["cursor"] = cursor.into();
    }
    Ok((tasks, false))
}

#[cfg(test)]
mod tests;
