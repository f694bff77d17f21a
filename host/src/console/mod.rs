//! The operator's web console.
//!
//! Pages are rendered here, from the store and the roster. A change is a call through the gateway or
//! an order, as a command's is. The script posts forms, and fetches the page again when told to.

mod actions;
mod assets;
mod charts;
mod editing;
mod fields;
mod frame;
mod graph;
mod inspections;
mod live;
mod markdown;
mod pages;
mod widgets;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use http_body_util::{BodyExt, Limited};
use tokio::sync::watch;

use self::fields::Fields;
use crate::access::sign_ins::{SESSION_LIFETIME, Secrets, SignIns};
use crate::home::Home;
use crate::host::Host;
use crate::lines::MAX_MESSAGE;

const PROOF_HEADER: &str = "x-pegboard-proof";
const SIGN_IN_AGAIN: &str = "This browser is not signed in. Run `pegboard console` for a new link.";

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Console {
    pub sign_ins: SignIns,
    /// Differs between homes, since their hosts differ only in the port.
    cookie_name: String,
    /// As it was at the start; an upgrade leaves the process without one.
    program: PathBuf,
    inspections: inspections::Inspections,
    stirred: watch::Sender<()>,
}

impl Console {
    pub fn open(home: &Home) -> Result<Self> {
        let hash = blake3::hash(home.dir().as_os_str().as_encoded_bytes()).to_hex();
        Ok(Self {
            sign_ins: SignIns::read(home)?,
            cookie_name: format!("pegboard-{hash:.8}"),
            program: std::env::current_exe().unwrap_or_default(),
            inspections: Default::default(),
            stirred: Default::default(),
        })
    }

    /// Has open pages look again.
    pub fn stir(&self) {
        self.stirred.send_replace(());
    }

    fn cookies_in<'a>(&'a self, request: &'a Parts) -> impl Iterator<Item = &'a str> {
        let lines = request
            .headers
            .get_all(header::COOKIE)
            .iter()
            .flat_map(|it| it.as_bytes().split(|it| *it == b';'));
        let pairs = lines.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
        pairs.filter(|(name, _)| *name == self.cookie_name).map(|(_, value)| value)
    }
}

impl Host {
    pub async fn console_link(&self) -> Result<String> {
        let status = self.status_now().await;
        // The console's paths start at the root, which a proxy may not pass on.
        let public = status.public_url.filter(|it| it.matches('/').count() == 3);
        let endpoint =
            public.or(status.url).context("the host serves no HTTP; `pegboard status` says why")?;
        Ok(format!(
            "{}sign-in?token={}",
            endpoint.trim_end_matches("mcp"),
            self.console.sign_ins.new_token()?
        ))
    }
}

/// `None` for a request that is not the console's. `Host` and any `Origin` have been checked.
pub async fn serve(
    host: &Arc<Host>,
    request: &Parts,
    body: Body,
    is_secure: bool,
) -> Option<Response> {
    let path: Vec<_> = request.uri.path().split('/').filter(|it| !it.is_empty()).collect();
    let query = Fields::parse(request.uri.query().unwrap_or_default().as_bytes());
    let console = &host.console;
    let cookie = console.cookies_in(request).find(|it| console.sign_ins.may_read(it));
    // As with an MCP client over HTTP, a page cannot start the host.
    cookie.inspect(|_| host.visits.note_http());
    let mut response = match (&request.method, &*path, cookie) {
        (&Method::GET, ["assets", name], _) => assets::serve(name)?,
        (&Method::GET, ["sign-in"], _) => {
            sign_in(console, query.get("token"), cookie.is_some(), is_secure)
        }
        (&Method::GET, ["events"], Some(cookie)) => live::events(host.clone(), cookie.to_owned()),
        (&Method::GET, ["events"], None) => StatusCode::UNAUTHORIZED.into_response(),
        (&Method::GET, path, Some(_)) => pages::serve(host, pages::find(path)?, path, query).await,
        (&Method::GET, path, None) => pages::find(path).map(|_| signed_out(SIGN_IN_AGAIN))?,
        (&Method::POST, ["do", action @ ..], cookie) => {
            match authorized(console, request, cookie) {
                Ok(cookie) => match Limited::new(body, MAX_MESSAGE).collect().await {
                    Ok(body) => {
                        actions::perform(host, action, Fields::parse(&body.to_bytes()), cookie)
                            .await
                    }
                    Err(_) => actions::refusal(
                        StatusCode::PAYLOAD_TOO_LARGE,
                        "The form is larger than 16 MiB; send less.",
                    ),
                },
                Err((status, why)) => actions::refusal(status, why),
            }
        }
        _ => return None,
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(HeaderName::from_static(name))
            .or_insert(HeaderValue::from_static(value));
    }
    Some(response)
}

fn authorized<'a>(
    console: &Console,
    request: &Parts,
    cookie: Option<&'a str>,
) -> Result<&'a str, (StatusCode, &'static str)> {
    let proof =
        request.headers.get(PROOF_HEADER).and_then(|it| it.to_str().ok()).unwrap_or_default();
    match cookie.filter(|cookie| console.sign_ins.may_change(cookie, proof)) {
        None => Err((StatusCode::UNAUTHORIZED, SIGN_IN_AGAIN)),
        Some(_) if !request.headers.contains_key(header::ORIGIN) => {
            Err((StatusCode::FORBIDDEN, "A change must come from the console's own page."))
        }
        Some(cookie) => Ok(cookie),
    }
}

fn sign_in(console: &Console, token: &str, is_signed_in: bool, is_secure: bool) -> Response {
    match console.sign_ins.redeem(token) {
        Ok(Some(Secrets { cookie, proof })) => {
            let cookie = format!(
                "{}={cookie}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}",
                console.cookie_name,
                SESSION_LIFETIME.as_secs(),
                if is_secure { "; Secure" } else { "" }
            );
            ([(header::SET_COOKIE, cookie)], Redirect::to(&format!("/#proof={proof}")))
                .into_response()
        }
        Ok(None) if is_signed_in => Redirect::to("/").into_response(),
        Ok(None) => signed_out(
            "This link has been used, or is too old. Run `pegboard console` for a new one.",
        ),
        Err(why) => signed_out(&format!("The sign-in could not be saved: {why:#}")),
    }
}

fn signed_out(why: &str) -> Response {
    (StatusCode::UNAUTHORIZED, Html(frame::signed_out(why).into_string())).into_response()
}
