//! Sorts rows and cuts them into pages.
//!
//! Invariant: the order is total, and a cursor holds the last row's place in it rather than an
//! offset. Adding or deleting rows between pages therefore neither skips nor repeats the others.

use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use data_encoding::HEXLOWER;
use pegboard_sdk::{Context, Result, ensure};
use serde_json::Value;

use crate::cell::compare;
use crate::filter::Filter;
use crate::table::{Row, Table, id_of, no_column};

pub const REPLY_BYTES: usize = 23_000;
pub const MORE: &str = "There is more: repeat the call with `cursor` set to `nextCursor`.";
/// For a caller that has asked for a number of rows.
const LONG_REPLY_BYTES: usize = 1 << 20;
pub const MOST_ROWS: usize = 1000;

pub struct Pager {
    /// Positions in a row, and whether each descends.
    order: Vec<(usize, bool)>,
    /// A row with only its sorted cells filled in.
    after: Option<Row>,
    stamp: u64,
    limit: usize,
    bytes: usize,
}

/// The rows of a page, and one more if any follow.
pub struct Page {
    rows: Vec<Row>,
    total: Option<u64>,
}

pub struct Request {
    pub sort: Option<Vec<String>>,
    pub limit: Option<usize>,
    pub default_limit: usize,
    pub cursor: Option<String>,
    /// Whatever else decides which rows there are. A cursor fits only the same query.
    pub query: Value,
}

impl Pager {
    /// `names` are those of a row's values, and the values at `unique` tell any two rows apart.
    pub fn new(names: &[String], unique: Range<usize>, request: Request) -> Result<Self> {
        let limit = request.limit.unwrap_or(request.default_limit);
        ensure!((1..=MOST_ROWS).contains(&limit), "give a `limit` from 1 to {MOST_ROWS}");
        let find = |name: &str| names.iter().position(|it| it == name);
        let mut order = Vec::new();
        for key in request.sort.iter().flatten() {
            let descending = || Some((find(key.strip_prefix('-')?)?, true));
            let key = find(key).map(|at| (at, false)).or_else(descending).ok_or_else(|| {
                no_column(key, names).context("in `sort`, where a leading - means descending")
            })?;
            order.push(key);
        }
        order.extend(unique.map(|at| (at, false)));
        let mut seen = vec![false; names.len()];
        order.retain(|(at, _)| !std::mem::replace(&mut seen[*at], true));

        let mut query = request.query;
        query.sort_all_objects();
        let mut hasher = DefaultHasher::new();
        hasher.write(format!("{query}{order:?}").as_bytes());
        let bytes = if request.limit.is_some() { LONG_REPLY_BYTES } else { REPLY_BYTES };
        let mut pager = Self { order, after: None, stamp: hasher.finish() >> 32, limit, bytes };
        if let Some(cursor) = request.cursor.filter(|it| !it.is_empty()) {
            pager.after = Some(pager.read_cursor(&cursor, names.len()).context(
                "this cursor is not from this query; repeat the same arguments, or leave it out",
            )?);
        }
        Ok(pager)
    }

    pub fn read(&self, table: &Table, filter: &Filter) -> Result<Page> {
        if self.order.first() != Some(&(0, false)) {
            return self.best(filter.rows(table, 0));
        }
        // Storage is in this order already, so the scan can stop when the page is full.
        let after = self.after.as_deref().map_or(0, id_of);
        let rows: Vec<_> = filter.rows(table, after).take(self.limit + 1).collect::<Result<_>>()?;
        let saw_all = after == 0 && rows.len() <= self.limit;
        let total = filter.is_empty().then_some(table.count);
        Ok(Page { total: total.or(saw_all.then_some(rows.len() as u64)), rows })
    }

    /// Holds no more than a page in memory, however many rows there are.
    pub fn best(&self, all: impl Iterator<Item = Result<Row>>) -> Result<Page> {
        let (mut rows, mut total) = (Vec::new(), 0);
        for row in all {
            let row = row?;
            total += 1;
            if self.after.as_ref().is_none_or(|after| self.compare(after, &row).is_lt()) {
                let at = rows.partition_point(|kept| self.compare(kept, &row).is_lt());
                rows.insert(at, row);
                rows.truncate(self.limit + 1);
            }
        }
        Ok(Page { rows, total: Some(total) })
    }

    /// Shows as many rows as fit, at least one, and puts what `body` makes of them in a reply.
    pub fn reply(
        &self,
        page: Page,
        show: impl Fn(&Row) -> Value,
        body: impl FnOnce(Vec<Value>) -> Value,
    ) -> Value {
        let (mut shown, mut bytes, mut cursor) = (Vec::new(), 0, String::new());
        for row in page.rows.iter().take(self.limit) {
            let (value, next) = (show(row), self.cursor(row));
            bytes += value.to_string().len() + 1;
            if bytes + next.len() > self.bytes && !shown.is_empty() {
                break;
            }
            shown.push(value);
            cursor = next;
        }
        let more = shown.len() < page.rows.len();
        let mut reply = body(shown);
        if let Some(total) = page.total {
            reply["total"] = total.into();
        }
        if more {
            reply["nextCursor"] = cursor.into();
            reply["note"] = MORE.into();
        }
        reply
    }

    fn compare(&self, a: &Row, b: &Row) -> Ordering {
        let by = |&(at, descending): &(usize, bool)| {
            let (a, b) = (&a[at], &b[at]);
            // Empty cells come last in both directions.
            if descending && !a.is_null() && !b.is_null() { compare(b, a) } else { compare(a, b) }
        };
        self.order.iter().map(by).find(|it| it.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// Hex, so that a client has nothing to escape or to mistake for JSON.
    fn cursor(&self, row: &Row) -> String {
        let place: Value = self.order.iter().map(|(at, _)| row[*at].clone()).collect();
        format!("{:x}-{}", self.stamp, HEXLOWER.encode(place.to_string().as_bytes()))
    }

    fn read_cursor(&self, cursor: &str, width: usize) -> Option<Row> {
        let hex = cursor.strip_prefix(&format!("{:x}-", self.stamp))?;
        let json = HEXLOWER.decode(hex.as_bytes()).ok()?;
        let mut place = serde_json::from_slice::<Vec<Value>>(&json).ok()?.into_iter();
        let mut row = vec![Value::Null; width];
        for (at, _) in &self.order {
            row[*at] = place.next()?;
        }
        Some(row)
    }
}
