//! Tasks and lists as MCP resources.

use pegboard_store::{Error, Filter, ListId, Refusal};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::{ErrorData, Resource, ResourceContents, ResourceTemplate};
use serde::Serialize;

use super::detail;
use super::views::{Budget, DEFAULT_ROWS, ListView, PAGE_BYTES, PageView};
use crate::gateway::Caller;
use crate::operations::Operations;
use crate::operations::events::Topic;

pub const ALL_TASKS: &str = "pegboard://tasks";
const TASK: &str = "pegboard://tasks/";
const LIST: &str = "pegboard://lists/";
const JSON: &str = "application/json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub fn list_uri(id: &ListId) -> String {
    format!("{LIST}{}", utf8_percent_encode(id.as_str(), ESCAPED))
}

pub fn topic(uri: &str) -> Option<Topic> {
    let rest = |prefix| percent_decode_str(uri.strip_prefix(prefix)?).decode_utf8().ok();
    let task = || Some(Topic::Task(rest(TASK)?.parse().ok()?));
    let list = || Some(Topic::List(rest(LIST)?.parse().ok()?));
    (uri == ALL_TASKS).then_some(Topic::Everything).or_else(task).or_else(list)
}

/// The tool that tells as much as the resource does, and as which reading it is judged.
pub fn judged_as(topic: &Topic) -> &'static str {
    if matches!(topic, Topic::Task(_)) { "tasks__get_task" } else { "tasks__list_tasks" }
}

/// Single tasks are left to the template, because clients fetch every page of this list.
pub fn list(operations: &Operations, caller: &Caller) -> Result<Vec<Resource>, ErrorData> {
    let lists = operations.read_as(caller).and_then(|reader| reader.lists()).map_err(internal)?;
    let lists = lists
        .iter()
        .map(|list| Resource::new(list_uri(&list.id), list.id.as_str()).with_title(&list.name));
    let all = Resource::new(ALL_TASKS, "tasks").with_title("All tasks");
    Ok(lists.chain([all]).map(|resource| resource.with_mime_type(JSON)).collect())
}

pub fn templates() -> Vec<ResourceTemplate> {
    let templates = [
        ResourceTemplate::new(format!("{TASK}{{taskId}}"), "task")
            .with_description("A task, with recent comments and history"),
        ResourceTemplate::new(format!("{LIST}{{listId}}"), "list")
            .with_description("A list, with the first page of its tasks"),
    ];
    templates.into_iter().map(|template| template.with_mime_type(JSON)).collect()
}

pub fn read(
    operations: &Operations,
    caller: &Caller,
    uri: &str,
) -> Result<ResourceContents, ErrorData> {
    #[derive(Serialize)]
    struct Listing<'a> {
        #[serde(flatten)]
        list: Option<ListView<'a>>,
        #[serde(flatten)]
        page: PageView,
    }

    let topic = topic(uri).ok_or_else(|| unknown(uri))?;
    let read = || {
        let reader = operations.read_as(caller)?;
        let list = match topic {
            Topic::Task(id) => {
                return anyhow::Ok(serde_json::to_string(&detail::whole(
                    &reader,
                    &reader.task(id)?,
                    Budget::DEFAULT,
                )?)?);
            }
            Topic::List(id) => Some(reader.list(&id)?),
            Topic::Everything => None,
        };
        let filter =
            Filter { list: list.as_ref().map(|list| list.id.clone()), ..Filter::default() };
        let page = PageView::new(&reader.page(&filter, None, DEFAULT_ROWS)?, PAGE_BYTES);
        Ok(serde_json::to_string(&Listing { list: list.as_ref().map(ListView::from), page })?)
    };
    match read() {
        Ok(json) => Ok(ResourceContents::text(json, uri).with_mime_type(JSON)),
        Err(error)
            if matches!(
                error.downcast_ref(),
                Some(Error::Refused(Refusal::NoSuchTask(_) | Refusal::NoSuchList(_)))
            ) =>
        {
            Err(unknown(uri))
        }
        Err(error) => Err(internal(error)),
    }
}

pub fn unknown(uri: &str) -> ErrorData {
    let uri = format!("{uri:.200}");
    let message = format!("there is no resource {uri}; they look like {TASK}T-42 and {LIST}inbox");
    ErrorData::resource_not_found(message, Some(serde_json::json!({"uri": uri})))
}

fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
