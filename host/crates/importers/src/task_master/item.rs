//! A Task Master task or subtask, and how its fields map to a task.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use super::DEFAULT_TAG;
use crate::builder::{Builder, Draft, Link};
use crate::dates;
use crate::json::{self, Extra, Id, Scalar, Schema};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task with `id` and `title`")]
pub struct Item {
    id: Id,
    title: Option<Scalar>,
    // Models write these fields, and sometimes put a list where text belongs.
    description: Option<Value>,
    details: Option<Value>,
    test_strategy: Option<Value>,
    acceptance_criteria: Option<Value>,
    status: Option<String>,
    priority: Option<Scalar>,
    tags: Option<Vec<String>>,
    labels: Option<Vec<String>>,
    created_at: Option<Scalar>,
    updated_at: Option<Scalar>,
    dependencies: Option<Vec<Option<Scalar>>>,
    subtasks: Option<Vec<Item>>,
    #[serde(flatten)]
    extra: Extra,
}

pub struct Parent {
    source_id: String,
    /// As written in the file, without the tag.
    id: String,
    priority: Option<u8>,
    subtask_ids: HashSet<String>,
}

#[rustfmt::skip]
const SCHEMA: Schema = Schema {
    facts: &[
        "actualEffort", "assignee", "category", "codebasePatterns", "complexity",
        "complexityReasoning", "complexityScore", "databaseId", "effort", "existingInfrastructure",
        "expansionPrompt", "implementationApproach", "metadata", "previousStatus",
        "recommendedSubtasks", "relevantFiles", "scopeBoundaries", "skills", "technicalConstraints",
    ],
    derived: &["parentId", "parentTaskId"],
};

impl Item {
    /// Adds the task and then its subtasks. serde_json's depth limit bounds the recursion.
    pub fn add_to(
        self,
        builder: &mut Builder,
        tag: &str,
        parent: Option<&Parent>,
        progress: &mut dyn FnMut(usize),
    ) {
        let notes = &mut builder.notes;
        let Id(id) = self.id;
        let source_id = match parent {
            Some(parent) => parent.subtask(&id),
            None => format!("{tag}/{id}"),
        };
        let mut draft = Draft::new(source_id, text(&self.title), markdown(self.description));
        draft.description.section("Details", &markdown(self.details));
        draft.description.section("Acceptance criteria", &markdown(self.acceptance_criteria));
        draft.description.section("Test strategy", &markdown(self.test_strategy));

        draft.set_status(&self.status.unwrap_or_default(), notes);
        draft.set_priority(text(&self.priority), notes);
        draft.add_tags([self.tags, self.labels].into_iter().flatten().flatten());
        draft.add_tags((tag != DEFAULT_TAG).then(|| tag.to_owned()));
        draft.task.created_at =
            draft.date("Created at", text(&self.created_at), dates::parse, notes);
        draft.task.updated_at =
            draft.date("Updated at", text(&self.updated_at), dates::parse, notes);
        SCHEMA.keep(self.extra, &mut draft, notes);

        if let Some(parent) = parent {
            draft.links.push((Link::Parent, parent.source_id.clone()));
            // Task Master ranks a subtask by its parent's priority.
            draft.task.priority = draft.task.priority.or(parent.priority);
        }
        for Scalar(target) in self.dependencies.into_iter().flatten().flatten() {
            // In a subtask, a bare number means a sibling if there is one, and else a task.
            let sibling = parent
                .filter(|parent| parent.subtask_ids.contains(parent.local_id(&target)))
                .map(|parent| parent.subtask(&target))
                .filter(|sibling| *sibling != draft.task.source_id);
            draft
                .links
                .push((Link::DependsOn, sibling.unwrap_or_else(|| format!("{tag}/{target}"))));
        }

        let priority = draft.task.priority;
        let source_id = builder.add(draft).to_owned();
        progress(builder.task_count());

        let subtasks = self.subtasks.unwrap_or_default();
        let mut parent = Parent { source_id, id, priority, subtask_ids: HashSet::new() };
        parent.subtask_ids =
            subtasks.iter().map(|subtask| parent.local_id(&subtask.id.0).to_owned()).collect();
        for subtask in subtasks {
            subtask.add_to(builder, tag, Some(&parent), progress);
        }
    }
}

impl Parent {
    fn subtask(&self, id: &str) -> String {
        format!("{}.{}", self.source_id, self.local_id(id))
    }

    /// Under task 1, a subtask is written as `2` or as `1.2`.
    fn local_id<'a>(&self, id: &'a str) -> &'a str {
        id.strip_prefix(&self.id).and_then(|rest| rest.strip_prefix('.')).unwrap_or(id)
    }
}

fn text(field: &Option<Scalar>) -> &str {
    field.as_ref().map_or("", |Scalar(text)| text)
}

fn markdown(field: Option<Value>) -> String {
    match field.unwrap_or_default() {
        Value::String(text) => text,
        other => json::texts(other).iter().map(|item| format!("- {item}\n")).collect(),
    }
}
