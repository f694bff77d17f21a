//! The plugin as a WebAssembly component: the contract's imports, and its exports over a [`Plugin`].

#[cfg(feature = "http")]
pub mod http;

use bindings::exports::pegboard::plugin::{catalog, tools};

use crate::arguments::{Argument, Arguments};
use crate::dispatch::{Hints, Tool};
use crate::{Content, Image, Plugin};

#[allow(unsafe_code, reason = "the generated bindings cross the component ABI")]
#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        world: "plugin-with-catalog",
        pub_export_macro: true,
        default_bindings_module: "::pegboard_sdk::__private::bindings",
    });
}

pub mod imports {
    pub use super::bindings::pegboard::plugin::*;
    #[cfg(feature = "http")]
    pub use super::http;

    /// The error of a question that has no answer yet.
    pub const UNANSWERED: &str = "waiting for the user's answer";
}

/// The type that `plugin!` exports.
#[doc(hidden)]
pub trait Exported {
    const PLUGIN: Plugin;
}

impl<T: Exported> tools::Guest for T {
    fn describe() -> tools::Description {
        let needs = T::PLUGIN.set_up().needs.into_iter().map(|(capability, detail)| tools::Need {
            capability: capability.to_owned(),
            detail: detail.to_string(),
        });
        tools::Description {
            name: T::PLUGIN.name.to_owned(),
            version: T::PLUGIN.version.to_owned(),
            tools: T::PLUGIN.tools.iter().map(Into::into).collect(),
            needs: needs.collect(),
        }
    }

    fn call(tool: String, arguments: Vec<tools::Argument>) -> Result<Vec<tools::Content>, String> {
        let arguments = arguments.into_iter().map(|tools::Argument { name, value }| match value {
            tools::Value::Text(text) => (name, Argument::Text(text)),
            tools::Value::Json(json) => (name, Argument::Json(json)),
        });
        let parts = T::PLUGIN.tool(&tool)?.call(Arguments(arguments.collect()))?;
        Ok(parts.into_iter().map(Into::into).collect())
    }
}

impl<T: Exported> catalog::Guest for T {
    fn describe() -> String {
        T::PLUGIN.set_up().catalog.describe()
    }

    fn handle(method: String, params: String) -> Result<String, String> {
        T::PLUGIN.set_up().catalog.handle(&method, &params)
    }
}

impl From<&Tool> for tools::Tool {
    fn from(tool: &Tool) -> Self {
        let Hints { read_only, destructive, idempotent, open_world } = tool.hints;
        Self {
            name: tool.name.to_owned(),
            title: tool.title.map(str::to_owned),
            description: tool.description.to_owned(),
            input_schema: tool.input_schema().to_string(),
            output_schema: None,
            hints: tools::Hints { read_only, destructive, idempotent, open_world },
        }
    }
}

impl From<Content> for tools::Content {
    fn from(content: Content) -> Self {
        match content {
            Content::Text(text) => Self::Text(text),
            Content::Json(json) => Self::Json(json),
            Content::Image(Image { mime_type, data }) => {
                Self::Image(tools::Media { mime_type, data })
            }
        }
    }
}
