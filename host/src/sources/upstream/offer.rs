//! What a server lists, and the memory of it that lets clients list before the server is up.

use std::path::Path;
use std::sync::Arc;

use rmcp::model::{ErrorCode, Tool};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::link::{Failure, Link};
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
    pub warnings: Vec<String>,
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
        let mut keep = |what, list: Result<(Vec<Value>, Vec<String>), Failure>| match list {
            Ok((items, faults)) => {
                warnings.extend(faults.iter().map(|fault| format!("of its {what}, {fault}")));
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

    /// Also says what is left out.
    async fn list(
        self: &Arc<Self>,
        capability: &str,
        method: &'static str,
        field: &str,
    ) -> Result<(Vec<Value>, Vec<String>), Failure> {
        let (mut items, mut faults, mut params, mut bytes) = (Vec::new(), Vec::new(), json!({}), 0);
        if self.dialect.get().is_none_or(|it| it.capabilities[capability].is_null()) {
            return Ok((items, faults));
        }
        for _ in 0..MAX_PAGES {
            let page = match self.ask(method, &params).result().await {
                Err(Failure::Error(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                    return Ok((items, faults));
                }
                page => page?,
            };
            bytes += page.get(field).map_or(0, |it| it.get().len());
            if bytes > MAX_MESSAGE {
                break;
            }
            let more = page
                .get(field)
                .and_then(|it| serde_json::from_str::<Vec<&RawValue>>(it.get()).ok());
            for item in more.into_iter().flatten().map(RawValue::get) {
                match serde_json::from_str(item) {
                    Ok(item) => items.push(item),
                    Err(error) => {
                        faults.push(format!("the one that begins {item:.60} is left out: {error}"))
                    }
                }
            }
            match page
                .get("nextCursor")
                .and_then(|it| serde_json::from_str::<String>(it.get()).ok())
            {
                Some(cursor) if !cursor.is_empty() && params["cursor"] != cursor => {
                    params["cursor"] = cursor.into()
                }
                _ => return Ok((items, faults)),
            }
        }
        faults.push(format!("there are too many, and only the first {} are kept", items.len()));
        Ok((items, faults))
    }
}
