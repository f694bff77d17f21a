//! A source's resources, templates and prompts. Merged, a URI is `KEY+URI` and a prompt `KEY__NAME`.

use rmcp::model::{Prompt, Resource, ResourceTemplate};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::names;
use crate::access::policy::{PROMPTS, RESOURCES};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Catalog {
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
    pub prompts: Vec<Value>,
}

impl Catalog {
    pub fn items(&self, section: Section) -> &[Value] {
        match section {
            Section::Resources => &self.resources,
            Section::Templates => &self.resource_templates,
            Section::Prompts => &self.prompts,
        }
    }

    /// Clients reject a whole list for one malformed entry. Returns what was wrong with each.
    pub fn drop_malformed(&mut self) -> Vec<String> {
        fn sift<'a, T: serde::de::DeserializeOwned>(
            items: &mut Vec<Value>,
            what: &'a str,
        ) -> impl Iterator<Item = String> + use<'a, T> {
            let mut faults = Vec::new();
            items.retain(|item| T::deserialize(item).map_err(|error| faults.push(error)).is_ok());
            faults.into_iter().map(move |error| format!("a {what} is left out: {error}"))
        }
        sift::<Resource>(&mut self.resources, "resource")
            .chain(sift::<ResourceTemplate>(&mut self.resource_templates, "resource template"))
            .chain(sift::<Prompt>(&mut self.prompts, "prompt"))
            .collect()
    }

    /// How much of a URI agrees with one that is listed, if at least its scheme does.
    pub(super) fn likeness(&self, uri: &str) -> Option<usize> {
        let (scheme, _) = uri.split_once(':')?;
        let listed = self.resources.iter().map(|it| &it["uri"]);
        let listed = listed.chain(self.resource_templates.iter().map(|it| &it["uriTemplate"]));
        let shared = |own: &str| {
            own.bytes().zip(uri.bytes()).take_while(|(a, b)| a == b).count()
                + usize::from(own == uri)
        };
        listed.filter_map(Value::as_str).map(shared).max().filter(|length| *length > scheme.len())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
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

    pub(super) fn judged_as(self) -> &'static str {
        if self == Self::Prompts { PROMPTS } else { RESOURCES }
    }

    /// The field that identifies an entry, and what follows the key in it.
    pub(super) fn naming(self) -> (&'static str, &'static str) {
        match self {
            Self::Resources => ("uri", "+"),
            Self::Templates => ("uriTemplate", "+"),
            Self::Prompts => ("name", names::SEPARATOR),
        }
    }

    pub(super) fn qualify(self, key: &str, item: &mut Value) {
        let (field, separator) = self.naming();
        if let Some(Value::String(own)) = item.get_mut(field) {
            own.insert_str(0, &format!("{key}{separator}"));
        }
    }
}
