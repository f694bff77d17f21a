//! Reads the dates that trackers write. A date without a zone is UTC.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

pub fn parse(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| in_utc(text.parse().ok()?))
}

/// Early Backlog.md files have two-digit years, and Backlog.md reads them day first.
pub fn parse_or_day_first(text: &str) -> Option<Timestamp> {
    let day_first = |format| Date::strptime(format, text).ok();
    parse(text).or_else(|| {
        in_utc(["%d-%m-%y", "%d/%m/%y", "%d.%m.%y"].into_iter().find_map(day_first)?.into())
    })
}

/// beads writes an unknown time as the year 1 or as the Unix epoch.
pub fn is_placeholder(at: Timestamp) -> bool {
    at <= Timestamp::UNIX_EPOCH
}

fn in_utc(time: DateTime) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(time).ok()
}
