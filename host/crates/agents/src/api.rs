//! A tool loop on a model API, for machines without an agent's command line.
//!
//! Invariant: a call is saved before it is made, and its result before the next one. So a resumed
//! run knows which call may have happened, and repeats none.

mod conversation;
mod failure;
mod request;

use serde_json::Value;

use crate::Event;
use conversation::{Call, Conversation};
use request::{Api, Ending};

/// About 16,000 tokens, so that one result cannot fill the model's context.
const MAX_RESULT_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    /// Also any server that speaks its chat completions.
    OpenAi,
}

impl Provider {
    pub fn of_model(model: &str) -> Self {
        if model.starts_with("claude") { Self::Anthropic } else { Self::OpenAi }
    }

    /// The variable that holds its key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::OpenAi => "OPENAI_API_KEY",
        }
    }

    pub fn base_url(self) -> &'static str {
        match self {
            Self::Anthropic => "https://api.anthropic.com",
            Self::OpenAi => "https://api.openai.com/v1",
        }
    }

    /// A base URL as people write it, completed with its version and a final slash.
    pub(crate) fn endpoint(self, base_url: &str) -> String {
        let base_url = base_url.trim_end_matches('/');
        let is_version = |part: &str| matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..]);
        let has_version = match self {
            Self::Anthropic => base_url.ends_with("/v1"),
            // Compatible servers have paths such as `/v1beta/openai`.
            Self::OpenAi => base_url.split('/').skip(3).any(is_version),
        };
        format!("{base_url}{}/", if has_version { "" } else { "/v1" })
    }
}

pub struct Model<'a> {
    pub provider: Provider,
    pub name: &'a str,
    pub base_url: &'a str,
    /// A local server may need none.
    pub key: Option<&'a str>,
    pub client: reqwest::Client,
}

pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// What the loop needs of the runner.
pub trait Surroundings: Sync {
    fn tools(&self) -> impl Future<Output = Result<Vec<Tool>, String>> + Send;
    /// The result's text, or the error's.
    fn call(
        &self,
        tool: &str,
        arguments: &Value,
    ) -> impl Future<Output = Result<String, String>> + Send;
    /// Stores the conversation durably, in place of the last.
    fn save(&self, conversation: String) -> impl Future<Output = Result<(), String>> + Send;
    fn report(&self, event: Event);
}

/// `conversation` is what an earlier run saved. Dropping the future ends the run.
pub async fn run(
    model: Model<'_>,
    conversation: Option<&str>,
    prompt: &str,
    max_turns: u32,
    around: &impl Surroundings,
) -> Result<String, String> {
    let api = Api::new(model)?;
    let mut conversation = Conversation::continuing(conversation, prompt)?;
    around.save(conversation.to_json()).await?;
    let (mut input_tokens, mut output_tokens) = (0, 0);
    let mut last_said = String::new();

    for _ in 0..max_turns {
        let tools = around.tools().await?;
        let mut answer = api.ask(&conversation, tools, around).await?;
        input_tokens += answer.input_tokens;
        output_tokens += answer.output_tokens;
        around.report(Event::Spent { input_tokens, output_tokens, dollars: None });
        around.report(Event::Turn);
        if !answer.reply.text.is_empty() {
            last_said.clone_from(&answer.reply.text);
            around.report(Event::Said(last_said.clone()));
        }

        match answer.ending {
            Ending::Whole => {}
            // Its last call may lack some arguments, and still be valid JSON.
            Ending::CutOff => answer.reply.calls.clear(),
            Ending::Refused => {
                return Err("the model refused to go on; reword the task and run it again, \
                            or choose another `model`"
                    .into());
            }
        }
        let calls = answer.reply.calls.clone();
        conversation.add_reply(answer.reply);
        around.save(conversation.to_json()).await?;
        if answer.ending == Ending::CutOff {
            return Err("the model's reply was cut off at its limit of tokens; resume the task \
                        with a message that asks for shorter steps, or split it"
                .into());
        }
        if calls.is_empty() {
            return Ok(last_said);
        }
        for call in calls {
            let result = make(&call, around).await;
            conversation.add_result(call.id, result);
            around.save(conversation.to_json()).await?;
        }
    }
    Err(format!(
        "the run reached its limit of {max_turns} turns; resume the task, or raise `max_turns` \
         under [runs]"
    ))
}

/// Gives what the model is told. A mistake of its own is an error that it can correct.
async fn make(call: &Call, around: &impl Surroundings) -> String {
    around.report(Event::Called { tool: call.tool.clone(), input: call.arguments.to_string() });
    let outcome = if call.arguments.is_object() {
        around.call(&call.tool, &call.arguments).await
    } else {
        Err("the arguments are not a valid JSON object, so the tool was not called".into())
    };
    let is_error = outcome.is_err();
    let mut text = outcome.unwrap_or_else(|error| error);
    if text.len() > MAX_RESULT_BYTES {
        let whole = text.len();
        text.truncate(text.floor_char_boundary(MAX_RESULT_BYTES));
        text += &format!("\n[Cut off: the whole result has {whole} bytes. Ask for less at once.]");
    }
    around.report(Event::Returned { text: text.clone(), is_error });
    if is_error { format!("Error: {text}") } else { text }
}
