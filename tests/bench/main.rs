//! Times pegboard beside its peers, in one run. Start it with `tests/bench/run`.
//!
//! Arguments choose groups of rows; without any, all of them run.

#[path = "../support/browser.rs"]
mod browser;
mod capabilities;
mod chart;
mod console;
mod driver;
#[path = "../support/guests.rs"]
mod guests;
mod hosts;
mod http;
mod interfaces;
mod languages;
mod plugins;
mod prose;
mod report;
mod runs;
mod scale;
mod servers;
mod shipped;
#[path = "../support/site.rs"]
mod site;
mod tasks;

use std::process::ExitCode;

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|it| it != "--bench").collect();
    if wanted == [http::BARE_SERVER] {
        return http::serve_bare_echo();
    }
    // Everything is built before anything is timed.
    let guests = hosts::Guests::build();
    let mut report = report::Report::default();
    type Group = fn(&hosts::Guests, &mut report::Report);
    let groups: [(&str, Group); 19] = [
        ("calls", plugins::calls),
        ("launch", plugins::launch),
        ("many", plugins::many),
        ("fairness", plugins::fairness),
        ("shipped", shipped::run),
        ("scale", scale::run),
        ("interfaces", interfaces::run),
        ("languages", languages::calls),
        ("compiling", languages::compiling),
        ("http", http::echo),
        ("capabilities", capabilities::run),
        ("servers", servers::beside_fastmcp),
        ("policy", servers::policy),
        ("runs", runs::start),
        ("tasks", tasks::beside_backlog),
        ("writes", tasks::writes),
        ("import", tasks::import),
        ("console", console::pages),
        ("million", tasks::million),
    ];
    for (name, group) in
        groups.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
    {
        report.begin(name);
        group(&guests, &mut report);
    }
    report.finish()
}
