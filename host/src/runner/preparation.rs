//! The one function that prepares a run: first, resumed or scheduled, with any runtime.
//!
//! Invariant: a run is an ordinary caller, whose tools come from the gateway's one merge. Nothing
//! here assembles a list of servers, so no kind of run can lack the built-in one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pegboard_agents::KEY_VARIABLE;
use pegboard_store::{RunSession, Started};

use super::conduct::Record;
use super::worktree::Worktree;
use super::{itself, prompt};
use crate::access::keys::Loan;
use crate::config::Config;
use crate::config::runs::RunList;
use crate::config::secrets::Secrets;
use crate::gateway::{Caller, RunTie};
use crate::host::Host;
use crate::sources::log::Censor;
use crate::transport::http;

pub struct Prepared<'a> {
    pub list: RunList<'a>,
    pub caller: Arc<Caller>,
    /// Dropping it ends the key, and all that the run has in flight.
    pub key: Loan<'a>,
    pub url: &'a str,
    pub session: RunSession,
    pub worktree: Option<Worktree>,
    pub prompt: String,
    /// The runtime's own, with secrets filled in, and pegboard's.
    pub env: BTreeMap<String, OsString>,
    pub secrets: Secrets<'a>,
}

impl Prepared<'_> {
    /// Call it once all that the agent gets has been filled in.
    pub fn hide_secrets(&self, record: &Record) {
        let censor = Censor::new(&self.secrets.revealed);
        record.transcript.hide(censor.clone());
        self.caller.run.as_ref().map(|run| run.censor.set(censor));
    }
}

impl Host {
    pub(super) async fn prepare<'a>(
        self: &'a Arc<Self>,
        config: &'a Config,
        started: &Started,
    ) -> Result<Prepared<'a>> {
        let Started { task, run, resume } = started;
        let list = config
            .run_lists()
            .find(|it| *it.id == task.head.list)
            .context("its list no longer has a runtime")?;
        let (runtime, path) =
            (list.runtime.0.as_str(), config.search_path(&self.home, std::env::var_os("PATH")));
        let earlier = task.run.as_ref().and_then(|it| it.session.clone());
        let dir = earlier
            .as_ref()
            .map_or_else(|| self.home.resolve(list.dir), |it| it.dir.clone().into());
        match &earlier {
            Some(session) => {
                let remedy = format!("`pegboard task run {}` starts afresh", run.task);
                ensure!(
                    dir.is_dir(),
                    "{}, the folder in which its session began, is gone; bring it back, or {remedy}",
                    dir.display()
                );
                ensure!(
                    session.runtime == runtime,
                    "its session began with the runtime `{}`, and its list now has `{runtime}`; {remedy}",
                    session.runtime
                );
            }
            None => ensure!(
                dir.is_dir(),
                "{} is not a folder; create it, or correct `dir` under [lists.{}]",
                dir.display(),
                list.id
            ),
        }

        let mut secrets = Secrets::read(&self.home);
        let mut env = BTreeMap::from([("PATH".to_owned(), path.clone())]);
        for (name, value) in &list.runtime.1.env {
            env.insert(name.clone(), secrets.expand(value)?.into());
        }
        let in_worktree = earlier.as_ref().map_or(list.entry.worktree, |it| it.is_in_worktree);
        let worktree = match in_worktree {
            true => Some(self.worktree_for(started, &self.home.resolve(list.dir), path).await?),
            false => None,
        };
        let dir: PathBuf =
            worktree.as_ref().filter(|_| earlier.is_none()).map_or(dir, Worktree::working_dir);
        let session = earlier.unwrap_or_else(|| RunSession {
            id: uuid::Uuid::new_v4().to_string(),
            runtime: runtime.to_owned(),
            dir: dir.to_string_lossy().into_owned(),
            is_in_worktree: in_worktree,
            first_run: run.id,
        });

        let tie = RunTie::new(run, Arc::downgrade(&self.gateway));
        let caller = Arc::new(Caller::run(
            self.sandbox.tenant(),
            run,
            tie,
            list.profile.0.clone(),
            list.id.clone(),
            dir,
        ));
        let key = self.keys.lend(caller.clone())?;
        let url = self.runner.url.get_or_try_init(|| http::serve_runs(self)).await?;
        secrets.revealed.push(key.secret.clone());
        let own = [
            ("PEGBOARD_URL", url),
            (KEY_VARIABLE, &key.secret),
            ("PEGBOARD_TASK", &run.task.to_string()),
            ("PEGBOARD_SESSION", &session.id),
        ];
        env.extend(own.map(|(name, value)| (name.to_owned(), value.into())));
        env.extend(resume.as_ref().map(|_| ("PEGBOARD_RESUME".to_owned(), "1".into())));
        let prompt = match resume {
            Some(message) => prompt::to_resume(task, message),
            None => prompt::to_begin(&self.operations.read_as(&caller)?, task, worktree.is_some())?,
        };
        Ok(Prepared { list, caller, key, url, session, worktree, prompt, env, secrets })
    }

    pub(super) async fn note_session(&self, started: &Started, session: RunSession) -> Result<()> {
        Ok(self
            .operations
            .store()
            .note_session(itself(), &started.run, Some(session), None)
            .await?)
    }
}
