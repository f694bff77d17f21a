//! Scripted HTTP. Nothing here opens a socket.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value;

use super::Host;
use super::state::{self, Script};
use crate::http::{HeaderMap, Method, Response, StatusCode, Url, check_size, header};
use crate::{Context, Result, ensure};

/// A request that the plugin sent. Each redirect leads to another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Such as `GET`.
    pub method: Method,
    /// With its query.
    pub url: Url,
    /// Those that the plugin set.
    pub headers: HeaderMap,
    /// Empty if there was none.
    pub body: Vec<u8>,
}

/// A scripted response.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    /// A response with no headers.
    ///
    /// # Panics
    ///
    /// If `status` does not have three digits.
    #[track_caller]
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        let status = StatusCode::from_u16(status).expect("a status has three digits");
        Self { status, headers: HeaderMap::new(), body: body.into() }
    }

    /// A 200 response with this JSON.
    pub fn json(body: Value) -> Self {
        Self::new(200, body.to_string()).header("content-type", "application/json")
    }

    /// Adds a header.
    ///
    /// # Panics
    ///
    /// If HTTP does not allow the name or the value.
    #[track_caller]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let name: header::HeaderName = name.parse().expect("a header's name is one token");
        self.headers.append(name, value.parse().expect("a header's value is one line"));
        self
    }
}

/// # HTTP, with the feature `http`
impl Host {
    /// Answers every request with this method and URL. A `url` without a query matches any query,
    /// and the latest script that matches is used.
    ///
    /// An `Err` from `script` stands for a network that fails.
    ///
    /// # Panics
    ///
    /// If `url` is not an absolute URL.
    #[track_caller]
    pub fn on_request(
        &self,
        method: impl AsRef<str>,
        url: &str,
        script: impl FnMut(&Request) -> Result<Reply> + 'static,
    ) {
        let url = Url::parse(url).expect("script a whole URL, such as https://api.example/items");
        let method = method.as_ref().to_ascii_uppercase();
        let route = Route { method, url, script: Rc::new(RefCell::new(script)) };
        self.state.borrow_mut().web.routes.push(route);
    }

    /// The requests that the plugin sent, oldest first, with those that failed.
    pub fn requests(&self) -> Vec<Request> {
        self.state.borrow().web.requests.clone()
    }
}

#[derive(Default)]
pub struct Web {
    routes: Vec<Route>,
    requests: Vec<Request>,
}

struct Route {
    method: String,
    url: Url,
    script: Script<Request, Reply>,
}

impl Route {
    fn matches(&self, Request { method, url, .. }: &Request) -> bool {
        *method == *self.method
            && (self.url.origin(), self.url.path()) == (url.origin(), url.path())
            && self.url.query().is_none_or(|query| url.query() == Some(query))
    }
}

pub fn exchange(method: &Method, url: Url, headers: &HeaderMap, body: &[u8]) -> Result<Response> {
    let request = Request {
        method: method.clone(),
        url: url.clone(),
        headers: headers.clone(),
        body: body.to_owned(),
    };
    let script = state::with(|host| {
        host.web.requests.push(request.clone());
        ensure!(
            host.declares_host(&url),
            "the request to {url} is denied; declare it in plugin! with `.needs_hosts([\"{}\"])`",
            url.host_str().unwrap_or_default()
        );
        let route = host.web.routes.iter().rfind(|route| route.matches(&request));
        route.map(|route| route.script.clone()).with_context(|| {
            format!("the request to {url} is not scripted; in the test, add `host.on_request(\"{method}\", \"{url}\", |request| Ok(Reply::new(200, \"…\")))`")
        })
    })?;
    let Reply { status, headers, body } =
        script.borrow_mut()(&request).with_context(|| format!("the request to {url} failed"))?;
    check_size(&body).with_context(|| format!("reading {url}"))?;
    Ok(Response { url, status, headers, body })
}
