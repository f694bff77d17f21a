//! The `tables` plugin: typed tables for agents' structured data.

mod cell;
mod edit;
mod export;
mod filter;
mod import;
mod manage;
mod page;
mod query;
mod sheet;
mod summary;
mod table;
#[cfg(test)]
mod tests;

pegboard_sdk::plugin!(
    manage::list_tables,
    manage::create_table,
    manage::delete_table,
    edit::add_rows,
    edit::update_rows,
    edit::delete_rows,
    query::query_table,
    import::import_csv,
    export::export_csv,
);
