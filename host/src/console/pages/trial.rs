//! A form made from a tool's schema, and what the tool answers.

use std::time::Duration;

use anyhow::Result;
use maud::{Markup, html};
use serde_json::Value;

use super::tools::{address, path_of};
use super::{NotFound, Page, View};
use crate::config::Name;
use crate::console::fields::{ARGUMENT, apart_from_null};
use crate::console::widgets::{
    duration, hidden, options, outcome, prose, shortened, state, verbatim,
};
use crate::gateway::{Entry, qualified};
use crate::tool::Outcome;
use crate::transport::control::SourceStatus;

const MAX_SHOWN: usize = 200_000;
/// Not SVG, which is a document.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub fn page(view: &View, entry: &Entry, source: &SourceStatus, name: &str) -> Result<Page> {
    let tool = entry.source().and_then(|it| it.tools().iter().find(|it| it.listed.name == name));
    let tool =
        &tool.ok_or_else(|| NotFound(format!("`{}` has no such tool now", entry.key)))?.listed;
    let (name, schema) = (qualified(&entry.key, name), Value::Object((*tool.input_schema).clone()));
    // A profile's own server is there for no one else.
    let profile = source.profile.as_ref().map_or(view.query.get("as"), Name::as_str);
    let required = schema["required"].as_array().map_or(&[][..], |it| it);
    let body = html! {
        .heading { h1 { a href=(address(source).link(&path_of(source))) { (source.key) } span.faint { "__" } (tool.name) } }
        p.description { (prose(tool.description.as_deref().unwrap_or_default())) }
        form #trial.panel method="post" action="/do/try" data-stays {
            (hidden(&[("tool", &name), ("as", profile)]))
            .fields {
                @for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                    (field(name, property, required.iter().any(|it| it == name)))
                }
            }
            details #raw {
                summary { "Write the arguments as JSON instead" }
                textarea name="json" rows="3" aria-label="Arguments as JSON" placeholder="{}" {}
                (verbatim(&format!("{schema:#}")))
            }
            .buttons {
                span.faint { "This is a real call, as " @if profile.is_empty() { "the operator" } @else { "the profile " code { (profile) } } "." }
                button.primary { "Call" }
            }
            (outcome())
        }
    };
    Ok(Page::new(name, body))
}

fn field(name: &str, schema: &Value, is_required: bool) -> Markup {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let given = apart_from_null(schema);
    let kind = given["type"].as_str().unwrap_or("JSON");
    let choices = match given["enum"].as_array() {
        Some(choices) => Some(choices.iter().map(plain).collect()),
        None => (kind == "boolean").then(|| vec!["true".to_owned(), "false".to_owned()]),
    };
    let placeholder = match (schema.get("default").filter(|it| !it.is_null()), kind) {
        (Some(default), _) => plain(default),
        (_, "array") if given["items"]["type"] == "string" => {
            "With commas between, or JSON".to_owned()
        }
        (_, "array" | "object") => "JSON".to_owned(),
        _ => String::new(),
    };
    let (field, is_number) = (format!("{ARGUMENT}{name}"), matches!(kind, "integer" | "number"));
    html! {
        label.wide[choices.is_none() && !is_number] id={ "field-" (kind) "-" (name) } {
            span { code { (name) } " " span.faint { (kind) @if is_required { ", required" } } }
            @if let Some(choices) = choices {
                select name=(field) { option value="" { @if !placeholder.is_empty() { "(" (placeholder) ")" } } (options("", choices.iter().map(|it| (it, it)))) }
            } @else if is_number {
                input name=(field) inputmode="decimal" placeholder=(placeholder) autocomplete="off";
            } @else {
                textarea name=(field) rows="1" placeholder=(placeholder) {}
            }
            @if let Some(description) = schema["description"].as_str() { small { (prose(description)) } }
        }
    }
}

pub fn result(outcome: &Outcome, took: Duration) -> Markup {
    html! {
        p { (state(if outcome.is_error { "error" } else { "ok" })) " " span.faint { "in " (duration(took)) } }
        @for block in outcome.blocks() {
            @match (block["text"].as_str(), block["mimeType"].as_str().zip(block["data"].as_str())) {
                (Some(text), _) => (verbatim(&shortened(text, MAX_SHOWN))),
                (_, Some((kind, data))) if IMAGE_TYPES.contains(&kind) => {
                    img src={ "data:" (kind) ";base64," (data) } alt="The image that the tool returned";
                }
                _ => (verbatim(&shortened(&block.to_string(), MAX_SHOWN))),
            }
        }
    }
}
