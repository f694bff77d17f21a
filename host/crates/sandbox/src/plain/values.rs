//! Between JSON and WIT values, in the forms that `schema` describes.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value as JsonValue};
use wasmtime::component::types::ComponentFunc;
use wasmtime::component::{Type, Val};

use crate::{Argument, Value};

/// Each takes over 100 bytes on its way in. A mebibyte fits as a `list<u8>`.
const MAX_VALUES: usize = 1_100_000;

pub fn parameters(signature: &ComponentFunc, arguments: Vec<Argument>) -> Result<Vec<Val>, String> {
    let commas = arguments.iter().map(|it| match &it.value {
        Value::Json(json) => memchr::memchr_iter(b',', json.as_bytes()).count(),
        Value::Text(_) => 0,
    });
    if commas.sum::<usize>() > MAX_VALUES {
        return Err(format!("the arguments hold more than {MAX_VALUES} values; send fewer"));
    }
    let members = arguments.into_iter().map(|Argument { name, value }| match value {
        Value::Text(text) => Ok((name, text.into())),
        Value::Json(json) => match serde_json::from_str(&json) {
            Ok(value) => Ok((name, value)),
            Err(error) => Err(format!("`{name}` is not valid: {error}")),
        },
    });
    let values = fields(signature.params(), members.collect::<Result<_, _>>()?);
    let values =
        values.map_err(|Misfit { place, wanted }| format!("`{}` must be {wanted}", &place[1..]))?;
    Ok(values.into_iter().map(|(_, value)| value).collect())
}

struct Misfit {
    /// Such as `.points[2].x`.
    place: String,
    wanted: String,
}

impl Misfit {
    fn new(wanted: impl Into<String>) -> Self {
        Self { place: String::new(), wanted: wanted.into() }
    }

    fn within(self, step: String) -> Self {
        Self { place: step + &self.place, ..self }
    }
}

fn convert(kind: &Type, json: JsonValue) -> Result<Val, Misfit> {
    macro_rules! integer {
        ($variant:ident, $native:ty) => {
            serde_json::from_value(json).map(Val::$variant).map_err(|_| {
                Misfit::new(format!("an integer from {} to {}", <$native>::MIN, <$native>::MAX))
            })
        };
    }
    fn read<T: serde::de::DeserializeOwned>(json: JsonValue, wanted: &str) -> Result<T, Misfit> {
        serde_json::from_value(json).map_err(|_| Misfit::new(wanted))
    }
    let array = |json| match json {
        JsonValue::Array(items) => Ok(items),
        _ => Err(Misfit::new("an array")),
    };
    match kind {
        Type::Bool => read(json, "true or false").map(Val::Bool),
        Type::U8 => integer!(U8, u8),
        Type::U16 => integer!(U16, u16),
        Type::U32 => integer!(U32, u32),
        Type::U64 => integer!(U64, u64),
        Type::S8 => integer!(S8, i8),
        Type::S16 => integer!(S16, i16),
        Type::S32 => integer!(S32, i32),
        Type::S64 => integer!(S64, i64),
        Type::Float32 => read(json, "a number").map(Val::Float32),
        Type::Float64 => read(json, "a number").map(Val::Float64),
        Type::Char => read(json, "one character").map(Val::Char),
        Type::String => read(json, "a string").map(Val::String),
        Type::List(list) => items(std::iter::repeat(list.ty()), array(json)?).map(Val::List),
        Type::Tuple(tuple) => match array(json)? {
            given if given.len() == tuple.types().len() => {
                items(tuple.types(), given).map(Val::Tuple)
            }
            _ => Err(Misfit::new(format!("an array of {} items", tuple.types().len()))),
        },
        Type::Record(record) => {
            fields(record.fields().map(|it| (it.name, it.ty)), object(json)?).map(Val::Record)
        }
        Type::Enum(choice) => one_of(choice.names(), &json).map(Val::Enum),
        Type::Flags(flags) => array(json)?
            .iter()
            .map(|it| one_of(flags.names(), it))
            .collect::<Result<_, _>>()
            .map(Val::Flags),
        Type::Option(_) if json.is_null() => Ok(Val::Option(None)),
        Type::Option(option) => Ok(Val::Option(Some(convert(&option.ty(), json)?.into()))),
        Type::Variant(variant) => {
            let (tag, payload) = case(variant.cases().map(|it| (it.name, it.ty)).collect(), json)?;
            Ok(Val::Variant(tag, payload))
        }
        Type::Result(result) => {
            let (tag, payload) = case(vec![("ok", result.ok()), ("err", result.err())], json)?;
            Ok(Val::Result(if tag == "ok" { Ok(payload) } else { Err(payload) }))
        }
        _ => Err(Misfit::new("a value that JSON cannot hold")),
    }
}

