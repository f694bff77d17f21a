//! `x-mcp-header`: a 2026-07-28 server may want arguments repeated in HTTP headers.

use reqwest::header::{HeaderMap, HeaderName};
use serde_json::Value;

use crate::http_client::header_value;
use crate::tool::Arguments;

/// Each with the JSON pointer of its argument.
pub struct ParamHeaders(Vec<(String, HeaderName)>);

impl ParamHeaders {
    pub fn in_schema(schema: &Value) -> Self {
        let (mut found, mut unvisited) = (Vec::new(), vec![(String::new(), schema)]);
        while let Some((pointer, schema)) = unvisited.pop() {
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                unvisited.push((
                    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")),
                    property,
                ));
            }
            let header = schema["x-mcp-header"]
                .as_str()
                .and_then(|it| format!("mcp-param-{it}").parse().ok());
            found.extend(header.map(|header| (pointer, header)));
        }
        Self(found)
    }

    pub fn of(&self, arguments: &Arguments) -> HeaderMap {
        if self.0.is_empty() {
            return HeaderMap::new();
        }
        let arguments: Value = serde_json::from_str(&arguments.to_json()).unwrap_or_default();
        let headers =
            self.0.iter().filter_map(|(pointer, header)| match arguments.pointer(pointer)? {
                Value::String(text) => Some((header.clone(), header_value(text))),
                value @ (Value::Bool(_) | Value::Number(_)) => {
                    Some((header.clone(), header_value(&value.to_string())))
                }
                _ => None,
            });
        headers.collect()
    }
}
