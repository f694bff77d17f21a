//! A plugin in words, and what differs between two versions. Every text here is the plugin's, so
//! each stays on its own line.

use anyhow::Result;
use bytesize::ByteSize;
use pegboard::install::{Examined, Finding, Setting, Severity};
use pegboard::terminal::{inert_line, wholly_visible};
use pegboard_sandbox::Permissions;
use rmcp::model::Tool;
use serde_json::Value;

use super::say;

/// Of a plugin's own words beside a need, which must not push another need off the screen.
const MAX_REMARK: usize = 200;

/// One line, with nothing in it that a model would read and a person not see.
pub fn visible(text: &str) -> String {
    wholly_visible(&inert_line(text))
}

pub fn brief(text: &str) -> String {
    format!("{:.MAX_REMARK$}", single_spaced(text))
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn heading(examined: &Examined) -> String {
    let (description, size) = (examined.code.description(), ByteSize(examined.bytes));
    if examined.code.is_plain() {
        return format!("a plain component, {size}");
    }
    visible(&format!("{:.100} {:.50}, {size}", description.name, description.version))
}

pub fn show(examined: &Examined, with_schemas: bool) -> Result<()> {
    say(heading(examined))?;
    let mut tools = Vec::new();
    for tool in &examined.tools {
        tools.push(format!("{}: {}", tool.name, description_of(tool)));
        if with_schemas {
            tools.push(format!("    input {}", json_of(&tool.input_schema)));
            tools.extend(tool.output_schema.iter().map(|it| format!("    output {}", json_of(it))));
        }
    }
    section("Tools", "none", &tools)?;
    section("It asks to", "nothing", &needs(examined))
}

pub fn show_changes(old: &Examined, new: &Examined) -> Result<()> {
    say(format!("{} becomes {}", heading(old), heading(new)))?;
    let find =
        |examined: &Examined, name: &str| examined.tools.iter().find(|it| it.name == name).cloned();
    let gone = old.tools.iter().filter(|it| find(new, &it.name).is_none());
    let mut tools: Vec<_> = gone.map(|it| format!("- {}", it.name)).collect();
    for tool in &new.tools {
        let Some(before) = find(old, &tool.name) else {
            tools.push(format!("+ {}: {}", tool.name, description_of(tool)));
            tools.push(format!("    + input {}", json_of(&tool.input_schema)));
            continue;
        };
        let differing = difference(&aspects(&before), &aspects(tool));
        tools.extend((!differing.is_empty()).then(|| format!("~ {}", tool.name)));
        tools.extend(differing.iter().map(|line| format!("    {line}")));
    }
    section("Tools", "unchanged", &tools)?;
    section("Needs", "unchanged", &difference(&needs(old), &needs(new)))?;
    let catalog = |it: &Examined| {
        Vec::from_iter(it.code.catalog().filter(|it| it.contains("[{")).map(str::to_owned))
    };
    if catalog(old) != catalog(new) {
        section("Resources and prompts", "", &difference(&catalog(old), &catalog(new)))?;
    }
    if old.code.description().name != new.code.description().name {
        say("\nIts name has changed, so it will not see what it stored under the old one.")?;
    }
    Ok(())
}

pub fn show_findings(findings: &[Finding]) -> Result<()> {
    findings.iter().try_for_each(|Finding { severity, message }| {
        let label = if *severity == Severity::Error { "error" } else { "warning" };
        say(format!("{label}: {}", visible(message)))
    })
}

pub fn show_ungranted(key: &impl std::fmt::Display, permissions: &Permissions) -> Result<()> {
    ungranted(key, permissions).try_for_each(say)
}

/// What it asks for and lacks.
pub fn ungranted(
    key: &impl std::fmt::Display,
    permissions: &Permissions,
) -> impl Iterator<Item = String> {
    permissions.standings().into_iter().filter(|it| !it.missing.is_empty()).map(move |standing| {
        let (missing, capability) = (standing.missing.join(", "), standing.capability);
        visible(&format!(
            "not granted: {missing}; to grant it, set allow.{capability} under [plugins.{key}]"
        ))
    })
}

fn section(title: &str, if_empty: &str, lines: &[String]) -> Result<()> {
    if lines.is_empty() {
        return say(format!("\n{title}: {if_empty}"));
    }
    let lines: String = lines.iter().map(|line| format!("\n  {}", visible(line))).collect();
    say(format!("\n{title}:{lines}"))
}

fn difference(old: &[String], new: &[String]) -> Vec<String> {
    let only = |sign: char, these: &[String], those: &[String]| {
        let those: std::collections::HashSet<_> = those.iter().collect();
        these
            .iter()
            .filter(|it| !those.contains(it))
            .map(|it| format!("{sign} {it}"))
            .collect::<Vec<_>>()
    };
    [only('-', old, new), only('+', new, old)].concat()
}

/// All that a model or a client reads of a tool.
fn aspects(tool: &Tool) -> Vec<String> {
    let optional = [
        tool.title.as_ref().map(|it| format!("title {it}")),
        tool.output_schema.as_ref().map(|it| format!("output {}", json_of(it))),
        tool.annotations.as_ref().map(|it| format!("hints {}", json_of(it))),
    ];
    let always = [description_of(tool), format!("input {}", json_of(&tool.input_schema))];
    always.into_iter().chain(optional.into_iter().flatten()).collect()
}

fn description_of(tool: &Tool) -> String {
    single_spaced(tool.description.as_deref().unwrap_or_default())
}

fn json_of(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn needs(examined: &Examined) -> Vec<String> {
    if examined.code.is_plain() {
        return vec![
            "use every host, folder and credential that you write in its entry".to_owned(),
        ];
    }
    let declared = examined.code.description().needs.iter().filter_map(|need| {
        let detail: Value = serde_json::from_str(&need.detail).ok()?;
        let text = |value: &Value| single_spaced(value.as_str().unwrap_or_default());
        let folder =
            || if detail == "/" { "the folders that you choose".to_owned() } else { text(&detail) };
        Some(match &*need.capability {
            "hosts" => format!("reach {}", host(&text(&detail))),
            "read" => format!("read {}", folder()),
            "write" => format!("read and change {}", folder()),
            "tools" => format!("call the tools {}", text(&detail)),
            "credential" => {
                let [header, to, help] = ["header", "host", "help"].map(|it| text(&detail[it]));
                format!("have the credential {header} sent to {} ({})", host(&to), brief(&help))
            }
            "questions" => "ask the user questions".to_owned(),
            _ => return None,
        })
    });
    declared
        .chain(examined.settings.iter().map(|it| format!("take the setting {}", setting(it))))
        .collect()
}

fn host(declared: &str) -> String {
    match declared.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
        Some(setting) => format!("the host in the setting `{setting}`"),
        None if declared == "*" => "every public host (*)".to_owned(),
        None => declared.to_owned(),
    }
}

pub fn setting(setting @ Setting { name, schema, is_required }: &Setting) -> String {
    let choices = schema.get("enum").map(|it| format!("one of {it}"));
    let facts = [
        choices.or(setting.kind().map(str::to_owned)),
        Some(if *is_required { "required" } else { "optional" }.to_owned()),
        schema["description"].as_str().map(str::to_owned),
    ];
    format!(
        "`{}` ({})",
        brief(name),
        brief(&facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    )
}
