//! One module for each page.

mod audit;
pub mod connect;
pub mod inbox;
mod runs;
mod schedules;
mod source;
mod task;
mod task_form;
mod tasks;
mod tools;
pub mod trial;

use std::sync::Arc;

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use pegboard_store::{Error, Refusal};

use super::fields::Fields;
use super::frame;
use super::widgets::prose;
use crate::config::Config;
use crate::gateway::Roster;
use crate::host::Host;
use crate::transport::control::Status;

type Render = fn(&View) -> Result<Page>;

/// What a page is made from.
pub struct View {
    pub host: Arc<Host>,
    pub roster: Arc<Roster>,
    pub config: Arc<Config>,
    pub status: Status,
    /// The first and second parts of the path.
    pub section: String,
    pub subject: String,
    pub query: Fields,
}

pub struct Page {
    pub title: String,
    pub body: Markup,
    /// Whether it shows a log, the audit trail or a transcript.
    pub follows_files: bool,
}

impl Page {
    fn new(title: impl Into<String>, body: Markup) -> Self {
        Self { title: title.into(), body, follows_files: false }
    }

    fn following_files(self) -> Self {
        Self { follows_files: true, ..self }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NotFound(String);

pub fn find(path: &[&str]) -> Option<Render> {
    Some(match path {
        [] | ["tasks"] => tasks::page,
        ["tasks", _] => task::page,
        ["tools"] => tools::page,
        ["tools", _] => source::page,
        ["inbox"] => inbox::page,
        ["schedules"] => schedules::page,
        ["audit"] => audit::page,
        ["connect"] => connect::page,
        _ => return None,
    })
}

/// On another thread, so that no call waits for a page.
pub async fn serve(host: &Arc<Host>, render: Render, path: &[&str], query: Fields) -> Response {
    let [section, subject] = [0, 1].map(|it| path.get(it).copied().unwrap_or_default().to_owned());
    let (config, roster) = (host.config().await, host.gateway.roster());
    let view = View {
        host: host.clone(),
        status: host.status_of(&roster).await,
        roster,
        config,
        section,
        subject,
        query,
    };
    let rendered = tokio::task::spawn_blocking(move || {
        let (status, page) = render(&view).map_or_else(failure, |page| (StatusCode::OK, page));
        (status, Html(frame::around(&view, page).into_string()))
    });
    rendered.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}

fn failure(error: anyhow::Error) -> (StatusCode, Page) {
    let is_missing = error.is::<NotFound>()
        || error.is::<Refusal>()
        || matches!(error.downcast_ref(), Some(Error::Refused(_)));
    let (status, title) = if is_missing {
        (StatusCode::NOT_FOUND, "Not found")
    } else {
        (StatusCode::INTERNAL_SERVER_ERROR, "This page cannot be shown")
    };
    let body = html! { .empty { h1 { (title) } p { (prose(&format!("{error:#}"))) } p { a href="/" { "Back to the tasks" } } } };
    (status, Page::new(title, body))
}
