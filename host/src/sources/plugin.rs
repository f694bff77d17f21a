//! A sandboxed plugin as a source of tools.

use std::collections::HashSet;
use std::sync::Arc;

use data_encoding::BASE64;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pegboard_sandbox::{
    self as sandbox, Content, Fault, LoadError, Media, Origin, Plugin, Sandbox, Settings,
};
use rmcp::model::{ContentBlock, Tool, ToolAnnotations};

use super::Source;
use crate::config::EntryKey;
use crate::gateway::Caller;
use crate::tool::{Argument, Arguments, Outcome, Part, ToolSpec, schema_object};

const MAX_TOOL_NAME: usize = 128;

pub struct PluginSource {
    key: EntryKey,
    plugin: Plugin,
    tools: Vec<ToolSpec>,
    /// For each of `tools`, its position in the plugin's description.
    positions: Vec<usize>,
    warnings: Vec<String>,
}

impl PluginSource {
    pub async fn load(
        sandbox: Arc<Sandbox>,
        key: EntryKey,
        origin: Origin,
        settings: Settings,
    ) -> Result<Self, LoadError> {
        let code = sandbox.load(&origin).await?;
        let (mut tools, mut positions, mut warnings, mut names) =
            (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
        for (position, tool) in code.description().tools.iter().enumerate() {
            let spec = if names.insert(&tool.name) {
                spec_of(tool)
            } else {
                Err("an earlier tool has that name".to_owned())
            };
            match spec {
                Ok(spec) => {
                    if spec.has_type_list {
                        warnings.push(format!("tool `{}` has a list of types in its schema, which some clients reject", tool.name));
                    }
                    tools.push(spec);
                    positions.push(position);
                }
                Err(why) => warnings.push(format!("tool `{:.128}` is left out: {why}", tool.name)),
            }
        }
        Ok(Self {
            key,
            plugin: Plugin::new(sandbox, origin, code, settings),
            tools,
            positions,
            warnings,
        })
    }

    fn explain(&self, fault: &Fault) -> String {
        let key = &self.key;
        let setting = match fault {
            Fault::Timeout(_) => "timeout",
            Fault::Memory(_) => "memory",
            _ => return format!("plugin `{key}` {fault}"),
        };
        format!(
            "plugin `{key}` {fault}; if it needs more, the operator can raise `{setting}` under [plugins.{key}]"
        )
    }
}

impl Source for PluginSource {
    fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }

    fn call<'a>(
        &'a self,
        caller: &'a Caller,
        tool: usize,
        arguments: Arguments,
    ) -> BoxFuture<'a, Outcome> {
        let arguments = arguments.0.into_iter().map(|(name, value)| sandbox::Argument {
            name,
            value: match value {
                Argument::Text(text) => sandbox::Value::Text(text),
                Argument::Json(json) => sandbox::Value::Json(json),
            },
        });
        let called = self.plugin.call(&caller.tenant, self.positions[tool], arguments.collect());
        let outcome = called.map(|called| match called {
            Ok(Ok(content)) => match content.into_iter().map(part_of).collect() {
                Ok(parts) => Outcome { parts, is_error: false },
                Err(error) => {
                    Outcome::error(format!("plugin `{}` returned invalid JSON: {error}", self.key))
                }
            },
            Ok(Err(message)) => Outcome::error(message),
            Err(fault) => Outcome::error(self.explain(&fault)),
        });
        outcome.boxed()
    }

    fn warning(&self) -> Option<String> {
        (!self.warnings.is_empty()).then(|| self.warnings.join("; "))
    }
}

fn spec_of(tool: &sandbox::Tool) -> Result<ToolSpec, String> {
    if tool.name.is_empty() || tool.name.len() > MAX_TOOL_NAME {
        return Err(format!("a name has 1 to {MAX_TOOL_NAME} bytes"));
    }
    let schema = |json: &str| {
        let parsed =
            serde_json::from_str(json).map_err(|error| format!("its schema is not JSON: {error}"));
        parsed.and_then(schema_object).map(Arc::new)
    };
    let sandbox::Hints { read_only, destructive, idempotent, open_world } = tool.hints;
    let annotations =
        ToolAnnotations::from_raw(None, read_only, destructive, idempotent, open_world);
    let mut listed =
        Tool::new(tool.name.clone(), tool.description.clone(), schema(&tool.input_schema)?);
    listed.title = tool.title.clone();
    listed.output_schema = tool.output_schema.as_deref().map(schema).transpose()?;
    listed.annotations = Some(annotations).filter(|it| *it != ToolAnnotations::new());
    ToolSpec::new(listed)
}

fn part_of(content: Content) -> serde_json::Result<Part> {
    let block = match content {
        Content::Text(text) => return Ok(Part::Text(text)),
        Content::Json(json) => return Part::json(json),
        Content::Image(Media { mime_type, data }) => {
            ContentBlock::image(BASE64.encode(&data), mime_type)
        }
        Content::Audio(Media { mime_type, data }) => {
            ContentBlock::audio(BASE64.encode(&data), mime_type)
        }
        Content::Block(json) => serde_json::from_str(&json)?,
    };
    Ok(Part::Block(Box::new(block)))
}
