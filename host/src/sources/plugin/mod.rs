//! A sandboxed plugin as a source of tools.

mod errand;
mod questions;
mod remedies;
mod services;

use std::sync::{Arc, Weak};

use anyhow::{Context, Result, anyhow};
use data_encoding::BASE64;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pegboard_sandbox::{
    self as sandbox, Content, Ending, Media, Needs, Origin, Permissions, Plugin, Work,
};
use rmcp::model::{ContentBlock, ErrorData, JsonObject, Tool, ToolAnnotations};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::errand::Errand;
use self::services::Services;
use super::Source;
use crate::config::EntryKey;
use crate::config::terms::Terms;
use crate::gateway::{Call, Catalog, Chain};
use crate::host::Host;
use crate::tool::{
    Argument, Arguments, Nulls, Outcome, Part, Step, ToolSpec, conform_settings, schema_object,
    sift,
};

/// Each plugin on a chain holds an instance while it waits.
const MAX_CHAIN: usize = 8;

pub struct PluginSource {
    host: Weak<Host>,
    key: EntryKey,
    plugin: Plugin,
    permissions: Arc<Permissions>,
    revoked: CancellationToken,
    tools: Vec<ToolSpec>,
    /// For each of `tools`, its position in the plugin's description.
    positions: Vec<usize>,
    catalog: Option<Catalog>,
    warnings: Vec<String>,
}

impl PluginSource {
    pub async fn load(
        host: &Arc<Host>,
        key: EntryKey,
        origin: Origin,
        terms: Terms,
        revoked: CancellationToken,
    ) -> Result<Self> {
        let (Terms { mut settings, grants, secrets }, code) =
            (terms, host.sandbox.load(&origin).await?);
        let needs = Needs::of(code.description(), &settings.config)?;
        if let Some(schema) = &needs.config_schema {
            let conformed = conform_settings(schema.clone(), &settings.config);
            settings.config = conformed
                .map_err(|why| {
                    anyhow!("in its settings, {why}; correct `config` under [plugins.{key}]")
                })?
                .into();
        }
        let permissions = Arc::new(Permissions::new(needs, grants));
        remedies::check_supplied(&key, &permissions, &secrets)?;
        let mut catalog: Option<Catalog> = code
            .catalog()
            .map(serde_json::from_str)
            .transpose()
            .context("its catalog is malformed")?;

        let mut warnings = catalog.as_mut().map(Catalog::drop_malformed).unwrap_or_default();
        let specs = code.description().tools.iter().map(|tool| (&*tool.name, spec_of(tool)));
        let (tools, positions) = sift(specs, &mut warnings);
        let services =
            Services::new(&key, &code.description().name, host.operations.clone(), &secrets);
        let plugin = Plugin::new(
            host.sandbox.clone(),
            origin,
            code,
            settings,
            permissions.clone(),
            Arc::new(services),
        );
        Ok(Self {
            host: Arc::downgrade(host),
            key,
            plugin,
            permissions,
            revoked,
            tools,
            positions,
            catalog,
            warnings,
        })
    }

