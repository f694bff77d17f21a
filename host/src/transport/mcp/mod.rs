//! MCP, in both eras: 2026-07-28, where each request stands alone, and the `initialize` revisions.
//!
//! rmcp supplies the vocabulary, but its service is not used here: it parses every message into a
//! tree and writes every result from one, which costs more than all the rest of a plugin call.

mod calls;
mod catalog;
mod incoming;
mod notifications;
mod outgoing;
mod questions;
mod sealing;
mod session;
mod subscriptions;

pub use calls::{Outbox, outbox};
pub use incoming::{Id, Message, Request, parse, too_large, too_large_message};
pub use outgoing::Reply;
pub use session::{Response, Session};

pub use crate::lines::MAX_MESSAGE;
