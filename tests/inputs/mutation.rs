//! Small random changes to valid text and JSON.

use fastrand::Rng;
use serde_json::{Value, json};

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "", " ", "\t", "\n", "\r\n", "\0", "\u{1b}", "\u{a0}", "\u{feff}", "\u{202e}", "é", "ß", "İ", "日", "🌿",
    "\"", "'", "`", "\\", "\\u", "\\ud83d", "/", "..", ".", ",", ":", ";", "=", "-", "+", "_", "__", "#", "@", "%",
    "*", "**", "?", "~", "&", "|", "<", ">", "!", "$", "${", "$(", "(", ")", "[", "]", "{", "}", "---\n", "## ",
    "0", "1", "-1", "1.0", "1e999", "65536", "4294967296", "18446744073709551615", "18446744073709551616",
    "null", "true", "9999-12-30T22:00:00Z", "0000-01-01",
];
const MAX_TEXT: usize = 16 << 10;
/// Past the product's limit, and within that of the parser that reads replies here.
const DEEP: usize = 66;

pub struct Mutator(Rng);

impl Mutator {
    pub fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.0.usize(..items.len())]
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.0.u32(..chances) == 0
    }

    /// One of the seeds, changed in up to three places.
    pub fn text(&mut self, seeds: &[impl AsRef<str>]) -> String {
        let mut text = self.pick(seeds).as_ref().to_owned();
        for _ in 0..self.0.u8(1..=3) {
            let (span, other) = (self.span(&text), self.pick(seeds).as_ref());
            let (place, new) = match self.0.u8(..8) {
                0 => (span, String::new()),
                1 => (span.start..text.len(), String::new()),
                2 => (span.clone(), text[span].repeat(*self.pick(&[2, 3, 100]))),
                3 => (span, other[self.span(other)].to_owned()),
                4 => (span, self.pick(TOKENS).to_string()),
                _ => (span.start..span.start, self.pick(TOKENS).to_string()),
            };
            text.replace_range(place, &new);
            text.truncate(text.floor_char_boundary(MAX_TEXT));
        }
        text
    }

    fn span(&mut self, text: &str) -> std::ops::Range<usize> {
        let (start, longest) = (self.0.usize(..=text.len()), *self.pick(&[2, 8, 64]));
        text.floor_char_boundary(start)..text.floor_char_boundary(start + self.0.usize(..longest))
    }

    /// `seed` with up to three values changed. New members and values come from `donor`.
    pub fn json(&mut self, seed: &Value, donor: &Value) -> Value {
        let (mut json, parts) = (seed.clone(), pointers(donor));
        for _ in 0..self.0.u8(1..=3) {
            let from = self.pick(&parts);
            let (name, graft) = (from.rsplit('/').next().unwrap(), donor.pointer(from).unwrap());
            let at = self.pick(&pointers(&json)).clone();
            self.change(json.pointer_mut(&at).unwrap(), name, graft.clone());
        }
        if self.one_in(50) {
            let at = self.pick(&pointers(&json)).clone();
            let value = json.pointer_mut(&at).unwrap();
            *value = (0..DEEP).fold(value.take(), |inner, _| json!({"items": inner}));
        }
        json
    }

    fn change(&mut self, value: &mut Value, name: &str, graft: Value) {
        match (self.0.u8(..10), value) {
            (0..=4, Value::Object(members)) => drop(members.insert(name.to_owned(), graft)),
            (5, Value::Object(members)) if graft.is_object() => {
                members.extend(graft.as_object().unwrap().clone())
            }
            (5 | 6, Value::Object(members)) => members.retain(|_, _| !self.one_in(3)),
            (0..=2, Value::Array(items)) => items.extend(items.clone()),
            (3 | 4, Value::Array(items)) => items.push(graft),
            (5, Value::Array(items)) => items.retain(|_| self.one_in(2)),
            (0..=5, Value::String(text)) => *text = self.text(&[&*text]),
            (7, value) => *value = value.to_string().into(),
            (8, value) => *value = graft,
            (_, value) => {
                let odd = json!([
                    null,
                    true,
                    false,
                    0,
                    1,
                    -1,
                    1.5,
                    1e300,
                    i64::MAX,
                    u64::MAX,
                    "",
                    " ",
                    [],
                    {},
                    [value]
                ]);
                *value = self.pick(odd.as_array().unwrap()).clone();
            }
        }
    }

    /// Changes the structure of JSON or JSON Lines more often than its bytes.
    pub fn document(&mut self, text: &str) -> String {
        let values = serde_json::Deserializer::from_str(text).into_iter();
        match values.collect::<Result<Vec<Value>, _>>() {
            Ok(mut values) if !self.one_in(4) => {
                let (donor, at) = (json!(values), self.0.usize(..values.len()));
                values[at] = self.json(&values[at], &donor);
                values.iter().map(|value| format!("{value}\n")).collect()
            }
            _ => self.text(&[text]),
        }
    }

    /// The same for TOML.
    pub fn toml(&mut self, text: &str) -> String {
        let seed: Value = toml::from_str(text).unwrap();
        let changed = toml::to_string(&self.json(&seed, &seed));
        changed.ok().filter(|_| !self.one_in(4)).unwrap_or_else(|| self.text(&[text]))
    }
}

/// The JSON Pointer of the value and of everything in it.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members
            .iter()
            .map(|(name, it)| (name.replace('~', "~0").replace('/', "~1"), it))
            .collect(),
        Value::Array(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    let below = children.iter().flat_map(|(step, child)| {
        pointers(child).into_iter().map(move |rest| format!("/{step}{rest}"))
    });
    below.chain([String::new()]).collect()
}
