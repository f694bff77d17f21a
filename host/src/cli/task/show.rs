//! `task show`.

use std::collections::HashSet;

use anyhow::Result;
use pegboard::terminal::inert;
use serde_json::{Value, json};

use super::style::{BOLD, DIM, items, joined, summary, text, time};
use crate::cli::mcp::Client;

/// Tasks in the tree of dependencies.
const MAX_TREE: usize = 200;

pub fn describe(client: &mut Client, task: &Value) -> Result<String> {
    let claim = task
        .get("claimedBy")
        .map(|by| format!("{}, until {}", text(by), time(&task["leaseExpiresAt"])));
    let facts = [
        ("list", text(&task["listId"])),
        ("priority", text(&task["priority"])),
        ("tags", joined(&task["tags"])),
        ("commit type", text(&task["commitType"])),
        ("created", format!("{} by {}", time(&task["createdAt"]), text(&task["createdBy"]))),
        ("updated", format!("{}, version {}", time(&task["updatedAt"]), task["version"])),
        ("parent", text(&task["parentId"])),
        ("found in", text(&task["foundIn"])),
        ("source", text(&task["source"])),
        ("session", text(&task["sessionId"])),
        ("branch", text(&task["branch"])),
        ("claimed by", claim.unwrap_or_default()),
        ("waiting for", text(&task["waitingFor"])),
        ("failure", text(&task["failureReason"])),
    ];
    let facts = facts
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("{DIM}{name:12}{DIM:#} {value}\n"));
    let mut page = format!("{}\n\n{}", summary(task), facts.collect::<String>());

    let mut tree = Tree { client, shown: HashSet::new(), lines: Vec::new() };
    tree.add_dependencies(task, "");
    let dependencies = tree.lines;
    let subtasks = client
        .tasks("list_tasks", &json!({"parentId": task["id"], "listId": "*", "limit": MAX_TREE}))?;
    let rest = subtasks["nextCursor"].is_string().then(|| {
        format!(
            "… of {}; see `pegboard task list --parent {}`",
            subtasks["total"],
            text(&task["id"])
        )
    });
    let comment = |it: &Value| {
        [format!("{DIM}{}, {}{DIM:#}", text(&it["author"]), time(&it["createdAt"]))]
            .into_iter()
            .chain(paragraph(&it["text"], "  "))
    };
    for (heading, lines) in [
        ("Description", paragraph(&task["description"], "")),
        ("Result", paragraph(&task["result"], "")),
        ("Depends on", dependencies),
        ("Subtasks", items(&subtasks["tasks"]).iter().map(summary).chain(rest).collect()),
        ("Comments", items(&task["comments"]).iter().flat_map(comment).collect()),
        ("History", items(&task["history"]).iter().map(step).collect()),
        ("Not shown", items(&task["truncated"]).iter().map(text).collect()),
    ] {
        if !lines.is_empty() {
            page += &format!("\n{BOLD}{heading}{BOLD:#}\n  {}\n", lines.join("\n  "));
        }
    }
    Ok(page)
}

struct Tree<'a> {
    client: &'a mut Client,
    shown: HashSet<String>,
    lines: Vec<String>,
}

impl Tree<'_> {
    fn add_dependencies(&mut self, task: &Value, indent: &str) {
        let ids = items(&task["dependsOn"]);
        for (position, id) in ids.iter().enumerate() {
            if self.lines.len() >= MAX_TREE {
                self.lines.push(format!("{indent}└─ … {} more", ids.len() - position));
                break;
            }
            let (branch, trunk) =
                if position + 1 < ids.len() { ("├─", "│  ") } else { ("└─", "   ") };
            // With a key, it may be in a list that is out of sight.
            let Ok(dependency) = self.client.tasks("get_task", &json!({"taskId": id})) else {
                self.lines.push(format!("{indent}{branch} {}", text(id)));
                continue;
            };
            let is_new = self.shown.insert(text(id));
            let note =
                if is_new || dependency.get("dependsOn").is_none() { "" } else { " (see above)" };
            self.lines.push(format!("{indent}{branch} {}{note}", summary(&dependency)));
            if is_new {
                self.add_dependencies(&dependency, &format!("{indent}{trunk}"));
            }
        }
    }
}

fn paragraph(value: &Value, indent: &str) -> Vec<String> {
    inert(value.as_str().unwrap_or_default())
        .lines()
        .map(|line| format!("{indent}{line}"))
        .collect()
}

fn step(step: &Value) -> String {
    let changes = items(&step["changes"]).iter().map(|change| {
        match (text(&change["field"]), text(&change["from"]), text(&change["to"])) {
            (field, ..) if field == "description" || field == "result" => field,
            (field, from, to) if from.is_empty() => format!("{field}: {to}"),
            (field, from, to) => {
                format!("{field}: {from} → {}", if to.is_empty() { "none" } else { &to })
            }
        }
    });
    let line = format!(
        "{DIM}{}{DIM:#}  {} by {}",
        time(&step["at"]),
        text(&step["action"]),
        text(&step["by"])
    );
    [line].into_iter().chain(changes).collect::<Vec<_>>().join("; ")
}
