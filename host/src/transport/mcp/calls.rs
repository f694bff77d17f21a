//! A request that goes to a source, with what may come before its result: progress, log messages,
//! and questions for the client.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rmcp::model::{ErrorData, ProtocolVersion};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::incoming::Params;
use super::outgoing::notification;
use super::{Id, Reply, Session, sealing};
use crate::gateway::{Call, Client, Era, Level, Log, Progress};
use crate::tool::{Answer, Arguments, Question, Step};

/// For what a call says before its reply.
pub type Outbox = mpsc::Sender<Vec<u8>>;

const OUTBOX_SIZE: usize = 256;
/// After a first burst, a call's progress is passed on this often.
const PROGRESS_BURST: u32 = 16;
const PROGRESS_GAP: Duration = Duration::from_millis(50);

pub fn outbox() -> (Outbox, mpsc::Receiver<Vec<u8>>) {
    mpsc::channel(OUTBOX_SIZE)
}

/// One request, from its parameters to its reply.
pub(super) struct Exchange {
    pub session: Arc<Session>,
    pub id: Id,
    pub version: ProtocolVersion,
    pub params: Params,
    client: Client,
    outbox: Outbox,
}

impl Exchange {
    pub fn new(
        session: Arc<Session>,
        id: Id,
        version: ProtocolVersion,
        mut params: Params,
        outbox: &Outbox,
    ) -> Self {
        let meta = params.meta.take().unwrap_or_default();
        let (era, abilities, level) = if version.has_initialize() {
            (Era::Sessions, session.questions.abilities(), *session.log_level.lock())
        } else {
            (Era::Stateless, meta.client_capabilities.unwrap_or_default(), meta.log_level)
        };
        let client = Client {
            era: Some(era),
            abilities,
            progress: meta.progress_token.map(|token| reporter(token, outbox.clone())),
            log: level.map(|level| logger(level, outbox.clone())),
            meta: meta.others,
        };
        Self { session, id, version, params, client, outbox: outbox.clone() }
    }

    pub fn call(&self) -> Call {
        Call { client: self.client.clone(), ..Call::by(self.session.caller.clone()) }
    }

    pub async fn call_tool(mut self) -> Result<Reply, ErrorData> {
        let name = self.params.name.take().ok_or_else(|| missing("name"))?;
        let arguments = self.params.arguments.take().unwrap_or_default();
        let Session { host, only, .. } = &*self.session;
        let attempt = |call, arguments| host.gateway.call(call, only.as_ref(), &name, arguments);
        let reply = |outcome| Reply::outcome(&self.id, outcome, &self.version);
        self.converse(["tools/call", &name], arguments, attempt, reply).await
    }

    /// Makes an `attempt` for each answer, until one asks nothing more.
    pub async fn converse<T, F: Future<Output = Result<Step<T>, ErrorData>>>(
        &self,
        purpose: [&str; 2],
        mut arguments: Arguments,
        attempt: impl Fn(Call, Arguments) -> F,
        reply: impl FnOnce(T) -> Reply,
    ) -> Result<Reply, ErrorData> {
        let (Params { request_state, input_responses, .. }, mut state) = (&self.params, None);
        if let Some(sealed) = request_state {
            let own;
            (arguments, own) = sealing::open(&self.session, purpose, sealed)?;
            state = Some(own);
        }
        let mut answer = (state.is_some() || input_responses.is_some()).then(|| {
            let responses = input_responses.iter().flat_map(|it| it.iter());
            Answer {
                state,
                responses: responses.map(|(name, it)| (name.clone(), Ok(it.clone()))).collect(),
            }
        });
        loop {
            let question = match attempt(Call { answer, ..self.call() }, arguments).await? {
                Step::Done(result) => return Ok(reply(result)),
                Step::Asks(question) => question,
            };
            if !self.version.has_initialize() {
                return self.input_required(purpose, *question);
            }
            let responses = Box::pin(self.session.questions.put(&question, &self.outbox)).await;
            question.held.map(|held| held.give_up.disarm());
            (arguments, answer) =
                (question.arguments, Some(Answer { state: question.state, responses }));
        }
    }

    fn input_required(&self, purpose: [&str; 2], question: Question) -> Result<Reply, ErrorData> {
        let mut result = json!({"resultType": "input_required"});
        if !question.requests.is_empty() {
            result["inputRequests"] = question.requests.into();
        }
        if let Some(state) = &question.state {
            result["requestState"] =
                sealing::seal(&self.session, purpose, &question.arguments, state)?.into();
        }
        question.held.map(|held| held.give_up.disarm());
        Ok(Reply::object(&self.id, result, &self.version))
    }
}

pub fn missing(field: &str) -> ErrorData {
    ErrorData::invalid_params(format!("`{field}` is missing from the parameters"), None)
}

/// Like progress, a message is dropped when the client is behind.
fn logger(level: Level, outbox: Outbox) -> Log {
    let send = move |params: Value| {
        if Level::deserialize(&params["level"]).is_ok_and(|own| own >= level) {
            let _ = outbox.try_send(notification("message", params, None));
        }
    };
    Log { level, send: Arc::new(send) }
}

/// Progress is dropped, never waited for, when the client is behind.
fn reporter(token: Value, outbox: Outbox) -> Progress {
    let last = Mutex::new((f64::NEG_INFINITY, Instant::now(), 0));
    Arc::new(move |mut params| {
        let mut last = last.lock();
        let (before, at, count) = *last;
        let Some(done) = params["progress"].as_f64().filter(|done| *done > before) else { return };
        let is_last = params["total"].as_f64() == Some(done);
        if count >= PROGRESS_BURST && at.elapsed() < PROGRESS_GAP && !is_last {
            return;
        }
        *last = (done, Instant::now(), count.saturating_add(1));
        params["progressToken"] = token.clone();
        let _ = outbox.try_send(notification("progress", params, None));
    })
}
