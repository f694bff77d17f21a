//! `plugin dev`. A build reaches `dist` only once it is known to load, and the host follows that
//! file, so a broken save leaves the last good version serving.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use pegboard::config::{Config, EntryKey};
use pegboard::home::Home;
use pegboard::install::Examined;
use pegboard_projects::{Built, Project};

use super::add::{self, Choices};
use super::candidate::{Bench, Candidate};
use super::draft::Draft;
use super::summary;
use crate::cli::logs::Follower;
use crate::cli::output::{remark, say};

const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Options {
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    choices: Choices,
}

pub fn run(home: &Home, Options { dir, mut choices }: Options) -> Result<()> {
    let (bench, project) = (Bench::new(home)?, Project::open(&dir)?);
    project.check_tools()?;
    let (mut log, mut key) = (Follower::from_end(home), entry_for(home, &project.component())?);
    if let Some((known, wanted)) = key.as_ref().zip(choices.key.as_ref()) {
        ensure!(
            known == wanted,
            "this project runs as `{known}` already; leave out --key, or remove that entry"
        );
    }
    loop {
        let (built_from, began) = (project.state_of_sources(), Instant::now());
        match Project::open(&dir)
            .and_then(|it| it.build())
            .and_then(|it| Ok((bench.examine_file(it.path())?, it)))
        {
            Ok((examined, built)) if key.is_none() => {
                // With nothing to grant, there is nothing to agree to.
                choices.yes |= examined.code.description().needs.is_empty();
                let (candidate, source) =
                    (Candidate { examined, download: None }, add::for_config(&built.keep()?)?);
                report(
                    home,
                    key.insert(add::install(home, candidate, &source, None, &choices)?),
                    began,
                )?;
                choices.settings.clear();
            }
            build => match build
                .and_then(|it| swap(home, key.as_ref().context("it has no entry")?, it, &choices))
            {
                Ok(()) => {
                    key.iter().try_for_each(|key| report(home, key, began))?;
                    choices.settings.clear();
                }
                Err(why) => {
                    remark(format!("error: {why:#}\nnothing was swapped; watching for changes"))
                }
            },
        }
        let mut seen = built_from;
        // A save may take several writes, so wait for two looks that agree.
        loop {
            std::thread::sleep(POLL);
            key.iter().try_for_each(|key| log.show_new(key))?;
            let now = project.state_of_sources();
            if now == std::mem::replace(&mut seen, now) && now != built_from {
                break;
            }
        }
    }
}

/// Asks for what a new build requires and the entry lacks.
fn swap(
    home: &Home,
    key: &EntryKey,
    (examined, built): (Examined, Built),
    choices: &Choices,
) -> Result<()> {
    summary::show_findings(&examined.findings(key))?;
    let mut draft = Draft::new(home, key);
    draft.ask_for_settings(&examined, &choices.settings)?;
    draft.ask_for_credentials(&examined)?;
    let permissions = draft.commit(Candidate { examined, download: None }, |_| Ok(()))?;
    built.keep()?;
    summary::show_ungranted(key, &permissions)
}

fn report(home: &Home, key: &EntryKey, began: Instant) -> Result<()> {
    let is_on = super::tell_host(home, key)?
        && Config::read(home)?.plugins.get(key).is_some_and(|it| it.enabled);
    let state = if is_on { "is live" } else { "is off or has failed, and is built" };
    say(format!("`{key}` {state} after {:.1?}; watching for changes", began.elapsed()))
}

fn entry_for(home: &Home, component: &Path) -> Result<Option<EntryKey>> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let is_it = |source: &PathBuf| real(&home.resolve(source)) == real(component);
    let mut plugins = Config::read(home)?.plugins.into_iter();
    Ok(plugins.find(|(_, entry)| entry.source.as_ref().is_some_and(is_it)).map(|(key, _)| key))
}
