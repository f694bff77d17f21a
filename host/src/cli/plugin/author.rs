//! `plugin new`, `build`, `check` and `publish`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pegboard::home::Home;
use pegboard::install::Severity;
use pegboard_projects::{Language, Project};
use pegboard_registry::{Artifact, Digest, Remote};
use serde_json::{Value, json};

use super::candidate::{self, Bench};
use super::{progress, summary};
use crate::cli::output::{self, say};

pub fn new(dir: &Path, language: Language) -> Result<()> {
    let project = Project::create(dir, language)?;
    let dir = dir.to_string_lossy();
    say(format!(
        "made `{}`, with the tool `greet`; to try it:\n  cd {}\n  pegboard plugin dev",
        project.name(),
        shlex::try_quote(&dir)?
    ))
}

pub fn build(dir: &Path) -> Result<()> {
    output::data(&Project::open(dir)?.build()?.keep()?.to_string_lossy())
}

pub fn check(home: &Home, file: PathBuf, json: bool) -> Result<()> {
    let examined = Bench::new(home)?.examine_file(&file)?;
    let name = candidate::name_of(&examined, &file.to_string_lossy());
    let key = candidate::key_from(&name).or_else(|_| candidate::key_from("plugin"))?;
    let (findings, description) = (examined.findings(&key), examined.code.description());
    if json {
        let needs = description.needs.iter().map(|need| {
            json!({"capability": need.capability, "detail": serde_json::from_str::<Value>(&need.detail).ok()})
        });
        output::json(&json!({
            "name": name,
            "version": description.version,
            "plain": examined.code.is_plain(),
            "bytes": examined.bytes,
            "digest": Digest(examined.code.digest()),
            "tools": examined.tools,
            "needs": needs.collect::<Value>(),
            "findings": findings,
        }))?;
    } else {
        summary::show(&examined, true)?;
        say(if findings.is_empty() { "\nno problems found" } else { "" })?;
        summary::show_findings(&findings)?;
    }
    let errors = findings.iter().filter(|it| it.severity == Severity::Error).count();
    ensure!(errors == 0, "clients would not get all of its tools; mend the errors above");
    Ok(())
}

pub fn publish(home: &Home, file: PathBuf, reference: &str) -> Result<()> {
    ensure!(
        reference.starts_with("oci://"),
        "only a registry can be published to; name one, as in oci://registry.example/you/hello:0.1.0"
    );
    let (remote, bench) = (reference.parse::<Remote>()?, Bench::new(home)?);
    let examined = bench.examine_file(&file)?;
    let component =
        std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    ensure!(
        Digest::of(&component).0 == examined.code.digest(),
        "{} changed meanwhile; try again",
        file.display()
    );
    let artifact = Artifact {
        component,
        name: candidate::name_of(&examined, &file.to_string_lossy()),
        version: examined.code.description().version.clone(),
    };
    let manifest = bench.runtime.block_on(pegboard_registry::publish(
        &remote,
        artifact,
        &progress::of_transfer("uploading"),
    ))?;
    say(format!("published {} as {remote}", summary::heading(&examined)))?;
    let (place, name) = reference.rsplit_once('/').unwrap_or_default();
    say(format!("{place}/{}@{manifest}", name.split([':', '@']).next().unwrap_or(name)))
}
