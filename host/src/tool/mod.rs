//! What every source and transport has in common: a tool, its arguments and its outcome.

mod arguments;
mod nesting;
mod outcome;
mod schema;
mod settings;
mod shape;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use arguments::{Argument, Arguments};
pub use nesting::Nesting;
pub use outcome::{Outcome, Part, Question};
use rmcp::model::{JsonObject, Tool};
pub use schema::ALSO_INTEGER;
use serde_json::Value;
pub use settings::conform_settings;
use shape::Shape;

/// A tool as it is listed, with its schemas compiled for checking calls.
pub struct ToolSpec {
    pub listed: Tool,
    /// Some clients reject an argument that may have several types.
    pub has_type_list: bool,
    input: Shape,
    output: Option<Shape>,
}

impl ToolSpec {
    /// Fails, with the reason, for a schema that clients would reject along with the whole list.
    pub fn new(mut tool: Tool) -> Result<Self, String> {
        let prepare = |schema: &mut Arc<JsonObject>, is_input| {
            let mut inlined = schema::inline(Arc::unwrap_or_clone(std::mem::take(schema)))?;
            let shape = Shape::of_object(&inlined);
            let has_type_list = schema::tidy(&mut inlined, is_input);
            *schema = Arc::new(inlined);
            Ok::<_, String>((shape, has_type_list))
        };
        let (input, has_type_list) = prepare(&mut tool.input_schema, true)?;
        let output =
            tool.output_schema.as_mut().map(|schema| prepare(schema, false)).transpose()?;
        Ok(Self { listed: tool, has_type_list, input, output: output.map(|(shape, _)| shape) })
    }

    /// Converts values sent in their string form, and refuses what the schema does not accept.
    pub fn check_arguments(&self, arguments: Arguments) -> Result<Arguments, String> {
        self.input.conform_arguments(arguments)
    }

    /// A tool that declares an output schema cannot succeed without a matching object.
    pub fn check_outcome(&self, mut outcome: Outcome) -> Outcome {
        let Some(shape) = self.output.as_ref().filter(|_| !outcome.is_error) else {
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

pub fn schema_object(schema: Value) -> Result<JsonObject, String> {
    match schema {
        Value::Object(object) => Ok(object),
        _ => Err("its schema is not a JSON object".to_owned()),
    }
}
