//! What callers can do with runs, schedules and the inbox.

use pegboard_store::{Note, NoteKind, Pending, Schedule, ScheduleEdit, Store, Task, TaskId};

use super::Operations;
use crate::config::Config;
use crate::gateway::Caller;

#[derive(Default)]
pub struct RunSettings {
    max_resumes: u32,
    zone: Option<jiff::tz::TimeZone>,
}

impl Operations {
    /// For the runner and the operator's orders, which act for no caller.
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn configure_runs(&self, config: &Config) {
        // Finding the system's zone takes time, and only a runtime needs it.
        let zone = (!config.runtimes.is_empty()).then(|| config.runs.zone());
        *self.run_settings.write() = RunSettings { max_resumes: config.runs.max_resumes, zone };
    }

    pub fn default_zone(&self) -> String {
        self.run_settings
            .read()
            .zone
            .as_ref()
            .and_then(|it| it.iana_name())
            .unwrap_or("UTC")
            .to_owned()
    }

    pub fn run_task_now(&self, caller: &Caller, id: TaskId) -> Pending<Task> {
        self.store.run_now(self.actor(caller), id)
    }

    pub fn resume_task(&self, caller: &Caller, id: TaskId, message: String) -> Pending<Task> {
        self.store.resume(self.actor(caller), id, message, self.run_settings.read().max_resumes)
    }

    pub fn set_schedule(&self, caller: &Caller, edit: ScheduleEdit) -> Pending<Schedule> {
        self.store.set_schedule(self.actor(caller), edit)
    }

    pub fn delete_schedule(&self, caller: &Caller, id: String) -> Pending<()> {
        self.store.delete_schedule(self.actor(caller), id)
    }

    pub fn notify(&self, caller: &Caller, kind: NoteKind, text: String) -> Pending<Note> {
        self.store.notify(self.actor(caller), kind, text)
    }
}
