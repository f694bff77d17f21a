//! Finds the servers in a client's file, and what the rest of the file says about them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::document::{self, Document};
use super::transport::URL_FIELDS;
use crate::files;

const CLIENT_FOLDERS: [&str; 5] = [".claude", ".codex", ".cursor", ".gemini", ".vscode"];
const DISABLED_LISTS: [&str; 4] =
    ["/disabledMcpServers", "/disabledMcpjsonServers", "/excludeMCPServers", "/mcp/excluded"];
const ALLOWED_LISTS: [&str; 2] = ["/allowMCPServers", "/mcp/allowed"];

/// How a client writes variables.
#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// `${NAME}`, `${env:NAME}`, `${input:id}` and the editors' own.
    Braces,
    /// `$NAME` as well.
    Gemini,
    /// None.
    Codex,
}

pub struct Layout<'a> {
    pub dialect: Dialect,
    pub servers: Vec<Listed<'a>>,
    /// VS Code's prompts, by id.
    pub inputs: HashMap<&'a str, &'a Value>,
    /// The folders of a `.code-workspace`, with their names.
    pub folders: Vec<(String, PathBuf)>,
}

pub struct Listed<'a> {
    pub name: &'a str,
    pub definition: &'a Value,
    /// The project whose own list this is in.
    pub project: Option<PathBuf>,
    pub disabled: bool,
    pub disabled_in_some_projects: bool,
}

impl<'a> Layout<'a> {
    pub fn find(path: &Path, document: &'a Document) -> Option<Self> {
        let path = std::path::absolute(path).ok()?;
        let (Document::Json(root) | Document::Toml(root)) = document;
        let (dialect, lists) = match document {
            Document::Toml(_) => (Dialect::Codex, Vec::from_iter(root["mcp_servers"].as_object())),
            Document::Json(_) => (json_dialect(&path, root), json_lists(root)),
        };
        let projects = root["projects"].as_object().into_iter().flatten();
        let projects = projects.filter(|(_, project)| project["mcpServers"].is_object());
        let is_bare = lists.is_empty() && projects.clone().next().is_none();
        let mut members: Vec<_> = lists.into_iter().flatten().collect();
        if is_bare {
            let all = root.as_object().filter(|_| dialect != Dialect::Codex)?;
            all.values().find(|value| looks_like_server(value))?;
            members.extend(all.iter().filter(|(_, value)| value.is_object()));
        }

        let folders = workspace_folders(&path, root);
        let project = folders.first().map(|(_, path)| path.clone()).or_else(|| project_of(&path));
        let beside = claude_settings_beside(&path);
        let disabled = disabled_names(beside.iter().chain([root]));
        let allowed = ALLOWED_LISTS.iter().find_map(|list| root.pointer(list)?.as_array());
        let allowed: Option<HashSet<_>> =
            allowed.map(|names| names.iter().filter_map(Value::as_str).collect());
        let disabled_somewhere = disabled_names(projects.clone().map(|(_, project)| project));

        let listed = |(name, definition): (&'a String, &'a Value)| Listed {
            name,
            definition,
            project: project.clone(),
            disabled: disabled.contains(name.as_str())
                || allowed.as_ref().is_some_and(|names| !names.contains(name.as_str())),
            disabled_in_some_projects: disabled_somewhere.contains(name.as_str()),
        };
        let mut servers: Vec<_> = members.into_iter().map(listed).collect();
        servers.extend(projects.flat_map(|(folder, project)| project_servers(folder, project)));
        Some(Self { dialect, servers, inputs: inputs(root), folders })
    }
}

fn json_lists(root: &Value) -> Vec<&Map<String, Value>> {
    let own = [&root["mcpServers"], &root["mcp_servers"]];
    own.into_iter().chain(vscode_setting(root, "servers")).filter_map(Value::as_object).collect()
}

/// Every place where mcp.json, settings.json or a `.code-workspace` can hold `name`.
fn vscode_setting<'a>(root: &'a Value, name: &str) -> [&'a Value; 5] {
    let (dotted, settings) = (format!("mcp.{name}"), &root["settings"]);
    [&root[name], &root["mcp"][name], &root[&dotted], &settings["mcp"][name], &settings[&dotted]]
}

fn inputs(root: &Value) -> HashMap<&str, &Value> {
    let inputs = vscode_setting(root, "inputs").into_iter().filter_map(Value::as_array).flatten();
    inputs.filter_map(|input| Some((input["id"].as_str()?, input))).collect()
}

fn looks_like_server(value: &Value) -> bool {
    !value["command"].is_null() || URL_FIELDS.iter().any(|field| value[field].is_string())
}

fn json_dialect(path: &Path, root: &Value) -> Dialect {
    let gemini_fields = ["httpUrl", "includeTools", "excludeTools", "trust"];
    let mut servers = root["mcpServers"].as_object().into_iter().flat_map(Map::values);
    let is_gemini = path.ends_with(".gemini/settings.json")
        || servers.any(|server| gemini_fields.iter().any(|field| !server[field].is_null()));
    if is_gemini { Dialect::Gemini } else { Dialect::Braces }
}

fn project_servers<'a>(folder: &str, project: &'a Value) -> Vec<Listed<'a>> {
    let disabled = disabled_names([project]);
    let listed = |(name, definition): (&'a String, &'a Value)| Listed {
        name,
        definition,
        project: Some(folder.into()),
        disabled: disabled.contains(name.as_str()),
        disabled_in_some_projects: false,
    };
    project["mcpServers"].as_object().into_iter().flatten().map(listed).collect()
}

fn disabled_names<'a>(holders: impl IntoIterator<Item = &'a Value>) -> HashSet<&'a str> {
    let lists = holders.into_iter().flat_map(|it| DISABLED_LISTS.map(|list| it.pointer(list)));
    lists.flatten().filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect()
}

/// Claude Code records there which servers of `.mcp.json` the user turned down.
fn claude_settings_beside(path: &Path) -> Vec<Value> {
    if !path.ends_with(".mcp.json") {
        return Vec::new();
    }
    let read = |name| match document::read(&path.with_file_name(".claude").join(name)) {
        Ok(Document::Json(settings)) => Some(settings),
        _ => None,
    };
    ["settings.json", "settings.local.json"].into_iter().filter_map(read).collect()
}

/// The same file names in the user's home hold lists for every project.
fn project_of(path: &Path) -> Option<PathBuf> {
    let folder = path.parent()?;
    let project = if CLIENT_FOLDERS.iter().any(|name| folder.ends_with(name)) {
        folder.parent()?
    } else {
        path.ends_with(".mcp.json").then_some(folder)?
    };
    let project = project.canonicalize().ok()?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    (home.as_ref() != Some(&project)).then_some(project)
}

fn workspace_folders(path: &Path, root: &Value) -> Vec<(String, PathBuf)> {
    let named = |folder: &Value| {
        let joined = path.parent()?.join(folder["path"].as_str()?);
        let full = joined.canonicalize().unwrap_or(joined);
        let name = folder["name"].as_str().or(full.file_name().and_then(OsStr::to_str))?;
        Some((name.to_owned(), full))
    };
    let folders = root["folders"].as_array();
    let folders = folders.filter(|_| files::has_extension(path, "code-workspace"));
    folders.into_iter().flatten().filter_map(named).collect()
}
