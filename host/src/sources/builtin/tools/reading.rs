use anyhow::{Result, ensure};
use pegboard_store::{Filter, fold};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::gateway::Caller;
use crate::operations::Operations;
use crate::sources::builtin::values::{AnyStatus, Id, ListOrAll};
use crate::sources::builtin::views::{
    Budget, DEFAULT_ROWS, ListView, PAGE_BYTES, PageView, take_within,
};
use crate::sources::builtin::{BuiltinTool, Effect, detail};
use crate::tool::Outcome;

const MAX_LIMIT: usize = 500;
/// For a page whose length the caller chose.
const LONG_PAGE_BYTES: usize = 4 << 20;

/// Lists the task lists.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTaskLists {
    cursor: Option<String>,
}

impl BuiltinTool for ListTaskLists {
    const NAME: &str = "list_task_lists";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let lists = operations.read_as(caller)?.lists()?;
        Ok(page_by_key(
            "lists",
            lists.iter().map(|list| (list.id.to_string(), ListView::from(list))),
            self.cursor,
        ))
    }
}

/// Lists the tags.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListTags {
    cursor: Option<String>,
}

impl BuiltinTool for ListTags {
    const NAME: &str = "list_tags";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        Ok(page_by_key(
            "tags",
            operations.read_as(caller)?.tags()?.into_iter().map(|tag| (fold(&tag.name), tag)),
            self.cursor,
        ))
    }
}

/// `items` are in the order of their keys.
pub fn page_by_key<T: Serialize>(
    field: &str,
    items: impl Iterator<Item = (String, T)>,
    cursor: Option<String>,
) -> Outcome {
    let after = cursor.unwrap_or_default();
    let (page, has_more) = take_within(PAGE_BYTES, items.filter(|(key, _)| *key > after));
    let mut result = json!({field: page.iter().map(|(_, item)| item).collect::<Vec<_>>()});
    if has_more {
        result["nextCursor"] = json!(page.last().map(|(key, _)| key));
    }
    Outcome::of(&result)
}

/// Returns a task by its id, such as T-42, with recent comments and history. Long texts are cut,
/// and `truncated` says how to read on.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct GetTask {
    task_id: Id,
    /// Only description, result, comments, history or comment-N, from offset
    part: Option<String>,
    offset: Option<u64>,
    /// Everything at once, which may be megabytes
    full: Option<bool>,
}

impl BuiltinTool for GetTask {
    const NAME: &str = "get_task";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let (reader, budget) = (
            operations.read_as(caller)?,
            if self.full == Some(true) { Budget::FULL } else { Budget::DEFAULT },
        );
        let task = reader.task(self.task_id.0)?;
        match self.part {
            Some(part) => detail::part(&reader, &task, &part, self.offset.unwrap_or(0), budget),
            None => {
                ensure!(
                    self.offset.is_none_or(|it| it == 0),
                    "`offset` needs a `part`, such as description"
                );
                Ok(Outcome::of(&detail::whole(&reader, &task, budget)?))
            }
        }
    }
}

/// Lists short rows of the tasks that match every filter, oldest first. For more, pass nextCursor
/// as cursor.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ListTasks {
    /// Default: your list. * is all lists
    list_id: Option<ListOrAll>,
    status: Option<AnyStatus>,
    tags: Option<Vec<String>>,
    created_by: Option<String>,
    parent_id: Option<Id>,
    /// Words or their starts, all to be found in the title, description or comments
    query: Option<String>,
    /// Queued and not blocked, by priority
    ready: Option<bool>,
    /// Default 50
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    limit: Option<usize>,
    cursor: Option<String>,
}

impl BuiltinTool for ListTasks {
    const NAME: &str = "list_tasks";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let (limit, bytes) =
            self.limit.map_or((DEFAULT_ROWS, PAGE_BYTES), |limit| (limit, LONG_PAGE_BYTES));
        ensure!(
            (1..=MAX_LIMIT).contains(&limit),
            "`limit` must be from 1 to {MAX_LIMIT}; use `cursor` for further pages"
        );
        let after = self.cursor.filter(|it| !it.is_empty()).map(|it| it.parse()).transpose()?;
        let filter = Filter {
            list: self.list_id.map_or_else(|| operations.default_list(caller), |it| it.0),
            status: self.status.map(|it| it.0),
            tags: self.tags.unwrap_or_default(),
            created_by: self.created_by,
            parent: self.parent_id.map(|it| it.0),
            query: self.query,
            ready: self.ready,
        };
        Ok(Outcome::of(&PageView::new(
            &operations.page(caller, filter, after, limit).await?,
            bytes,
        )))
    }
}
