//! Plugins' resources, templates and prompts. Merged, a URI is `KEY+URI` and a prompt `KEY__NAME`.

use rmcp::model::{ErrorData, Prompt, Resource, ResourceTemplate};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Gateway, START_WAIT, Scope, ToolMap, names};

/// Typed, because clients reject a whole list for one malformed entry.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Catalog {
    resources: Vec<Resource>,
    resource_templates: Vec<ResourceTemplate>,
    prompts: Vec<Prompt>,
}

impl Catalog {
    fn items(&self, section: Section) -> Vec<Value> {
        match section {
            Section::Resources => self.resources.iter().map(|it| json!(it)).collect(),
            Section::Templates => self.resource_templates.iter().map(|it| json!(it)).collect(),
            Section::Prompts => self.prompts.iter().map(|it| json!(it)).collect(),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Section {
    Resources,
    Templates,
    Prompts,
}

impl Section {
    /// In a list's result.
    pub fn field(self) -> &'static str {
        match self {
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
            Self::Prompts => "prompts",
        }
    }

    /// The field that identifies an entry, and what follows the key in it.
    fn naming(self) -> (&'static str, &'static str) {
        match self {
            Self::Resources => ("uri", "+"),
            Self::Templates => ("uriTemplate", "+"),
            Self::Prompts => ("name", names::SEPARATOR),
        }
    }

    fn qualify(self, key: &str, item: &mut Value) {
        let (field, separator) = self.naming();
        if let Some(Value::String(own)) = item.get_mut(field) {
            own.insert_str(0, &format!("{key}{separator}"));
        }
    }
}

impl ToolMap {
    pub fn offered(&self, scope: Scope, section: Section) -> Vec<Value> {
        let mut offered = Vec::new();
        for entry in self.entries().iter().filter(|it| it.is_in(scope)) {
            let Some(catalog) = entry.source().and_then(|source| source.catalog()) else {
                continue;
            };
            for mut item in catalog.items(section) {
                if scope.is_none() {
                    section.qualify(entry.key.as_str(), &mut item);
                }
                offered.push(item);
            }
        }
        offered
    }
}

impl Gateway {
    pub async fn offered(&self, scope: Scope<'_>, section: Section) -> Vec<Value> {
        self.settled(START_WAIT, |entry| entry.is_in(scope)).await.offered(scope, section)
    }

    /// Passes `resources/read`, `prompts/get` or `completion/complete` to the plugin that it names.
    /// None if no plugin has such a thing.
    pub async fn consult(
        &self,
        call: Call,
        scope: Scope<'_>,
        method: &'static str,
        mut params: Value,
    ) -> Option<Result<Value, ErrorData>> {
        let target = if params.get("ref").is_some() { params.get_mut("ref")? } else { &mut params };
        let section =
            if target.get("uri").is_some() { Section::Resources } else { Section::Prompts };
        let (field, separator) = section.naming();
        let given = target.get(field)?.as_str()?.to_owned();
        let (key, own) = scope.map(|key| (key.as_str(), &*given)).or(given.split_once(separator))?;
        target[field] = own.into();

        let map = self.settled(START_WAIT, |entry| entry.key.as_str() == key).await;
        let source = map.entry(key)?.source().filter(|source| source.catalog().is_some())?;
        let mut result = match source.consult(call, method, params.to_string()).await {
            Ok(result) => Value::Object(result),
            Err(error) => return Some(Err(error)),
        };
        let contents = result.get_mut("contents").and_then(Value::as_array_mut);
        for item in contents.filter(|_| scope.is_none()).into_iter().flatten() {
            Section::Resources.qualify(key, item);
        }
        Some(Ok(result))
    }
}
