//! A source's calls, errors and latency, with a bar for each minute of the last hour.

use std::fmt::Write;
use std::time::Duration;

use maud::{Markup, html};

use super::widgets::{count, duration};
use crate::access::activity::{MINUTES, Minute};

const HEIGHT: f64 = 24.0;
const STEP: usize = 4;

pub struct Chart {
    pub title: &'static str,
    /// For the whole hour.
    figure: String,
    values: [f64; MINUTES],
}

pub fn of(hour: &[Minute; MINUTES]) -> [Chart; 3] {
    let sum = |part: fn(&Minute) -> u64| hour.iter().map(part).sum::<u64>();
    let (calls, took) = (sum(|it| it.calls), hour.iter().map(|it| it.took).sum::<Duration>());
    [
        Chart { title: "Calls", figure: count(calls), values: hour.map(|it| it.calls as f64) },
        Chart {
            title: "Errors",
            figure: count(sum(|it| it.errors)),
            values: hour.map(|it| it.errors as f64),
        },
        Chart {
            title: "Mean time",
            figure: if calls == 0 {
                "–".to_owned()
            } else {
                duration(took.div_f64(calls as f64))
            },
            values: hour.map(|it| it.took.as_secs_f64() / it.calls.max(1) as f64),
        },
    ]
}

impl maud::Render for Chart {
    fn render(&self) -> Markup {
        let (highest, width, mut bars) =
            (self.values.into_iter().fold(0.0, f64::max), MINUTES * STEP, String::new());
        for (minute, value) in self.values.iter().enumerate().filter(|(_, it)| **it > 0.0) {
            let height = (value / highest * HEIGHT).max(2.0);
            let _ =
                write!(bars, "M{} {HEIGHT}v-{height:.1}h{}v{height:.1}z", minute * STEP, STEP - 1);
        }
        html! {
            span.chart data-chart=(self.title) {
                svg viewBox=(format!("0 0 {width} {HEIGHT}")) preserveAspectRatio="none" aria-hidden="true" { path d=(bars) {} }
                b { (self.figure) }
            }
        }
    }
}
