//! A run whose agent is a program: Claude Code, Codex, or any command.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pegboard_agents::{Brief, Event, Invocation, Listener, claude, codex};
use pegboard_store::{MAX_TEXT, RunSession, Started};
use tokio::io::{AsyncRead, AsyncWriteExt};

use super::conduct::Record;
use super::preparation::Prepared;
use super::printed::{Printed, end_of, keep_printed};
use super::transcript::Speaker;
use crate::config::Config;
use crate::config::contact::Program;
use crate::config::runs::RuntimeKind;
use crate::host::Host;
use crate::process::{self, Watched};

/// An agent's protocol carries whole files and images.
const MAX_PROTOCOL: usize = 512 << 20;
const MAX_GARBAGE: usize = 1 << 20;
/// Of what it last printed, in a failure's reason.
const QUOTED_BYTES: usize = 500;
/// Leaves room in a result for the host's own words.
const RESULT_BYTES: usize = MAX_TEXT - 4096;
/// A call may take this long besides its wait for approval.
const LONGEST_CALL: Duration = Duration::from_secs(3600);

impl Host {
    pub(super) async fn run_program(
        &self,
        config: &Config,
        started: &Started,
        prepared: &mut Prepared<'_>,
        record: &Record,
    ) -> Result<String> {
        let (program, listener) = self.command_line(config, started, prepared)?;
        prepared.hide_secrets(record);
        // The others name their session once there is something to resume.
        if listener.is_none() {
            self.note_session(started, prepared.session.clone()).await?;
        }
        let Watched { mut child, mut stdin, stdout, stderr } =
            process::start_watched(&program, prepared.session.dir.as_ref())
                .with_context(|| format!("cannot start {}", program.command.display()))?;
        let exit = record.processes.spawn(async move { child.wait().await });
        record.transcript.add(Speaker::Prompt, &prepared.prompt);

        let (prompt, session) = (prepared.prompt.as_bytes(), &prepared.session);
        // A program need not read its prompt.
        let write = async move { anyhow::Ok(stdin.write_all(prompt).await.ok()) };
        let hear = async {
            match listener {
                Some(listener) => {
                    self.hear(stdout, listener, config, started, session, record).await
                }
                None => {
                    Ok(Some(Ok(keep_printed(stdout, Speaker::Stdout, RESULT_BYTES, record).await?)))
                }
            }
        };
        let mut work = std::pin::pin!(async {
            tokio::try_join!(hear, keep_printed(stderr, Speaker::Stderr, QUOTED_BYTES, record))
        });
        let (said, complaints) = tokio::select! {
            ended = &mut work => ended?,
            _ = write => work.await?,
        };
        let status = exit.await??;
        let name = program.command.display();
        let quote = |text: &str| {
            if text.is_empty() {
                String::new()
            } else {
                format!("; it last printed: {}", end_of(text, QUOTED_BYTES))
            }
        };
        match said {
            Some(Ok(result)) if status.success() => Ok(result),
            Some(Err(why)) => Err(anyhow!(why + &quote(&complaints))),
            None if status.success() => bail!(
                "`{name}` ended without a result; check that it is what its runtime's `kind` says{}",
                quote(&complaints)
            ),
            said => {
                let printed = if complaints.is_empty() {
                    said.and_then(Result::ok).unwrap_or_default()
                } else {
                    complaints
                };
                bail!(
                    "`{name}` failed: {}{}",
                    process::describe_exit(Some(status)),
                    quote(&printed)
                )
            }
        }
    }

