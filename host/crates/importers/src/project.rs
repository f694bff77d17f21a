//! The neutral form that every format is read into.

use jiff::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project {
    pub format: Format,
    pub tasks: Vec<Task>,
    /// Records that were skipped because the source marks them deleted.
    pub deleted: usize,
    /// What could not be mapped: one line for each kind, with a count and a few examples.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Beads,
    TaskMaster,
    BacklogMd,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Beads => "beads",
            Self::TaskMaster => "task-master",
            Self::BacklogMd => "backlog-md",
        }
    }
}

/// Links are positions in [`Project::tasks`], and never the task's own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    /// Unique in the project, and the same on every read.
    pub source_id: String,
    /// Never blank.
    pub title: String,
    /// Markdown. It also holds the text and facts that have no field here.
    pub description: String,
    pub status: Status,
    /// From 0, the highest, to 4.
    pub priority: Option<u8>,
    pub tags: Vec<String>,
    /// How a done or cancelled task ended.
    pub result: Option<String>,
    pub created_by: Option<String>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    pub depends_on: Vec<usize>,
    pub parent: Option<usize>,
    /// The task during which this one was discovered.
    pub found_in: Option<usize>,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub author: Option<String>,
    pub text: String,
    pub at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Status {
    /// Open work.
    #[default]
    Queued,
    /// Unfinished, but not free to take: in progress, in review, deferred, a draft, or unknown.
    Manual,
    Done,
    Cancelled,
}
