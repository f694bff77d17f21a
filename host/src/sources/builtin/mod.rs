//! The built-in server, `tasks`: the operations as tools.

mod detail;
pub mod resources;
pub mod run_views;
mod secrecy;
mod tools;
mod values;
pub mod views;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{ErrorData, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;

pub use self::values::Id;
use super::Source;
use crate::gateway::{Call, Caller};
use crate::operations::Operations;
use crate::tool::{Arguments, Nulls, Outcome, Step, ToolSpec, schema_object};

pub struct Builtin {
    operations: Arc<Operations>,
    specs: Vec<ToolSpec>,
    handlers: Vec<Handler>,
}

type Handler = for<'a> fn(&'a Operations, &'a Caller, Arguments) -> BoxFuture<'a, Outcome>;

/// A tool is the type of its arguments, and the type's doc comment is its description.
trait BuiltinTool: DeserializeOwned + JsonSchema + Send {
    const NAME: &str;
    const EFFECT: Effect;

    fn run(
        self,
        operations: &Operations,
        caller: &Caller,
    ) -> impl Future<Output = anyhow::Result<Outcome>> + Send;
}

enum Effect {
    Reads,
    Adds,
    /// MCP's default, which takes no room in the list.
    Overwrites,
}

impl Builtin {
    pub fn new(operations: Arc<Operations>) -> Self {
        let (specs, handlers) = tools::all().into_iter().unzip();
        Self { operations, specs, handlers }
    }
}

pub fn tool_names() -> Vec<String> {
    tools::all().iter().map(|(spec, _)| spec.listed.name.to_string()).collect()
}

fn define<T: BuiltinTool>() -> (ToolSpec, Handler) {
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    let description =
        schema.remove("description").and_then(|it| Some(it.as_str()?.replace('\n', " ")));
    let spec = schema_object(schema.into()).and_then(|schema| {
        let mut tool = Tool::new(T::NAME, description.unwrap_or_default(), schema);
        tool.annotations = match T::EFFECT {
            Effect::Reads => Some(ToolAnnotations::new().read_only(true)),
            Effect::Adds => Some(ToolAnnotations::new().destructive(false)),
            Effect::Overwrites => None,
        };
        ToolSpec::new(tool, Nulls::Unlisted)
    });
    let handler: Handler = |operations, caller, arguments| {
        async move {
            match arguments.parse::<T>() {
                Ok(tool) => tool
                    .run(operations, caller)
                    .await
                    .unwrap_or_else(|error| Outcome::error(error.to_string())),
                Err(invalid) => Outcome::error(invalid),
            }
        }
        .boxed()
    };
    (spec.expect("a derived schema is a plain object"), handler)
}

impl Source for Builtin {
    fn tools(&self) -> &[ToolSpec] {
        &self.specs
    }

    fn call(
        &self,
        call: Call,
        tool: usize,
        mut arguments: Arguments,
    ) -> BoxFuture<'_, Result<Step<Outcome>, ErrorData>> {
        if let Some(censor) = call.caller.run.as_ref().and_then(|run| run.censor.get()) {
            secrecy::censor_prose(&mut arguments, censor);
        }
        async move {
            Ok(Step::Done(self.handlers[tool](&self.operations, &call.caller, arguments).await))
        }
        .boxed()
    }

    fn instructions(&self, caller: &Caller) -> Option<String> {
        Some(format!(
            "The `tasks` tools keep a durable to-do list that agents and people share. Your default list is `{}`.\n\
             - Park a finding that is outside your current work with add_task, and carry on.\n\
             - Plan with add_tasks: give each step a ref, order them with dependsOn, and set queueImmediately.\n\
             - Claim with claim_task before you work on a task, so that nobody else does. get_task has its comments.\n\
             - Finish with finish_task: done or failed, and a short result.",
            self.operations.working_list(caller)
        ))
    }
}
