//! Runs, schedules and notes as JSON.

use std::time::Duration;

use jiff::Timestamp;
use pegboard_store::{ListId, Note, NoteKind, Priority, Reader, Run, Schedule, Status, Timing};
use serde::Serialize;

use super::values::Id;
use super::views::start_within;

const DESCRIPTION_BYTES: usize = 8000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunView<'a> {
    id: u64,
    task_id: Id,
    runtime: &'a str,
    profile: &'a str,
    is_resumed: bool,
    depth: u8,
    started_at: Timestamp,
    ended_at: Option<Timestamp>,
    outcome: Status,
    turns: u32,
    input_tokens: u64,
    output_tokens: u64,
    dollars: Option<f64>,
    failure_reason: Option<&'a str>,
}

impl<'a> From<&'a Run> for RunView<'a> {
    fn from(run: &'a Run) -> Self {
        Self {
            id: run.id,
            task_id: Id(run.task),
            runtime: &run.runtime,
            profile: &run.profile,
            is_resumed: run.is_resumed,
            depth: run.depth,
            started_at: run.started_at,
            ended_at: run.ended_at,
            outcome: run.outcome,
            turns: run.spent.turns,
            input_tokens: run.spent.input_tokens,
            output_tokens: run.spent.output_tokens,
            dollars: run.spent.dollars,
            failure_reason: run.failure_reason.as_deref(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleView<'a> {
    id: &'a str,
    list_id: &'a ListId,
    title: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<&'a str>,
    priority: Priority,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit_type: Option<&'a str>,
    #[serde(flatten)]
    timing: TimingView<'a>,
    time_zone: &'a str,
    enabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    paused_because: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_firing: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_firing: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_task_id: Option<Id>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_outcome: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_turn_count: Option<u32>,
    failures_in_a_row: u8,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum TimingView<'a> {
    Cron(&'a str),
    Interval(String),
}

impl<'a> ScheduleView<'a> {
    pub fn new(reader: &Reader, schedule: &'a Schedule) -> Self {
        let status = || Some(reader.task(schedule.last_task?).ok()?.head.status);
        Self {
            id: &schedule.id,
            list_id: &schedule.list,
            title: &schedule.title,
            description: Some(start_within(&schedule.description, DESCRIPTION_BYTES)),
            priority: schedule.priority,
            commit_type: schedule.commit_type.as_deref(),
            timing: match &schedule.timing {
                Timing::Cron(text) => TimingView::Cron(text),
                Timing::Every(seconds) => TimingView::Interval(
                    humantime::format_duration(Duration::from_secs(*seconds)).to_string(),
                ),
            },
            time_zone: &schedule.time_zone,
            enabled: schedule.next.is_some(),
            paused_because: schedule.paused_because.as_deref(),
            next_firing: schedule.next,
            last_firing: schedule.last_firing,
            last_task_id: schedule.last_task.map(Id),
            last_outcome: schedule.last_run.map(|(outcome, _)| outcome).or_else(status),
            last_turn_count: schedule.last_run.map(|(_, turns)| turns),
            failures_in_a_row: schedule.failures,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NoteView<'a> {
    id: u64,
    at: Timestamp,
    kind: NoteKind,
    from: &'a str,
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    task_id: Option<Id>,
}

impl<'a> From<&'a Note> for NoteView<'a> {
    fn from(Note { id, at, kind, from, text, task }: &'a Note) -> Self {
        Self { id: *id, at: *at, kind: *kind, from, text, task_id: task.map(Id) }
    }
}
