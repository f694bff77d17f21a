//! Plugins' resources, templates and prompts. Merged, a URI is `KEY+URI` and a prompt `KEY__NAME`.

use rmcp::model::{ErrorData, Prompt, Resource, ResourceTemplate};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Call, Gateway, START_WAIT, Scope, ToolMap};

/// Typed, because clients reject a whole list for one malformed entry.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Catalog {
    resources: Vec<Resource>,
    resource_templates: Vec<ResourceTemplate>,
    prompts: Vec<Prompt>,
}

#[derive(Clone, Copy)]
pub enum Section {
    Resources,
    Templates,
    Prompts,
}

impl Section {
    /// In a catalog and in a list's result.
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
            Self::Prompts => ("name", "__"),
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
        for entry in self.entries().iter().filter(|it| scope.is_none_or(|key| *key == it.key)) {
            let Some(catalog) = entry.source().and_then(|source| source.catalog()) else {
                continue;
            };
            for mut item in serde_json::json!(catalog)[section.field()]
                .as_array_mut()
                .into_iter()
                .flat_map(std::mem::take)
            {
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
        self.settled(START_WAIT, |entry| scope.is_none_or(|key| *key == entry.key))
            .await
            .offered(scope, section)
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
