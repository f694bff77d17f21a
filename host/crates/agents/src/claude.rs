//! Starts Claude Code so that the profile, and nothing else, says what it may do.
//!
//! Invariant: no settings file is read and nothing of Claude's own is pre-approved. What it would
//! still do unasked, such as reading in its folder, gets an `ask` rule where the profile limits it.

mod output;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::native::{Pattern, denied_globs};
use crate::{Brief, Invocation, KEY_VARIABLE, PERMISSION_TOOL, Rules};
pub use output::Output;

const SERVER: &str = "pegboard";

/// Refuses a pattern that could not be enforced as it is written.
pub fn check(rules: Rules) -> Result<(), String> {
    let lists = [
        ("allowed_tools", rules.allowed_tools.unwrap_or_default()),
        ("auto_approve", rules.auto_approve),
        ("auto_deny", rules.auto_deny),
    ];
    for (key, patterns) in lists {
        for pattern in patterns {
            if let Some(fault) = Pattern::parse(pattern).and_then(|it| it.fault()) {
                return Err(format!("Claude Code cannot apply `{pattern}` in {key}: {fault}"));
            }
        }
    }
    Ok(())
}

pub fn invocation(brief: &Brief) -> Invocation {
    // The margin lets the gateway's time-out come first. JavaScript's timers have 31 bits.
    let timeout = (brief.call_timeout.as_millis() + 30_000).min(i32::MAX as u128) as u64;
    let asked = asked_tools(brief);
    let permissions = json!({ "ask": asked, "deny": unreadable(brief) });
    let settings = json!({ "disableAllHooks": true, "permissions": permissions });

    let mut args = ["--print", "--verbose", "--strict-mcp-config"].map(String::from).to_vec();
    // A skill can pre-approve tools.
    args.push("--disable-slash-commands".into());
    let mut option = |name: &str, value: &str| args.extend([name.to_owned(), value.to_owned()]);
    option("--output-format", "stream-json");
    option("--mcp-config", &servers(brief.url, timeout).to_string());
    option("--setting-sources", "");
    option("--settings", &settings.to_string());
    // Without the project's settings, CLAUDE.md is read only from a folder that is added.
    option("--add-dir", ".");
    option("--permission-mode", "manual");
    option("--permission-prompt-tool", &format!("mcp__{SERVER}__{PERMISSION_TOOL}"));
    if let Some(allowed) = brief.rules.allowed_tools {
        option("--allowedTools", &format!("mcp__{SERVER}__*"));
        option("--tools", &offered_tools(allowed));
    }
    if let Some(model) = brief.model {
        option("--model", model);
    }
    option("--max-turns", &brief.max_turns.to_string());
    option(if brief.is_resumed { "--resume" } else { "--session-id" }, brief.session);

    let mut env = Vec::new();
    let mut set = |name: &str, value: &str| env.push((name.to_owned(), value.to_owned()));
    set("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD", "1");
    set("MCP_CONNECT_TIMEOUT_MS", "30000");
    // A call that waits for approval is silent, and must be neither dropped nor left behind.
    set("MCP_TOOL_TIMEOUT", &timeout.to_string());
    set("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", &timeout.to_string());
    set("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS", "0");
    if asked.contains("*") {
        // Or the operator would be asked before Claude may so much as look up a tool.
        set("ENABLE_TOOL_SEARCH", "false");
    }
    if asked.contains("*") || asked.contains("Read") || !offers_read(brief.rules) {
        // `@file` in a prompt reads the file, and never asks.
        set("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
    }
    if let Some(url) = brief.base_url {
        set("ANTHROPIC_BASE_URL", url);
    }
    Invocation { args, env }
}

/// Claude Code fills in the key from its environment.
fn servers(url: &str, timeout: u64) -> Value {
    let headers = json!({ "Authorization": format!("Bearer ${{{KEY_VARIABLE}}}") });
    json!({ "mcpServers": { SERVER: {
        "type": "http", "url": url, "headers": headers, "alwaysLoad": true, "timeout": timeout,
    } } })
}

fn native(patterns: &[String]) -> impl Iterator<Item = Pattern<'_>> {
    patterns.iter().filter_map(|it| Pattern::parse(it))
}

fn offered_tools(allowed: &[String]) -> String {
    let mut seen = BTreeSet::new();
    let names: Vec<_> = native(allowed).map(|it| it.tool).filter(|it| seen.insert(*it)).collect();
    if seen.contains("*") { "default".to_owned() } else { names.join(",") }
}

fn offers_read(rules: Rules) -> bool {
    rules.allowed_tools.is_none_or(|it| native(it).any(|it| matches!(it.tool, "*" | "Read")))
}

/// The tools of which every use must come to the permission tool.
fn asked_tools<'a>(brief: &Brief<'a>) -> BTreeSet<&'a str> {
    let allowed = brief.rules.allowed_tools.unwrap_or_default();
    let is_whole =
        |tool| native(allowed).any(|it| it.detail.is_none() && [tool, "*"].contains(&it.tool));
    let mut asked: BTreeSet<_> =
        native(allowed).map(|it| it.tool).filter(|it| !is_whole(it)).collect();
    for denied in native(brief.rules.auto_deny) {
        if denied.tool == "Read" {
            // Claude would pass `grep -r` by itself.
            asked.extend(["Bash", "Monitor"]);
            // Its own rule is enough, and spares the operator a question about every other file.
            if denied.detail.is_some_and(|it| means_the_same_to_claude(it, brief.dir)) {
                continue;
            }
        }
        asked.insert(denied.tool);
        asked.extend(denied.kin());
    }
    if brief.rules.is_strict || asked.contains("*") { BTreeSet::from(["*"]) } else { asked }
}

/// Claude's own rules for paths that may not be read, with which it also filters its searches.
fn unreadable(brief: &Brief) -> Vec<String> {
    let reads = native(brief.rules.auto_deny).filter(|it| it.tool == "Read");
    let globs = reads.filter_map(|it| it.detail).flat_map(|it| denied_globs(it, brief.dir));
    globs.map(|it| format!("Read(/{})", it.display())).collect()
}

fn means_the_same_to_claude(detail: &str, dir: &Path) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/*._-".contains(c);
    denied_globs(detail, dir).iter().all(|it| it.to_string_lossy().chars().all(is_plain))
}

#[cfg(test)]
mod tests;
