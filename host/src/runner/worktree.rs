//! A git worktree and branch for each task.
//!
//! The agent can write every file in its worktree, and git runs as the operator. So git is told
//! where the repository is, and runs no hooks.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pegboard_store::{Started, TaskHead};
use tokio::io::AsyncReadExt;

use super::itself;
use crate::config::contact::Program;
use crate::host::Host;
use crate::process::{self, Watched};

const SETTINGS: [&str; 3] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "commit.gpgSign=false"];
const MAX_OUTPUT: u64 = 1 << 20;

pub struct Worktree {
    git: Git,
    branch: String,
    /// Of the list's folder in its repository.
    prefix: String,
}

#[derive(Clone)]
struct Git {
    dir: PathBuf,
    env: Vec<(&'static str, OsString)>,
}

impl Host {
    /// The one that an earlier run of the task made, or a new one.
    pub(super) async fn worktree_for(
        &self,
        Started { task, run, .. }: &Started,
        dir: &Path,
        path: OsString,
    ) -> Result<Worktree> {
        let mut git = Git { dir: dir.to_owned(), env: vec![("PATH", path)] };
        let unusable = || {
            format!(
                "`worktree` needs {} to be in a git repository that has a commit",
                dir.display()
            )
        };
        git.run(&["rev-parse", "--verify", "HEAD"]).await.with_context(unusable)?;
        let prefix = git.run(&["rev-parse", "--show-prefix"]).await?;
        let common = dir.join(git.run(&["rev-parse", "--git-common-dir"]).await?);
        if git.run(&["config", "user.email"]).await.is_err()
            || git.run(&["config", "user.name"]).await.is_err()
        {
            git.env.extend(
                ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|name| (name, "pegboard".into())),
            );
            git.env.extend(
                ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"]
                    .map(|name| (name, "pegboard@localhost".into())),
            );
        }

        let folder_of =
            |branch: &str| self.home.worktrees_dir().join(branch.trim_start_matches("pegboard/"));
        let branch = match (
            task.run.as_ref().and_then(|it| it.branch.clone()),
            format!("pegboard/{}", run.task),
        ) {
            (Some(own), _) => own,
            // Another home's task may have had the same id.
            (None, usual) if git.has_branch(&usual).await || folder_of(&usual).exists() => {
                format!("{usual}-{}", run.id)
            }
            (None, usual) => usual,
        };
        self.operations.store().note_session(itself(), run, None, Some(branch.clone())).await?;
        let folder = folder_of(&branch);
        let text = folder.to_str().context("the path of pegboard's home is not UTF-8; move it")?;
        let mut earlier = Vec::new();
        let before = self.operations.read()?.branches_before(&task.head)?;
        for other in before.into_iter().filter(|_| !run.is_resumed) {
            earlier.extend(git.has_branch(&other).await.then_some(other));
        }
        let is_new = !folder.exists() && !git.has_branch(&branch).await;
        if !folder.exists() {
            let start = earlier.first().map_or("HEAD", String::as_str);
            match is_new {
                true => git.run(&["worktree", "add", "-b", &branch, text, start]).await?,
                // Forced, because git still has the branch down for the folder that was deleted.
                false => git.run(&["worktree", "add", "--force", text, &branch]).await?,
            };
        }

        let mut inside = Git { dir: folder.clone(), ..git.clone() };
        inside.env.extend([
            ("GIT_DIR", git_dir_of(&common, &folder)?.into()),
            ("GIT_WORK_TREE", folder.clone().into()),
        ]);
        // Also in an old worktree: its first run may have been cut short, or dependencies added.
        for other in &earlier {
            let Err(error) = inside.run(&["merge", "--no-edit", "--ff", other]).await else {
                continue;
            };
            let _ = inside.run(&["merge", "--abort"]).await;
            if is_new {
                git.run(&["worktree", "remove", "--force", text]).await?;
                git.run(&["branch", "-D", &branch]).await?;
            }
            let remedy = match is_new {
                true => format!("merge its other dependencies' branches into {other}"),
                false => format!("merge it in {text}"),
            };
            bail!(
                "there is a conflict with {other}; {remedy} by hand, then run the task again ({error:.400})"
            );
        }
        fs::create_dir_all(folder.join(&prefix))?;
        Ok(Worktree { git: inside, branch, prefix })
    }
}

impl Worktree {
    pub fn working_dir(&self) -> PathBuf {
        self.git.dir.join(&self.prefix).components().collect()
    }

    /// Returns a sentence for the task's result.
    pub async fn commit(&self, task: &TaskHead) -> Result<String> {
        let (Self { git, branch, .. }, folder) = (self, self.git.dir.display());
        let current = git.run(&["branch", "--show-current"]).await?;
        ensure!(
            current == *branch,
            "the agent left the branch {branch}, so nothing was committed; its work is in {folder}"
        );
        let commit = async {
            git.run(&["add", "--all"]).await?;
            if git.run(&["diff", "--cached", "--quiet"]).await.is_ok() {
                return Ok(format!("Nothing was left to commit on the branch {branch}."));
            }
            let message =
                format!("--message={}: {}\n\nTask {}", task.commit_type, task.title, task.id);
            git.run(&["commit", "--quiet", &message.replace('\0', " ")]).await?;
            anyhow::Ok(format!("The changes are on the branch {branch}."))
        };
        commit
            .await
            .with_context(|| format!("its changes are in {folder}, but cannot be committed"))
    }
}

/// As the repository has it down, whatever the worktree's own `.git` file says.
fn git_dir_of(common: &Path, folder: &Path) -> Result<PathBuf> {
    let real = folder.canonicalize()?;
    let mut candidates =
        fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|it| it.path());
    let leads_here = |dir: &PathBuf| {
        let link = fs::read_to_string(dir.join("gitdir")).unwrap_or_default();
        dir.join(link.trim_end())
            .parent()
            .and_then(|it| it.canonicalize().ok())
            .is_some_and(|it| it == real)
    };
    candidates.find(leads_here).with_context(|| {
        format!("{} is not a worktree of its list's repository; move it away", folder.display())
    })
}

impl Git {
    async fn has_branch(&self, branch: &str) -> bool {
        self.run(&["show-ref", "--verify", "--quiet", &format!("refs/heads/{branch}")])
            .await
            .is_ok()
    }

    /// Returns its stdout, without the last line end.
    async fn run(&self, args: &[&str]) -> Result<String> {
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
        let program = Program {
            command: "git".into(),
            args: settings.chain(args.iter().copied()).map(str::to_owned).collect(),
            env: self.env.iter().map(|(name, value)| (name.to_string(), value.clone())).collect(),
            cwd: None,
        };
        let Watched { mut child, stdin, stdout, stderr } =
            process::start_watched(&program, &self.dir)?;
        drop(stdin);
        let (mut stdout, mut stderr, mut printed) =
            (stdout.take(MAX_OUTPUT), stderr.take(MAX_OUTPUT), [Vec::new(), Vec::new()]);
        let [output, errors] = &mut printed;
        tokio::try_join!(async move { stdout.read_to_end(output).await }, async move {
            stderr.read_to_end(errors).await
        })?;
        let [output, errors] = printed.each_ref().map(|it| String::from_utf8_lossy(it));
        ensure!(
            child.wait().await?.success(),
            "git {}: {:.600}",
            args[0],
            format!("{errors}{output}").trim()
        );
        Ok(output.trim_end_matches('\n').to_owned())
    }
}
