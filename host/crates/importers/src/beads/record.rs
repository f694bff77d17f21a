//! One line of a beads export, and how its fields map to a task.

use std::borrow::Cow;
use std::ops::Deref;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::builder::{Draft, Link, non_blank};
use crate::dates;
use crate::json::{self, Extra, Id, Scalar, Schema};
use crate::notes::Notes;

#[derive(Deserialize)]
#[serde(expecting = "a beads issue (one JSON object a line)")]
pub struct Record<'a> {
    #[serde(borrow, rename = "_type")]
    kind: Option<Text<'a>>,
    id: Option<Id>,
    title: Option<Text<'a>>,
    description: Option<String>,
    design: Option<Text<'a>>,
    acceptance_criteria: Option<Text<'a>>,
    notes: Option<Text<'a>>,
    status: Option<Text<'a>>,
    priority: Option<Scalar>,
    issue_type: Option<Text<'a>>,
    assignee: Option<Text<'a>>,
    owner: Option<Text<'a>>,
    created_by: Option<Text<'a>>,
    created_at: Option<Text<'a>>,
    updated_at: Option<Text<'a>>,
    closed_at: Option<Text<'a>>,
    close_reason: Option<Text<'a>>,
    labels: Option<Vec<String>>,
    dependencies: Option<Vec<Dependency<'a>>>,
    comments: Option<Vec<Comment<'a>>>,
    #[serde(flatten)]
    extra: Extra,
}

#[derive(Deserialize)]
#[serde(expecting = "a dependency with `depends_on_id` and `type`")]
struct Dependency<'a> {
    depends_on_id: Scalar,
    #[serde(borrow, rename = "type", alias = "dep_type")]
    kind: Option<Text<'a>>,
    // Named so that the usual edge collects no extra fields.
    #[serde(rename = "issue_id")]
    _issue_id: Option<IgnoredAny>,
    #[serde(rename = "created_at")]
    _created_at: Option<IgnoredAny>,
    #[serde(rename = "created_by")]
    _created_by: Option<IgnoredAny>,
    #[serde(flatten)]
    extra: Extra,
}

#[derive(Deserialize)]
#[serde(expecting = "a comment with `text`")]
struct Comment<'a> {
    #[serde(borrow)]
    author: Option<Text<'a>>,
    #[serde(alias = "body", alias = "content")]
    text: Option<Text<'a>>,
    created_at: Option<Text<'a>>,
    #[serde(flatten)]
    extra: Extra,
}

/// Borrows from the file where it can; serde would copy a bare `Cow` inside an `Option`.
#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[rustfmt::skip]
const SCHEMA: Schema = Schema {
    facts: &[
        "actor", "await_id", "await_type", "bonded_from", "closed_by_session", "compacted_at",
        "compacted_at_commit", "defer_until", "due_at", "ephemeral", "estimated_minutes",
        "event_kind", "external_ref", "is_template", "metadata", "mol_type", "no_history",
        "payload", "pinned", "sender", "source_formula", "source_location", "source_system",
        "spec_id", "started_at", "storage_class", "target", "timeout", "waiters", "wisp",
        "wisp_type", "work_type",
    ],
    derived: &[
        "comment_count", "compaction_level", "content_hash", "dependency_count", "dependent_count",
        "heartbeat_at", "is_blocked", "lease_expires_at", "lease_granted_node", "original_size",
        "source_repo",
    ],
};

