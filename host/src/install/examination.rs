//! Loads a component as the host would, with no grants and without the host. The compiled code
//! goes into the home's cache, so the host has nothing left to compile.

use std::sync::Arc;

use anyhow::{Context, Result};
use pegboard_sandbox::{Code, Needs, Origin, Permissions, Sandbox};
use rmcp::model::Tool;
use serde_json::Value;

use super::{Finding, review};
use crate::config::EntryKey;
use crate::config::terms::Terms;
use crate::home::Home;
use crate::process;
use crate::sources::plugin::{Listing, admit};
use crate::tool::settings_schema;

pub struct Examiner(Arc<Sandbox>);

pub struct Examined {
    pub code: Arc<Code>,
    pub bytes: u64,
    /// As clients get them, without the key.
    pub tools: Vec<Tool>,
    pub settings: Vec<Setting>,
    warnings: Vec<String>,
}

pub struct Setting {
    pub name: String,
    pub schema: Value,
    pub is_required: bool,
}

impl Setting {
    /// Its type, apart from `null`.
    pub fn kind(&self) -> Option<&str> {
        let listed = self.schema["type"].as_array().into_iter().flatten();
        listed.chain([&self.schema["type"]]).filter_map(Value::as_str).find(|it| *it != "null")
    }
}

impl Examiner {
    pub fn new(home: &Home) -> Result<Self> {
        process::sandbox(home).map(Self)
    }

    pub fn sandbox(&self) -> &Arc<Sandbox> {
        &self.0
    }

    pub async fn examine(&self, origin: &Origin) -> Result<Examined> {
        let code = self.0.load(origin).await?;
        let (Listing { tools, warnings, .. }, needs) =
            (Listing::of(&code)?, Needs::of(&code, "{}")?);
        let schema = needs.config_schema.map(settings_schema).transpose();
        let schema = Value::from(schema.map_err(anyhow::Error::msg).context("in its settings")?);
        let required = schema["required"].as_array().map_or(&[][..], |it| it);
        let settings = schema["properties"].as_object().into_iter().flatten();
        let mut settings: Vec<_> = settings
            .map(|(name, schema)| Setting {
                name: name.clone(),
                schema: schema.clone(),
                is_required: required.iter().any(|it| it == name)
                    && schema.get("default").is_none(),
            })
            .collect();
        // A host that comes from a setting needs that setting, whatever the schema says.
        for name in needs.missing_settings {
            match settings.iter_mut().find(|it| it.name == name) {
                Some(setting) => setting.is_required = true,
                None => settings.push(Setting { name, schema: Value::Null, is_required: true }),
            }
        }
        let bytes = origin.path().map(|it| it.metadata()).transpose()?.map_or(0, |it| it.len());
        let tools = tools.into_iter().map(|it| it.listed).collect();
        Ok(Examined { code, bytes, tools, settings, warnings })
    }
}

impl Examined {
    /// Fails where the host would refuse to start it on these terms.
    pub fn admit(&self, key: &EntryKey, terms: Terms) -> Result<Permissions> {
        admit(key, &self.code, terms).map(|(_, permissions)| permissions)
    }

    /// What clients would reject, or models misread, under this key.
    pub fn findings(&self, key: &EntryKey) -> Vec<Finding> {
        review::of(key, &self.tools, &self.warnings)
    }
}