fn object(json: JsonValue) -> Result<Map<String, JsonValue>, Misfit> {
    match json {
        JsonValue::Object(members) => Ok(members),
        _ => Err(Misfit::new("an object")),
    }
}

fn items(kinds: impl Iterator<Item = Type>, given: Vec<JsonValue>) -> Result<Vec<Val>, Misfit> {
    let converted = kinds.zip(given).enumerate().map(|(index, (kind, item))| {
        convert(&kind, item).map_err(|misfit| misfit.within(format!("[{index}]")))
    });
    converted.collect()
}

fn fields<'a>(
    wanted: impl Iterator<Item = (&'a str, Type)>,
    mut given: Map<String, JsonValue>,
) -> Result<Vec<(String, Val)>, Misfit> {
    let converted = wanted.map(|(name, kind)| {
        let value = convert(&kind, given.remove(name).unwrap_or_default());
        Ok((name.to_owned(), value.map_err(|misfit| misfit.within(format!(".{name}")))?))
    });
    let converted = converted.collect::<Result<_, _>>()?;
    match given.keys().next() {
        Some(unknown) => {
            Err(Misfit::new("left out, as it is unknown").within(format!(".{unknown:.100}")))
        }
        None => Ok(converted),
    }
}

fn case(
    cases: Vec<(&str, Option<Type>)>,
    json: JsonValue,
) -> Result<(String, Option<Box<Val>>), Misfit> {
    let mut members = object(json)?;
    let tag =
        one_of(cases.iter().map(|(name, _)| *name), &members.remove("tag").unwrap_or_default());
    let tag = tag.map_err(|misfit| misfit.within(".tag".to_owned()))?;
    let payload = cases
        .into_iter()
        .filter(|(name, _)| *name == tag)
        .filter_map(|(_, kind)| Some(("val", kind?)));
    members.retain(|_, value| !value.is_null());
    let payload = fields(payload, members)?.pop().map(|(_, value)| value.into());
    Ok((tag, payload))
}

fn one_of<'a>(names: impl Iterator<Item = &'a str>, json: &JsonValue) -> Result<String, Misfit> {
    let names: Vec<_> = names.collect();
    let chosen = json.as_str().filter(|it| names.contains(it)).map(str::to_owned);
    chosen.ok_or_else(|| Misfit::new(format!("one of: {}", names.join(", "))))
}

pub struct Json<'a>(pub &'a Val);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let case = |output: S, tag: &str, payload: &Option<Box<Val>>| {
            let mut object = output.serialize_map(None)?;
            object.serialize_entry("tag", tag)?;
            payload.iter().try_for_each(|it| object.serialize_entry("val", &Json(it)))?;
            object.end()
        };
        match self.0 {
            Val::Bool(it) => it.serialize(output),
            Val::U8(it) => it.serialize(output),
            Val::U16(it) => it.serialize(output),
            Val::U32(it) => it.serialize(output),
            Val::U64(it) => it.serialize(output),
            Val::S8(it) => it.serialize(output),
            Val::S16(it) => it.serialize(output),
            Val::S32(it) => it.serialize(output),
            Val::S64(it) => it.serialize(output),
            Val::Float32(it) => it.serialize(output),
            Val::Float64(it) => it.serialize(output),
            Val::Char(it) => it.serialize(output),
            Val::String(it) | Val::Enum(it) => it.serialize(output),
            Val::Flags(names) => names.serialize(output),
            Val::List(items) | Val::Tuple(items) => output.collect_seq(items.iter().map(Json)),
            Val::Record(fields) => {
                output.collect_map(fields.iter().map(|(name, it)| (name, Json(it))))
            }
            Val::Option(it) => it.as_deref().map(Json).serialize(output),
            Val::Variant(tag, payload) => case(output, tag, payload),
            Val::Result(Ok(payload)) => case(output, "ok", payload),
            Val::Result(Err(payload)) => case(output, "err", payload),
            _ => Err(serde::ser::Error::custom("it returned a value that JSON cannot hold")),
        }
    }
}
