//! A plugin's question as an elicitation, and the client's response as the plugin's answer.

use pegboard_sandbox as sandbox;
use rmcp::model::{ErrorCode, ErrorData, JsonObject};
use serde_json::{Value, json};

use crate::gateway::Era;
use crate::tool::{Abilities, Answer, Arguments, Outcome, Question, Step};

/// Of the one entry in `inputRequests`.
const KEY: &str = "answer";
const CANNOT_ASK: &str = "the tool has a question for the user, and this client cannot show one; use a client that supports elicitation";

pub fn for_client(
    question: sandbox::Question,
    schema: JsonObject,
    arguments: Arguments,
    era: Option<Era>,
    abilities: Abilities,
) -> Result<Step<Outcome>, ErrorData> {
    match era.filter(|_| !abilities.forms) {
        Some(Era::Sessions) => Ok(Step::Done(Outcome::error(CANNOT_ASK))),
        Some(Era::Stateless) => {
            let required = json!({"requiredCapabilities": {"elicitation": {}}});
            Err(ErrorData::new(
                ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY,
                CANNOT_ASK,
                Some(required),
            ))
        }
        None => {
            let request = json!({"method": "elicitation/create", "params": {"message": question.message, "requestedSchema": schema}});
            let requests = JsonObject::from_iter([(KEY.to_owned(), request)]);
            Ok(Step::Asks(Box::new(Question {
                requests,
                state: Some(question.state),
                arguments,
                held: None,
            })))
        }
    }
}

/// Without a response the tool runs from its start, and so asks again.
pub fn for_guest(
    Answer { state, mut responses }: Answer,
) -> Result<Option<sandbox::Answer>, String> {
    let response = responses.remove(KEY).transpose();
    let response = response.map_err(|_| "the user's answer did not arrive; call the tool again")?;
    Ok(state.zip(response.filter(Value::is_object)).map(|(state, response)| {
        let content = response.get("content").filter(|it| it.is_object());
        let content = (response["action"] == "accept")
            .then(|| content.map_or("{}".to_owned(), Value::to_string));
        sandbox::Answer { state, content }
    }))
}
