//! Reads the MCP server lists of Claude Code, Claude Desktop, Cursor, VS Code,
//! Codex and Gemini CLI into entries for `pegboard.toml`.
//!
//! Invariants: every server in the file is either converted or skipped with a
//! reason, and a value recognised as a secret leaves only in [`Server::secrets`].

mod command_line;
mod document;
mod draft;
mod fields;
mod keys;
mod layout;
mod local;
mod remote;
mod secrets;
#[cfg(test)]
mod tests;
mod tool_rules;
mod transport;
mod variables;

use std::path::Path;

use crate::Error;
use draft::Draft;
pub use keys::numbered_key;
use layout::Layout;
use secrets::SecretNames;
use transport::Transport;

#[derive(Default)]
pub struct ServerList {
    pub servers: Vec<Server>,
    /// Each name as in the file, with the reason and the remedy.
    pub skipped: Vec<(String, String)>,
}

/// Has no `Debug`, which would print its secrets.
pub struct Server {
    /// As in the file.
    pub name: String,
    /// Valid, and unique within the list.
    pub key: String,
    /// The fields of `[servers.KEY]`.
    pub entry: toml::Table,
    /// The names and values of the secrets that `entry` refers to in place of literals.
    pub secrets: Vec<(String, String)>,
    /// What was changed or not carried over.
    pub notes: Vec<String>,
}

pub fn read(path: &Path) -> Result<ServerList, Error> {
    let document = document::read(path)?;
    let layout = Layout::find(path, &document).ok_or_else(|| {
        Error::new(
            path,
            "the file has no list of MCP servers",
            "name a client's file that has `mcpServers`, `servers` or `mcp_servers`",
        )
    })?;

    let mut list = ServerList::default();
    let mut usable = Vec::new();
    for listed in &layout.servers {
        match transport::choose(listed) {
            Ok((transport, fields)) => usable.push((listed, transport, fields)),
            Err(reason) => list.skipped.push((listed.name.to_owned(), reason.to_owned())),
        }
    }

    let names: Vec<_> = usable.iter().map(|(listed, ..)| listed.name).collect();
    let mut secret_names = SecretNames::avoiding(layout.servers.iter().map(|it| it.definition));
    for ((listed, transport, fields), key) in usable.into_iter().zip(keys::assign(&names)) {
        let mut draft = Draft::new(key, listed, fields, &layout, &mut secret_names);
        match transport {
            Transport::Local(command) => local::convert(&mut draft, command),
            Transport::Remote(url) => remote::convert(&mut draft, &url),
        }
        tool_rules::report(&mut draft);
        list.servers.push(draft.finish());
    }
    Ok(list)
}
