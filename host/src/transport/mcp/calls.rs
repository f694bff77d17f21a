//! `tools/call`, with what may come before its result: progress, and questions for the user.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pegboard_sandbox::Answer;
use rmcp::model::{ErrorData, ProtocolVersion};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::incoming::Params;
use super::outgoing::notification;
use super::{Id, Reply, Session, questions};
use crate::gateway::{Call, Progress};
use crate::tool::Outcome;

/// For what a call says before its reply.
pub type Outbox = mpsc::Sender<Vec<u8>>;

const OUTBOX_SIZE: usize = 256;
/// After a first burst, a call's progress is passed on this often.
const PROGRESS_BURST: u32 = 16;
const PROGRESS_GAP: Duration = Duration::from_millis(50);

pub fn outbox() -> (Outbox, mpsc::Receiver<Vec<u8>>) {
    mpsc::channel(OUTBOX_SIZE)
}

impl Session {
    pub(super) async fn call(
        &self,
        id: &Id,
        name: &str,
        params: Params,
        version: &ProtocolVersion,
        outbox: Outbox,
    ) -> Result<Reply, ErrorData> {
        let (token, capabilities) =
            params.meta.map(|it| (it.progress_token, it.client_capabilities)).unwrap_or_default();
        let progress = token.map(|token| reporter(token, outbox.clone()));
        let (mut arguments, mut answer) = (params.arguments.unwrap_or_default(), None);
        if let Some(sealed) = &params.request_state {
            let state;
            (arguments, state) = questions::unseal(self, name, sealed)?;
            let response = params.input_responses.as_ref().and_then(|it| it.get(questions::KEY));
            answer =
                response.map(|response| Answer { state, content: questions::content_of(response) });
        }
        loop {
            let call = Call { progress: progress.clone(), answer, ..Call::by(self.caller.clone()) };
            let mut outcome =
                self.host.gateway.call(call, self.only.as_ref(), name, arguments).await?;
            let Some(question) = outcome.question.take() else {
                return Ok(Reply::outcome(id, &outcome, version));
            };
            if !version.has_initialize() {
                let can_ask = capabilities.is_some_and(|it| it.has_forms());
                return Ok(Reply::result(
                    id,
                    &questions::input_required(self, name, *question, can_ask)?,
                ));
            }
            match Box::pin(self.questions.ask(&question, &outbox)).await {
                Ok(content) => {
                    (arguments, answer) =
                        (question.arguments, Some(Answer { state: question.state, content }))
                }
                Err(why) => return Ok(Reply::outcome(id, &Outcome::error(why), version)),
            }
        }
    }
}

/// Progress is dropped, never waited for, when the client is behind.
fn reporter(token: Value, outbox: Outbox) -> Progress {
    let last = Mutex::new((f64::NEG_INFINITY, Instant::now(), 0));
    Arc::new(move |done, total, message| {
        let mut last = last.lock();
        let (before, at, count) = *last;
        if !done.is_finite()
            || done <= before
            || (count >= PROGRESS_BURST && at.elapsed() < PROGRESS_GAP)
        {
            return;
        }
        *last = (done, Instant::now(), count.saturating_add(1));
        let mut params = json!({"progressToken": token, "progress": done});
        if let Some(total) = total.filter(|it| it.is_finite()) {
            params["total"] = total.into();
        }
        if let Some(message) = message {
            params["message"] = format!("{message:.1000}").into();
        }
        let _ = outbox.try_send(notification("progress", params, None));
    })
}
