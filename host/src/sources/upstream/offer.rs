//! What a server lists, and the memory of it that lets clients list before the server is up.

use std::path::Path;
use std::sync::Arc;

use rmcp::model::{ErrorCode, Tool};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::link::{Failure, Link, parsed};
use super::param_headers::ParamHeaders;
use crate::config::server::{ServerEntry, ServerId};
use crate::gateway::Catalog;
use crate::home::{Home, read_text};
use crate::lines::MAX_MESSAGE;
use crate::tool::{Nulls, ToolSpec, sift};

/// For each list. Its bytes are limited as a message's are.
const MAX_PAGES: usize = 1000;

/// As the server gave it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    tools: Vec<Value>,
    catalog: Catalog,
    pub instructions: Option<String>,
    warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Memory {
    pub fingerprint: String,
    pub listed: Listed,
}

#[derive(Default)]
pub struct Offer {
    pub listed: Listed,
    pub tools: Vec<ToolSpec>,
    /// For each of `tools`.
    pub param_headers: Vec<ParamHeaders>,
    pub catalog: Catalog,
    pub warnings: Vec<String>,
}

impl Offer {
    pub fn new(listed: Listed) -> Self {
        let (mut catalog, mut warnings) = (listed.catalog.clone(), listed.warnings.clone());
        warnings.extend(catalog.drop_malformed());
        let specs = listed
            .tools
            .iter()
            .map(|tool| (tool["name"].as_str().unwrap_or_default(), spec_of(tool)));
        let (tools, positions) = sift(specs, &mut warnings);
        let param_headers = positions
            .iter()
            .map(|at| ParamHeaders::in_schema(&listed.tools[*at]["inputSchema"]))
            .collect();
        Self { listed, tools, param_headers, catalog, warnings }
    }
}

fn spec_of(tool: &Value) -> Result<ToolSpec, String> {
    let mut tool = tool.as_object().ok_or("it is not an object")?.clone();
    // Servers leave it out for a tool without arguments.
    tool.entry("inputSchema").or_insert(json!({}));
    // 2026-07-28 allows an output of any type, which older clients reject along with the whole list.
    tool.retain(|field, value| field != "outputSchema" || value["type"] == "object");
    let tool = Tool::deserialize(Value::Object(tool))
        .map_err(|error| format!("{:.200}", error.to_string()))?;
    ToolSpec::new(tool, Nulls::Kept)
}

impl Memory {
    /// It is only a cache, so one that cannot be read counts as none.
    pub fn recall(path: &Path, entry: &ServerEntry) -> Option<Listed> {
        let memory: Self = serde_json::from_str(&read_text(path).ok()?).ok()?;
        (memory.fingerprint == entry.fingerprint()).then_some(memory.listed)
    }
}

/// Of the tools that the server had when it last ran.
pub fn remembered_names(home: &Home, id: &ServerId, entry: &ServerEntry) -> Option<Vec<String>> {
    let listed = Memory::recall(&home.remembered_lists(id, None), entry)?;
    Some(listed.tools.iter().filter_map(|tool| Some(tool["name"].as_str()?.to_owned())).collect())
}

impl Link {
    /// Only the tools are essential.
    pub async fn list_all(self: &Arc<Self>) -> Result<Listed, Failure> {
        let (tools, resources, templates, prompts) = tokio::join!(
            self.list("tools", "tools/list", "tools"),
            self.list("resources", "resources/list", "resources"),
            self.list("resources", "resources/templates/list", "resourceTemplates"),
            self.list("prompts", "prompts/list", "prompts"),
        );
        let mut warnings = Vec::new();
        let mut keep = |what, list: Result<(Vec<Value>, bool), Failure>| match list {
            Ok((items, is_whole)) => {
                warnings.extend((!is_whole).then(|| {
                    format!("it lists too many {what}, and only the first {} are kept", items.len())
                }));
                Ok(items)
            }
            Err(failure @ Failure::Error(_)) if what != "tools" => {
                warnings.push(format!("its {what} are left out: {}", failure.words()));
                Ok(Vec::new())
            }
            Err(failure) => Err(failure),
        };
        let tools = keep("tools", tools)?;
        let catalog = Catalog {
            resources: keep("resources", resources)?,
            resource_templates: keep("resource templates", templates)?,
            prompts: keep("prompts", prompts)?,
        };
        let instructions = self.dialect.get().and_then(|it| it.instructions.clone());
        Ok(Listed { tools, catalog, instructions, warnings })
    }

    /// Also says whether that is all of it.
    async fn list(
        self: &Arc<Self>,
        capability: &str,
        method: &'static str,
        field: &str,
    ) -> Result<(Vec<Value>, bool), Failure> {
        let (mut items, mut params, mut bytes) = (Vec::new(), json!({}), 0);
        if self.dialect.get().is_none_or(|it| it.capabilities[capability].is_null()) {
            return Ok((items, true));
        }
        for _ in 0..MAX_PAGES {
            let page = match self.ask(method, &params).result().await {
                Err(Failure::Error(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                    return Ok((items, true));
                }
                page => page?,
            };
            bytes += page.get(field).map_or(0, |it| it.get().len());
            if bytes > MAX_MESSAGE {
                break;
            }
            let mut page = parsed(&page);
            if let Some(Value::Array(more)) = page.remove(field) {
                items.extend(more);
            }
            match page
                .remove("nextCursor")
                .filter(|it| it.as_str().is_some_and(|it| !it.is_empty()))
            {
                Some(cursor) if cursor != params["cursor"] => params["cursor"] = cursor,
                _ => return Ok((items, true)),
            }
        }
        Ok((items, false))
    }
}
