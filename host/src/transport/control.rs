//! What commands and the host say on the home's socket: one line of JSON each way.
//!
//! The two sides may be different versions, so `build` always reads, even where the rest does not.

use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use pegboard_store::{Checkup, ImportReport, ListId, TaskId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::access::approvals::{Approval, Rule};
use crate::access::keys::KeyInfo;
use crate::config::server::ServerId;
use crate::config::{EntryKey, Name};
use crate::gateway::Kind;

/// Sent after `Attached`, when the conversation ended in good order.
pub const FINISHED: &[u8] = b"finished\n";

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub build: Build,
    /// A [`Request`] or an [`Answer`].
    pub body: Value,
}

impl Line {
    pub fn encode(build: &Build, body: &impl Serialize) -> serde_json::Result<Vec<u8>> {
        let mut line =
            serde_json::to_vec(&Self { build: build.clone(), body: serde_json::to_value(body)? })?;
        line.push(b'\n');
        Ok(line)
    }
}

/// Ordered by age. The file's time tells apart two installs with one version number.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Build {
    pub version: semver::Version,
    installed: u64,
}

impl Build {
    pub fn own() -> Self {
        let modified = std::env::current_exe().and_then(|path| path.metadata()?.modified());
        Self {
            version: crate::VERSION.parse().expect("Cargo checks the version"),
            installed: modified
                .ok()
                .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
                .unwrap_or_default()
                .as_secs(),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    Status,
    /// Only takes up a change to the config file.
    Refresh,
    Stop,
    Order(Order),
    /// A `serve` would like to take over from an idle host that was started on demand.
    Yield,
    /// Comes with two descriptors, to read MCP from and write it to.
    Attach(Attach),
    /// The default list for these working directories.
    List(Vec<PathBuf>),
    /// Comes with one descriptor. Answers follow each other until one is not `Progress`.
    Transfer(Transfer),
    /// All of the database. `Progress` comes at once, since the outcome may take long.
    Check,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// What the plugin with this key asks for and is granted.
    Inspect(String),
    /// The status, once this plugin's newest version serves or has failed.
    AwaitPlugin(EntryKey),
    /// Deletes a removed plugin's storage.
    Purge(EntryKey),
    Restart(ServerId),
    NewKey {
        name: Name,
        profile: Name,
        list: Option<ListId>,
    },
    /// A link that signs one browser in.
    ConsoleLink,
    EndConsoleSessions,
    Keys,
    RevokeKey(Name),
    Approvals,
    Approve {
        id: String,
        always: bool,
    },
    Deny(String),
    Rules,
    RevokeRule(String),
    Runs {
        task: Option<TaskId>,
        limit: usize,
    },
    /// Which transcripts make up the task's log.
    Log(TaskId),
    Fire(String),
    Inbox,
    /// Up to the note with this id.
    ClearInbox(u64),
    /// Brings the file up to date.
    WriteAudit,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transfer {
    /// To an empty file.
    Backup,
    /// A shipment, to a pipe.
    Export,
    /// A shipment, from a file.
    Import { dry_run: bool },
}

#[derive(Default, Serialize, Deserialize)]
pub struct Attach {
    /// A person's command, as opposed to an agent.
    pub operator: bool,
    /// Without one, an agent has `default`, and a person no limits.
    pub profile: Option<Name>,
    pub list: Option<String>,
    pub server: Option<String>,
    pub dirs: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Status(Status),
    Plugin(PluginReport),
    Key(String),
    Link(String),
    Keys(Vec<KeyInfo>),
    Approvals(Vec<Approval>),
    Decided(Approval),
    Rules(Vec<Rule>),
    /// As `--json` prints it.
    View(Value),
    Log {
        runs: Vec<u64>,
        goes_on: bool,
    },
    Done,
    /// Whether there was anything.
    Purged(bool),
    Stopping {
        pid: u32,
    },
    Attached,
    List(Option<ListId>),
    /// Tasks so far.
    Progress(u64),
    Imported(ImportReport),
    Checked(Checkup),
    Refused(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub pid: u32,
    pub version: String,
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub public_url: Option<String>,
    pub sources: Vec<SourceStatus>,
    /// Why the file on disk is not the configuration in force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_error: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SourceStatus {
    pub key: String,
    pub kind: Kind,
    pub state: String,
    pub error: Option<String>,
    pub tools: usize,
    /// For a profile's own server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Name>,
    /// A server's last lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stderr: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct PluginReport {
    #[serde(flatten)]
    pub status: SourceStatus,
    pub name: String,
    pub version: String,
    pub capabilities: Vec<pegboard_sandbox::Standing>,
}
