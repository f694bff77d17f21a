//! What a test host holds. The SDK's functions take no host, so each thread has a current one.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::imports::questions::Reply;
use super::{Progress, Question, ToolCall};
use crate::{Caller, Result};

/// Shared, so that it can run while the state is not borrowed, and use the SDK itself.
pub type Script<In, Out> = Rc<RefCell<dyn FnMut(&In) -> Result<Out>>>;

/// The keys that a call wrote, oldest first, each with what it held before.
type Undo = Vec<(Vec<u8>, Option<Vec<u8>>)>;

thread_local!(static CURRENT: RefCell<Rc<RefCell<State>>> = RefCell::new(Rc::new(RefCell::new(State::new(None)))));

pub fn make_current(state: &Rc<RefCell<State>>) {
    CURRENT.set(state.clone());
}

pub fn with<T>(work: impl FnOnce(&mut State) -> T) -> T {
    CURRENT.with_borrow(|state| work(&mut state.borrow_mut()))
}

pub struct State {
    /// Unknown without a `Host`.
    pub needs: Option<Vec<(&'static str, Value)>>,
    pub call: Option<Call>,
    pub storage: BTreeMap<Vec<u8>, Vec<u8>>,
    /// With when each was put, and its lifetime.
    pub cache: HashMap<String, (Vec<u8>, Instant, Duration)>,
    pub config: Value,
    pub caller: Caller,
    pub lists: Option<Vec<String>>,
    pub tools: HashMap<String, Script<Value, Value>>,
    pub answers: VecDeque<Option<String>>,
    pub tool_calls: Vec<ToolCall>,
    pub questions: Vec<Question>,
    pub progress: Vec<Progress>,
    #[cfg(feature = "http")]
    pub web: super::http::Web,
}

pub struct Call {
    pub read_only: bool,
    pub answer: Option<Reply>,
    /// The state that came with a question.
    pub asked: Option<String>,
    /// Fails the call, whatever the tool returns.
    pub failure: Option<String>,
    pub undo: Undo,
}

impl Call {
    pub fn new(read_only: bool, answer: Option<Reply>) -> Self {
        Self { read_only, answer, asked: None, failure: None, undo: Undo::new() }
    }
}

impl State {
    pub fn new(needs: Option<Vec<(&'static str, Value)>>) -> Self {
        Self {
            needs,
            call: None,
            storage: BTreeMap::new(),
            cache: HashMap::new(),
            config: json!({}),
            caller: Caller { name: "test".to_owned(), list: "inbox".to_owned(), task: None },
            lists: None,
            tools: HashMap::new(),
            answers: VecDeque::new(),
            tool_calls: Vec::new(),
            questions: Vec::new(),
            progress: Vec::new(),
            #[cfg(feature = "http")]
            web: Default::default(),
        }
    }

    pub fn fail_call(&mut self, error: &str) {
        if let Some(call) = &mut self.call {
            call.failure.get_or_insert_with(|| error.to_owned());
        }
    }

    pub fn write(&mut self, key: &[u8], value: Option<Vec<u8>>) {
        let before = self.replace(key.to_owned(), value);
        if let Some(call) = &mut self.call {
            call.undo.push((key.to_owned(), before));
        }
    }

    pub fn roll_back(&mut self, undo: Undo) {
        for (key, before) in undo.into_iter().rev() {
            self.replace(key, before);
        }
    }

    fn replace(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) -> Option<Vec<u8>> {
        match value {
            Some(value) => self.storage.insert(key, value),
            None => self.storage.remove(&key),
        }
    }
}
