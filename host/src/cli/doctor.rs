//! `doctor`. It starts no host, since a host would expire leases, fire schedules and launch runs.

mod files;

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use pegboard::config::terms::Terms;
use pegboard::config::{Config, EntryKey};
use pegboard::control::{Answer, Request, SourceStatus, Status};
use pegboard::home::Home;
use pegboard::install::{Examiner, Lock, Supply};
use pegboard::{Kind, access};
use pegboard_store::Checkup;
use serde::Serialize;
use tokio::runtime::Runtime;

use super::check::{self, Area, Warning};
use super::client::{self, Found};
use super::output::{self, say};
use super::{plugin, status};

#[derive(Default, Serialize)]
struct Report {
    problems: Vec<Warning>,
    /// What is worth knowing, and may well be meant.
    notes: Vec<Warning>,
    /// How many were checked.
    tasks: Option<u64>,
}

pub fn run(home: &Home, json: bool) -> Result<ExitCode> {
    let mut report = Report::default();
    files::check(home).for_each(|outcome| report.take(Area::Home, outcome));
    let examiner = Examiner::new(home)?;
    for outcome in access::check_files(home, examiner.sandbox().clone()) {
        report.take(Area::Home, outcome);
    }
    report.take(Area::Plugins, Lock::read(home).map(drop));
    let outcome = report.config(home, &examiner);
    report.take(Area::Config, outcome);
    let outcome = report.host(home);
    // A host that gave no status would not check the file either.
    let checkup = if outcome.is_ok() { database(home) } else { check_file(home) };
    report.take(Area::Host, outcome);
    let outcome = checkup.map(|checkup| report.checkup(checkup));
    report.take(Area::Database, outcome.with_context(|| home.database().display().to_string()));

    report.problems.sort_by_key(|it| it.area);
    if json { output::json(&report) } else { report.show() }?;
    Ok(if report.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Report {
    fn take(&mut self, area: Area, outcome: Result<()>) {
        self.problems.extend(outcome.err().map(|why| Warning::new(area, format!("{why:#}"))));
    }

    fn config(&mut self, home: &Home, examiner: &Examiner) -> Result<()> {
        let config = Config::read(home).inspect_err(|_| {
            for area in [Area::Plugins, Area::Servers, Area::Runtimes] {
                self.notes.push(Warning::new(area, "not checked, for want of a valid config"));
            }
        })?;
        let runtime = pegboard::process::runtime()?;
        let warnings = check::warnings(home, &config, |key, supply, terms| {
            self.plugin(home, (&runtime, examiner), key, &supply, terms)
        })?;
        self.problems.extend(warnings);
        Ok(())
    }

    fn plugin(
        &mut self,
        home: &Home,
        (runtime, examiner): (&Runtime, &Examiner),
        key: &EntryKey,
        supply: &Supply,
        terms: Terms,
    ) -> Result<()> {
        ensure!(
            !matches!(supply, Supply::Remote(_)),
            "it has not been downloaded and checked; run `pegboard plugin update {key}`"
        );
        let examine =
            async { examiner.examine(&supply.obtain(home, key, examiner.sandbox()).await?).await };
        let examined = match runtime.block_on(examine) {
            Ok(examined) => examined,
            Err(error) => bail!(supply.explain(&error)),
        };
        let permissions = examined.admit(key, terms)?;
        // Granting only a part, such as reading without writing, is a choice.
        let is_idle = permissions.standings().iter().all(|it| it.missing == it.asked);
        let lacks = plugin::ungranted(key, &permissions)
            .map(|lack| Warning::new(Area::Plugins, format!("plugin `{key}`: {lack}")));
        if is_idle { &mut self.problems } else { &mut self.notes }.extend(lacks);
        Ok(())
    }

    fn host(&mut self, home: &Home) -> Result<()> {
        let Found::Host(connection) = client::find(home, &Request::Status, &[])? else {
            let text = "none is running, so no server was tried; `pegboard status` starts one";
            self.notes.push(Warning::new(Area::Host, text));
            return Ok(());
        };
        let Status { sources, config_error, warnings, .. } = status::of(*connection)?;
        let is_told = self.problems.iter().any(|it| it.area == Area::Config);
        let warnings = warnings.into_iter().chain(config_error.filter(|_| !is_told));
        self.problems.extend(warnings.map(|text| Warning::new(Area::Host, text)));
        sources.into_iter().for_each(|source| self.source(source));
        Ok(())
    }

    fn source(&mut self, SourceStatus { key, kind, state, error, profile, .. }: SourceStatus) {
        let area = if kind == Kind::Server { Area::Servers } else { Area::Plugins };
        let name = check::name_of(kind, &key, profile.as_ref());
        let is_told = self.problems.iter().any(|it| it.text.starts_with(&format!("{name}:")));
        let warning = |text| Warning::new(area, format!("{name}: {text}"));
        match (&*state, error) {
            ("failed", Some(why)) if !is_told => {
                self.problems.push(warning(format!("{why}; `pegboard logs {key}` may say more")))
            }
            ("ready", Some(why)) => self.notes.push(warning(why)),
            ("starting", _) => self.notes.push(warning("it is still starting".to_owned())),
            _ => {}
        }
    }

    fn checkup(&mut self, Checkup { tasks, mut faults, further_faults }: Checkup) {
        faults.extend((further_faults > 0).then(|| format!("and {further_faults} more faults")));
        self.problems.extend(faults.into_iter().map(|text| Warning::new(Area::Database, text)));
        self.tasks = Some(tasks);
    }

    fn show(&self) -> Result<()> {
        for area in Area::ALL {
            let found = [("problem", &self.problems), ("note", &self.notes)];
            let mut lines: Vec<_> = (found.into_iter())
                .flat_map(|(grade, all)| all.iter().map(move |it| (grade, it)))
                .filter(|(_, it)| it.area == area)
                .map(|(grade, it)| format!("{grade}: {}", it.text))
                .collect();
            lines.extend(lines.is_empty().then(|| "ok".to_owned()));
            say(format!("{area:<10}{}", lines.join("\n").replace('\n', "\n          ")))?;
        }
        say(match self.problems.len() {
            0 => "\nno problems".to_owned(),
            1 => "\n1 problem".to_owned(),
            count => format!("\n{count} problems"),
        })
    }
}

/// Has the host check it, or else checks it here.
fn database(home: &Home) -> Result<Checkup> {
    let path = home.database();
    let modified = || path.metadata().and_then(|it| it.modified()).ok();
    loop {
        match client::find(home, &Request::Check, &[])? {
            Found::Host(mut connection) => match connection.next_answer()? {
                Answer::Checked(checkup) => return Ok(checkup),
                _ => bail!("the host did not check it; run `pegboard stop`, and try again"),
            },
            Found::Vacancy(lock) => {
                let before = modified();
                // No client should wait for this. If one starts a host meanwhile, that is asked.
                drop(lock);
                let outcome = check_file(home);
                if modified() == before {
                    return outcome;
                }
            }
        }
    }
}

fn check_file(home: &Home) -> Result<Checkup> {
    let path = &home.database();
    if !path.try_exists()? {
        ensure!(
            !home.id_ceiling().exists(),
            "it is gone, though this home has had tasks; put it back, `pegboard restore` a backup or `pegboard import` an export. A host would start empty"
        );
        return Ok(Checkup::default());
    }
    Ok(Checkup::of_file(path, pegboard_sandbox::storage_cost)?)
}
