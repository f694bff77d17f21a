//! The tools' JSON as text for a terminal. Every value passes through `text`, which makes it inert.

use anstyle::{AnsiColor, Style};
use pegboard::terminal::inert_line;
use serde_json::Value;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => inert_line(text),
        other => other.to_string(),
    }
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn joined(value: &Value) -> String {
    items(value).iter().map(text).collect::<Vec<_>>().join(", ")
}

pub fn time(value: &Value) -> String {
    let parsed = value.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
    parsed.map(crate::cli::output::time).unwrap_or_default()
}

pub fn status(task: &Value) -> String {
    let name = text(&task["status"]);
    let style = match &*name {
        "queued" => AnsiColor::Cyan.on_default(),
        "running" => AnsiColor::Yellow.on_default(),
        "done" => AnsiColor::Green.on_default(),
        "failed" => AnsiColor::Red.on_default(),
        "cancelled" => DIM,
        _ => Style::new(),
    };
    format!("{style}{name}{style:#}")
}

pub fn summary(task: &Value) -> String {
    format!("{BOLD}{}{BOLD:#}  {}  {}", text(&task["id"]), status(task), text(&task["title"]))
}
