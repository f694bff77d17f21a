//! Changes to `pegboard.toml` that keep the operator's comments and layout.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, Item, Table, Value};

use super::Config;
use crate::home::{Home, read_text, replace_file};

/// The file, locked against other commands until this is dropped.
pub struct Editor<'a> {
    home: &'a Home,
    pub config: Config,
    document: DocumentMut,
    _lock: std::fs::File,
}

impl<'a> Editor<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        let lock = home.lock_for_edit()?;
        let text = read_text(&home.config())?;
        Ok(Self { home, config: Config::parse(home, &text)?, document: text.parse()?, _lock: lock })
    }

    /// Sets `field` in `[section.key]`.
    pub fn set(
        &mut self,
        section: &str,
        key: &str,
        field: &str,
        value: impl Into<Value>,
    ) -> Result<()> {
        let document = &mut self.document;
        let mut table = Table::new();
        table.set_implicit(true);
        // Comments at the end of the file would otherwise follow a new table, and seem to be about it.
        let trailing = document.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        let entries = document.entry(section).or_insert(Item::Table(table));
        let is_inline = entries.is_inline_table();
        let entries = entries.as_table_like_mut().context("the section is not a table")?;
        let moves_comments = !entries.contains_key(key) && !is_inline && !trailing.is_empty();
        let mut table = Table::new();
        if moves_comments {
            table.decor_mut().set_prefix(format!("{trailing}\n\n"));
            table.set_position(Some(isize::MAX));
        }
        if !entries.contains_key(key) {
            entries.insert(key, Item::Table(table));
        }
        let entry = entries
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .context("the entry is not a table")?;
        let mut value = value.into();
        match entry.get_mut(field).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(entry.insert(field, Item::Value(value))),
        }
        if moves_comments {
            document.set_trailing("");
        }
        Ok(())
    }

    /// Adds to the top-level `path`.
    pub fn add_to_path(&mut self, folder: &str) -> Result<()> {
        let path = self.document.entry("path").or_insert(Value::Array(Array::new()).into());
        path.as_array_mut().context("`path` is not an array")?.push(folder);
        self.config.path.push(folder.into());
        Ok(())
    }

    /// The file as it would be saved.
    pub fn check(&self) -> Result<Config> {
        Config::parse(self.home, &self.document.to_string())
    }

    pub fn save(self) -> Result<()> {
        self.check()?;
        replace_file(&self.home.config(), &self.document.to_string())
    }
}
