//! The runner, schedules and notifications, with a shell script as the agent.

mod chains;
mod failures;
mod inbox;
mod processes;
mod records;
mod resuming;
mod rights;
mod schedules;
mod starting;
mod tool_map;
mod workshop;
mod worktrees;

use std::fs;

use serde_json::{Value, json};
use workshop::{Run, Workshop, fields, text};

use crate::access::{assert_omits, client_as, column, reconfigure, rows};
use crate::support::*;
