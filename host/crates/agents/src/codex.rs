//! Starts `codex exec`.
//!
//! Codex cannot ask anyone about its own tools while it runs unattended. So they are either all
//! on, inside its sandbox, or all off, and [`check`] refuses a profile that wants anything between.

mod output;

use serde_json::{Value, json};

use crate::native::is_native;
use crate::{Brief, Invocation, KEY_VARIABLE, Rules};

pub use output::Output;

const API_KEY_VARIABLE: &str = "CODEX_API_KEY";

/// These are settings and not flags, because a version that lacks one ignores it.
const ALWAYS: &[&str] = &[
    "approval_policy=\"never\"",
    "check_for_update_on_startup=false",
    // Each of these can bring MCP servers of its own.
    "features.apps=false",
    "features.plugins=false",
    "features.skill_mcp_dependency_install=false",
    "features.multi_agent=false",
    "agents.enabled=false",
    // A snapshot is a file that holds the environment, keys and all.
    "features.shell_snapshot=false",
    // A daemon would be outside the process tree that ends with the run.
    "features.daemon_auto_start=false",
    "features.unbounded_connection_retries=false",
];

const WITHOUT_OWN_TOOLS: &[&str] = &[
    "features.shell_tool=false",
    "features.view_image=false",
    "features.image_generation=false",
    "features.goals=false",
    "web_search=\"disabled\"",
];

/// Refuses rules that Codex would not keep.
pub fn check(rules: Rules) -> Result<(), String> {
    const TURN_OFF: &str = "set `allowed_tools` to the pegboard tools that it needs, which turns \
                            Codex's own tools off, or use a claude-code runtime";
    if !has_own_tools(rules) {
        return first_native(rules.allowed_tools.unwrap_or_default()).map_or(Ok(()), |pattern| {
            Err(format!(
                "Codex cannot enforce `{pattern}` in `allowed_tools`, because its own tools are \
                 all on or all off; remove the pattern to run without them, remove \
                 `allowed_tools` to run with them, or use a claude-code runtime"
            ))
        });
    }
    let unenforceable = |what: String| {
        Err(format!(
            "Codex cannot enforce {what}, because it uses its own tools without asking; \
             remove that, {TURN_OFF}"
        ))
    };
    if let Some(pattern) = rules.auto_deny.iter().find(|it| *it == "*" || is_native(it)) {
        return unenforceable(format!("`{pattern}` in `auto_deny`"));
    }
    if covers_all(rules.auto_approve) {
        return Ok(());
    }
    if let Some(pattern) = first_native(rules.auto_approve) {
        return unenforceable(format!("`{pattern}` in `auto_approve`"));
    }
    if rules.is_strict {
        return unenforceable("an `otherwise` of \"ask\" or \"deny\"".into());
    }
    Ok(())
}

pub fn invocation(brief: &Brief) -> Invocation {
    let has_own_tools = has_own_tools(brief.rules);
    let mut args = Vec::from(["exec", "--json", "--skip-git-repo-check"].map(String::from));
    // The user's file is also what trusts a repository, so the repository's is left out with it.
    // Rules could let a command out of the sandbox.
    args.extend(["--ignore-user-config", "--ignore-rules"].map(String::from));
    let sandbox = if has_own_tools { "workspace-write" } else { "read-only" };
    args.extend(["--sandbox", sandbox, "--cd", &brief.dir.to_string_lossy()].map(String::from));
    if let Some(model) = brief.model {
        args.push(format!("--model={model}"));
    }

    let mut settings = gateway(brief);
    settings.extend(brief.base_url.into_iter().flat_map(provider));
    settings.extend(ALWAYS.iter().map(ToString::to_string));
    let hidden = json!([KEY_VARIABLE, API_KEY_VARIABLE, "OPENAI_API_KEY"]);
    settings.push(format!("shell_environment_policy.exclude={hidden}"));
    let mut env = Vec::new();
    if !has_own_tools {
        settings.extend(WITHOUT_OWN_TOOLS.iter().map(ToString::to_string));
        // No setting removes `apply_patch`. This leaves it no files to read or change.
        env.push(("CODEX_EXEC_SERVER_URL".into(), "none".into()));
    }
    args.extend(settings.into_iter().flat_map(|setting| ["-c".into(), setting]));

    if brief.is_resumed {
        args.extend(["resume", brief.session].map(String::from));
    }
    args.push("-".into());
    Invocation { args, env }
}

fn has_own_tools(rules: Rules) -> bool {
    rules.allowed_tools.is_none_or(covers_all)
}

fn covers_all(patterns: &[String]) -> bool {
    patterns.iter().any(|pattern| pattern == "*")
}

fn first_native(patterns: &[String]) -> Option<&str> {
    patterns.iter().map(String::as_str).find(|pattern| is_native(pattern))
}

fn gateway(brief: &Brief) -> Vec<String> {
    // The gateway's time-out must come first, since its answer says what to do.
    let seconds = brief.call_timeout.as_secs().saturating_add(30).min(u32::MAX.into());
    let entries = [
        ("url", json!(brief.url)),
        ("bearer_token_env_var", json!(KEY_VARIABLE)),
        ("required", json!(true)),
        ("default_tools_approval_mode", json!("approve")),
        ("startup_timeout_sec", json!(seconds)),
        ("tool_timeout_sec", json!(seconds)),
    ];
    table("mcp_servers.pegboard", entries).collect()
}

/// With `openai_base_url` instead, Codex would spend seconds trying WebSockets first.
fn provider(base_url: &str) -> impl Iterator<Item = String> {
    let base_url = crate::api::Provider::OpenAi.endpoint(base_url);
    let entries = [
        ("name", json!("pegboard")),
        ("base_url", json!(base_url.trim_end_matches('/'))),
        ("requires_openai_auth", json!(true)),
    ];
    // Only a key from the environment goes to this server, and never the user's stored login.
    let choice = ["model_provider=\"pegboard\"", "cli_auth_credentials_store=\"ephemeral\""];
    table("model_providers.pegboard", entries).chain(choice.map(String::from))
}

/// Codex reads the values as TOML, which writes these as JSON does.
fn table<const N: usize>(name: &str, entries: [(&str, Value); N]) -> impl Iterator<Item = String> {
    entries.into_iter().map(move |(key, value)| format!("{name}.{key}={value}"))
}
