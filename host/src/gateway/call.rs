use std::sync::Arc;

use pegboard_sandbox::Answer;

use super::Caller;
use crate::config::EntryKey;

/// Takes how much is done, of how much, and a message.
pub type Progress = Arc<dyn Fn(f64, Option<f64>, Option<String>) + Send + Sync>;

/// What goes with a call besides its arguments.
pub struct Call {
    pub caller: Arc<Caller>,
    /// The plugins that wait for this call. None if a client made it.
    pub chain: Option<Chain>,
    pub progress: Option<Progress>,
    /// To the question that the tool asked last time.
    pub answer: Option<Answer>,
}

#[derive(Clone)]
pub struct Chain {
    pub id: u64,
    pub keys: Vec<EntryKey>,
}

impl Call {
    pub fn by(caller: Arc<Caller>) -> Self {
        Self { caller, chain: None, progress: None, answer: None }
    }
}
