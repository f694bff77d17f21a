//! The `files` plugin: reads, changes and searches the folders that the operator grants.

mod disk;
mod edit;
mod list;
mod read;
mod search;
mod walk;
mod write;

/// The bytes in a reply. Clients cut off one that is much longer.
const PAGE: usize = 24_000;

pegboard_sdk::plugin!(
    read::read, write::write, edit::edit, list::list, search::search;
    |plugin| plugin.needs_read(["/"]).needs_write(["/"])
);
