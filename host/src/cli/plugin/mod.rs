//! `pegboard plugin …`, for authors and for operators.

mod add;
mod asking;
mod author;
mod candidate;
mod dev;
mod draft;
mod progress;
mod remove;
mod summary;
mod update;

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use pegboard::Kind;
use pegboard::config::EntryKey;
use pegboard::control::{Order, Request};
use pegboard::home::Home;
use pegboard::terminal::inert_line;
use pegboard_projects::Language;

use super::client::{self, Found};
use super::output::{self, remark};
use super::{configure, status};

pub use summary::ungranted;

#[derive(Subcommand)]
pub enum Command {
    /// Make a project with one tool, a test and a README
    New {
        dir: PathBuf,
        #[arg(long, default_value = "rust", value_name = "rust|python|js")]
        lang: Language,
    },
    /// Build a project, and print the component's path
    Build {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Show a component's tools and needs; exits with 1 if clients would reject one
    Check {
        file: PathBuf,
        #[arg(long)]
        json: bool,
    },
    /// Rebuild a project on every save, and swap it in under connected clients
    Dev(dev::Options),
    /// Push a component to an OCI registry
    Publish {
        file: PathBuf,
        /// Such as oci://registry.example/you/hello:0.1.0
        reference: String,
    },
    /// Install from a path, an HTTPS URL or an OCI registry
    Add(add::Options),
    /// Show what has changed in remote plugins, and move their pins
    Update(update::Options),
    /// Take a plugin out of pegboard.toml
    Remove {
        key: EntryKey,
        /// Also delete what it has stored
        #[arg(long)]
        purge: bool,
    },
    /// Show each plugin and its state
    List {
        #[arg(long)]
        json: bool,
    },
    /// Show what a plugin asks for, is granted and is missing
    Show {
        key: EntryKey,
        #[arg(long)]
        json: bool,
    },
    /// Turn a plugin on in pegboard.toml
    Enable { key: EntryKey },
    /// Turn a plugin off in pegboard.toml
    Disable { key: EntryKey },
}

pub fn run(home: impl FnOnce() -> Result<Home>, command: Command) -> Result<()> {
    match command {
        Command::New { dir, lang } => author::new(&dir, lang),
        Command::Build { dir } => author::build(&dir),
        Command::Check { file, json } => author::check(&home()?, file, json),
        Command::Dev(options) => dev::run(&home()?, options),
        Command::Publish { file, reference } => author::publish(&home()?, file, &reference),
        Command::Add(options) => add::run(&home()?, options),
        Command::Update(options) => update::run(&home()?, options),
        Command::Remove { key, purge } => remove::run(&home()?, &key, purge),
        Command::List { json } => status::plugins(&home()?, json),
        Command::Show { key, json } => status::plugin(&home()?, &key, json),
        Command::Enable { key } => configure::switch_plugin(&home()?, &key, true),
        Command::Disable { key } => configure::switch_plugin(&home()?, &key, false),
    }
}

/// A reader that has gone must not end a change halfway, which would count as success.
fn say(text: impl AsRef<str>) -> Result<()> {
    output::say(text)
        .or_else(|error| if error.is::<output::ReaderGone>() { Ok(()) } else { Err(error) })
}

/// Returns once a running host has taken up what the files now say. False if it does not serve
/// the plugin.
fn tell_host(home: &Home, key: &EntryKey) -> Result<bool> {
    let request = Request::Order(Order::AwaitPlugin(key.clone()));
    let Found::Host(connection) = client::find(home, &request, &[])? else { return Ok(true) };
    let status = status::of(*connection)?;
    let own =
        status.sources.into_iter().find(|it| it.key == key.as_str() && it.kind == Kind::Plugin);
    let unready = own.filter(|it| it.state != "ready");
    for problem in unready.iter().flat_map(|it| &it.error).chain(&status.config_error) {
        remark(format!("warning: {}", inert_line(problem)));
    }
    Ok(unready.is_none())
}
