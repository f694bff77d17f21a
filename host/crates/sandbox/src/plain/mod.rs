//! A component that knows nothing of pegboard. Each function that it exports is a tool.

mod docs;
mod schema;
pub mod settings;
mod values;

use serde::{Deserialize, Serialize};
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Instance, Val};
use wasmtime::{Engine, Store};

use self::docs::Docs;
use self::schema::Schemas;
use crate::code::Described;
use crate::instance::{Returned, State};
use crate::{Argument, Content, Description, Fault, Hints, LoadError, MAX_RESULT, Tool};

/// Every value of a result takes about 50 bytes on its way out, even a byte in a list.
pub const MAX_LIFTED: usize = 128 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Exports {
    /// For each tool.
    functions: Vec<Function>,
    /// Why other functions are not tools.
    pub left_out: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Function {
    /// Such as `example:clock/time@1.0.0`.
    interface: Option<String>,
    name: String,
}

impl Function {
    fn short_interface(&self) -> Option<&str> {
        self.interface.as_deref().map(docs::short_name)
    }
}

/// Runs none of the component's code.
pub fn describe(
    engine: &Engine,
    component: &Component,
    bytes: &[u8],
) -> Result<Described, LoadError> {
    let (found, docs) = (functions(engine, component), Docs::of(engine, component, bytes));
    let mut exports = Exports { functions: Vec::new(), left_out: Vec::new() };
    let (mut tools, mut schemas) = (Vec::new(), Schemas::new(&docs));
    let mut namesakes = std::collections::HashMap::<_, usize>::new();
    found.iter().for_each(|(it, _)| *namesakes.entry(&it.name).or_default() += 1);
    for (function, signature) in &found {
        let name = match function.short_interface().filter(|_| namesakes[&function.name] > 1) {
            Some(interface) => format!("{interface}_{}", function.name),
            None => function.name.clone(),
        };
        match schemas.of_parameters(signature) {
            Ok(schema) => {
                let written = docs.of_function(function.short_interface(), &function.name);
                tools.push(Tool {
                    description: written.map_or_else(|| format!("Calls `{name}`."), str::to_owned),
                    name,
                    title: None,
                    input_schema: schema.to_string(),
                    output_schema: None,
                    hints: Hints {
                        read_only: None,
                        destructive: None,
                        idempotent: None,
                        open_world: None,
                    },
                });
                exports.functions.push(function.clone());
            }
            Err(why) => exports.left_out.push(format!("function `{name:.128}` is left out: {why}")),
        }
    }
    if tools.is_empty() {
        return Err(LoadError::NotAPlugin);
    }
    let (name, version, needs) = Default::default();
    Ok(Described {
        description: Description { name, version, tools, needs },
        catalog: None,
        plain: Some(exports),
    })
}

/// WASI's own exports, such as a command's `run`, are for other kinds of host.
fn functions(engine: &Engine, component: &Component) -> Vec<(Function, ComponentFunc)> {
    let mut found = Vec::new();
    let mut consider = |interface: Option<&str>, name: &str, item| {
        if let ComponentItem::ComponentFunc(signature) = item {
            let function =
                Function { interface: interface.map(str::to_owned), name: name.to_owned() };
            found.push((function, signature));
        }
    };
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            ComponentItem::ComponentInstance(_) if name.starts_with("wasi:") => {}
            ComponentItem::ComponentInstance(interface) => {
                interface.exports(engine).for_each(|(inner, it)| consider(Some(name), inner, it.ty))
            }
            item => consider(None, name, item),
        }
    }
    found
}

impl Exports {
    pub async fn call(
        &self,
        store: &mut Store<State>,
        instance: &Instance,
        tool: usize,
        arguments: Vec<Argument>,
    ) -> wasmtime::Result<Returned> {
        let Function { interface, name } = &self.functions[tool];
        let interface =
            interface.as_ref().and_then(|it| instance.get_export_index(&mut *store, None, it));
        let function = instance.get_export_index(&mut *store, interface.as_ref(), name);
        let function = function.and_then(|index| instance.get_func(&mut *store, index));
        let function =
            function.ok_or_else(|| wasmtime::format_err!("it has no function `{name}`"))?;
        let signature = function.ty(&*store);
        let parameters = match values::parameters(&signature, arguments) {
            Ok(parameters) => parameters,
            Err(why) => return Ok(Err(why)),
        };
        let mut results = vec![Val::Bool(false); signature.results().len()];
        function.call_async(store, &parameters, &mut results).await?;
        let (value, is_error) = match results.pop() {
            Some(Val::Result(Ok(value))) => (value.map(|it| *it), false),
            Some(Val::Result(Err(value))) => (value.map(|it| *it), true),
            value => (value, false),
        };
        let is_text = matches!(value, Some(Val::String(_)));
        let text = match value {
            Some(Val::String(text)) => text,
            Some(value) => serde_json::to_string(&values::Json(&value))?,
            None if is_error => "the function returned an error".to_owned(),
            None => return Ok(Ok(Vec::new())),
        };
        if text.len() > MAX_RESULT {
            return Err(Fault::ResultTooLarge.into());
        }
        Ok(match (is_error, is_text) {
            (true, _) => Err(text),
            (false, true) => Ok(vec![Content::Text(text)]),
            (false, false) => Ok(vec![Content::Json(text)]),
        })
    }
}
