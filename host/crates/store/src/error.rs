use crate::records::FORMAT;
use crate::{ListId, TaskId};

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
    #[error("the list `{0}` exists already; use it, or choose another id")]
    ListExists(ListId),
    #[error("{0} is running, so it cannot be changed until it ends")]
    Running(TaskId),
    #[error("`status` cannot be set to running; use manual, queued, done, failed or cancelled")]
    CannotSetRunning,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it has format version {0} and this pegboard reads up to {FORMAT}; upgrade pegboard")]
    Newer(u64),
    #[error("it is damaged ({0}); put a copy in its place, or move it away to start empty")]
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
