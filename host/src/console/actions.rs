//! What the forms do. The answer is JSON, with markup for the form to show.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use clap::ValueEnum;
use maud::{Markup, html};
use pegboard_store::TaskId;
use serde_json::{Value, json};

use super::editing;
use super::fields::{ARGUMENT, Fields};
use super::pages::{connect, trial};
use super::widgets::{prose, verbatim};
use crate::OPERATOR;
use crate::config::Name;
use crate::config::edit::{self, Switch};
use crate::config::server::ServerId;
use crate::connect::Client;
use crate::gateway::{Call, Caller, Via};
use crate::host::Host;
use crate::tool::{Outcome, Step};
use crate::transport::control::Order;

/// Another edit may land between reading a task and saving it.
const SAVE_ATTEMPTS: usize = 5;

#[derive(Default)]
struct Reply {
    status: StatusCode,
    shown: Option<Markup>,
    /// For each field in conflict, the value to begin from now.
    theirs: BTreeMap<String, String>,
}

impl Reply {
    fn showing(markup: Markup) -> Self {
        Self { shown: Some(markup), ..Self::default() }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let body = json!({"html": self.shown.map(Markup::into_string), "theirs": self.theirs});
        (self.status, [(header::CONTENT_TYPE, "application/json")], body.to_string())
            .into_response()
    }
}

pub fn refusal(status: StatusCode, why: &str) -> Response {
    Reply { status, ..Reply::showing(html! { p.problem { (prose(why)) } }) }.into_response()
}

pub async fn perform(host: &Arc<Host>, action: &[&str], form: Fields, cookie: &str) -> Response {
    let order = async |order| host.obey(order).await.map(|_| Reply::default());
    let id = || form.get("id").to_owned();
    let reply = async {
        match action {
            ["call", tool] => use_tasks(host, tool, &form).await.map(|_| Reply::default()),
            ["add-task"] => add_task(host, &form).await,
            ["edit-task"] => edit_task(host, &form).await,
            ["save-schedule"] => save_schedule(host, &form).await,
            ["try"] => try_tool(host, &form).await,
            ["switch"] => switch(host, &form).await,
            ["connect"] => issue_key(host, &form).await,
            ["restart"] => order(Order::Restart(server_in(&form)?)).await,
            ["approve"] => {
                order(Order::Approve { id: id(), always: form.get("always") == "true" }).await
            }
            ["deny"] => order(Order::Deny(id())).await,
            ["revoke-rule"] => order(Order::RevokeRule(id())).await,
            ["revoke-key"] => {
                order(Order::RevokeKey(id().parse().map_err(anyhow::Error::msg)?)).await
            }
            ["fire"] => order(Order::Fire(id())).await,
            ["clear-inbox"] => order(Order::ClearInbox(id().parse()?)).await,
            ["confirm"] => Ok(Reply::default()),
            ["sign-out"] => host.console.sign_ins.end(Some(cookie)).map(|()| Reply::default()),
            _ => bail!("the console has no such action; reload the page"),
        }
    };
    let reply = reply.await;
    host.console.stir();
    reply.map_or_else(
        |why| refusal(StatusCode::UNPROCESSABLE_ENTITY, &format!("{why:#}")),
        Reply::into_response,
    )
}

/// Without a profile, it is the operator, whom none limits.
pub fn caller(host: &Host, profile: Option<Name>) -> Result<Arc<Caller>> {
    host.check_standing(profile.as_ref(), None)?;
    let caller =
        Caller::connection(host.sandbox.tenant(), Via::Console, profile, None, Vec::new())?;
    caller.identity.introduce(OPERATOR);
    Ok(Arc::new(caller))
}

pub fn profile_in(fields: &Fields, name: &str) -> Result<Option<Name>> {
    fields.given(name).map(str::parse).transpose().map_err(anyhow::Error::msg)
}

async fn call(host: &Host, caller: Arc<Caller>, tool: &str, form: &Fields) -> Result<Outcome> {
    let route = host.gateway.map(&caller).map_err(|it| anyhow!(it.message))?.route(None, tool);
    let arguments = match (form.given("json"), route) {
        (Some(json), _) => {
            serde_json::from_str(json).context("the arguments are not a JSON object")?
        }
        (None, Some(route)) => {
            form.arguments(&route.source.tools()[route.position].listed.input_schema)
        }
        // The gateway says why there is no such tool.
        (None, None) => Default::default(),
    };
    match host
        .gateway
        .call(Call::by(caller), None, tool, arguments)
        .await
        .map_err(|it| anyhow!(it.message))?
    {
        Step::Done(outcome) => Ok(outcome),
        Step::Asks(_) => bail!("the tool has a question for the user; call it from an MCP client"),
    }
}

