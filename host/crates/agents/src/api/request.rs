//! Asks a model for its next reply.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{
    self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponse, ChatRole, ContentPart,
    MessageContent, StopReason, ToolCall, ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::conversation::{Call, Conversation, Reply, Step, Thought};
use super::failure::Failure;
use super::{Model, Provider, Surroundings, Tool};
use crate::Event;

/// Anthropic's limit for a reply that is not streamed, and a length that can be written within it.
const PATIENCE: Duration = Duration::from_secs(600);
const ANTHROPIC_MAX_TOKENS: u32 = 20_000;

pub struct Api<'a> {
    model: Model<'a>,
    client: Client,
    target: ServiceTarget,
}

pub struct Answer {
    pub reply: Reply,
    pub ending: Ending,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(PartialEq)]
pub enum Ending {
    Whole,
    CutOff,
    Refused,
}

impl<'a> Api<'a> {
    pub fn new(mut model: Model<'a>) -> Result<Self, String> {
        model.key = model.key.map(str::trim).filter(|key| !key.is_empty());
        let mut options = ChatOptions::default().with_capture_raw_body(true);
        let adapter = match model.provider {
            Provider::Anthropic => {
                options = options.with_max_tokens(ANTHROPIC_MAX_TOKENS);
                AdapterKind::Anthropic
            }
            Provider::OpenAi => AdapterKind::OpenAI,
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(model.provider.endpoint(model.base_url)),
            // The library insists on a key.
            auth: AuthData::from_single(model.key.unwrap_or("none")),
            model: ModelIden::new(adapter, model.name),
        };
        let client = Client::builder().with_reqwest(model.client.clone());
        let client = client.with_chat_options(options).build().map_err(|it| it.to_string())?;
        Ok(Self { model, client, target })
    }