    fn command_line(
        &self,
        config: &Config,
        started: &Started,
        prepared: &mut Prepared,
    ) -> Result<(Program, Option<Box<dyn Listener>>)> {
        let (runtime, secrets) = (prepared.list.runtime.1, &mut prepared.secrets);
        let base_url = runtime.base_url.as_ref().map(|it| secrets.expand(it)).transpose()?;
        let brief = Brief {
            url: prepared.url,
            session: &prepared.session.id,
            is_resumed: started.run.is_resumed,
            dir: Path::new(&prepared.session.dir),
            model: runtime.model.as_deref(),
            base_url: base_url.as_deref(),
            max_turns: config.runs.max_turns,
            call_timeout: config.approval_timeout.0 + LONGEST_CALL,
            rules: prepared.list.profile.1.rules(),
        };
        let (Invocation { args, env }, listener): (_, Option<Box<dyn Listener>>) =
            match runtime.kind {
                RuntimeKind::ClaudeCode => {
                    (claude::invocation(&brief), Some(Box::new(claude::Output::default())))
                }
                RuntimeKind::Codex => (
                    codex::invocation(&brief),
                    Some(Box::new(self.codex_output(started, &prepared.session)?)),
                ),
                RuntimeKind::Command | RuntimeKind::Api => {
                    let given =
                        [("PEGBOARD_MODEL", brief.model), ("PEGBOARD_BASE_URL", brief.base_url)];
                    let env = given
                        .into_iter()
                        .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
                    (Invocation { args: Vec::new(), env: env.collect() }, None)
                }
            };
        let command = secrets.expand(runtime.program().unwrap_or_default())?;
        let own_args = runtime.args.iter().map(|arg| secrets.expand(arg));
        let program = Program {
            command: if command.contains('/') {
                self.home.resolve(command.as_ref())
            } else {
                command.into()
            },
            args: own_args.chain(args.into_iter().map(Ok)).collect::<Result<_>>()?,
            env: prepared
                .env
                .clone()
                .into_iter()
                .chain(env.into_iter().map(|(name, value)| (name, value.into())))
                .collect(),
            cwd: None,
        };
        Ok((program, listener))
    }

    /// Codex counts tokens over its whole session.
    fn codex_output(&self, started: &Started, session: &RunSession) -> Result<codex::Output> {
        let (reader, mut input, mut output) = (self.operations.read()?, 0, 0);
        for id in session.first_run..started.run.id {
            if let Some(run) = reader.run(id)?.filter(|it| it.task == started.run.task) {
                input += run.spent.input_tokens;
                output += run.spent.output_tokens;
            }
        }
        Ok(codex::Output::after(input, output))
    }

    /// Returns how the agent said that it ended, if it did.
    async fn hear(
        &self,
        stdout: impl AsyncRead + Unpin,
        mut listener: Box<dyn Listener>,
        config: &Config,
        started: &Started,
        session: &RunSession,
        record: &Record,
    ) -> Result<Option<Result<String, String>>> {
        let mut first_foreign = None;
        let (mut output, mut garbage, mut ending) =
            (Printed::new(stdout, MAX_PROTOCOL, Speaker::Stdout, record), 0, None);
        while let Some(lines) = output.next().await? {
            let (mut events, mut foreign) = (Vec::new(), String::new());
            for line in lines.lines() {
                match listener.hear(line) {
                    Some(heard) => events.extend(heard),
                    None => foreign.extend([line, "\n"]),
                }
            }
            record.transcript.add(Speaker::Stdout, &foreign);
            garbage += foreign.len();
            if first_foreign.is_none() && !foreign.trim().is_empty() {
                first_foreign = Some(format!(
                    "its output is not what its runtime's `kind` prints; check `kind` and `command`. It began: {:.200}",
                    record.transcript.censor(foreign.trim())
                ));
            }
            if let Some(why) = first_foreign.as_ref().filter(|_| garbage > MAX_GARBAGE) {
                bail!("{why}");
            }
            for event in events.into_iter().filter_map(|event| record.take(event)) {
                match event {
                    Event::Session(id) => {
                        self.note_session(started, RunSession { id, ..session.clone() }).await?
                    }
                    Event::Finished(outcome) => ending = Some(outcome),
                    _ => {}
                }
            }
            let (turns, most) = (record.spent.lock().turns, config.runs.max_turns);
            // It has found no pegboard at its start, and would go on without.
            if let (0, Some(Err(why))) = (turns, &ending) {
                bail!("{why}");
            }
            ensure!(
                turns <= most || ending.is_some(),
                "the run passed runs.max_turns ({most}); {}",
                self.way_on(&started.run)
            );
        }
        Ok(ending.or(first_foreign.map(Err)))
    }
}
