//! The `where` argument.

use std::cmp::Ordering;

use pegboard_sdk::{Context, Result, bail, ensure};
use serde_json::{Map, Value};

use crate::cell::{Kind, compare, shown};
use crate::table::{Row, Table};

pub type Object = Map<String, Value>;

pub struct Filter(Vec<(usize, Test)>);

enum Test {
    /// Sorted, so that a long list is cheap to search.
    Among(Vec<Value>),
    Not(Value),
    Order(fn(Ordering) -> bool, Value),
    Contains(String),
}

impl Filter {
    pub fn parse(table: &Table, conditions: Option<&Object>) -> Result<Self> {
        let mut tests = Vec::new();
        for (name, condition) in conditions.into_iter().flatten() {
            let (at, kind) = table.field(name).context("in `where`")?;
            let place = || format!("in `where`, column `{name}`");
            let Value::Object(operators) = condition else {
                tests.push((at, Test::parse(kind, "eq", condition).with_context(place)?));
                continue;
            };
            ensure!(!operators.is_empty(), "{}: give a value or an operator", place());
            for (operator, value) in operators {
                tests.push((at, Test::parse(kind, operator, value).with_context(place)?));
            }
        }
        Ok(Self(tests))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The matching rows with ids above `after`.
    pub fn rows(&self, table: &Table, after: u64) -> impl Iterator<Item = Result<Row>> {
        table.rows_after(after).filter(|row| match row {
            Ok(row) => self.0.iter().all(|(at, test)| test.passes(&row[*at])),
            Err(_) => true,
        })
    }
}

impl Test {
    fn parse(kind: Kind, operator: &str, value: &Value) -> Result<Self> {
        let order = |wanted| {
            let bound = kind.accept(value)?;
            ensure!(!bound.is_null(), "`{operator}` needs a value; `eq` finds empty cells");
            Ok(Self::Order(wanted, bound))
        };
        match (operator, value) {
            ("eq" | "ne", Value::Array(_)) => {
                bail!("for one of several values, use {{\"in\": […]}}")
            }
            ("eq", _) => Ok(Self::Among(vec![kind.accept(value)?])),
            ("ne", _) => Ok(Self::Not(kind.accept(value)?)),
            ("lt", _) => order(Ordering::is_lt),
            ("lte", _) => order(Ordering::is_le),
            ("gt", _) => order(Ordering::is_gt),
            ("gte", _) => order(Ordering::is_ge),
            ("in", Value::Array(values)) => {
                let mut values: Vec<_> =
                    values.iter().map(|it| kind.accept(it)).collect::<Result<_>>()?;
                values.sort_by(compare);
                Ok(Self::Among(values))
            }
            ("in", _) => bail!("`in` needs an array of values"),
            ("contains", Value::String(part)) if kind == Kind::Text && !part.is_empty() => {
                Ok(Self::Contains(part.to_lowercase()))
            }
            ("contains", _) => bail!("`contains` needs a text column and some text to find"),
            _ => bail!(
                "{} is not an operator; use eq, ne, lt, lte, gt, gte, in or contains",
                shown(operator)
            ),
        }
    }

    fn passes(&self, cell: &Value) -> bool {
        match self {
            Self::Among(values) => values.binary_search_by(|it| compare(it, cell)).is_ok(),
            Self::Not(value) => cell != value,
            Self::Order(wanted, bound) => !cell.is_null() && wanted(compare(cell, bound)),
            Self::Contains(part) => {
                cell.as_str().is_some_and(|it| it.to_lowercase().contains(part))
            }
        }
    }
}
