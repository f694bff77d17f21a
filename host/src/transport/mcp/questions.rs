//! Elicitation. An initialized client is sent a request while its call waits. A 2026-07-28 client
//! gets the question as a result, and calls again with the answer and the sealed state.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use jiff::Timestamp;
use parking_lot::Mutex;
use rmcp::model::{ErrorCode, ErrorData};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::outgoing::notification;
use super::{Id, Outbox, Session};
use crate::tool::{Arguments, Question};

/// Of the one entry in `inputRequests`.
pub const KEY: &str = "answer";
const PATIENCE: Duration = Duration::from_secs(3600);
const CANNOT_ASK: &str = "the tool has a question for the user, and this client cannot show one; use a client that supports elicitation";

/// The questions that an initialized client has yet to answer.
#[derive(Default)]
pub struct Questions(Mutex<Open>);

#[derive(Default)]
struct Open {
    possible: bool,
    last_id: u64,
    waiting: HashMap<String, oneshot::Sender<Value>>,
}

impl Questions {
    /// Ends the questions that are open.
    pub fn set_possible(&self, possible: bool) {
        let mut open = self.0.lock();
        open.possible = possible;
        open.waiting.clear();
    }

    pub fn settle(&self, id: &Id, result: Value) {
        if let Some(waiting) = self.0.lock().waiting.remove(id.as_json()) {
            let _ = waiting.send(result);
        }
    }

    pub async fn ask(
        &self,
        question: &Question,
        outbox: &Outbox,
    ) -> Result<Option<String>, &'static str> {
        let (waiting, answered) = oneshot::channel();
        let id = {
            let mut open = self.0.lock();
            if !open.possible {
                return Err(CANNOT_ASK);
            }
            open.waiting.retain(|_, waiting| !waiting.is_closed());
            open.last_id += 1;
            let id = open.last_id;
            open.waiting.insert(id.to_string(), waiting);
            id
        };
        let mut request = request_for(question);
        (request["jsonrpc"], request["id"]) = ("2.0".into(), id.into());
        outbox.send(request.to_string().into()).await.map_err(|_| CANNOT_ASK)?;
        let _asked = Asked { questions: self, outbox, id };
        match tokio::time::timeout(PATIENCE, answered).await {
            Ok(Ok(result)) if result.is_object() => Ok(content_of(&result)),
            _ => Err("the user's answer did not arrive; call the tool again"),
        }
    }
}

/// On drop, tells the client to close the form unless it has answered.
struct Asked<'a> {
    questions: &'a Questions,
    outbox: &'a Outbox,
    id: u64,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        if self.questions.0.lock().waiting.remove(&self.id.to_string()).is_some() {
            let _ = self.outbox.try_send(notification(
                "cancelled",
                json!({"requestId": self.id}),
                None,
            ));
        }
    }
}

pub fn content_of(response: &Value) -> Option<String> {
    let content = response.get("content").filter(|it| it.is_object());
    (response["action"] == "accept").then(|| content.map_or("{}".to_owned(), Value::to_string))
}

pub fn input_required(
    session: &Session,
    tool: &str,
    question: Question,
    can_ask: bool,
) -> Result<Value, ErrorData> {
    if !can_ask {
        let required = json!({"requiredCapabilities": {"elicitation": {}}});
        return Err(ErrorData::new(
            ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY,
            CANNOT_ASK,
            Some(required),
        ));
    }
    let (request, expiry) = (request_for(&question), Timestamp::now() + PATIENCE);
    let body = json!([expiry, question.state, question.arguments.into_json()]).to_string();
    let sealed = format!(
        "{}.{}",
        seal(session, tool, body.as_bytes())?,
        BASE64URL_NOPAD.encode(body.as_bytes())
    );
    Ok(
        json!({"resultType": "input_required", "inputRequests": {KEY: request}, "requestState": sealed}),
    )
}

/// The arguments come from here, so an answer cannot be moved to a call with other ones.
pub fn unseal(
    session: &Session,
    tool: &str,
    sealed: &str,
) -> Result<(Arguments, String), ErrorData> {
    let open = || {
        let (given, body) = sealed.split_once('.')?;
        let body = BASE64URL_NOPAD.decode(body.as_bytes()).ok()?;
        // Hashes compare in constant time.
        (seal(session, tool, &body).ok()? == blake3::Hash::from_hex(given).ok()?).then_some(())?;
        let (expiry, state, arguments): (Timestamp, String, String) =
            serde_json::from_slice(&body).ok()?;
        (Timestamp::now() < expiry).then_some((serde_json::from_str(&arguments).ok()?, state))
    };
    open().ok_or_else(|| {
        ErrorData::invalid_params(
            "`requestState` has expired or is not this call's; call the tool again without it",
            None,
        )
    })
}

fn seal(session: &Session, tool: &str, body: &[u8]) -> Result<blake3::Hash, ErrorData> {
    static SECRET: LazyLock<Result<[u8; 32], getrandom::Error>> = LazyLock::new(|| {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map(|()| secret)
    });
    let secret = SECRET.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    let purpose =
        json!([session.caller.id, session.only.as_ref().map(|key| key.as_str()), tool]).to_string();
    Ok(blake3::Hasher::new_keyed(&secret).update(purpose.as_bytes()).update(body).finalize())
}

fn request_for(question: &Question) -> Value {
    json!({"method": "elicitation/create", "params": {"message": question.message, "requestedSchema": question.schema}})
}
