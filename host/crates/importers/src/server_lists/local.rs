//! Converts a server that runs as a child process, so that it starts where it did before.

use serde_json::Value;

use super::draft::Draft;
use super::transport::Command;
use super::{fields, variables};

pub fn convert(draft: &mut Draft, command: Command) {
    if command.was_split {
        draft.note("Its command line was split into `command` and `args`.");
    }
    let cwd = working_folder(draft);
    let mut program = draft.value("command", &command.program);
    if program.contains('/') && is_relative(&program) {
        match &cwd {
            Some(cwd) => program = joined(cwd, &program),
            None => draft.note("Its relative `command` now starts at pegboard's home; check it."),
        }
    }
    draft.set("command", program);

    let env = draft.fields.take(&["env", "environment"], fields::pairs).unwrap_or_default();
    convert_args(draft, &command.args, &env);
    convert_env(draft, &env);
    if let Some(cwd) = cwd {
        draft.set("cwd", cwd);
    }
}

fn working_folder(draft: &mut Draft) -> Option<String> {
    let project = draft.listed.project.as_deref();
    let project = project.map(|path| path.to_string_lossy().replace("${", "$${"));
    let own = draft.fields.take(&["cwd"], fields::text).map(|cwd| draft.value("cwd", &cwd));
    match (own.filter(|cwd| cwd != "." && cwd != "./"), project) {
        (Some(cwd), Some(project)) if is_relative(&cwd) => Some(joined(&project, &cwd)),
        (Some(cwd), _) => {
            if is_relative(&cwd) {
                draft.note("Its relative `cwd` now starts at pegboard's home; check it.");
            }
            Some(cwd)
        }
        (None, Some(project)) => {
            draft.note(
                "It starts in its project; remove `cwd` to start it in each caller's folder.",
            );
            Some(project)
        }
        (None, None) => None,
    }
}

fn convert_args(draft: &mut Draft, args: &[String], env: &[(String, String)]) {
    // Bridges and shells fill in `${NAME}` from the `env` that they are given.
    let passes_on = |name: &str, value: &str| value.starts_with('$') && value.contains(name);
    let own = env.iter().filter(|(name, value)| !passes_on(name, value));
    draft.left_to_server = own.map(|(name, _)| name.clone()).collect();
    let mut converted = Vec::new();
    let mut option = None;
    for arg in args {
        let is_option = arg.starts_with('-');
        converted.push(draft.value(option.filter(|_| !is_option).unwrap_or("args"), arg));
        let is_bare = is_option && variables::is_name(&arg.replace('-', "_"));
        option = is_bare.then_some(arg.as_str());
    }
    draft.left_to_server.clear();
    if !converted.is_empty() {
        draft.set("args", converted);
    }
}

fn convert_env(draft: &mut Draft, env: &[(String, String)]) {
    let mut table = toml::Table::new();
    for name in draft.fields.take(&["env_vars"], forwarded_names).unwrap_or_default() {
        table.insert(name.clone(), draft.variable(&name).into());
    }
    for (name, value) in env {
        table.insert(name.clone(), draft.value(name, value).into());
    }
    if !table.is_empty() {
        draft.set("env", table);
    }
    if draft.fields.take(&["envFile"], fields::text).is_some() {
        draft.note(
            "`envFile` was not read. For each variable in it, add NAME = \"${NAME}\" to `env` \
             and run `pegboard secret set NAME`.",
        );
    }
}

/// Codex takes a name, or a table with a name.
fn forwarded_names(value: &Value) -> Option<Vec<String>> {
    let name = |item: &Value| {
        let name = item.as_str().or(item["name"].as_str())?;
        variables::is_name(name).then(|| name.to_owned())
    };
    value.as_array()?.iter().map(name).collect()
}

fn is_relative(path: &str) -> bool {
    !path.starts_with(['/', '~']) && !path.starts_with("${") && path.get(1..2) != Some(":")
}

fn joined(folder: &str, path: &str) -> String {
    format!("{}/{}", folder.trim_end_matches('/'), path.trim_start_matches("./"))
}