impl Record<'_> {
    pub fn is_header(&self) -> bool {
        self.id.is_none() && self.extra.contains_key("_schema")
    }

    /// Exports also carry other records, such as memories.
    pub fn name_if_not_an_issue(&self) -> Option<String> {
        let kind = text(&self.kind).trim();
        if kind.is_empty() || kind.eq_ignore_ascii_case("issue") {
            return None;
        }
        Some(match self.extra.get("key").and_then(|key| key.as_str()) {
            Some(key) => format!("{kind} {key}"),
            None => kind.to_owned(),
        })
    }

    /// The error names a field that every issue has and this record lacks.
    pub fn take_id(&mut self) -> Result<String, &'static str> {
        let Id(id) = self.id.take().ok_or("id")?;
        if self.title.is_none() && !self.is_deleted() { Err("title") } else { Ok(id) }
    }

    pub fn is_deleted(&self) -> bool {
        text(&self.status).trim().eq_ignore_ascii_case("tombstone")
    }

    /// Two branches can also give one id to different issues; those differ in age.
    pub fn is_version_of(&self, other: &Self) -> bool {
        match (time(&self.created_at), time(&other.created_at)) {
            (Some(own), Some(other)) => own.duration_since(other).as_secs() == 0,
            _ => self.is_deleted() || other.is_deleted() || text(&self.title) == text(&other.title),
        }
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        time(&self.updated_at).zip(time(&other.updated_at)).is_some_and(|(own, other)| own < other)
    }

    pub fn into_draft(self, id: String, notes: &mut Notes) -> Draft {
        let mut draft = Draft::new(id, text(&self.title), self.description.unwrap_or_default());
        draft.description.section("Design", text(&self.design));
        draft.description.section("Acceptance criteria", text(&self.acceptance_criteria));
        draft.description.section("Notes", text(&self.notes));

        draft.set_status(text(&self.status), notes);
        if ["pinned", "is_template"]
            .iter()
            .any(|flag| self.extra.get(*flag).is_some_and(|value| *value == true))
        {
            draft.hold();
        }
        draft.set_result("Close reason", text(&self.close_reason));
        if let Some(Scalar(priority)) = &self.priority {
            draft.set_priority(priority, notes);
        }
        draft.add_tags(self.labels.unwrap_or_default());
        draft.task.created_by = non_blank(text(&self.created_by));
        draft.task.created_at =
            draft.date("Created at", text(&self.created_at), dates::parse, notes);
        draft.task.updated_at =
            draft.date("Updated at", text(&self.updated_at), dates::parse, notes);

        if text(&self.issue_type) != "task" {
            draft.description.fact("Type", text(&self.issue_type));
        }
        draft.description.fact("Assignee", text(&self.assignee));
        draft.description.fact("Owner", text(&self.owner));
        draft.description.fact("Closed at", text(&self.closed_at));
        SCHEMA.keep(self.extra, &mut draft, notes);

        for dependency in self.dependencies.unwrap_or_default() {
            dependency.add_to(&mut draft, notes);
        }
        for comment in self.comments.unwrap_or_default() {
            draft.add_comment(
                text(&comment.author),
                text(&comment.text),
                text(&comment.created_at),
                notes,
            );
            keep_nested("comment", comment.extra, &mut draft, notes);
        }
        draft
    }
}

impl Dependency<'_> {
    fn add_to(self, draft: &mut Draft, notes: &mut Notes) {
        const NO_EQUIVALENT: &str = "links of a type with no equivalent, kept as text";
        let Scalar(target) = self.depends_on_id;
        match text(&self.kind).trim().to_ascii_lowercase().as_str() {
            "" | "blocks" => draft.links.push((Link::DependsOn, target)),
            "parent-child" | "parent_child" => draft.links.push((Link::Parent, target)),
            "discovered-from" | "discovered_from" => draft.links.push((Link::FoundIn, target)),
            // beads waits for the target's children; waiting for the target is the nearest rule.
            "waits-for" => {
                let example = format_args!("{} waits-for {target}", draft.task.source_id);
                notes.add("waits-for links, imported as dependencies", example);
                draft.links.push((Link::DependsOn, target));
            }
            // This work is due only if the target fails, and a dependency would say the opposite.
            kind @ "conditional-blocks" => {
                draft.hold();
                draft.unmapped_link(NO_EQUIVALENT, kind, &target, notes);
            }
            kind => draft.unmapped_link(NO_EQUIVALENT, kind, &target, notes),
        }
        keep_nested("dependency", self.extra, draft, notes);
    }
}

fn keep_nested(owner: &str, extra: Extra, draft: &mut Draft, notes: &mut Notes) {
    for (name, value) in extra {
        // Row ids mean nothing outside beads, and "{}" is how it writes no metadata.
        if name != "id" && name != "issue_id" && value != "{}" {
            draft.unknown_field(&format!("{owner} {name}"), &json::texts(value), notes);
        }
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

fn text<'a>(field: &'a Option<Text>) -> &'a str {
    field.as_deref().unwrap_or_default()
}

fn time(field: &Option<Text>) -> Option<Timestamp> {
    dates::parse(text(field)).filter(|&at| !dates::is_placeholder(at))
}
