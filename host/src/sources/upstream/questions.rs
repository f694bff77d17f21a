//! Requests from a server of the `initialize` era. Each becomes a question that ends its call, while
//! the server's work on that call is held until the answer comes.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::model::ErrorCode;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::link::{Link, Notice, Pending, Table};
use crate::tool::{Answer, Held, Question, unanswerable};

/// Of the one entry in `inputRequests`.
const KEY: &str = "request";
/// Sets the state of a held call apart from a server's own.
pub const HELD: char = 'h';
const MAX_HELD: usize = 1024;
const HOLD_TIME: Duration = Duration::from_secs(3600);
/// How long a server may go on with a request that was cancelled.
const STRAY_TIME: Duration = Duration::from_secs(60);

/// The id of a request of the server's, and what tells the client when it needs no answer any more.
pub type Asking = (Value, DropGuard);

/// The callers who have cancelled a request lately.
#[derive(Default)]
pub struct Strays(HashMap<u64, Instant>);

impl Strays {
    pub fn note(&mut self, seat: u64, now: Instant) {
        self.0.retain(|_, since| now - *since < STRAY_TIME);
        self.0.insert(seat, now);
    }
}

impl Table {
    /// The request to tie a message to. A child's pipe does not say, so there is one only if all
    /// that the server could be working on is one caller's.
    pub fn sole_caller(&self) -> Option<u64> {
        let calls = self.waiting.iter().filter(|(_, it)| it.seat.is_some());
        let (id, latest) = calls.clone().max_by_key(|(id, it)| (it.asking.is_none(), **id))?;
        let strays = self.strays.0.iter().filter(|(_, since)| since.elapsed() < STRAY_TIME);
        let mut seats = calls.map(|(_, it)| it.seat).chain(strays.map(|(seat, _)| Some(*seat)));
        seats.all(|seat| seat == latest.seat).then_some(*id)
    }

    pub fn only_request(&self) -> Option<u64> {
        self.waiting.keys().next().copied().filter(|_| self.waiting.len() == 1)
    }

    /// Which of one caller's calls a question is for was a guess, so it stays open while any runs.
    pub fn set_adrift(&mut self, asking: Option<Asking>) {
        self.adrift.extend(asking);
        if !self.adrift.is_empty() && self.waiting.values().all(|it| it.seat.is_none()) {
            self.adrift.clear();
        }
    }

    pub fn withdraw_question(&mut self, id: &Value) {
        self.adrift.retain(|(asked, _)| asked != id);
        for waiting in self.waiting.values_mut() {
            waiting.asking.take_if(|(asked, _)| asked == id);
        }
    }
}

impl Link {
    pub fn on_request(&self, id: Value, request: Value, within: Option<u64>) {
        if request["method"] == "ping" {
            return self.respond(id, Ok(json!({})));
        }
        let table = self.table.lock();
        let waiting = within.or_else(|| table.sole_caller()).and_then(|id| table.waiting.get(&id));
        let notices = waiting.filter(|it| it.seat.is_some()).map(|it| it.notices.clone());
        drop(table);
        if notices.is_none_or(|it| it.try_send(Notice::Asks(id.clone(), request)).is_err()) {
            let message = "pegboard cannot tell which client this request is for";
            self.respond(id, Err(json!({"code": ErrorCode::INVALID_REQUEST, "message": message})));
        }
    }

    fn respond(&self, id: Value, response: Result<Value, Value>) {
        drop(self.tell(match response {
            Ok(result) => json!({"id": id, "result": result}),
            Err(error) => json!({"id": id, "error": error}),
        }));
    }

    pub fn give_no_answer(&self, id: Value) {
        let error =
            json!({"code": ErrorCode::INTERNAL_ERROR, "message": "the client did not answer"});
        self.respond(id, Err(error));
    }

    pub fn decline(&self, id: Value, request: &Value) {
        self.respond(id, Err(unanswerable(request)));
    }
}

/// The calls whose client is being asked something.
#[derive(Default)]
pub struct HeldCalls(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    last_number: u64,
    calls: VecDeque<HeldCall>,
}

struct HeldCall {
    /// Comes back only under the transport's seal, which ties it to the caller.
    state: String,
    pending: Pending,
    id: Value,
    request: Value,
    moot: CancellationToken,
    _timer: DropGuard,
}

pub enum Resumed {
    Running(Pending),
    Unanswered(Question),
}

impl HeldCalls {
    pub fn hold(self: &Arc<Self>, pending: Pending, id: Value, request: Value) -> Question {
        let (moot, given_up) = (CancellationToken::new(), CancellationToken::new());
        let (asking, mut table) =
            (Some((id.clone(), moot.clone().drop_guard())), pending.link.table.lock());
        match table.waiting.get_mut(&pending.id) {
            Some(waiting) => waiting.asking = asking,
            None => table.set_adrift(asking),
        }
        drop(table);
        let mut queue = self.0.lock();
        queue.last_number += 1;
        let state =
            format!("{HELD}{}.{}", queue.last_number, jiff::Timestamp::now().as_nanosecond());
        let question = Question {
            requests: [(KEY.to_owned(), request.clone())].into_iter().collect(),
            state: Some(state.clone()),
            held: Some(Held { give_up: given_up.clone().drop_guard(), moot: moot.clone() }),
            ..Question::default()
        };
        let (held, name, resumed) = (self.clone(), state.clone(), given_up.clone());
        if queue.calls.len() == MAX_HELD {
            queue.calls.pop_front();
        }
        queue.calls.push_back(HeldCall {
            state,
            pending,
            id,
            request,
            moot,
            _timer: resumed.drop_guard(),
        });
        tokio::spawn(async move {
            let _ = tokio::time::timeout(HOLD_TIME, given_up.cancelled()).await;
            if let Some(call) = held.take(&name).filter(|it| !it.moot.is_cancelled()) {
                call.pending.link.give_no_answer(call.id);
            }
        });
        question
    }

    /// `None` if the call is no longer held.
    pub fn resume(self: &Arc<Self>, mut answer: Answer) -> Option<Resumed> {
        let HeldCall { pending, id, request, moot, .. } = self.take(answer.state.as_deref()?)?;
        match answer.responses.remove(KEY) {
            _ if moot.is_cancelled() => {}
            Some(response) => pending.link.respond(id.clone(), response),
            None => return Some(Resumed::Unanswered(self.hold(pending, id, request))),
        }
        pending.link.table.lock().withdraw_question(&id);
        Some(Resumed::Running(pending))
    }

    fn take(&self, state: &str) -> Option<HeldCall> {
        let calls = &mut self.0.lock().calls;
        calls.remove(calls.iter().position(|it| it.state == state)?)
    }
}
