//! Decides whether a failed request is tried again, and words the failure if it is not.
//!
//! Both APIs document the same rules: retry a lost connection, 408, 409, 429 and 5xx, unless
//! `x-should-retry` says otherwise or the money has run out, and wait as long as the headers say.

use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use genai::webc;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Model;

const RETRIES_WHEN_BUSY: u32 = 6;
/// Fewer, because the usual cause is a wrong address.
const RETRIES_WHEN_UNREACHABLE: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A run that waited for longer would keep its slot from other tasks.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MAX_QUOTED_CHARS: usize = 300;

const CHECK_ADDRESS: &str = "check the runtime's `base_url` and `provider`, then resume the task";
const RESUME_LATER: &str = "resume the task later";

pub struct Failure {
    pub cause: String,
    remedy: String,
    max_retries: u32,
    asked_wait: Option<Duration>,
}

impl Failure {
    pub fn of(error: genai::Error, model: &Model) -> Self {
        let genai::Error::WebModelCall { webc_error, .. } = error else {
            return Self::new("the request to the model API could not be made", CHECK_ADDRESS);
        };
        match webc_error {
            webc::Error::ResponseFailedStatus { status, body, headers } => {
                Self::of_status(status.as_u16(), &body, &headers, model)
            }
            webc::Error::ResponseFailedNotJson { body, .. }
            | webc::Error::ResponseFailedInvalidJson { body, .. } => {
                Self::garbage(&body.into(), model)
            }
            webc::Error::Reqwest(error) if error.is_builder() => Self::new(
                "the model API's address or key is malformed",
                format!("check the runtime's `base_url` and {}", model.provider.key_variable()),
            ),
            webc::Error::Reqwest(error) => {
                let error = error.without_url();
                let causes = std::iter::successors(Some(&error as &dyn Error), |&it| it.source());
                let root = causes.last().map(ToString::to_string).unwrap_or_default();
                let cause = format!("the connection to the model API failed: {root}");
                Self { max_retries: RETRIES_WHEN_UNREACHABLE, ..Self::new(cause, CHECK_ADDRESS) }
            }
            webc::Error::JsonValueExt(_) => Self::garbage(&Value::Null, model),
        }
    }

    pub fn garbage(body: &Value, model: &Model) -> Self {
        let cause = format!("the model API's answer is not a reply: {}", quote(body, model));
        Self::new(cause, CHECK_ADDRESS)
    }

    pub fn silence(waited: Duration) -> Self {
        let cause = format!("the model API did not answer in {} s", waited.as_secs());
        Self { max_retries: 1, ..Self::new(cause, RESUME_LATER) }
    }

    /// `None` if it is time to give up.
    pub fn wait_after(&self, retries: u32) -> Option<Duration> {
        if retries >= self.max_retries {
            return None;
        }
        // Runs that were turned away together should not come back together.
        let percent = 75 + (RandomState::new().hash_one(retries) % 26) as u32;
        let wait = self.asked_wait.unwrap_or(FIRST_WAIT * (percent << retries) / 100);
        (wait <= LONGEST_WAIT).then_some(wait)
    }

    pub fn reason(&self, retries: u32) -> String {
        let detail = match self.asked_wait {
            Some(wait) if wait > LONGEST_WAIT => format!(" (it asks for {} s)", wait.as_secs()),
            _ if retries > 0 => format!(" (tried {} times)", retries + 1),
            _ => String::new(),
        };
        format!("{}{detail}; {}", self.cause, self.remedy)
    }

    fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into(), max_retries: 0, asked_wait: None }
    }

    fn of_status(status: u16, body: &str, headers: &HeaderMap, model: &Model) -> Self {
        // The message is left out, because OpenAI's quotes part of the key.
        if status == 401 {
            let variable = model.provider.key_variable();
            let fault = if model.key.is_some() { "did not accept the key" } else { "needs a key" };
            return Self::new(
                format!("the model API {fault} (401)"),
                format!(
                    "set the secret {variable} or the runtime's `env.{variable}`, then resume \
                     the task"
                ),
            );
        }
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let parsed = serde_json::from_str(body).unwrap_or_else(|_| body.into());
        let cause = format!("the model API answered {status}: {}", quote(&parsed, model));
        let unpaid = ["insufficient_quota", "spend_limit", "credit_balance", "credit balance"];
        if status == 402 || mentions(&unpaid) {
            return Self::new(cause, "add credit or raise the spend limit, then resume the task");
        }

        let header = |name| headers.get(name)?.to_str().ok();
        let is_transient = matches!(status, 408 | 409 | 429 | 500..);
        let should_retry = header("x-should-retry").and_then(|it| it.parse().ok());
        let wait = |name, per_second: f64| {
            Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
        };
        let remedy = match status {
            _ if is_transient => RESUME_LATER,
            _ if status == 413 || mentions(&["context_length", "prompt is too long"]) => {
                "split the task into smaller ones, or choose a `model` with a larger context"
            }
            403 => "check that the key may use the runtime's `model`, then resume the task",
            _ => "check the runtime's `model`, `base_url` and `provider`, then resume the task",
        };
        Self {
            max_retries: if should_retry.unwrap_or(is_transient) { RETRIES_WHEN_BUSY } else { 0 },
            asked_wait: wait("retry-after-ms", 1000.0).or_else(|| wait("retry-after", 1.0)),
            ..Self::new(cause, remedy)
        }
    }
}

/// The start of what a server said, on one line and without the key.
fn quote(body: &Value, model: &Model) -> String {
    let message = [&body["error"]["message"], &body["error"], body].map(Value::as_str);
    let mut text =
        message.into_iter().flatten().next().map_or_else(|| body.to_string(), Into::into);
    if let Some(key) = model.key {
        text = text.replace(key, "[key]");
    }
    let printable = text.chars().map(|it| if it.is_control() { ' ' } else { it });
    printable.take(MAX_QUOTED_CHARS).collect::<String>().trim_end_matches([' ', '.']).into()
}
