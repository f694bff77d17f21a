//! Groups rows, and counts, sums and compares within each group.

use std::collections::BTreeMap;

use pegboard_sdk::{Context, Result, anyhow, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cell::{Kind, compare, from_float};
use crate::table::{Row, Table};

/// Groups are held in memory, so their estimated size has a bound.
const MOST_BYTES: usize = 64 << 20;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Aggregate {
    op: Op,
    /// Without one, `count` counts rows.
    column: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Op {
    Count,
    Sum,
    Avg,
    Min,
    Max,
}

pub struct Summary {
    /// The grouped columns, and then the aggregates.
    pub names: Vec<String>,
    pub group: Vec<usize>,
    aggregates: Vec<(Op, usize)>,
}

impl Summary {
    pub fn parse(table: &Table, group: &[String], aggregates: &[Aggregate]) -> Result<Self> {
        let mut names = group.to_vec();
        let group = group.iter().map(|name| Ok(table.field(name).context("in `group`")?.0));
        let group = group.collect::<Result<_>>()?;
        let count = [Aggregate { op: Op::Count, column: None }];
        let mut parsed = Vec::new();
        for Aggregate { op, column } in if aggregates.is_empty() { &count } else { aggregates } {
            let word = ["count", "sum", "avg", "min", "max"][*op as usize];
            let (name, (at, kind)) = match column {
                Some(it) => (format!("{word}_{it}"), table.field(it).context("in `aggregate`")?),
                None if *op == Op::Count => (word.into(), table.field("id")?),
                None => bail!("`{word}` needs a `column`"),
            };
            let adds = matches!(op, Op::Sum | Op::Avg);
            ensure!(!adds || kind == Kind::Number, "`{name}`: give `{word}` a number column");
            names.push(name);
            parsed.push((*op, at));
        }
        for (at, name) in names.iter().enumerate() {
            ensure!(!names[..at].contains(name), "the result would have `{name}` twice; drop one");
        }
        Ok(Self { names, group, aggregates: parsed })
    }

    pub fn run(
        &self,
        rows: impl Iterator<Item = Result<Row>>,
    ) -> Result<impl Iterator<Item = Result<Row>>> {
        let fresh = || vec![Tally::default(); self.aggregates.len()];
        let (mut groups, mut bytes) = (BTreeMap::new(), 0);
        if self.group.is_empty() {
            groups.insert(b"[]".to_vec(), fresh());
        }
        for row in rows {
            let row = row?;
            let key = serde_json::to_vec(&Vec::from_iter(self.group.iter().map(|at| &row[*at])))?;
            let size = key.capacity() + 64 + self.aggregates.len() * size_of::<Tally>();
            let tallies = groups.entry(key).or_insert_with(|| {
                bytes += size;
                fresh()
            });
            for (tally, (op, at)) in tallies.iter_mut().zip(&self.aggregates) {
                bytes -= tally.text_bytes();
                tally.add(*op, &row[*at]);
                bytes += tally.text_bytes();
            }
            ensure!(bytes <= MOST_BYTES, "there are too many groups; narrow them with `where`");
        }
        Ok(groups.into_iter().map(|(key, tallies)| {
            let mut row: Row = serde_json::from_slice(&key)?;
            for (tally, (op, _)) in tallies.into_iter().zip(&self.aggregates) {
                let name = &self.names[row.len()];
                row.push(tally.finish(*op).map_err(|_| {
                    anyhow!("`{name}` is too large to give exactly; narrow the rows with `where`")
                })?);
            }
            Ok(row)
        }))
    }
}

#[derive(Clone, Default)]
struct Tally {
    count: u64,
    /// Whole numbers are summed apart from fractions, to stay exact.
    wholes: i128,
    fractions: f64,
    /// What rounding has dropped from `fractions`, so that errors do not pile up.
    dropped: f64,
    best: Value,
}

impl Tally {
    fn add(&mut self, op: Op, cell: &Value) {
        if cell.is_null() {
            return;
        }
        self.count += 1;
        if let Op::Min | Op::Max = op {
            if self.best.is_null() || compare(cell, &self.best).is_lt() == (op == Op::Min) {
                self.best = cell.clone();
            }
        } else if let Some(whole) = cell.as_i64() {
            self.wholes += i128::from(whole);
        } else if let Some(fraction) = cell.as_f64() {
            let sum = self.fractions + fraction;
            let taken = sum - self.fractions;
            self.dropped += (self.fractions - (sum - taken)) + (fraction - taken);
            self.fractions = sum;
        }
    }

    fn text_bytes(&self) -> usize {
        self.best.as_str().map_or(0, str::len)
    }

    fn finish(self, op: Op) -> Result<Value> {
        let divisor = if op == Op::Avg { i128::from(self.count) } else { 1 };
        let fractions = self.fractions + self.dropped;
        match op {
            Op::Count => Ok(self.count.into()),
            Op::Min | Op::Max => Ok(self.best),
            _ if divisor == 0 => Ok(Value::Null),
            _ if fractions == 0.0 && self.wholes % divisor == 0 => {
                Ok(i64::try_from(self.wholes / divisor)?.into())
            }
            _ => from_float((self.wholes as f64 + fractions) / divisor as f64),
        }
    }
}
