//! The `fetch` plugin: web pages as Markdown, and HTTP APIs as they answer.

mod body;
mod get;
mod markdown;
mod request;
mod table;

const USER_AGENT: &str = concat!("pegboard-fetch/", env!("CARGO_PKG_VERSION"));

pegboard_sdk::plugin!(get::get, request::request; |plugin| plugin.needs_hosts(["*"]));
