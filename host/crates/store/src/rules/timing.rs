//! When a schedule fires.

use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Refusal;

const SHORTEST: u64 = 60;
const LONGEST: u64 = 366 * 86_400;
const MAX_CRON: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timing {
    Cron(String),
    /// In seconds that really pass, whatever the clocks do.
    Every(u64),
}

/// The first firing after `now`, so that any number of missed ones count as one. An interval keeps
/// in step with the firing that was `due`.
///
/// As in Vixie cron, a fixed time that the clocks skip fires right after the gap, and one that they
/// repeat fires once.
pub fn next(
    timing: &Timing,
    zone: &str,
    due: Timestamp,
    now: Timestamp,
) -> Result<Timestamp, Refusal> {
    let zone = TimeZone::get(zone).map_err(|_| Refusal::UnknownZone(super::excerpt(zone, 100)))?;
    match timing {
        Timing::Every(seconds) if (SHORTEST..=LONGEST).contains(seconds) => {
            let (step, late) = (*seconds as i64, now.duration_since(due).as_secs());
            Ok(due + SignedDuration::from_secs((late / step + 1) * step))
        }
        Timing::Every(_) => Err(Refusal::InvalidInterval),
        Timing::Cron(text) => {
            super::within("cron", text, MAX_CRON)?;
            let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
            let cron = parser.fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(text);
            let cron = cron.map_err(|error| Refusal::InvalidCron(error.to_string()))?;
            let next = cron.find_next_occurrence(&now.to_zoned_datetime(zone), false);
            next.map(|it| it.timestamp()).map_err(|_| Refusal::NeverFires)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each as if the host woke a moment after the one before.
    fn firings<const N: usize>(timing: Timing, from: &str) -> [String; N] {
        let mut due: Timestamp = from.parse().unwrap();
        std::array::from_fn(|_| {
            due =
                next(&timing, "Europe/Berlin", due, due + SignedDuration::from_millis(3)).unwrap();
            due.to_zoned_datetime(TimeZone::get("Europe/Berlin").unwrap())
                .strftime("%d %H:%M%z")
                .to_string()
        })
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_fires_once() {
        let cron = |text: &str| Timing::Cron(text.to_owned());
        let (spring, autumn) = ("2027-03-27T00:00Z", "2027-10-30T12:00Z");

        assert_eq!(
            firings(cron("30 2 * * *"), spring),
            ["27 02:30+0100", "28 03:00+0200", "29 02:30+0200"]
        );
        assert_eq!(
            firings(cron("30 2,14 * * *"), autumn),
            ["30 14:30+0200", "31 02:30+0200", "31 14:30+0100"]
        );
        assert_eq!(
            firings(cron("0 9 * * *"), "2027-10-30T00:00Z"),
            ["30 09:00+0200", "31 09:00+0100"]
        );
        assert_eq!(
            firings(cron("30 * * * *"), "2027-10-31T00:00Z"),
            ["31 02:30+0200", "31 02:30+0100", "31 03:30+0100"]
        );
        assert_eq!(firings(Timing::Every(86_400), autumn), ["31 13:00+0100"]);
    }

    #[test]
    fn after_downtime_the_next_firing_is_in_the_future_and_in_step() {
        let [due, now, expected]: [Timestamp; 3] =
            ["2027-01-01T00:00Z", "2027-01-09T00:20Z", "2027-01-09T01:00Z"]
                .map(|it| it.parse().unwrap());

        for timing in [Timing::Every(3600), Timing::Cron("@hourly".to_owned())] {
            assert_eq!(next(&timing, "UTC", due, now), Ok(expected));
        }
    }

    #[test]
    fn what_fires_too_often_or_never_is_refused() {
        let crons = ["* * * * * *", "0 0 31 2 *", "soon", ""].map(|it| Timing::Cron(it.to_owned()));

        for timing in crons.into_iter().chain([Timing::Every(59), Timing::Every(u64::MAX)]) {
            assert!(
                next(&timing, "UTC", Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH).is_err(),
                "{timing:?}"
            );
        }
    }
}
