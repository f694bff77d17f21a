//! Puts a source's question to an initialized client, as requests, while its call waits.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures_util::future::{OptionFuture, join_all};
use parking_lot::Mutex;
use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::outgoing::notification;
use super::{Id, Outbox};
use crate::tool::{Abilities, Question, unanswerable};

pub const PATIENCE: Duration = Duration::from_secs(3600);
/// A server may ask nothing, and only want to be called again.
const RETRY_PAUSE: Duration = Duration::from_millis(250);

type Response = Result<Value, Value>;

/// The requests that the client has yet to answer.
#[derive(Default)]
pub struct Questions(Mutex<Open>);

#[derive(Default)]
struct Open {
    abilities: Abilities,
    last_id: u64,
    waiting: HashMap<String, oneshot::Sender<Response>>,
}

impl Questions {
    pub fn abilities(&self) -> Abilities {
        self.0.lock().abilities
    }

    /// Ends the questions that are open.
    pub fn set_abilities(&self, abilities: Abilities) {
        let mut open = self.0.lock();
        open.abilities = abilities;
        open.waiting.clear();
    }

    pub fn settle(&self, id: &Id, response: Response) {
        if let Some(waiting) = self.0.lock().waiting.remove(id.as_json()) {
            let _ = waiting.send(response);
        }
    }

    /// Gives no responses if the source stops needing them.
    pub async fn put(&self, question: &Question, outbox: &Outbox) -> BTreeMap<String, Response> {
        if question.requests.is_empty() {
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        let responses =
            join_all(question.requests.values().map(|request| self.ask(request, outbox)));
        tokio::select! {
            responses = responses => question.requests.keys().cloned().zip(responses).collect(),
            Some(()) = OptionFuture::from(question.held.as_ref().map(|it| it.moot.cancelled())) => BTreeMap::new(),
        }
    }

    async fn ask(&self, request: &Value, outbox: &Outbox) -> Response {
        let (waiting, answered) = oneshot::channel();
        let asked = {
            let mut open = self.0.lock();
            if !open.abilities.can_answer(request) {
                return Err(unanswerable(request));
            }
            open.last_id += 1;
            let id = open.last_id;
            open.waiting.insert(id.to_string(), waiting);
            Asked { questions: self, outbox, id }
        };
        let message = json!({"jsonrpc": "2.0", "id": asked.id, "method": request["method"], "params": request["params"]});
        let exchange = async {
            outbox.send(message.to_string().into()).await.ok()?;
            answered.await.ok()
        };
        let response = tokio::time::timeout(PATIENCE, exchange).await.ok().flatten();
        response.unwrap_or_else(|| {
            Err(json!(ErrorData::internal_error("the client's answer did not arrive", None)))
        })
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