    /// An error is the host's word, and `Failed` the plugin's. Either ends with the remedy, if the
    /// operator has one.
    async fn run(&self, call: Call, work: Work) -> Result<Ending, String> {
        let (Call { caller, chain, client, answer }, key) = (call, &self.key);
        let Some(host) = self.host.upgrade() else {
            return Err("the host is stopping".to_owned());
        };
        let is_nested = chain.is_some();
        let mut chain = chain.unwrap_or_else(|| Chain::new(host.sandbox.new_chain()));
        if chain.keys.contains(key) {
            return Err(format!(
                "plugin `{key}` is already on this chain of calls, and cannot be called again from it"
            ));
        }
        if chain.keys.len() >= MAX_CHAIN {
            return Err(format!("a chain of calls passes through at most {MAX_CHAIN} plugins"));
        }
        chain.keys.push(key.clone());
        let (earlier_waits, progress) =
            (if is_nested { chain.waits_begun() } else { 0 }, client.progress);
        let answer = answer.map(questions::for_guest).transpose()?.flatten();
        let errand = Arc::new(Errand {
            host,
            caller,
            chain,
            earlier_waits,
            progress,
            denial: Default::default(),
        });
        let call = sandbox::Call {
            tenant: &errand.caller.tenant,
            services: errand.clone(),
            chain: errand.chain.id,
            is_nested,
            revoked: &self.revoked,
            answer,
        };
        let mut ending =
            self.plugin.call(work, call).await.map_err(|fault| remedies::for_fault(key, &fault));
        if let Ok(Ending::Failed(message)) | Err(message) = &mut ending
            && let Some(denial) = errand.denial.lock().take()
        {
            message.push('\n');
            *message +=
                &remedies::for_denial(&errand.host.home, key, &self.permissions.grants, denial);
        }
        ending
    }

    fn invalid(&self, error: serde_json::Error) -> String {
        format!("plugin `{}` returned invalid JSON: {error}", self.key)
    }
}

impl Source for PluginSource {
    fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }

    fn call(
        &self,
        call: Call,
        tool: usize,
        arguments: Arguments,
    ) -> BoxFuture<'_, Result<Step<Outcome>, ErrorData>> {
        let kept =
            if self.permissions.needs.questions { arguments.clone() } else { Arguments::default() };
        let arguments = arguments.0.into_iter().map(|(name, value)| sandbox::Argument {
            name,
            value: match value {
                Argument::Text(text) => sandbox::Value::Text(text),
                Argument::Json(json) => sandbox::Value::Json(json),
            },
        });
        let (era, abilities) = (call.client.era, call.client.abilities);
        let ending = self.run(call, Work::Tool(self.positions[tool], arguments.collect()));
        let step = ending.map(move |ending| {
            let outcome = match ending.unwrap_or_else(Ending::Failed) {
                Ending::Returned(content) => {
                    content.into_iter().map(part_of).collect::<Result<_, _>>().map(Outcome::success)
                }
                Ending::Failed(message) => Ok(Outcome::error(message)),
                Ending::Asked(question) => match serde_json::from_str(&question.schema) {
                    Ok(schema) => {
                        return questions::for_client(question, schema, kept, era, abilities);
                    }
                    Err(error) => Err(error),
                },
            };
            Ok(Step::Done(outcome.unwrap_or_else(|error| Outcome::error(self.invalid(error)))))
        });
        step.boxed()
    }

    fn catalog(&self) -> Option<&Catalog> {
        self.catalog.as_ref()
    }

    fn consult(
        &self,
        call: Call,
        method: &'static str,
        params: Value,
    ) -> BoxFuture<'_, Result<Step<JsonObject>, ErrorData>> {
        let internal = |why| ErrorData::internal_error(why, None);
        let result =
            self.run(call, Work::Catalog(method, params.to_string())).map(
                move |ending| match ending.map_err(internal)? {
                    Ending::Returned(ref content) if let [Content::Json(json)] = &**content => {
                        serde_json::from_str(json)
                            .map(Step::Done)
                            .map_err(|error| internal(self.invalid(error)))
                    }
                    Ending::Failed(why) if method == "resources/read" => {
                        Err(ErrorData::resource_not_found(why, Some(params)))
                    }
                    Ending::Failed(why) => Err(ErrorData::invalid_params(why, None)),
                    _ => Err(internal(format!(
                        "plugin `{}` asked a question, which only a tool may",
                        self.key
                    ))),
                },
            );
        result.boxed()
    }

    fn warning(&self) -> Option<String> {
        super::joined(&self.warnings)
    }
}

fn spec_of(tool: &sandbox::Tool) -> Result<ToolSpec, String> {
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
    ToolSpec::new(listed, Nulls::Unlisted)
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
