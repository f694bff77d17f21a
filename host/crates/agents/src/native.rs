//! Matches a profile's patterns against what an agent does with its own tools.
//!
//! Invariant: doubt never helps the agent. What cannot be read for certain is covered only by a
//! pattern for the whole tool or for its exact text, and is caught by any that might apply.

mod file;
mod shell;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::Value;
use wildmatch::WildMatch;

use file::File;
pub(crate) use file::denied_globs;
use shell::Command;

const SHELLS: &[&str] = &["Bash", "Monitor", "PowerShell"];
const EDITORS: &[&str] = &["Edit", "MultiEdit", "NotebookEdit", "Write"];
const SEARCHES: &[&str] = &["Glob", "Grep"];

/// Whether a pattern is about an agent's own tools, such as `Read` or `Bash(cargo test:*)`.
///
/// The gateway's names never start with a capital. `*` is about both kinds, and gives `false`.
pub fn is_native(pattern: &str) -> bool {
    pattern.starts_with(|c: char| c.is_ascii_uppercase())
}

/// `Tool`, `Tool(detail)` or `*`.
#[derive(Clone, Copy)]
pub(crate) struct Pattern<'a> {
    pub tool: &'a str,
    pub detail: Option<&'a str>,
}

impl<'a> Pattern<'a> {
    /// `None` for one that is only about the gateway's tools.
    pub fn parse(text: &'a str) -> Option<Self> {
        if text != "*" && !is_native(text) {
            return None;
        }
        let (tool, detail) = match text.strip_suffix(')').and_then(|it| it.split_once('(')) {
            Some((tool, detail)) => (tool, Some(detail).filter(|it| *it != "*")),
            None => (text, None),
        };
        Some(Self { tool: current_name(tool), detail })
    }

    /// Why it could never match what its author meant.
    pub fn fault(&self) -> Option<&'static str> {
        if self.tool != "*" && !self.tool.chars().all(|c| c.is_ascii_alphanumeric()) {
            return Some("write one tool's whole name, as in `Read` or `Bash(cargo test:*)`");
        }
        match (self.tool, self.detail?) {
            (_, "") => Some("put something in the parentheses, or leave them out"),
            ("WebFetch", detail) if !detail.starts_with("domain:") && !detail.contains("://") => {
                Some("write it as `WebFetch(domain:example.com)`")
            }
            ("WebFetch" | "Read" | "Agent" | "Skill", _) => None,
            (tool, _) if [SHELLS, EDITORS, SEARCHES].concat().contains(&tool) => None,
            _ => Some("this tool is judged as a whole, so leave out the parentheses"),
        }
    }

    /// The tools that do the same under another name, which a denial therefore holds for too.
    pub fn kin(&self) -> &'static [&'static str] {
        match (self.tool, self.detail) {
            ("Bash", _) => SHELLS,
            ("Read", None) => &["Grep"],
            ("Read", Some(_)) => SEARCHES,
            (tool, Some(_)) if EDITORS.contains(&tool) => EDITORS,
            _ => &[],
        }
    }

    fn names(&self, tool: &str) -> bool {
        self.tool == "*" || self.tool == tool
    }
}

fn current_name(tool: &str) -> &str {
    if tool == "Task" { "Agent" } else { tool }
}

/// One use of an agent's own tool.
pub struct Use {
    tool: String,
    subject: Subject,
}

/// What the part of a pattern in parentheses is matched against.
enum Subject {
    Command(Command),
    File(File),
    Url { url: String, host: Option<String> },
    Name(String),
    Unknown,
}

