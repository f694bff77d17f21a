//! `connect` and `console`: how clients and browsers get to the host.

use anyhow::{Context, Result, bail, ensure};
use pegboard::config::profile::no_such_profile;
use pegboard::config::{Config, Name};
use pegboard::connect::{Client, KEEP_SERVING, Snippet};
use pegboard::control::{Answer, Order, Request};
use pegboard::home::Home;

use super::output::{self, remark};
use super::{client, keys, status};

#[derive(clap::Args)]
pub struct Options {
    client: Client,
    /// Over HTTP, with a new key for that client
    #[arg(long)]
    http: bool,
    #[arg(long, value_name = "P", default_value_t)]
    profile: Name,
}

#[derive(clap::Args)]
pub struct ConsoleOptions {
    /// Print the link instead, which works once and for five minutes
    #[arg(long)]
    print: bool,
    /// Sign every browser out
    #[arg(long, conflicts_with = "print")]
    sign_out: bool,
}

pub fn show(home: &Home, Options { client, http, profile }: Options) -> Result<()> {
    let Snippet { file, text } = if http {
        let status = status::of(client::ask(home, &Request::Status, &[])?)?;
        let url = status
            .public_url
            .or(status.url)
            .context("the host serves no HTTP; `pegboard status` says why")?;
        let key = keys::issue(home, client.free_key_name(&keys::list(home)?), profile, None)?;
        remark(KEEP_SERVING);
        client.over_http(&url, &key)?
    } else {
        ensure!(
            profile.is_default() || Config::read(home)?.profiles.contains_key(&profile),
            no_such_profile(&profile)
        );
        client.over_stdio(&std::env::current_exe()?, home, &profile)?
    };
    file.inspect(|file| remark(format!("Merge this into {file}:")));
    output::data(&text)
}

pub fn console(home: &Home, ConsoleOptions { print, sign_out }: ConsoleOptions) -> Result<()> {
    if sign_out {
        client::order(home, Order::EndConsoleSessions)?;
        return output::say("every browser is signed out");
    }
    let Answer::Link(link) = client::order(home, Order::ConsoleLink)? else {
        bail!("the host gave no link")
    };
    if !print {
        pegboard::process::open_in_browser(&link);
        remark("Opening the console. If no browser opens, follow this link, which works once:");
    }
    output::data(&link)
}
