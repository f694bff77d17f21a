//! The stored form of a conversation. It uses no type of the client library, which may change.

use serde::{Deserialize, Serialize};
use serde_json::Value;

const FORMAT: u64 = 1;
const OUTCOME_UNKNOWN: &str = "Error: outcome unknown. The run was interrupted, and this call may \
                               or may not have happened. Check before you make it again.";

#[derive(Serialize, Deserialize)]
pub struct Conversation {
    format: u64,
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Prompt(String),
    Reply(Reply),
    Result { id: String, text: String },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub model: String,
    pub thoughts: Vec<Thought>,
    pub text: String,
    pub calls: Vec<Call>,
}

/// Reasoning, which a model needs back unchanged with the results of its calls.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thought {
    Text(String),
    Signature(String),
    Block(Value),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tool: String,
    /// Anything but an object is the model's mistake.
    pub arguments: Value,
}

impl Conversation {
    pub fn continuing(saved: Option<&str>, prompt: &str) -> Result<Self, String> {
        let mut conversation = match saved {
            Some(saved) => Self::parse(saved).map_err(|fault| {
                format!("the stored conversation {fault}; run the task again from the start")
            })?,
            None => Self { format: FORMAT, steps: Vec::new() },
        };
        for id in conversation.unanswered() {
            conversation.add_result(id, OUTCOME_UNKNOWN.into());
        }
        conversation.steps.push(Step::Prompt(prompt.into()));
        Ok(conversation)
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn add_reply(&mut self, reply: Reply) {
        // The APIs send empty replies, but do not take them back.
        if !reply.text.is_empty() || !reply.calls.is_empty() {
            self.steps.push(Step::Reply(reply));
        }
    }

    pub fn add_result(&mut self, id: String, text: String) {
        self.steps.push(Step::Result { id, text });
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }

    fn parse(saved: &str) -> Result<Self, &'static str> {
        let saved: Value = serde_json::from_str(saved).map_err(|_| "is damaged")?;
        if saved["format"].as_u64() > Some(FORMAT) {
            return Err("is from a newer version of pegboard");
        }
        serde_json::from_value(saved).map_err(|_| "is damaged")
    }

    /// Results are in the order of their calls. Some servers give every call the same id.
    fn unanswered(&self) -> Vec<String> {
        let mut latest_first = self.steps.iter().rev().enumerate();
        match latest_first.find(|(_, step)| !matches!(step, Step::Result { .. })) {
            Some((answered, Step::Reply(reply))) => {
                reply.calls.iter().skip(answered).map(|call| call.id.clone()).collect()
            }
            _ => Vec::new(),
        }
    }
}