impl Use {
    /// Looks at the disk, to follow symbolic links.
    pub fn new(tool: &str, input: &Value, dir: &Path) -> Self {
        let tool = current_name(tool);
        let text = |field: &str| input[field].as_str();
        let file = |path| Subject::File(File::new(path, dir));
        let subject = match tool {
            "Bash" | "Monitor" => text("command").map(|it| Subject::Command(Command::posix(it))),
            "PowerShell" => text("command").map(|it| Subject::Command(Command::foreign(it))),
            "Read" | "Edit" | "MultiEdit" | "Write" => text("file_path").map(file),
            "NotebookEdit" => text("notebook_path").map(file),
            "Grep" => Some(file(text("path").unwrap_or("."))),
            "Glob" => text("pattern").and_then(|it| file::search_root(it, text("path"))).map(file),
            "WebFetch" => text("url").map(|it| Subject::Url { url: it.into(), host: host_of(it) }),
            "Agent" => {
                Some(Subject::Name(text("subagent_type").unwrap_or("general-purpose").into()))
            }
            "Skill" => text("skill").map(|it| Subject::Name(it.into())),
            _ => None,
        };
        Self { tool: tool.to_owned(), subject: subject.unwrap_or(Subject::Unknown) }
    }

    /// Whether the patterns together allow all of it. In doubt, they do not.
    pub fn is_covered_by(&self, patterns: &[String]) -> bool {
        let own = patterns.iter().filter_map(|it| Pattern::parse(it));
        let details: Option<Vec<_>> =
            own.filter(|it| it.names(&self.tool)).map(|it| it.detail).collect();
        // One of them is for the whole tool.
        let Some(details) = details else { return true };
        match &self.subject {
            Subject::Command(command) => command.is_covered_by(&details),
            Subject::File(file) => details.iter().any(|it| file.is_covered_by(it)),
            Subject::Url { url, host } => details.iter().any(|it| match (domain_of(it), host) {
                (Some(domain), Some(host)) => WildMatch::new(&domain).matches(host),
                _ => it == url,
            }),
            Subject::Name(name) => details.iter().any(|it| WildMatch::new(it).matches(name)),
            Subject::Unknown => false,
        }
    }

    /// The first pattern that any part of it matches. In doubt, it does.
    pub fn caught_by<'a>(&self, patterns: &'a [String]) -> Option<&'a str> {
        let mut patterns = patterns.iter().map(String::as_str);
        patterns.find(|it| Pattern::parse(it).is_some_and(|it| self.is_caught_by(it)))
    }

    fn is_caught_by(&self, pattern: Pattern) -> bool {
        if !pattern.names(&self.tool) && !pattern.kin().contains(&self.tool.as_str()) {
            return false;
        }
        let Some(detail) = pattern.detail else { return true };
        match &self.subject {
            Subject::Command(command) => command.is_caught_by(detail),
            // Claude Code itself keeps what may not be read out of a wider search.
            Subject::File(file) => file.is_caught_by(detail, SEARCHES.contains(&pattern.tool)),
            Subject::Url { host, .. } => match (domain_of(detail).or(host_of(detail)), host) {
                (Some(domain), Some(host)) => {
                    WildMatch::new(&format!("*.{domain}")).matches(&format!(".{host}"))
                }
                _ => true,
            },
            Subject::Name(name) => WildMatch::new_case_insensitive(detail).matches(name),
            Subject::Unknown => true,
        }
    }

    /// The narrowest useful pattern that covers it, for a saved rule or an `auto_approve` line.
    pub fn as_pattern(&self) -> String {
        let detail = match &self.subject {
            Subject::Command(command) => command.as_detail(),
            Subject::File(file) => file.as_detail(SEARCHES.contains(&self.tool.as_str())),
            Subject::Url { host: Some(host), .. } => format!("domain:{host}"),
            // Only a URL is safe to repeat: anything else might read as a wider pattern.
            Subject::Url { url, .. } if url.starts_with("http") => url.clone(),
            Subject::Name(name) => name.replace('*', "?"),
            Subject::Url { .. } | Subject::Unknown => return self.tool.clone(),
        };
        format!("{}({detail})", self.tool)
    }
}

fn domain_of(detail: &str) -> Option<String> {
    Some(detail.strip_prefix("domain:")?.trim().trim_end_matches('.').to_ascii_lowercase())
}

/// `None` unless every parser of URLs would find the same host.
fn host_of(url: &str) -> Option<String> {
    let url = url.to_ascii_lowercase();
    let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    let host = host.trim_end_matches('.');
    let is_plain = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        && port.chars().all(|c| c.is_ascii_digit());
    (is_plain && !host.is_empty()).then(|| host.to_owned())
}
