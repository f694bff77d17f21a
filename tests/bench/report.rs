//! Prints the results as Markdown tables and a chart, and fails the run if a target is missed.

use std::process::ExitCode;

const ROUNDS: usize = 7;

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    PerSecond,
    Bytes,
}

/// A bound on how many times better than the peer pegboard is, or worse.
#[derive(Clone, Copy)]
pub enum Target {
    TimesBetter(f64),
    ShareAtMost(f64),
    ShareAtLeast(f64),
    None,
}

#[derive(Default)]
pub struct Report {
    missed: usize,
    charted: Vec<(String, f64)>,
}

impl Report {
    pub fn begin(&self, group: &str) {
        println!(
            "\n`{group}`\n\n| Work | pegboard | Beside | Its figure | Ratio | Target |\n|---|---|---|---|---|---|"
        );
    }

    /// Takes turns between the two sides, so that a slow spell of the machine hits both.
    pub fn compare(
        &mut self,
        work: &str,
        unit: Unit,
        target: Target,
        mut ours: impl FnMut() -> f64,
        (peer, mut theirs): (&str, impl FnMut() -> f64),
    ) {
        let (ours, theirs) = (0..ROUNDS).map(|_| (ours(), theirs())).unzip();
        self.row(work, unit, target, median(ours), (peer, median(theirs)));
    }

    pub fn row(
        &mut self,
        work: &str,
        unit: Unit,
        target: Target,
        ours: f64,
        (peer, theirs): (&str, f64),
    ) {
        let share = ours / theirs;
        let better = if matches!(unit, Unit::PerSecond) { share } else { 1.0 / share };
        let (ratio, target, met) = match target {
            Target::TimesBetter(times) => {
                self.charted.push((format!("{work} ({peer})"), better));
                (format!("{better:.1}× faster"), format!("{times}×"), better >= times)
            }
            Target::ShareAtMost(most) => {
                (format!("{share:.2}×"), format!("at most {most}×"), share <= most)
            }
            Target::ShareAtLeast(least) => {
                (format!("{share:.2}×"), format!("at least {least}×"), share >= least)
            }
            Target::None => (format!("{share:.2}×"), String::new(), true),
        };
        self.missed += usize::from(!met);
        let verdict = if met { "" } else { " **missed**" };
        println!(
            "| {work} | {} | {peer} | {} | {ratio} | {target}{verdict} |",
            show(ours, unit),
            show(theirs, unit)
        );
    }

    pub fn finish(self) -> ExitCode {
        let chart = concat!(env!("CARGO_TARGET_TMPDIR"), "/performance.svg");
        std::fs::write(chart, crate::chart::draw(&self.charted)).unwrap();
        eprintln!("the chart is {chart}");
        if self.missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn show(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Seconds if value < 1e-3 => format!("{:.0} µs", value * 1e6),
        Unit::Seconds => format!("{:.1} ms", value * 1e3),
        Unit::PerSecond => format!("{value:.0}/s"),
        Unit::Bytes if value < 1e6 => format!("{:.0} KB", value / 1e3),
        Unit::Bytes => format!("{:.1} MiB", value / f64::from(1 << 20)),
    }
}
