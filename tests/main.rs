//! Every test here drives the real executable.

mod cli;
mod config;
mod faults;
mod http;
mod lifecycle;
mod plugins;
mod protocol;
mod support;
mod tasks;
