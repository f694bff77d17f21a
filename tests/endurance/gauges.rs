//! What a host holds over time, and whether that stays level.

use std::fs;
use std::path::PathBuf;

use super::percentile;

struct Gauge {
    name: &'static str,
    read: fn(&Gauges) -> u64,
    /// The most that is level, given the early peak.
    ceiling: fn(u64) -> u64,
}

const GAUGES: [Gauge; 5] = [
    Gauge { name: "memory, KiB", read: |it| it.status("VmRSS:"), ceiling: with_room_for_bytes },
    Gauge { name: "mappings", read: Gauges::mappings, ceiling: |peak| peak + peak / 10 },
    Gauge { name: "descriptors", read: Gauges::descriptors, ceiling: |peak| peak + 4 },
    Gauge { name: "threads", read: |it| it.status("Threads:"), ceiling: |peak| peak + 4 },
    Gauge { name: "database, KiB", read: Gauges::database, ceiling: with_room_for_bytes },
];

/// The allocator and redb both grow in steps of megabytes.
fn with_room_for_bytes(kibibytes: u64) -> u64 {
    kibibytes + kibibytes / 10 + 4096
}

pub struct Gauges {
    process: PathBuf,
    database: PathBuf,
    samples: Vec<[u64; GAUGES.len()]>,
}

impl Gauges {
    pub fn new(pid: i32, database: PathBuf) -> Self {
        Self { process: format!("/proc/{pid}").into(), database, samples: Vec::new() }
    }

    pub fn sample(&mut self) {
        self.samples.push(GAUGES.map(|gauge| (gauge.read)(self)));
    }

    /// Judges the last quarter's median by the peak of the second eighth. The first is for warming up.
    pub fn assert_level(&self) {
        let (eighth, mut grown) = (self.samples.len() / 8, Vec::new());
        println!("{:14}{:>64} | early peak, late median, ceiling", "", "median of each eighth");
        for (index, Gauge { name, ceiling, .. }) in GAUGES.iter().enumerate() {
            let values: Vec<_> = self.samples.iter().map(|sample| sample[index]).collect();
            let early = *percentile(&values[eighth..2 * eighth], 100);
            let (late, ceiling) = (*percentile(&values[6 * eighth..], 50), ceiling(early));
            let course =
                values.chunks(eighth).take(8).map(|it| format!("{:8}", percentile(it, 50)));
            println!("{name:14}{} | {early}, {late}, {ceiling}", course.collect::<String>());
            if late > ceiling {
                grown.push(name);
            }
        }
        assert!(grown.is_empty(), "these have grown: {grown:?}");
    }

    /// Of the host and of the children that it has waited for.
    pub fn processor_seconds(&self) -> u64 {
        const TICKS_IN_A_SECOND: u64 = 100;
        let stat = self.read("stat");
        let times = stat.rsplit(')').next().unwrap().split_whitespace().skip(11).take(4);
        times.map(|it| it.parse::<u64>().unwrap()).sum::<u64>() / TICKS_IN_A_SECOND
    }

    fn status(&self, field: &str) -> u64 {
        let status = self.read("status");
        let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    }

    fn mappings(&self) -> u64 {
        self.read("maps").lines().count() as u64
    }

    fn descriptors(&self) -> u64 {
        fs::read_dir(self.process.join("fd")).unwrap().count() as u64
    }

    fn database(&self) -> u64 {
        fs::metadata(&self.database).unwrap().len() >> 10
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.process.join(file)).unwrap()
    }
}
