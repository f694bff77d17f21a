use crate::records::FORMAT;
use crate::rules::claims::MAX_LEASE;
use crate::{ListId, Status, Task, TaskId};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the task database failed: {0}")]
    Storage(String),
    #[error(
        "the write failed ({0}) and may or may not have been saved; \
         check that the disk has room, and look before you retry"
    )]
    OutcomeUnknown(String),
    #[error(
        "the task database cannot be written ({0}), and nothing was saved; make room on the disk, then retry"
    )]
    Unwritable(String),
}

/// A request that breaks a rule. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("`{0}` is blank; give it some text")]
    Blank(&'static str),
    #[error("`{field}` has {length} bytes; shorten it to at most {limit}")]
    TooLong { field: &'static str, length: usize, limit: usize },
    #[error("`{field}` has more than {limit} entries; send fewer")]
    TooMany { field: &'static str, limit: usize },
    #[error("a task id looks like T-42")]
    InvalidTaskId,
    #[error("a list id has 1 to 64 bytes and no control characters, and is not blank or `*`")]
    InvalidListId,
    #[error("a priority is a whole number from 0 (highest) to 4")]
    InvalidPriority,
    #[error("there is no task {0}; list_tasks shows the tasks that exist")]
    NoSuchTask(TaskId),
    #[error("there is no list `{0}`; list_task_lists shows the lists, and add_task_list makes one")]
    NoSuchList(ListId),
    #[error("your profile does not have the list `{0}`; the operator can add it to `lists`")]
    ListOutOfReach(ListId),
    #[error(
        "the list `{0}` runs under another profile, so you may only read it; the operator can name that profile in your `may_launch`"
    )]
    ReadOnly(ListId),
    #[error("the list `{0}` exists already; use it, or choose another id")]
    ListExists(ListId),
    #[error(
        "{0} is running, claimed by {1}; it takes only add_comment, finish_task and cancel_task"
    )]
    Running(TaskId, String),
    #[error("{} is at version {}, not {seen}; apply your change to the current task and retry", current.head.id, current.head.version)]
    Stale { seen: u64, current: Box<Task> },
    #[error(
        "that would make a cycle, in which each waits for the next: {0}; leave out one of these links"
    )]
    Cycle(String),
    #[error(
        "the links form too many cycles to leave them out, such as {0}; mend them in the source"
    )]
    Tangled(String),
    #[error("`{0}` is neither a task id such as T-42 nor the `ref` of a task in this call")]
    UnknownLink(String),
    #[error("{0} has subtasks, such as {1}; delete them or give them another parent first")]
    HasSubtasks(TaskId, TaskId),
    #[error(
        "a task that you may not change depends on {0}; cancel it instead, or ask the operator"
    )]
    NeededElsewhere(TaskId),
    #[error("the {0} `{1}` is used twice; each task needs its own")]
    Repeated(&'static str, String),
    #[error(
        "this `requestKey` already made {0}, with other arguments; use a new key for a new task"
    )]
    KeyReused(TaskId),
    #[error(
        "this `requestKey` already made {0}, which has been deleted; use a new key to add it again"
    )]
    KeyOfDeleted(TaskId),
    #[error("tasks[{0}]: {1}. No task was added")]
    InPlan(usize, Box<Refusal>),
    #[error("`leaseSeconds` must be from 1 to {MAX_LEASE}; renew the claim for longer work")]
    InvalidLease,
    #[error("a claim id is the `claimId` that claim_task returned")]
    InvalidClaimId,
    #[error(
        "you hold no claim on {0}, which is {1}: it expired, ended or never began; claim the task to work on it"
    )]
    ClaimLost(TaskId, Status),
    #[error("{0} is claimed by {1}; pass the `claimId` that claim_task returned")]
    NeedsClaim(TaskId, String),
    #[error(
        "the list `{0}` has no runtime; the operator can give it a `dir`, and a `profile` that has a `runtime`"
    )]
    NoRuntime(ListId),
    #[error("{0} is blocked; get_task says what it waits for")]
    Blocked(TaskId),
    #[error("{0} is {1}; resume_task goes on with it, and queuing it runs it afresh")]
    Over(TaskId, Status),
    #[error("{0} has no session to resume; run_task_now runs it afresh")]
    NoSession(TaskId),
    #[error(
        "{0} has been resumed {1} times, which is runs.max_resumes; run_task_now runs it afresh"
    )]
    ResumedEnough(TaskId, u32),
    #[error("there is no schedule `{0}`; list_schedules shows them")]
    NoSuchSchedule(String),
    #[error("the id `{0}` is in use; choose another")]
    ScheduleTaken(String),
    #[error("a new schedule needs a `title`, and a `cron` or an `interval`")]
    IncompleteSchedule,
    #[error("`cron` is not valid ({0}); give five fields, such as \"0 9 * * MON-FRI\"")]
    InvalidCron(String),
    #[error("that `cron` would never fire; check its day and month")]
    NeverFires,
    #[error("`interval` must be from a minute to a year, such as \"15m\"")]
    InvalidInterval,
    #[error("there is no time zone `{0}` on this machine; give a name such as Europe/Berlin")]
    UnknownZone(String),
    #[error("`status` must be done, failed or queued")]
    InvalidFinish,
    #[error("{0} is done, so there is nothing to cancel; update_task_status can change that")]
    AlreadyDone(TaskId),
    #[error(
        "`cursor` must be a recent nextCursor from the same filters; leave it out to start again"
    )]
    InvalidCursor,
    #[error("`query` has no letters or digits; search for words")]
    NoWords,
    #[error("`{0}` is too large a number; lower it")]
    OutOfRange(&'static str),
    #[error("a task has a `claim` exactly when it is running; correct its `status`")]
    ClaimMismatch,
    #[error("the tasks did not arrive whole ({0}); try again")]
    Unreadable(String),
    #[error(
        "`status` cannot be set to running; use claim_task, or manual, queued, done, failed or cancelled"
    )]
    CannotSetRunning,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it has format version {0} and this pegboard reads up to {FORMAT}; upgrade pegboard")]
    Newer(u64),
    #[error("it is damaged ({0}); `pegboard restore` a backup, or move it away to start empty")]
    Damaged(String),
    #[error("another process has it open; end that process first")]
    InUse,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

macro_rules! storage_errors {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::Storage(error.to_string())
            }
        }
    )*};
}

storage_errors!(
    redb::StorageError,
    redb::TableError,
    redb::TransactionError,
    redb::CommitError,
    redb::DatabaseError,
    std::io::Error,
    postcard::Error,
    OpenError
);

impl From<redb::DatabaseError> for OpenError {
    fn from(error: redb::DatabaseError) -> Self {
        use std::io::ErrorKind::{InvalidData, UnexpectedEof};
        match error {
            redb::DatabaseError::DatabaseAlreadyOpen => Self::InUse,
            redb::DatabaseError::Storage(redb::StorageError::Io(error))
                if !matches!(error.kind(), InvalidData | UnexpectedEof) =>
            {
                Self::Io(error)
            }
            other => Self::Damaged(other.to_string()),
        }
    }
}
