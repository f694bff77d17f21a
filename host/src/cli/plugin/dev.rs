//! `plugin dev`. A build reaches `dist` only once it is known to load, and the host follows that
//! file, so a broken save leaves the last good version serving.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use pegboard::config::secrets::Secrets;
use pegboard::config::terms::Terms;
use pegboard::config::{Config, EntryKey};
use pegboard::home::Home;
use pegboard::install::Examined;
use pegboard_projects::Project;

use super::add::{self, Choices};
use super::candidate::{Bench, Candidate};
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
    let (mut log, mut key) = (Follower::from_end(home), None);
    loop {
        let (built_from, began) = (project.state_of_sources(), Instant::now());
        match rebuild(home, &bench, &dir, key.as_ref()) {
            Ok((examined, component)) => {
                let key = match key.clone().or(entry_for(home, &component)?) {
                    Some(known) => key.insert(known),
                    None => {
                        // With nothing to grant, there is nothing to agree to.
                        choices.yes |= examined.code.description().needs.is_empty();
                        let candidate = Candidate { examined, download: None };
                        key.insert(add::install(
                            home,
                            candidate,
                            &add::for_config(&component)?,
                            None,
                            &choices,
                        )?)
                    }
                };
                super::tell_host(home, key)?;
                say(format!(
                    "`{key}` is live after {:.1?}; watching for changes",
                    began.elapsed()
                ))?;
            }
            Err(why) => {
                remark(format!("error: {why:#}\nnothing was swapped; watching for changes"))
            }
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

fn rebuild(
    home: &Home,
    bench: &Bench,
    dir: &std::path::Path,
    key: Option<&EntryKey>,
) -> Result<(Examined, PathBuf)> {
    let built = Project::open(dir)?.build()?;
    let examined = bench.examine_file(built.path())?;
    if let Some(key) = key {
        let config = Config::read(home)?;
        let entry =
            config.plugins.get(key).context("its entry was removed; start `plugin dev` again")?;
        let permissions =
            examined.admit(key, Terms::of(home, &config, entry, &mut Secrets::read(home))?)?;
        summary::show_findings(&examined.findings(key))?;
        summary::show_ungranted(key, &permissions)?;
    }
    Ok((examined, built.keep()?))
}

fn entry_for(home: &Home, component: &std::path::Path) -> Result<Option<EntryKey>> {
    let (mut plugins, real) = (Config::read(home)?.plugins.into_iter(), component.canonicalize()?);
    let is_it = |source: &PathBuf| home.resolve(source).canonicalize().is_ok_and(|it| it == real);
    Ok(plugins.find(|(_, entry)| entry.source.as_ref().is_some_and(is_it)).map(|(key, _)| key))
}
