//! Resources, prompts and completion: the built-in server's and the other sources' together.

use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value, json};

use super::calls::{Exchange, missing};
use super::{Reply, Session};
use crate::gateway::{Section, Target};
use crate::operations::events::Topic;
use crate::sources::builtin::resources;
use crate::tool::Arguments;

impl Session {
    pub(super) fn builtin_items(&self, section: Section) -> Result<Vec<Value>, ErrorData> {
        Ok(match section {
            Section::Resources if self.has_tasks() => {
                resources::list(&self.host.operations, &self.caller)?
                    .iter()
                    .map(|it| json!(it))
                    .collect()
            }
            Section::Templates if self.has_tasks() => {
                resources::templates().iter().map(|it| json!(it)).collect()
            }
            _ => Vec::new(),
        })
    }

    /// No other source can stand in for these, whatever it lists.
    pub(super) fn builtin_topic(&self, uri: &str) -> Option<Topic> {
        resources::topic(uri).filter(|_| self.has_tasks())
    }
}

impl Exchange {
    pub async fn list(self, section: Section) -> Result<Reply, ErrorData> {
        let Session { host, only, .. } = &*self.session;
        let offered = host.gateway.offered(&self.call(), only.as_ref(), section).await?;
        let builtin = self.session.builtin_items(section)?;
        let items = json!(builtin.iter().chain(&*offered).collect::<Vec<_>>()).to_string();
        Ok(Reply::list(&self.id, section.field(), items.as_bytes(), &self.version))
    }

    pub async fn read(self) -> Result<Reply, ErrorData> {
        self.read_any().await.map_err(|mut error| {
            if error.code == ErrorCode::RESOURCE_NOT_FOUND && !self.version.has_initialize() {
                error.code = ErrorCode::INVALID_PARAMS;
            }
            error
        })
    }

    async fn read_any(&self) -> Result<Reply, ErrorData> {
        let (Session { host, caller, .. }, uri) = (&*self.session, self.uri()?);
        if let Some(topic) = self.session.builtin_topic(uri) {
            let read = || resources::read(&host.operations, caller, uri);
            let contents = host
                .gateway
                .read_as(self.call(), resources::judged_as(&topic), json!({"uri": uri}), read)
                .await?;
            return Ok(Reply::list(
                &self.id,
                "contents",
                json!([contents]).to_string().as_bytes(),
                &self.version,
            ));
        }
        let target = self
            .locate_or_record(Section::Resources, uri)
            .await?
            .ok_or_else(|| resources::unknown(uri))?;
        let attempt = |call, _| host.gateway.consult(call, &target, json!({}));
        let reply = |result| Reply::private(&self.id, result, &self.version);
        self.converse(["resources/read", uri], Arguments::default(), attempt, reply).await
    }

    pub async fn prompt(self) -> Result<Reply, ErrorData> {
        let name = self.params.name.as_deref().ok_or_else(|| missing("name"))?;
        let unknown = || {
            ErrorData::invalid_params("unknown prompt; list the prompts to see their names", None)
        };
        let target = self.locate_or_record(Section::Prompts, name).await?.ok_or_else(unknown)?;
        let arguments = self.params.arguments.as_ref().map_or("{}".to_owned(), Arguments::to_json);
        let arguments: Value = serde_json::from_str(&arguments).unwrap_or_default();
        let attempt = |call, _| {
            self.session.host.gateway.consult(call, &target, json!({"arguments": arguments}))
        };
        let reply = |result| Reply::object(&self.id, Value::Object(result), &self.version);
        self.converse(["prompts/get", name], Arguments::default(), attempt, reply).await
    }

    pub async fn complete(self) -> Result<Reply, ErrorData> {
        let reference = self.params.reference.as_deref().ok_or_else(|| missing("ref"))?;
        let target = match (reference["uri"].as_str(), reference["name"].as_str()) {
            (Some(uri), _) => self.locate(Section::Resources, uri).await?,
            (_, Some(name)) => self.locate(Section::Prompts, name).await?,
            _ => None,
        };
        let mut params = json!({"ref": reference, "argument": self.params.argument});
        if let Some(context) = &self.params.context {
            params["context"] = json!(context);
        }
        let result = match target {
            Some(target) => {
                self.session.host.gateway.complete(self.call(), &target, params).await?
            }
            None => None,
        };
        let result = result.map_or_else(|| json!({"completion": {"values": []}}), Value::Object);
        Ok(Reply::object(&self.id, result, &self.version))
    }

    async fn locate_or_record(
        &self,
        section: Section,
        given: &str,
    ) -> Result<Option<Target>, ErrorData> {
        let target = self.locate(section, given).await?;
        if target.is_none() {
            self.session.host.gateway.note_unknown(&self.call(), section);
        }
        Ok(target)
    }

    pub fn uri(&self) -> Result<&str, ErrorData> {
        self.params.uri.as_deref().ok_or_else(|| missing("uri"))
    }

    pub async fn locate(&self, section: Section, given: &str) -> Result<Option<Target>, ErrorData> {
        self.session
            .host
            .gateway
            .locate(&self.call(), self.session.only.as_ref(), section, given)
            .await
    }
}
