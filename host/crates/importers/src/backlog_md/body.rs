//! Splits a task's Markdown into its text, its comments and its final summary.
//!
//! Newer files wrap each section in `<!-- NAME:BEGIN -->` and `<!-- NAME:END -->`.
//! Inside a section, another section's marker is ordinary text.

use super::comments::{self, Comment};
use crate::description::trim_block;

#[derive(Default)]
pub struct Body<'a> {
    pub text: String,
    pub final_summary: String,
    pub comments: Vec<Comment<'a>>,
}

impl<'a> Body<'a> {
    pub fn parse(lines: &[&'a str]) -> Self {
        let mut body = Self::default();
        let mut kept = Vec::new();
        let mut lines = lines.iter().copied();
        while let Some(line) = lines.next() {
            let Some(name) = marker(line, ":BEGIN") else {
                if marker(line, ":END").is_none() {
                    kept.push(line);
                }
                continue;
            };
            let section = lines
                .by_ref()
                .take_while(|line| marker(line, ":END") != Some(name))
                .filter(|line| marker(line, ":BEGIN") != Some(name));
            match name {
                "COMMENTS" => {
                    drop_last_heading(&mut kept, "## Comments");
                    body.comments.extend(comments::parse(&section.collect::<Vec<_>>()));
                }
                "SECTION:FINAL_SUMMARY" => {
                    drop_last_heading(&mut kept, "## Final Summary");
                    body.final_summary.extend(section.flat_map(|line| [line, "\n"]));
                }
                _ => kept.extend(section),
            }
        }
        // The text is the description already, and needs no heading to say so.
        let start = kept.iter().take_while(|line| line.trim().is_empty()).count();
        let has_heading = kept.get(start).is_some_and(|line| is_heading(line, "## Description"));
        body.text = trim_block(&kept[start + usize::from(has_heading)..].join("\n")).to_owned();
        body
    }
}

fn marker<'a>(line: &'a str, edge: &str) -> Option<&'a str> {
    let name = line.trim_end().strip_prefix("<!-- ")?.strip_suffix(" -->")?.strip_suffix(edge)?;
    (matches!(name, "AC" | "DOD" | "COMMENTS") || name.starts_with("SECTION:")).then_some(name)
}

fn drop_last_heading(lines: &mut Vec<&str>, heading: &str) {
    while lines.pop_if(|line| line.trim().is_empty()).is_some() {}
    lines.pop_if(|line| is_heading(line, heading));
    while lines.pop_if(|line| line.trim().is_empty()).is_some() {}
}

fn is_heading(line: &str, heading: &str) -> bool {
    line.trim_end().eq_ignore_ascii_case(heading)
}
