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

use anyhow::{Result, bail};
use clap::Subcommand;
use pegboard::config::EntryKey;
use pegboard::control::{Answer, Order, Request};
use pegboard::home::Home;
use pegboard_projects::Language;

use super::client::{self, Found};
use super::output::remark;
use super::{configure, status};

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
        /// Such as oci://ghcr.io/you/hello:0.1.0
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

/// Returns once a running host serves what the files now say.
fn tell_host(home: &Home, key: &EntryKey) -> Result<()> {
    let request = Request::Order(Order::AwaitPlugin(key.clone()));
    if let Found::Host(connection) = client::find(home, &request, &[])? {
        let Answer::Status(status) = connection.answer else {
            bail!("the host did not give its status")
        };
        let own =
            status.sources.into_iter().filter(|it| it.key == key.as_str() && it.state == "failed");
        for problem in own.filter_map(|it| it.error).chain(status.config_error) {
            remark(format!("warning: {problem}"));
        }
    }
    Ok(())
}
