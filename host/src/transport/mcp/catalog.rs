//! Resources, prompts and completion: the built-in server's and the plugins' together.

use rmcp::model::{ErrorCode, ErrorData, ProtocolVersion};
use serde_json::{Value, json};

use super::incoming::Params;
use super::{Id, Reply, Session};
use crate::gateway::{Call, Section};
use crate::sources::builtin::resources;

impl Session {
    pub(super) async fn list(&self, section: Section) -> Result<Value, ErrorData> {
        let builtin = match section {
            Section::Resources if self.has_tasks() => {
                json!(resources::list(&self.host.operations)?)
            }
            Section::Templates if self.has_tasks() => json!(resources::templates()),
            _ => Value::Null,
        };
        let offered = self.host.gateway.offered(self.only.as_ref(), section).await;
        Ok(builtin.as_array().into_iter().flatten().cloned().chain(offered).collect())
    }

    pub(super) async fn read(
        &self,
        id: &Id,
        uri: &str,
        version: &ProtocolVersion,
    ) -> Result<Reply, ErrorData> {
        let contents = match self.consult("resources/read", json!({"uri": uri})).await {
            Some(result) => result.map(|mut result| result["contents"].take()),
            None if self.has_tasks() => {
                resources::read(&self.host.operations, uri).map(|it| json!([it]))
            }
            None => Err(resources::unknown(uri)),
        };
        let contents = contents.map_err(|mut error| {
            if error.code == ErrorCode::RESOURCE_NOT_FOUND && !version.has_initialize() {
                error.code = ErrorCode::INVALID_PARAMS;
            }
            error
        })?;
        Ok(Reply::list(id, "contents", contents.to_string().as_bytes(), version))
    }

    pub(super) async fn prompt(&self, params: Params) -> Result<Value, ErrorData> {
        let arguments: Value =
            serde_json::from_str(&params.arguments.unwrap_or_default().into_json())
                .unwrap_or_default();
        let result =
            self.consult("prompts/get", json!({"name": params.name, "arguments": arguments})).await;
        result.unwrap_or_else(|| {
            Err(ErrorData::invalid_params(
                "unknown prompt; list the prompts to see their names",
                None,
            ))
        })
    }

    pub(super) async fn complete(&self, params: Params) -> Result<Value, ErrorData> {
        let params = json!({"ref": params.reference, "argument": params.argument, "context": params.context});
        self.consult("completion/complete", params)
            .await
            .unwrap_or_else(|| Ok(json!({"completion": {"values": []}})))
    }

    async fn consult(
        &self,
        method: &'static str,
        params: Value,
    ) -> Option<Result<Value, ErrorData>> {
        self.host
            .gateway
            .consult(Call::by(self.caller.clone()), self.only.as_ref(), method, params)
            .await
    }
}
