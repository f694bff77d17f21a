//! What real clients and model APIs refuse in a list of tools.

use rmcp::model::Tool;
use serde::Serialize;

use crate::config::EntryKey;
use crate::gateway::{alias, qualified};
use crate::tool::LEFT_OUT;

/// Anthropic's API refuses a request with any other name for a tool's argument.
const MAX_ARGUMENT_NAME: usize = 64;
/// Azure OpenAI refuses a longer one.
const MAX_DESCRIPTION: usize = 1024;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The tool is not listed, or breaks a common client.
    Error,
    Warning,
}

#[derive(Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub message: String,
}

pub fn of(key: &EntryKey, tools: &[Tool], warnings: &[String]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut note = |severity, message| findings.push(Finding { severity, message });
    for warning in warnings {
        note(
            if warning.contains(LEFT_OUT) { Severity::Error } else { Severity::Warning },
            warning.clone(),
        );
    }
    for Tool { name, description, input_schema, .. } in tools {
        let arguments = input_schema.get("properties").and_then(|it| it.as_object());
        for argument in arguments.into_iter().flat_map(|it| it.keys()).filter(|it| !is_accepted(it))
        {
            note(
                Severity::Error,
                format!(
                    "tool `{name}` has the argument `{argument:.100}`, which Claude refuses; use up to {MAX_ARGUMENT_NAME} of A-Z, a-z, 0-9, _ . and -"
                ),
            );
        }
        let mut warn = |what: String| note(Severity::Warning, format!("tool `{name}` {what}"));
        if let Some(alias) = alias(&qualified(key, name)) {
            warn(format!(
                "is listed as `{alias}`, since clients refuse its name; use a shorter one of A-Z, a-z, 0-9, _ and -"
            ));
        }
        if input_schema.contains_key("$defs") || input_schema.contains_key("definitions") {
            warn(
                "has a recursive schema, whose `$ref` Gemini refuses; flatten the type".to_owned(),
            );
        }
        match description.as_deref().unwrap_or_default().trim().chars().count() {
            0 => warn(
                "has no description, so a model cannot tell when to use it; write one".to_owned(),
            ),
            1..=MAX_DESCRIPTION => {}
            _ => warn(format!(
                "has a description over {MAX_DESCRIPTION} characters, which some model APIs refuse; shorten it"
            )),
        }
    }
    findings
}

fn is_accepted(argument: &str) -> bool {
    (1..=MAX_ARGUMENT_NAME).contains(&argument.len())
        && argument.bytes().all(|it| it.is_ascii_alphanumeric() || b"_.-".contains(&it))
}
