//! Keeps a run's key and secrets out of what it stores for others to read.

use serde_json::Value;

use crate::sources::log::Censor;
use crate::tool::{Argument, Arguments};

/// Ids and settings are left alone, since a short secret could be part of one.
const PROSE: [&str; 5] = ["title", "description", "result", "text", "message"];

pub fn censor_prose(arguments: &mut Arguments, censor: &Censor) {
    for (name, argument) in &mut arguments.0 {
        match argument {
            Argument::Text(text) if PROSE.contains(&name.as_str()) => *text = censor.apply(text),
            Argument::Json(json) if name == "tasks" => {
                let Ok(mut tasks) = serde_json::from_str::<Vec<Value>>(json) else { continue };
                for (name, value) in tasks.iter_mut().filter_map(Value::as_object_mut).flatten() {
                    if let (Value::String(text), true) = (value, PROSE.contains(&name.as_str())) {
                        *text = censor.apply(text);
                    }
                }
                *json = Value::Array(tasks).to_string();
            }
            _ => {}
        }
    }
}
