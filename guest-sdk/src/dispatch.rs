//! The contract's two exports, over the table that `plugin!` builds.

use crate::__private::{Arguments, Parameters, wit};
use crate::{Content, Setup};

pub struct Tool {
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub description: &'static str,
    pub hints: wit::Hints,
    pub parameters: fn(&mut Parameters),
    pub run: fn(Arguments) -> Result<Vec<Content>, String>,
}

pub fn describe(name: &str, version: &str, tools: &[Tool], setup: Setup) -> wit::Description {
    let describe_tool = |tool: &Tool| {
        let mut parameters = Parameters::default();
        (tool.parameters)(&mut parameters);
        wit::Tool {
            name: tool.name.to_owned(),
            title: tool.title.map(str::to_owned),
            description: tool.description.to_owned(),
            input_schema: parameters.into_schema(),
            output_schema: None,
            hints: tool.hints,
        }
    };
    wit::Description {
        name: name.to_owned(),
        version: version.to_owned(),
        tools: tools.iter().map(describe_tool).collect(),
        needs: setup.needs,
    }
}

pub fn call(
    tools: &[Tool],
    name: &str,
    arguments: Vec<wit::Argument>,
) -> Result<Vec<wit::Content>, String> {
    let tool = tools.iter().find(|tool| tool.name == name);
    let tool = tool.ok_or_else(|| format!("this plugin has no tool `{name}`"))?;
    crate::question::begin_call();
    let parts = (tool.run)(Arguments(arguments))?;
    Ok(parts.into_iter().map(Into::into).collect())
}
