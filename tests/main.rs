//! Every test here drives the real executable.

mod access;
mod capabilities;
mod claims;
mod cli;
mod config;
mod console;
mod doctor;
mod endurance;
mod events;
mod faults;
mod frozen;
mod http;
mod inputs;
mod installing;
mod lifecycle;
mod planning;
mod plugins;
mod protocol;
mod runs;
mod servers;
mod support;
mod task_commands;
mod tasks;
mod transfer;
