//! Carries one request of a caller to the server, and back what the server says about it.
//!
//! Invariant: a request is sent again only if the server is known not to have run it.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Server;
use super::handshake::stateless_meta;
use super::link::{Failure, Link, Notice, Pending, Request};
use super::questions::{HELD, Resumed};
use super::tenancy::Tenancy;
use crate::gateway::{Call, Client, Era};
use crate::tool::{Answer, Members, Question, Step, raw};

/// Goes before the state that a 2026-07-28 server gave.
const OWN_STATE: char = 's';
/// For a server that has let a call time out to show that it still works.
const SIGN_OF_LIFE: Duration = Duration::from_secs(10);

impl Server {
    pub(super) async fn relay(
        self: &Arc<Self>,
        mut call: Call,
        mut request: Request<'_>,
    ) -> Result<Step<Members>, Failure> {
        let tenancy = self.tenancy_of(&call);
        let _use = tenancy.begin_use();
        match call.answer.take() {
            Some(answer) if answer.state.as_ref().is_some_and(|it| it.starts_with(HELD)) => {
                return match self.held.resume(answer) {
                    Some(Resumed::Running(pending)) => {
                        self.follow(pending, &call.client, &tenancy).await
                    }
                    Some(Resumed::Unanswered(question)) => Ok(Step::Asks(question.into())),
                    None => Err(Failure::Lost(
                        "its question has expired or was answered already".into(),
                    )),
                };
            }
            Some(answer) => add_answer(&mut request, answer)?,
            None => {}
        }
        let mut may_retry = true;
        loop {
            let link = tenancy.link(&call.client).await?;
            let era = link.era().unwrap_or(Era::Sessions);
            link.adjust_logging(&call.client).await;
            let pending = link
                .send(&request, era, Some(call.caller.seat.id), |id| meta(&call.client, era, id));
            match self.follow(pending, &call.client, &tenancy).await {
                Err(Failure::Forgotten) if std::mem::take(&mut may_retry) => tenancy.discard(&link),
                outcome => return outcome,
            }
        }
    }

    async fn follow(
        self: &Arc<Self>,
        mut pending: Pending,
        client: &Client,
        tenancy: &Tenancy,
    ) -> Result<Step<Members>, Failure> {
        let timeout = self.plan.entry.timeout.0;
        let mut silence = std::pin::pin!(sleep(timeout));
        loop {
            let notice = tokio::select! {
                biased;
                Some(notice) = pending.notices.recv() => notice,
                reply = &mut pending.reply => {
                    let reply = reply.unwrap_or_else(|_| Err(Failure::Lost("the host is stopping".into())));
                    self.note_reply(&reply, tenancy);
                    return reply.and_then(step_of);
                }
                () = &mut silence => {
                    self.runtime.spawn(pending.link.clone().close_if_deaf());
                    return Err(Failure::Lost(format!(
                        "it timed out after {}; the operator can raise its `timeout`",
                        humantime::format_duration(timeout)
                    )));
                }
            };
            match notice {
                Notice::Progress(params) => {
                    silence.set(sleep(timeout));
                    client.progress.as_ref().inspect(|report| report(params));
                }
                Notice::Log(params) => drop(client.log.as_ref().inspect(|log| (log.send)(params))),
                Notice::Asks(id, request) if client.abilities.can_answer(&request) => {
                    return Ok(Step::Asks(self.held.hold(pending, id, request).into()));
                }
                Notice::Asks(id, request) => pending.link.decline(id, &request),
                Notice::Acknowledged(_) => {}
            }
        }
    }

    /// Words for the caller. They leave out what the server printed, which may be about others.
    pub(super) fn explain(&self, failure: Failure) -> ErrorData {
        let (key, why) = (&self.plan.id.key, failure.words());
        let message = match failure {
            Failure::Error(error) => return error,
            Failure::Lost(_) => format!(
                "server `{key}` gave no result: {why}. The outcome is unknown: the call may have taken effect, and was not repeated"
            ),
            _ => format!("server `{key}` did not get the call: {why}"),
        };
        ErrorData::internal_error(message, None)
    }
}

impl Link {
    async fn close_if_deaf(self: Arc<Self>) {
        let method = if self.era() == Some(Era::Stateless) { "server/discover" } else { "ping" };
        if tokio::time::timeout(SIGN_OF_LIFE, self.ask(method, &json!({})).result()).await.is_err()
        {
            self.close(Failure::Lost("it stopped answering, and was ended".into()));
        }
    }

    /// The session has one level, so it is that of the client that wants the most.
    async fn adjust_logging(self: &Arc<Self>, client: &Client) {
        let logs = self
            .dialect
            .get()
            .is_some_and(|it| it.era == Era::Sessions && it.capabilities["logging"].is_object());
        let Some(level) = client.log.as_ref().filter(|_| logs).map(|log| log.level) else { return };
        if self.table.lock().log_level.is_none_or(|set| level < set) {
            self.table.lock().log_level = Some(level);
            let mut setting = self.ask("logging/setLevel", &json!({"level": level}));
            let _ = tokio::time::timeout(SIGN_OF_LIFE, setting.result()).await;
        }
    }
}

fn meta(client: &Client, era: Era, id: u64) -> Members {
    let mut meta = client.meta.clone();
    if client.progress.is_some() {
        meta.insert("progressToken".to_owned(), raw(&id));
    }
    if era == Era::Stateless {
        meta.extend(stateless_meta(client.abilities));
        meta.extend(
            client
                .log
                .as_ref()
                .map(|log| ("io.modelcontextprotocol/logLevel".to_owned(), raw(&log.level))),
        );
    }
    meta
}

fn add_answer(request: &mut Request, Answer { state, responses }: Answer) -> Result<(), Failure> {
    let responses = responses.into_iter().map(|(name, response)| match response {
        Ok(result) => Ok((name, result)),
        Err(error) => Err(Failure::Lost(format!(
            "it asked a question, and got no answer ({})",
            error["message"].as_str().unwrap_or_default()
        ))),
    });
    let responses: Value = responses.collect::<Result<_, _>>()?;
    request.members += &format!(r#","inputResponses":{responses}"#);
    if let Some(state) = state.as_ref().and_then(|it| it.strip_prefix(OWN_STATE)) {
        request.members += &format!(r#","requestState":{}"#, json!(state));
    }
    Ok(())
}

fn step_of(mut result: Members) -> Result<Step<Members>, Failure> {
    if result.remove("resultType").is_none_or(|it| it.get() != r#""input_required""#) {
        return Ok(Step::Done(result));
    }
    let mut result = super::link::parsed(&result)?;
    let requests = result.remove("inputRequests").and_then(|it| serde_json::from_value(it).ok());
    Ok(Step::Asks(Box::new(Question {
        requests: requests.unwrap_or_default(),
        state: result
            .get("requestState")
            .and_then(Value::as_str)
            .map(|it| format!("{OWN_STATE}{it}")),
        ..Question::default()
    })))
}
