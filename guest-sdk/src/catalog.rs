//! Resources, prompts and completion.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Context, Result, Setup};

/// A prompt's arguments, or the decoded parts of a URI that its template names.
pub type Variables = BTreeMap<String, String>;

type Render = fn(&Variables) -> Result<String>;
type Complete = fn(&str, &str, &str) -> Result<Vec<String>>;

/// MCP allows no more.
const MAX_COMPLETIONS: usize = 100;

#[derive(Default)]
pub struct Catalog {
    /// Each with how it is listed.
    resources: Vec<(Value, Render)>,
    prompts: Vec<(Value, Render)>,
    complete: Option<Complete>,
}

impl Setup {
    /// A text that clients can read. A `uri` with variables, such as `notes://{id}`, is a template.
    pub fn resource(mut self, uri: &str, name: &str, mime_type: &str, read: Render) -> Self {
        let field = if uri.contains('{') { "uriTemplate" } else { "uri" };
        self.catalog
            .resources
            .push((json!({field: uri, "name": name, "mimeType": mime_type}), read));
        self
    }

    /// A message that a user can start with. An argument whose name ends in `?` is optional.
    pub fn prompt(
        mut self,
        name: &str,
        description: &str,
        arguments: &[&str],
        write: Render,
    ) -> Self {
        let arguments = arguments
            .iter()
            .map(|it| json!({"name": it.trim_end_matches('?'), "required": !it.ends_with('?')}));
        let listed = json!({"name": name, "description": description, "arguments": arguments.collect::<Value>()});
        self.catalog.prompts.push((listed, write));
        self
    }

    /// Suggests values, given a prompt's name or a template, the argument, and what is typed so far.
    pub fn completion(mut self, complete: Complete) -> Self {
        self.catalog.complete = Some(complete);
        self
    }
}

impl Catalog {
    #[cfg(target_family = "wasm")]
    pub fn describe(self) -> String {
        let Self { resources, prompts, .. } = self;
        let listed = |entries: Vec<(Value, Render)>| entries.into_iter().map(|(listed, _)| listed);
        let (resources, templates): (Vec<_>, Vec<_>) =
            listed(resources).partition(|it| it.get("uri").is_some());
        json!({"resources": resources, "resourceTemplates": templates, "prompts": listed(prompts).collect::<Value>()}).to_string()
    }

    pub fn handle(&self, method: &str, params: &str) -> Result<String, String> {
        let result =
            serde_json::from_str(params).map_err(Into::into).and_then(|params| match method {
                "resources/read" => self.read(&params),
                "prompts/get" => self.prompt(&params),
                _ => self.complete(&params),
            });
        result.map(|result| result.to_string()).map_err(|error| format!("{error:#}"))
    }

    fn read(&self, params: &Value) -> Result<Value> {
        let uri = text(&params["uri"]);
        let exact = self
            .resources
            .iter()
            .find(|(listed, _)| listed["uri"] == uri)
            .map(|entry| (entry, Variables::new()));
        let templated = || {
            self.resources
                .iter()
                .find_map(|entry| Some((entry, variables(entry.0["uriTemplate"].as_str()?, uri)?)))
        };
        let ((listed, read), variables) =
            exact.or_else(templated).context("there is no such resource")?;
        Ok(
            json!({"contents": [{"uri": uri, "mimeType": listed["mimeType"], "text": read(&variables)?}]}),
        )
    }

    fn prompt(&self, params: &Value) -> Result<Value> {
        let (listed, write) = self
            .prompts
            .iter()
            .find(|(it, _)| it["name"] == params["name"])
            .context("there is no such prompt")?;
        let given: Variables =
            serde_json::from_value::<Option<_>>(params["arguments"].clone())?.unwrap_or_default();
        for argument in
            listed["arguments"].as_array().into_iter().flatten().filter(|it| it["required"] == true)
        {
            given
                .get(text(&argument["name"]))
                .with_context(|| format!("`{}` is required", text(&argument["name"])))?;
        }
        Ok(
            json!({"messages": [{"role": "user", "content": {"type": "text", "text": write(&given)?}}]}),
        )
    }

    fn complete(&self, params: &Value) -> Result<Value> {
        let (target, argument) =
            (params["ref"].get("name").unwrap_or(&params["ref"]["uri"]), &params["argument"]);
        let values = self.complete.map(|complete| {
            complete(text(target), text(&argument["name"]), text(&argument["value"]))
        });
        let values = values.transpose()?.unwrap_or_default();
        let shown = &values[..values.len().min(MAX_COMPLETIONS)];
        Ok(
            json!({"completion": {"values": shown, "total": values.len(), "hasMore": shown.len() < values.len()}}),
        )
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Each variable reaches to the next fixed text, or to the end.
fn variables(template: &str, uri: &str) -> Option<Variables> {
    let mut pieces = template.split('{').peekable();
    let (mut rest, mut found) = (uri.strip_prefix(pieces.next()?)?, Variables::new());
    while let Some(piece) = pieces.next() {
        let value;
        let (name, fixed) = piece.split_once('}')?;
        (value, rest) = if pieces.peek().is_some() {
            rest.split_once(fixed)?
        } else {
            (rest.strip_suffix(fixed)?, "")
        };
        found.insert(
            name.to_owned(),
            percent_encoding::percent_decode_str(value).decode_utf8().ok()?.into_owned(),
        );
    }
    Some(found)
}