async fn use_tasks(host: &Host, tool: &str, form: &Fields) -> Result<Value> {
    let outcome = call(host, caller(host, None)?, &format!("tasks__{tool}"), form).await?;
    let result: Value = serde_json::from_str(&outcome.text()).unwrap_or_default();
    if outcome.is_error {
        bail!(result["error"].as_str().map_or_else(|| outcome.text(), str::to_owned));
    }
    Ok(result)
}

async fn add_task(host: &Host, form: &Fields) -> Result<Reply> {
    let task = use_tasks(host, "add_task", form).await?;
    let id = task["id"].as_str().unwrap_or_default();
    Ok(Reply::showing(html! { p { "Added " a href={ "/tasks/" (id) } { (id) } "." } }))
}

async fn edit_task(host: &Host, form: &Fields) -> Result<Reply> {
    let id: TaskId = form.get("a.taskId").parse()?;
    let read = || host.operations.read()?.task(id);
    for _ in 0..SAVE_ATTEMPTS {
        let task = read()?;
        if let Some(conflict) = conflict(editing::of_task(&task), form) {
            return Ok(conflict);
        }
        let pinned = form.with("a.ifVersion", &task.head.version.to_string());
        match use_tasks(host, "update_task", &pinned).await {
            Err(_) if read()?.head.version != task.head.version => {}
            saved => return saved.map(|_| Reply::default()),
        }
    }
    bail!("{id} keeps changing, so nothing is saved yet; save again")
}

fn conflict(present: editing::Texts, form: &Fields) -> Option<Reply> {
    let theirs = Some(editing::conflicts(present, form)).filter(|it| !it.is_empty())?;
    let shown = html! {
        .problem {
            p { "Someone changed this while you were editing, so nothing is saved yet. \
                 Your text is still above. Work theirs into it, and save again." }
            dl { @for (field, text) in &theirs {
                dt { "Their " (field.trim_start_matches(ARGUMENT)) }
                dd { (verbatim(text)) }
            } }
        }
    };
    Some(Reply { status: StatusCode::CONFLICT, shown: Some(shown), theirs })
}

async fn save_schedule(host: &Host, form: &Fields) -> Result<Reply> {
    let present = host.operations.read()?.schedule(form.get("a.scheduleId"));
    if form.given("new").is_some() {
        ensure!(
            present.is_err(),
            "a schedule has that name already; choose another, or edit that one"
        );
    } else if let Some(conflict) = conflict(editing::of_schedule(&present?), form) {
        return Ok(conflict);
    }
    let mut arguments = form.without("a.when");
    if let Some(when) = form.given("a.when") {
        let is_interval = humantime::parse_duration(when).is_ok() || !when.contains([' ', '@']);
        arguments = arguments.with(if is_interval { "a.interval" } else { "a.cron" }, when);
    }
    if form.find("a.timeZone").is_some_and(|it| it.trim().is_empty()) {
        arguments = arguments.with("a.timeZone", &host.operations.default_zone());
    }
    use_tasks(host, "set_schedule", &arguments).await.map(|_| Reply::default())
}

async fn try_tool(host: &Host, form: &Fields) -> Result<Reply> {
    let (caller, began) = (caller(host, profile_in(form, "as")?)?, std::time::Instant::now());
    let outcome = call(host, caller, form.get("tool"), form).await?;
    Ok(Reply::showing(trial::result(&outcome, began.elapsed())))
}

fn server_in(form: &Fields) -> Result<ServerId> {
    Ok(ServerId {
        profile: profile_in(form, "of")?,
        key: form.get("key").parse().map_err(anyhow::Error::msg)?,
    })
}

async fn switch(host: &Arc<Host>, form: &Fields) -> Result<Reply> {
    let (id, home, enabled) = (server_in(form)?, host.home.clone(), form.get("enabled") == "true");
    let which =
        if form.get("kind") == "plugin" { Switch::Plugin(id.key) } else { Switch::Server(id) };
    tokio::task::spawn_blocking(move || edit::switch(&home, &which, enabled)).await??;
    host.refresh().await;
    Ok(Reply::default())
}

async fn issue_key(host: &Arc<Host>, form: &Fields) -> Result<Reply> {
    let client = Client::from_str(form.get("client"), true).map_err(anyhow::Error::msg)?;
    let (status, profile) =
        (host.status_now().await, profile_in(form, "profile")?.unwrap_or_default());
    let url = status.public_url.or(status.url).context("the host serves no HTTP")?;
    let name = client.free_key_name(&host.keys.list());
    let crate::control::Answer::Key(key) =
        host.obey(Order::NewKey { name, profile, list: None }).await?
    else {
        bail!("the host issued no key")
    };
    Ok(Reply::showing(connect::with_new_key(&client.over_http(&url, &key)?)))
}
