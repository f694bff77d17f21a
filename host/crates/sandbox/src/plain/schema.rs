//! WIT types as JSON Schema. `values` converts what fits it.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;
use wasmtime::component::types::ComponentFunc;

use super::docs::Docs;

/// For all of a component. Types refer to each other, so a small file can spell a vast schema.
const MAX_BYTES: usize = 4 << 20;
const BYTES_FOR_A_TYPE: usize = 32;

type Outcome<T = Value> = Result<T, &'static str>;

pub struct Schemas<'a> {
    docs: &'a Docs,
    bytes_left: usize,
}

impl<'a> Schemas<'a> {
    pub fn new(docs: &'a Docs) -> Self {
        Self { docs, bytes_left: MAX_BYTES }
    }

    /// Fails also if the result has no form in JSON.
    pub fn of_parameters(&mut self, signature: &ComponentFunc) -> Outcome {
        signature.results().try_for_each(|result| self.of(&result).map(drop))?;
        self.object(signature.params(), &Value::Null)
    }

    fn of(&mut self, kind: &Type) -> Outcome {
        self.spend(BYTES_FOR_A_TYPE)?;
        let docs = match kind {
            Type::Record(_) | Type::Variant(_) | Type::Enum(_) | Type::Flags(_) => {
                self.docs.of_type(kind)
            }
            _ => &Value::Null,
        };
        let integer =
            |least: i64, most: i64| json!({"type": "integer", "minimum": least, "maximum": most});
        let schema = match kind {
            Type::Bool => json!({"type": "boolean"}),
            Type::U8 => integer(0, u8::MAX.into()),
            Type::U16 => integer(0, u16::MAX.into()),
            Type::U32 => integer(0, u32::MAX.into()),
            Type::U64 => json!({"type": "integer", "minimum": 0}),
            Type::S8 => integer(i8::MIN.into(), i8::MAX.into()),
            Type::S16 => integer(i16::MIN.into(), i16::MAX.into()),
            Type::S32 => integer(i32::MIN.into(), i32::MAX.into()),
            Type::S64 => json!({"type": "integer"}),
            Type::Float32 | Type::Float64 => json!({"type": "number"}),
            Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Type::String => json!({"type": "string"}),
            Type::List(list) => json!({"type": "array", "items": self.of(&list.ty())?}),
            Type::Tuple(tuple) => {
                let items = tuple.types().map(|it| self.of(&it)).collect::<Outcome<Vec<_>>>()?;
                json!({"type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items})
            }
            Type::Record(record) => {
                self.object(record.fields().map(|it| (it.name, it.ty)), &docs["items"])?
            }
            Type::Enum(choice) => self.one_of(choice.names())?,
            Type::Flags(flags) => json!({"type": "array", "items": self.one_of(flags.names())?}),
            Type::Option(option) => json!({"anyOf": [self.of(&option.ty())?, {"type": "null"}]}),
            Type::Variant(variant) => self.cases(variant.cases().map(|it| (it.name, it.ty)))?,
            Type::Result(result) => {
                self.cases([("ok", result.ok()), ("err", result.err())].into_iter())?
            }
            _ => {
                return Err(
                    "it takes or returns a resource, or another value that JSON cannot hold",
                );
            }
        };
        self.described(schema, &docs["docs"])
    }

    fn object<'n>(
        &mut self,
        fields: impl Iterator<Item = (&'n str, Type)>,
        docs: &Value,
    ) -> Outcome {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, kind) in fields {
            self.spend(name.len())?;
            let schema = self.of(&kind)?;
            properties.insert(name.to_owned(), self.described(schema, &docs[name])?);
            required.extend((!matches!(kind, Type::Option(_))).then_some(name));
        }
        Ok(
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false}),
        )
    }

    fn cases<'n>(&mut self, cases: impl Iterator<Item = (&'n str, Option<Type>)>) -> Outcome {
        let cases = cases.map(|(name, payload)| {
            let fields = [("tag", Type::String)].into_iter().chain(payload.map(|it| ("val", it)));
            let mut case = self.object(fields, &Value::Null)?;
            case["properties"]["tag"] = self.one_of([name].into_iter())?;
            Ok(case)
        });
        Ok(json!({"anyOf": cases.collect::<Outcome<Vec<_>>>()?}))
    }

    fn one_of<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Outcome {
        let names: Vec<_> = names.collect();
        self.spend(names.iter().map(|it| it.len()).sum())?;
        Ok(json!({"type": "string", "enum": names}))
    }

    fn described(&mut self, mut schema: Value, docs: &Value) -> Outcome {
        if let Some(text) = docs.as_str() {
            self.spend(text.len())?;
            schema["description"] = text.into();
        }
        Ok(schema)
    }

    fn spend(&mut self, bytes: usize) -> Outcome<()> {
        let left = self.bytes_left.checked_sub(bytes);
        self.bytes_left = left.unwrap_or_default();
        left.map(drop).ok_or("the component's schemas pass 4 MiB")
    }
}
