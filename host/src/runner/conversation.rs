//! A run whose agent is a model's API. Its tools are the gateway's, called from within the host.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pegboard_agents::api::{self, Model, Provider, Surroundings, Tool};
use pegboard_agents::{Event, PERMISSION_TOOL};
use pegboard_store::Started;
use serde_json::Value;

use super::conduct::Record;
use super::preparation::Prepared;
use super::transcript::Speaker;
use crate::config::Config;
use crate::gateway::{Call, Caller, Gateway};
use crate::home::{read_text, replace_file};
use crate::host::Host;
use crate::http_client;

struct Around<'a> {
    gateway: &'a Gateway,
    caller: Arc<Caller>,
    file: PathBuf,
    record: &'a Record,
}

impl Host {
    pub(super) async fn converse(
        &self,
        config: &Config,
        started: &Started,
        prepared: &mut Prepared<'_>,
        record: &Record,
    ) -> Result<String> {
        let (runtime, secrets) = (prepared.list.runtime.1, &mut prepared.secrets);
        let name = runtime.model.as_deref().unwrap_or_default();
        let provider = runtime.provider.unwrap_or_else(|| Provider::of_model(name));
        let variable = provider.key_variable();
        // A stored key is for the provider, and must not go to whichever server `base_url` names.
        let key = match (prepared.env.get(variable), &runtime.base_url) {
            (Some(key), _) => Some(key.to_string_lossy().into_owned()),
            (None, Some(_)) => None,
            (None, None) => Some(secrets.expand(&format!("${{{variable}}}"))?),
        };
        let base_url =
            secrets.expand(runtime.base_url.as_deref().unwrap_or(provider.base_url()))?;
        secrets.revealed.extend(key.clone());
        prepared.hide_secrets(record);

        let url =
            base_url.parse().ok().context("its runtime's `base_url` is not a URL; correct it")?;
        let client = http_client::connect_aside(url, Default::default()).await?;
        let file = self.home.run_dir(prepared.session.first_run).join("conversation.json");
        let earlier = started.run.is_resumed.then(|| read_text(&file)).transpose()?;
        ensure!(
            earlier.as_ref().is_none_or(|it| !it.is_empty()),
            "its conversation is no longer stored; `pegboard task run {}` starts afresh",
            started.run.task
        );
        self.note_session(started, prepared.session.clone()).await?;
        record.transcript.add(Speaker::Prompt, &prepared.prompt);

        let model = Model { provider, name, base_url: &base_url, key: key.as_deref(), client };
        let around =
            Around { gateway: &self.gateway, caller: prepared.caller.clone(), file, record };
        api::run(model, earlier.as_deref(), &prepared.prompt, config.runs.max_turns, &around)
            .await
            .map_err(anyhow::Error::msg)
    }
}

impl Surroundings for Around<'_> {
    async fn tools(&self) -> Result<Vec<Tool>, String> {
        let listing = self
            .gateway
            .listing(&Call::by(self.caller.clone()), None)
            .await
            .map_err(|it| it.message)?;
        let tools: Vec<rmcp::model::Tool> =
            serde_json::from_slice(&listing.json).map_err(|it| it.to_string())?;
        let tools = tools.into_iter().filter(|it| it.name != PERMISSION_TOOL).map(|it| Tool {
            schema: it.schema_as_json_value(),
            description: it.description.unwrap_or_default().into(),
            name: it.name.into(),
        });
        Ok(tools.collect())
    }

    async fn call(&self, tool: &str, arguments: &Value) -> Result<String, String> {
        self.gateway
            .call_for_text(Call::by(self.caller.clone()), tool, &arguments.to_string())
            .await
    }

    async fn save(&self, conversation: String) -> Result<(), String> {
        let file = self.file.clone();
        let saved =
            self.record.processes.spawn_blocking(move || replace_file(&file, &conversation)).await;
        saved.map_err(|error| error.to_string())?.map_err(|error| format!("{error:#}"))
    }

    fn report(&self, event: Event) {
        self.record.take(event);
    }
}
