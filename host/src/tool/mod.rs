//! What every source and transport has in common: a tool, its arguments and its outcome.

mod arguments;
mod keywords;
mod nesting;
mod outcome;
mod question;
mod references;
mod schema;
mod settings;
mod shape;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::Arc;

pub use arguments::{Argument, Arguments};
pub use nesting::Nesting;
pub use outcome::{Members, Outcome, Part, on_one_line, raw};
pub use question::{Abilities, Answer, Held, Question, Step, unanswerable};
use rmcp::model::{JsonObject, Tool};
pub use schema::{ALSO_INTEGER, Nulls};
use serde_json::Value;
pub use settings::{conform_settings, settings_schema};
use shape::Shape;

const MAX_NAME: usize = 128;
/// In the warning about a tool that is not listed.
pub const LEFT_OUT: &str = "` is left out: ";

/// A tool as it is listed, with its schemas compiled for checking calls.
pub struct ToolSpec {
    pub listed: Tool,
    /// It came with a list of types, which some clients reject.
    has_type_list: bool,
    input: Shape,
    output: Option<Shape>,
}

impl ToolSpec {
    /// Fails, with the reason, for a schema that clients would reject along with the whole list.
    pub fn new(mut tool: Tool, nulls: Nulls) -> Result<Self, String> {
        if tool.name.is_empty() || tool.name.len() > MAX_NAME {
            return Err(format!("a name has 1 to {MAX_NAME} bytes"));
        }
        let prepare = |schema: &mut Arc<JsonObject>, nulls| {
            let mut inlined = references::inline(Arc::unwrap_or_clone(std::mem::take(schema)))?;
            let shape = Shape::of_object(&inlined);
            let has_type_list = schema::tidy(&mut inlined, nulls);
            references::check_remaining(&mut inlined)?;
            *schema = Arc::new(inlined);
            Ok::<_, String>((shape, has_type_list))
        };
        let (input, has_type_list) = prepare(&mut tool.input_schema, nulls)?;
        let output =
            tool.output_schema.as_mut().map(|schema| prepare(schema, Nulls::Kept)).transpose()?;
        Ok(Self { listed: tool, has_type_list, input, output: output.map(|(shape, _)| shape) })
    }

    /// Converts values sent in their string form, and refuses what the schema does not accept.
    pub fn check_arguments(&self, arguments: Arguments) -> Result<Arguments, String> {
        self.input.conform_arguments(arguments)
    }

    /// A tool that declares an output schema cannot succeed without a matching object.
    pub fn check_outcome(&self, mut outcome: Outcome) -> Outcome {
        let Some(shape) =
            self.output.as_ref().filter(|_| !outcome.is_error && outcome.relayed.is_none())
        else {
            return outcome;
        };
        if let [Part::Text(text)] = &*outcome.parts
            && let Ok(json) = Part::json(text.clone())
        {
            outcome.parts = vec![json];
        }
        let checked = outcome.structured().ok_or_else(|| "it is not a JSON object".to_owned());
        match checked.and_then(|json| shape.check_output(json)) {
            Ok(()) => outcome,
            Err(why) => {
                Outcome::error(format!("the tool's result does not match its output schema: {why}"))
            }
        }
    }
}

/// Keeps the tools that can be listed, each with its position, and adds a warning for any other.
pub fn sift<'a>(
    tools: impl Iterator<Item = (&'a str, Result<ToolSpec, String>)>,
    warnings: &mut Vec<String>,
) -> (Vec<ToolSpec>, Vec<usize>) {
    let mut names = HashSet::new();
    let kept = tools.enumerate().filter_map(|(position, (name, spec))| {
        let spec = if names.insert(name) { spec } else { Err("an earlier tool has that name".to_owned()) };
        let spec = spec.map_err(|why| warnings.push(format!("tool `{name:.128}{LEFT_OUT}{why}"))).ok()?;
        if spec.has_type_list {
            warnings.push(format!("tool `{name}` has a list of types in its schema, which some clients reject, so it is listed with `anyOf`"));
        }
        Some((spec, position))
    });
    kept.unzip()
}

pub fn schema_object(schema: Value) -> Result<JsonObject, String> {
    match schema {
        Value::Object(object) => Ok(object),
        _ => Err("its schema is not a JSON object".to_owned()),
    }
}
