//! What a cell may hold, and how cells compare.
//!
//! Invariant: a value has one form. Whole numbers are `i64`, dates are `YYYY-MM-DD` and an empty
//! cell is null, so equal values are equal as JSON and dates sort as text.

use std::cmp::Ordering;

use pegboard_sdk::{Result, anyhow, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// From here on, a float cannot tell neighbouring integers apart.
const EXACT_BELOW: f64 = (1u64 << 53) as f64;
const INEXACT: &str = "cannot be kept exactly; write a whole number of up to 18 digits in full, \
                       round it, or use a text column";

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Text,
    Number,
    Boolean,
    Date,
}

impl Kind {
    /// Checks a value from a caller, and gives its stored form.
    pub fn accept(self, value: &Value) -> Result<Value> {
        let cell = match (self, value) {
            (_, Value::Null) => Ok(Value::Null),
            (_, Value::String(text)) => self.parse(text, Some('.')),
            (Self::Boolean, Value::Bool(_)) => Ok(value.clone()),
            (Self::Number, Value::Number(number)) => match number.as_i64() {
                Some(whole) => Ok(whole.into()),
                None => from_float(number.as_f64().unwrap_or(f64::NAN)),
            },
            _ => Err(anyhow!(self.remedy())),
        };
        cell.map_err(|cause| anyhow!("{} {cause}", shown(value.clone())))
    }

    /// Reads text, with the decimal mark if it is known. An error continues a sentence that
    /// starts with the value.
    pub fn parse(self, text: &str, decimal: Option<char>) -> Result<Value> {
        let bare = text.trim();
        match self {
            Self::Text if !text.is_empty() => Ok(text.into()),
            _ if bare.is_empty() => Ok(Value::Null),
            Self::Number if bare.starts_with('−') => number(&bare.replacen('−', "-", 1), decimal),
            Self::Number => number(bare, decimal),
            Self::Boolean if bare.eq_ignore_ascii_case("true") => Ok(true.into()),
            Self::Boolean if bare.eq_ignore_ascii_case("false") => Ok(false.into()),
            Self::Date => date(bare).map(Value::from).ok_or_else(|| anyhow!(self.remedy())),
            _ => bail!(self.remedy()),
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Text => "is not text; put it in quotes",
            Self::Number => {
                "is not a plain number; write it like -1234.5, without grouping or units"
            }
            Self::Boolean => "is not a boolean; write true or false",
            Self::Date => "is not a calendar date with the year first; write it as YYYY-MM-DD",
        }
    }
}

/// Orders two cells of one column, with empty ones last.
pub fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Number(a), Value::Number(b)) => match (a.as_i64(), b.as_i64()) {
            (Some(a), Some(b)) => a.cmp(&b),
            _ => a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal),
        },
        _ => a.is_null().cmp(&b.is_null()),
    }
}

pub fn from_float(number: f64) -> Result<Value> {
    ensure!(number.abs() < EXACT_BELOW, INEXACT);
    Ok(if number.fract() == 0.0 { (number as i64).into() } else { number.into() })
}

/// A value as JSON, short enough for a message.
pub fn shown(value: impl Into<Value>) -> String {
    let json = value.into().to_string();
    match json.char_indices().nth(70) {
        Some((end, _)) => format!("{}…", &json[..end]),
        None => json,
    }
}

fn number(text: &str, decimal: Option<char>) -> Result<Value> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let mantissa = unsigned.split(['e', 'E']).next().unwrap_or_default();
    let is_mark = |c| decimal.map_or(c == '.' || c == ',', |mark| c == mark);
    let (whole, fraction) = mantissa.split_once(is_mark).unwrap_or((mantissa, ""));
    let digits = || whole.bytes().chain(fraction.bytes());
    ensure!(digits().count() > 0 && digits().all(|b| b.is_ascii_digit()), Kind::Number.remedy());
    ensure!(
        whole.len() < 2 || !whole.starts_with('0'),
        "would lose its leading zeros; remove them, or use a text column"
    );
    let may_be_grouped = fraction.len() == 3 && (1..=3).contains(&whole.len()) && whole != "0";
    ensure!(
        decimal.is_some() || !may_be_grouped,
        "may be thousands or a fraction; remove any grouping, and give the mark as `decimal`"
    );
    if let Ok(whole) = text.parse::<i64>() {
        return Ok(whole.into());
    }
    let float: f64 = text.replace(',', ".").parse().map_err(|_| anyhow!(Kind::Number.remedy()))?;
    let significant = format!("{whole}{fraction}").trim_matches('0').len();
    ensure!(significant <= 17 && (float != 0.0 || significant == 0), INEXACT);
    from_float(float)
}

fn date(text: &str) -> Option<String> {
    let mut parts = text.split(['-', '/']);
    let (year, month, day) = (parts.next()?, parts.next()?, parts.next()?);
    if year.len() != 4 || parts.next().is_some() || text.contains('+') {
        return None;
    }
    let date = jiff::civil::Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?);
    Some(date.ok()?.to_string())
}
