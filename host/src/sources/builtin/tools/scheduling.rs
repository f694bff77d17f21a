use anyhow::{Result, bail};
use pegboard_store::{Refusal, ScheduleEdit, Timing};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::reading::page_by_key;
use crate::gateway::Caller;
use crate::operations::Operations;
use crate::sources::builtin::run_views::ScheduleView;
use crate::sources::builtin::values::{List, Rank};
use crate::sources::builtin::{BuiltinTool, Effect};
use crate::tool::Outcome;

/// Creates or changes a schedule, each firing of which adds a task for the runner. A new one needs a
/// title, and a cron or an interval. Omitted fields stay as they are.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SetSchedule {
    /// A name that you choose
    schedule_id: String,
    title: Option<String>,
    description: Option<String>,
    list_id: Option<List>,
    /// Five fields, such as 0 9 * * MON-FRI
    cron: Option<String>,
    /// A minute or more, such as 15m or 2h
    interval: Option<String>,
    /// Such as Europe/Berlin
    time_zone: Option<String>,
    priority: Option<Rank>,
    commit_type: Option<String>,
    enabled: Option<bool>,
}

impl BuiltinTool for SetSchedule {
    const NAME: &str = "set_schedule";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let timing = match (self.cron, self.interval) {
            (Some(_), Some(_)) => bail!("give `cron` or `interval`, not both"),
            (Some(cron), None) => Some(Timing::Cron(cron.trim().to_owned())),
            (None, Some(text)) => Some(Timing::Every(
                humantime::parse_duration(&text).or(Err(Refusal::InvalidInterval))?.as_secs(),
            )),
            (None, None) => None,
        };
        let edit = ScheduleEdit {
            id: self.schedule_id,
            list: self.list_id.map(|it| it.0),
            title: self.title,
            description: self.description,
            priority: self.priority.map(|it| it.0),
            commit_type: self.commit_type,
            timing,
            time_zone: self.time_zone,
            enabled: self.enabled,
            default_list: operations.working_list(caller),
            default_zone: operations.default_zone(),
        };
        let schedule = operations.set_schedule(caller, edit).await?;
        Ok(Outcome::of(&ScheduleView::new(&operations.read_as(caller)?, &schedule)))
    }
}

/// Returns a schedule, with its next firing and how the last one went.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct GetSchedule {
    schedule_id: String,
}

impl BuiltinTool for GetSchedule {
    const NAME: &str = "get_schedule";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let reader = operations.read_as(caller)?;
        Ok(Outcome::of(&ScheduleView::new(&reader, &reader.schedule(&self.schedule_id)?)))
    }
}

/// Lists the schedules.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSchedules {
    cursor: Option<String>,
}

impl BuiltinTool for ListSchedules {
    const NAME: &str = "list_schedules";
    const EFFECT: Effect = Effect::Reads;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        let reader = operations.read_as(caller)?;
        let schedules = reader.schedules()?;
        let rows = schedules.iter().map(|schedule| {
            let mut view = ScheduleView::new(&reader, schedule);
            view.description = None;
            (schedule.id.clone(), view)
        });
        Ok(page_by_key("schedules", rows, self.cursor))
    }
}

/// Deletes a schedule. The tasks that it added stay.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DeleteSchedule {
    schedule_id: String,
}

impl BuiltinTool for DeleteSchedule {
    const NAME: &str = "delete_schedule";
    const EFFECT: Effect = Effect::Overwrites;

    async fn run(self, operations: &Operations, caller: &Caller) -> Result<Outcome> {
        operations.delete_schedule(caller, self.schedule_id.clone()).await?;
        Ok(Outcome::of(&json!({"deleted": true, "id": self.schedule_id})))
    }
}
