//! How a run ends, and what that makes of its task.

use super::inbox::NoteKind;
use super::{Run, Spent};
use crate::rules::{self, MAX_TEXT, MAX_TITLE, edits};
use crate::writes::Operation;
use crate::{Action, Actor, Error, Pending, Status, Store, Task};

const MAX_REASON: usize = 4096;

pub struct RunEnding {
    /// The agent's last word, or why the run failed.
    pub outcome: Result<String, String>,
    /// Ends the result of a run that has succeeded.
    pub postscript: Option<String>,
    pub spent: Spent,
}

impl Store {
    /// So far, for `runs` and in case of a crash.
    pub fn note_spent(&self, actor: Actor, id: u64, spent: Spent) -> Pending<()> {
        self.writer.submit(actor, move |operation| {
            let run = operation.tables.run(id)?.filter(|run| run.ended_at.is_none());
            run.map_or(Ok(()), |run| operation.write_run(&Run { spent, ..run }))
        })
    }

    /// Does nothing to a run that has ended already.
    pub fn end_run(&self, actor: Actor, id: u64, ending: RunEnding) -> Pending<()> {
        self.writer.submit(actor, move |operation| operation.end_run(id, ending))
    }
}

impl Operation<'_, '_> {
    /// Takes note of a run's own `finish_task`, and says whether it must wait for the run's end. Until
    /// then its work may be uncommitted, and tasks that depend on it must not start.
    pub(crate) fn defers_finish(
        &mut self,
        old: &Task,
        status: Status,
        result: Option<String>,
    ) -> Result<bool, Error> {
        let run =
            old.run.as_ref().and_then(|it| it.active).map(|id| self.tables.run(id)).transpose()?;
        let Some(mut run) = run.flatten().filter(|run| run.caller == self.actor.id) else {
            return Ok(false);
        };
        run.reported = Some((status, result));
        self.write_run(&run).map(|()| status != Status::Failed)
    }

    fn end_run(
        &mut self,
        id: u64,
        RunEnding { outcome, postscript, spent }: RunEnding,
    ) -> Result<(), Error> {
        let Some(mut run) = self.tables.run(id)?.filter(|run| run.ended_at.is_none()) else {
            return Ok(());
        };
        let (reported, own_words) = run.reported.take().unzip();
        let own_words = own_words.flatten();
        (run.ended_at, run.outcome, run.spent) = (Some(self.now), Status::Cancelled, spent);
        self.changes.has_runner_news = true;
        if self.tables.find_head(run.task)?.is_none() {
            return self.write_run(&run);
        }
        let old = self.tables.task(run.task)?;
        let (mut task, has_given_up) =
            (edits::next_version(&old, self.now), reported == Some(Status::Failed));
        match outcome {
            Ok(last_word) if old.is_held_by(&run) => {
                let (status, result) = (reported.unwrap_or(Status::Done), own_words.clone());
                let postscript = postscript.map(|it| format!("\n\n{it}")).unwrap_or_default();
                let result = rules::excerpt(&result.unwrap_or(last_word), MAX_TEXT - MAX_TITLE)
                    + &postscript;
                edits::settle_on(&mut task, status, Some(result.trim_start().to_owned()));
                task.continue_chain(run.depth);
            }
            // What the agent or an earlier run has to show stays the result.
            Err(why) if old.is_held_by(&run) => {
                edits::settle_on(&mut task, Status::Failed, own_words.clone());
                task.head.failure_reason = Some(rules::excerpt(&why, MAX_REASON));
            }
            Err(why) if has_given_up && old.head.status == Status::Failed => {
                let own = old
                    .head
                    .failure_reason
                    .as_ref()
                    .map(|it| format!("{it}. Also, "))
                    .unwrap_or_default();
                task.head.failure_reason = Some(own + &rules::excerpt(&why, MAX_REASON));
            }
            _ => task = old.clone(),
        }
        run.outcome = match task.head.status {
            _ if has_given_up => Status::Failed,
            status if old.is_held_by(&run) || status.is_finished() => status,
            _ => Status::Cancelled,
        };
        if run.outcome == Status::Failed {
            let why = task
                .head
                .failure_reason
                .clone()
                .or(own_words.map(|it| rules::excerpt(&it, MAX_TITLE)))
                .unwrap_or_else(|| "the agent gave up, and did not say why".to_owned());
            task.head.failure_reason =
                Some(why.clone()).filter(|_| task.head.status == Status::Failed);
            self.post(
                NoteKind::Failure,
                Run::name(id),
                format!("{} failed: {why}", run.task),
                Some(run.task),
            )?;
            run.failure_reason = Some(why);
        }
        let state = task.run.get_or_insert_default();
        state.active = None;
        if let Some(schedule) = state.schedule.clone() {
            self.note_scheduled_run(&schedule, &run)?;
        }
        let is_new_version = task.head.version != old.head.version;
        self.update(&old, task, is_new_version.then_some(Action::Finished))?;
        self.write_run(&run)
    }
}
