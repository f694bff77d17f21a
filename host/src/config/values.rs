//! Values of the config file that are checked as they are read.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use reqwest::Url;
use serde::{Deserialize, Serialize};

pub fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// `stem`, and then `stem-2`, `stem-3` and so on, for finding a name that is free.
pub fn numbered(stem: &str, separator: char) -> impl Iterator<Item = String> + use<> {
    let stem = stem.to_owned();
    [stem.clone()].into_iter().chain((2..).map(move |number| format!("{stem}{separator}{number}")))
}

const BUILTIN_KEY: &str = "tasks";
const DEFAULT_NAME: &str = "default";

/// The key of an entry: a valid one, or a spelling of the reserved one, which never starts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct EntryKey(String);

impl EntryKey {
    pub fn builtin() -> Self {
        Self(BUILTIN_KEY.to_owned())
    }

    pub fn on_by_default() -> Self {
        Self("text".to_owned())
    }

    pub fn off_by_default() -> [Self; 3] {
        ["fetch", "files", "tables"].map(|key| Self(key.to_owned()))
    }

    pub fn is_shipped(&self) -> bool {
        *self == Self::on_by_default() || Self::off_by_default().contains(self)
    }

    pub fn is_reserved(&self) -> bool {
        self.0.trim().eq_ignore_ascii_case(BUILTIN_KEY)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for EntryKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        let valid = text.starts_with(|c: char| c.is_ascii_lowercase())
            && text.len() <= 24
            && text.bytes().all(allowed);
        let key = Self(text);
        if valid || key.is_reserved() {
            return Ok(key);
        }
        Err(format!(
            "`{key}` is not a valid key; use a lower-case letter, then up to 23 of a-z, 0-9 and -"
        ))
    }
}

/// Of a profile or a key. It is safe as part of a file's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn is_default(&self) -> bool {
        self.0 == DEFAULT_NAME
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Name {
    fn default() -> Self {
        Self(DEFAULT_NAME.to_owned())
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let allowed = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_' | '.' | '@');
        if text.starts_with(|it: char| it.is_ascii_alphanumeric())
            && text.len() <= 64
            && text.chars().all(allowed)
        {
            return Ok(Self(text));
        }
        Err(format!(
            "`{text:.100}` is not a valid name; use a letter or digit, then up to 63 of those and - _ . @"
        ))
    }
}

macro_rules! as_text {
    ($($name:ty),*) => {$(
        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

as_text!(EntryKey, Name);

#[derive(Clone, Copy, PartialEq)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let span =
            String::deserialize(input).ok().and_then(|text| humantime::parse_duration(&text).ok());
        let span = span.filter(|span| !span.is_zero()).map(Self);
        span.ok_or_else(|| {
            serde::de::Error::custom(
                "expected a time above zero with a unit, such as \"30s\" or \"5m\"",
            )
        })
    }
}

#[derive(Clone, Copy)]
pub struct Memory(pub u64);

impl<'de> Deserialize<'de> for Memory {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let size = bytesize::ByteSize::deserialize(input).ok().map(|size| size.as_u64());
        let size = size.filter(|size| (1_000_000..=4 << 30).contains(size)).map(Self);
        size.ok_or_else(|| {
            serde::de::Error::custom("expected a size from \"1MB\" to \"4GiB\", such as \"256MiB\"")
        })
    }
}
