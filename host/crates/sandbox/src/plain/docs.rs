//! WIT comments, as `wit-docs-inject` and `wasm-tools` embed them in the section `package-docs`.

use serde_json::Value;
use wasmparser::{Parser, Payload};
use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Type};

const MAX_SECTION: usize = 4 << 20;
/// Each is compared with every record, enum and variant in a schema.
const MAX_TYPES: usize = 1000;

pub struct Docs {
    package: Value,
    /// The named types that have comments.
    types: Vec<(Type, Value)>,
}

impl Docs {
    pub fn of(engine: &Engine, component: &Component, bytes: &[u8]) -> Self {
        let package =
            Parser::new(0).parse_all(bytes).map_while(Result::ok).find_map(|it| match it {
                Payload::CustomSection(section)
                    if section.name() == "package-docs" && section.data().len() <= MAX_SECTION =>
                {
                    // The first byte is a version. Both are read alike here.
                    serde_json::from_slice(section.data().get(1..)?).ok()
                }
                _ => None,
            });
        let mut docs = Self { package: package.unwrap_or_default(), types: Vec::new() };
        let outline = component.component_type();
        for (name, outer) in outline.imports(engine).chain(outline.exports(engine)) {
            match outer.ty {
                ComponentItem::ComponentInstance(interface) => (interface.exports(engine))
                    .for_each(|(inner, it)| docs.note_type(Some(short_name(name)), inner, it.ty)),
                item => docs.note_type(None, name, item),
            }
        }
        docs
    }

    pub fn of_function(&self, interface: Option<&str>, name: &str) -> Option<&str> {
        let entries =
            self.scopes(interface).flat_map(|it| [&it["func_exports"][name], &it["funcs"][name]]);
        entries.filter_map(|entry| entry.as_str().or(entry["docs"].as_str())).next()
    }

    /// `{docs, items: {NAME: docs}}`.
    pub fn of_type(&self, wanted: &Type) -> &Value {
        self.types.iter().find(|(it, _)| it == wanted).map_or(&Value::Null, |(_, docs)| docs)
    }

    fn note_type(&mut self, interface: Option<&str>, name: &str, item: ComponentItem) {
        if let ComponentItem::Type(named) = item
            && self.types.len() < MAX_TYPES
        {
            let docs = self.scopes(interface).find_map(|scope| scope["types"].get(name)).cloned();
            self.types.extend(docs.map(|docs| (named, docs)));
        }
    }

    /// An interface is written in the package or inside a world.
    fn scopes<'a>(&'a self, interface: Option<&str>) -> impl Iterator<Item = &'a Value> {
        let worlds = self.package["worlds"].as_object().into_iter().flat_map(|it| it.values());
        let within = worlds.flat_map(move |world| match interface {
            Some(name) => [&world["interface_exports"][name], &world["interfaces"][name]],
            None => [world, &Value::Null],
        });
        interface.map(|name| &self.package["interfaces"][name]).into_iter().chain(within)
    }
}

/// `time`, for `example:clock/time@1.0.0`.
pub fn short_name(interface: &str) -> &str {
    let unversioned = interface.split_once('@').map_or(interface, |(name, _)| name);
    unversioned.rsplit_once('/').map_or(unversioned, |(_, name)| name)
}
