//! Collects what could not be mapped.
//!
//! Invariant: kinds are fixed texts and examples are capped, so the report is
//! short however large the source is.

use std::fmt::Display;

const MAX_EXAMPLES: usize = 5;
const MAX_EXAMPLE_CHARS: usize = 100;

#[derive(Default)]
pub struct Notes(Vec<Group>);

#[derive(Default)]
struct Group {
    kind: &'static str,
    count: usize,
    examples: Vec<String>,
    has_more: bool,
}

impl Notes {
    pub fn add(&mut self, kind: &'static str, example: impl Display) {
        let position = self.0.iter().position(|group| group.kind == kind).unwrap_or_else(|| {
            self.0.push(Group { kind, ..Group::default() });
            self.0.len() - 1
        });
        let group = &mut self.0[position];
        group.count += 1;
        if group.has_more {
            return;
        }
        let example = printable(&example.to_string(), MAX_EXAMPLE_CHARS);
        if !group.examples.contains(&example) {
            group.has_more = group.examples.len() == MAX_EXAMPLES;
            group.examples.push(if group.has_more { "…".to_owned() } else { example });
        }
    }

    pub fn into_lines(self) -> Vec<String> {
        let line = |Group { kind, count, examples, .. }| {
            format!("{kind} ({count}): {}", examples.join(", "))
        };
        self.0.into_iter().map(line).collect()
    }
}

/// Source text for a message: cut short, and unable to drive a terminal.
pub fn printable(text: &str, max_chars: usize) -> String {
    let mut shown = String::new();
    let mut chars = text.chars();
    for c in chars.by_ref().take(max_chars) {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    if chars.next().is_some() {
        shown.push('…');
    }
    shown
}
