//! Small pieces that several pages use.

use std::fmt::Display;
use std::time::Duration;

use jiff::Timestamp;
use maud::{Markup, Render, html};
use pegboard_store::TaskId;

/// pegboard's own messages set names and commands in backticks.
pub fn prose(text: &str) -> Markup {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_paired {
            @for (index, part) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        } @else { (text) }
    }
}

pub fn empty(title: &str, advice: &str) -> Markup {
    html! { .empty { p { strong { (title) } } p { (prose(advice)) } } }
}

/// A status, a source's state, an outcome or a verdict. The style sheet gives each its colour.
pub fn state(word: impl Display) -> Markup {
    html! { span.state data-state=(word) { (word) } }
}

pub fn task_link(id: TaskId) -> Markup {
    html! { a.id href={ "/tasks/" (id) } { (id) } }
}

/// A browser drops a line end at the start of `pre`, so one is put there.
pub fn verbatim(text: &str) -> Markup {
    html! { pre { "\n" (text) } }
}

/// A form that is only a button.
pub fn button(label: &str, action: &str, fields: &[(&str, &str)]) -> Markup {
    html! { form.inline method="post" action={ "/do/" (action) } { (hidden(fields)) button { (label) } } }
}

/// As [`button`], for what cannot be undone.
pub fn grave_button(label: &str, question: &str, action: &str, fields: &[(&str, &str)]) -> Markup {
    html! {
        form.inline method="post" action={ "/do/" (action) } data-confirm=(question) { (hidden(fields)) button.danger { (label) } }
    }
}

pub fn hidden(fields: &[(&str, &str)]) -> Markup {
    html! { @for (name, value) in fields { input type="hidden" name=(name) value=(value); } }
}

/// Where the script puts what the host answers to a form.
pub fn outcome() -> Markup {
    html! { .outcome data-keep role="status" {} }
}

pub fn field(label: &str, name: &str, value: &str, placeholder: &str) -> Markup {
    html! { label { span { (label) } input name=(name) value=(value) placeholder=(placeholder) autocomplete="off"; } }
}

pub fn text_area(label: &str, name: &str, value: &str, placeholder: &str) -> Markup {
    html! { label.wide { span { (label) } textarea name=(name) rows="4" placeholder=(placeholder) { "\n" (value) } } }
}

/// Each option is a value and its label.
pub fn options<V: Display, L: Render>(
    chosen: &str,
    options: impl IntoIterator<Item = (V, L)>,
) -> Markup {
    html! { @for (value, label) in options { option value=(value) selected[value.to_string() == chosen] { (label) } } }
}

/// The script gives it the browser's time zone.
pub fn clock(time: Timestamp) -> Markup {
    html! { time.clock datetime=(time) { (time.strftime("%F %TZ")) } }
}

pub fn ago(time: Timestamp) -> Markup {
    let seconds = Timestamp::now().as_second() - time.as_second();
    let span = match seconds.abs() {
        ..60 => None,
        it @ ..3600 => Some(format!("{} min", it / 60)),
        it @ ..172_800 => Some(format!("{} h", it / 3600)),
        it => Some(format!("{} days", it / 86_400)),
    };
    html! {
        time datetime=(time) {
            @match (span, seconds < 0) {
                (None, false) => "just now",
                (None, true) => "within a minute",
                (Some(span), false) => { (span) " ago" }
                (Some(span), true) => { "in " (span) }
            }
        }
    }
}

pub fn duration(span: Duration) -> String {
    match span.as_secs_f64() {
        it if it < 0.001 => format!("{:.0} µs", it * 1e6),
        it if it < 1.0 => format!("{:.1} ms", it * 1e3),
        it if it < 120.0 => format!("{it:.1} s"),
        it => format!("{:.0} min", it / 60.0),
    }
}

pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn shortened(text: &str, length: usize) -> String {
    text.char_indices()
        .nth(length)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