    pub async fn ask(
        &self,
        conversation: &Conversation,
        tools: Vec<Tool>,
        around: &impl Surroundings,
    ) -> Result<Answer, String> {
        let mut request = ChatRequest::new(self.messages(conversation));
        if !tools.is_empty() {
            request = request.with_tools(tools.into_iter().map(|tool| {
                let described = chat::Tool::new(tool.name).with_description(tool.description);
                described.with_schema(tool.schema)
            }));
        }
        let mut retries = 0;
        loop {
            let failure = match self.attempt(request.clone()).await {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            let wait = failure.wait_after(retries).ok_or_else(|| failure.reason(retries))?;
            let note = format!("{}; trying again in {:.1} s", failure.cause, wait.as_secs_f32());
            around.report(Event::Noted(note));
            sleep(wait).await;
            retries += 1;
        }
    }

    async fn attempt(&self, request: ChatRequest) -> Result<Answer, Failure> {
        let response = timeout(PATIENCE, self.client.exec_chat(self.target.clone(), request, None));
        let mut answer = match response.await.map_err(|_| Failure::silence(PATIENCE))? {
            Ok(response) => read(response).map_err(|body| Failure::garbage(&body, &self.model))?,
            Err(genai::Error::ChatResponseGeneration { response_body: body, .. }) => {
                salvage(&body).ok_or_else(|| Failure::garbage(&body, &self.model))?
            }
            Err(error) => return Err(Failure::of(error, &self.model)),
        };
        answer.reply.model = self.model.name.into();
        Ok(answer)
    }

    fn messages(&self, conversation: &Conversation) -> Vec<ChatMessage> {
        let mut messages: Vec<ChatMessage> = Vec::new();
        for step in conversation.steps() {
            match step {
                Step::Prompt(text) => messages.push(ChatMessage::user(text)),
                Step::Reply(reply) => messages.push(ChatMessage::assistant(self.content(reply))),
                Step::Result { id, text } => {
                    let result = ToolResponse::new(id, text);
                    match messages.last_mut() {
                        Some(last) if last.role == ChatRole::Tool => last.content.push(result),
                        _ => messages.push(result.into()),
                    }
                }
            }
        }
        // Unless asked to cache, Anthropic charges for the whole conversation on every turn.
        if let (Provider::Anthropic, Some(last)) = (self.model.provider, messages.last_mut()) {
            last.options = Some(CacheControl::Ephemeral.into());
        }
        messages
    }

    fn content(&self, reply: &Reply) -> MessageContent {
        let mut content = MessageContent::default();
        // Another model would reject the signatures.
        for thought in reply.thoughts.iter().filter(|_| reply.model == self.model.name) {
            content.push(match thought {
                Thought::Text(text) => ContentPart::ReasoningContent(text.clone()),
                Thought::Signature(text) => ContentPart::ThoughtSignature(text.clone()),
                Thought::Block(block) => ContentPart::from_custom(block.clone(), None),
            });
        }
        if !reply.text.is_empty() {
            content.push(&reply.text);
        }
        for Call { id, tool, arguments } in &reply.calls {
            content.push(ToolCall {
                call_id: id.clone(),
                fn_name: tool.clone(),
                // Servers reject a conversation that holds malformed arguments.
                fn_arguments: if arguments.is_object() { arguments.clone() } else { json!({}) },
                thought_signatures: None,
            });
        }
        content
    }
}

/// The library takes any JSON for an empty reply. Such a body is the error.
fn read(response: ChatResponse) -> Result<Answer, Value> {
    let body = response.captured_raw_body.unwrap_or_default();
    if response.content.is_empty() && response.stop_reason.is_none() {
        return Err(body);
    }
    let text = response.content.texts().join("\n").trim().into();
    let mut reply = Reply { text, ..Reply::default() };
    if !response.content.contains_reasoning_content() {
        reply.thoughts.extend(response.reasoning_content.map(Thought::Text));
    }
    for part in response.content {
        match part {
            ContentPart::ToolCall(ToolCall { call_id, fn_name, fn_arguments, .. }) => {
                reply.calls.push(Call { id: call_id, tool: fn_name, arguments: fn_arguments });
            }
            ContentPart::ReasoningContent(text) => reply.thoughts.push(Thought::Text(text)),
            ContentPart::ThoughtSignature(text) => reply.thoughts.push(Thought::Signature(text)),
            ContentPart::Custom(part) => reply.thoughts.push(Thought::Block(part.data)),
            _ => {}
        }
    }
    let mut ending = ending(response.stop_reason);
    if let Some(refusal) = body["choices"][0]["message"]["refusal"].as_str()
        && !refusal.is_empty()
    {
        (reply.text, ending) = (refusal.into(), Ending::Refused);
    }
    let count = |tokens: Option<i32>| tokens.and_then(|it| it.try_into().ok()).unwrap_or(0);
    Ok(Answer {
        reply,
        ending,
        input_tokens: count(response.usage.prompt_tokens),
        output_tokens: count(response.usage.completion_tokens),
    })
}

/// Reads a chat completion that the library rejected for the arguments of one of its calls.
fn salvage(body: &Value) -> Option<Answer> {
    let choice = &body["choices"][0];
    let read_call = |call: &Value| {
        let arguments = match &call["function"]["arguments"] {
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| json!(text)),
            other => other.clone(),
        };
        let tool = call["function"]["name"].as_str()?.into();
        Some(Call { id: call["id"].as_str()?.into(), tool, arguments })
    };
    let calls = choice["message"]["tool_calls"].as_array()?.iter().map(read_call);
    let text = choice["message"]["content"].as_str().unwrap_or_default().trim().into();
    Some(Answer {
        reply: Reply { text, calls: calls.collect::<Option<_>>()?, ..Reply::default() },
        ending: ending(choice["finish_reason"].as_str().map(|reason| reason.to_owned().into())),
        input_tokens: body["usage"]["prompt_tokens"].as_u64().unwrap_or(0),
        output_tokens: body["usage"]["completion_tokens"].as_u64().unwrap_or(0),
    })
}

fn ending(reason: Option<StopReason>) -> Ending {
    match reason {
        Some(StopReason::MaxTokens(_)) => Ending::CutOff,
        Some(StopReason::ContentFilter(_)) => Ending::Refused,
        _ => Ending::Whole,
    }
}
