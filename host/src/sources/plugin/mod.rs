//! A sandboxed plugin as a source of tools.

mod errand;
mod listing;
mod questions;
mod remedies;
mod services;

use std::sync::{Arc, Weak};

use anyhow::{Result, anyhow};
use data_encoding::BASE64;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pegboard_sandbox::{
    self as sandbox, Code, Content, Ending, Media, Needs, Origin, Permissions, Plugin, Settings,
    Work,
};
use rmcp::model::{ContentBlock, ErrorData, JsonObject};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::errand::Errand;
pub use self::listing::Listing;
use self::services::Services;
pub use self::services::storage_prefix;
use super::Source;
use crate::config::EntryKey;
use crate::config::terms::Terms;
use crate::gateway::{Call, Catalog, Chain};
use crate::host::Host;
use crate::tool::{Argument, Arguments, Outcome, Part, Step, ToolSpec, conform_settings};

/// Each plugin on a chain holds an instance while it waits.
const MAX_CHAIN: usize = 8;

pub struct PluginSource {
    host: Weak<Host>,
    key: EntryKey,
    plugin: Plugin,
    permissions: Arc<Permissions>,
    revoked: CancellationToken,
    listing: Listing,
}

impl PluginSource {
    pub async fn load(
        host: &Arc<Host>,
        key: EntryKey,
        origin: Origin,
        terms: Terms,
        revoked: CancellationToken,
    ) -> Result<Self> {
        let code = host.sandbox.load(&origin).await?;
        let services =
            Services::new(&key, &code.description().name, host.operations.clone(), &terms.secrets);
        let (settings, permissions) = admit(&key, &code, terms)?;
        let (permissions, listing) = (Arc::new(permissions), Listing::of(&code)?);
        let plugin = Plugin::new(
            host.sandbox.clone(),
            origin,
            code,
            settings,
            permissions.clone(),
            Arc::new(services),
        );
        Ok(Self { host: Arc::downgrade(host), key, plugin, permissions, revoked, listing })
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
        if let Some(denial) = errand.denial.lock().take() {
            let remedy =
                remedies::for_denial(&errand.host.home, key, &self.permissions.grants, denial);
            if let Ok(Ending::Failed(message)) | Err(message) = &mut ending {
                *message += &format!("\n{remedy}");
            }
            errand.host.gateway.audit.activity.note_denial(key.as_str(), remedy);
        }
        ending
    }

    fn invalid(&self, error: serde_json::Error) -> String {
        format!("plugin `{}` returned invalid JSON: {error}", self.key)
    }
}

impl Source for PluginSource {
    fn tools(&self) -> &[ToolSpec] {
        &self.listing.tools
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
        let ending = self.run(call, Work::Tool(self.listing.positions[tool], arguments.collect()));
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
        self.listing.catalog.as_ref()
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
        super::joined(&self.listing.warnings)
    }
}

/// Fails where a setting or credential is missing or wrong.
pub fn admit(key: &EntryKey, code: &Code, terms: Terms) -> Result<(Settings, Permissions)> {
    let Terms { mut settings, grants, secrets } = terms;
    let needs = Needs::of(code, &settings.config)?;
    if let Some(schema) = &needs.config_schema {
        let conformed = conform_settings(schema.clone(), &settings.config);
        settings.config = conformed
            .map_err(|why| {
                anyhow!("in its settings, {why}; correct `config` under [plugins.{key}]")
            })?
            .into();
    }
    let permissions = Permissions::new(needs, grants);
    remedies::check_supplied(key, &permissions, &secrets)?;
    Ok((settings, permissions))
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
