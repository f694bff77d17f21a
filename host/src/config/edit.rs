//! Changes to `pegboard.toml` that keep the operator's comments and layout.

use anyhow::{Context, Result, ensure};
use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, Key, Table, Value};

use super::server::ServerId;
use super::{Config, EntryKey};
use crate::home::{Home, read_text, replace_file};

pub enum Switch {
    Plugin(EntryKey),
    Server(ServerId),
}

/// Sets an entry's `enabled`.
pub fn switch(home: &Home, which: &Switch, enabled: bool) -> Result<()> {
    let (Switch::Plugin(key) | Switch::Server(ServerId { key, .. })) = which;
    ensure!(
        !key.is_reserved(),
        "`tasks` is the built-in server, which is always on; a plugin needs another key"
    );
    let mut editor = Editor::open(home)?;
    match which {
        Switch::Plugin(_) => {
            ensure!(
                editor.config.plugins.contains_key(key),
                "there is no plugin `{key}` among {}; run `pegboard plugin add`, or add [plugins.{key}] with its `source` to {}",
                editor.config.plugins.keys().map(|it| it.as_str()).collect::<Vec<_>>().join(", "),
                home.config().display()
            );
            editor.set("plugins", key.as_str(), "enabled", enabled)?;
        }
        Switch::Server(id) => {
            ensure!(
                editor.config.all_servers().any(|(it, _)| it == *id),
                "there is no server `{key}` in pegboard.toml"
            );
            match &id.profile {
                Some(name) => editor.set_within(
                    "profiles",
                    name.as_str(),
                    &["servers", key.as_str(), "enabled"],
                    enabled.into(),
                )?,
                None => editor.set("servers", key.as_str(), "enabled", enabled)?,
            }
        }
    }
    editor.save()
}

/// The file, locked against other commands until this is dropped.
pub struct Editor<'a> {
    home: &'a Home,
    pub config: Config,
    document: DocumentMut,
    line_end: &'static str,
    _lock: std::fs::File,
}

impl<'a> Editor<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        let lock = home.lock_for_edit()?;
        let text = read_text(&home.config())?;
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        Ok(Self {
            line_end,
            home,
            config: Config::parse(home, &text)?,
            document: text.parse()?,
            _lock: lock,
        })
    }

    /// Sets `field` in `[section.key]`.
    pub fn set(
        &mut self,
        section: &str,
        key: &str,
        field: &str,
        value: impl Into<Value>,
    ) -> Result<()> {
        self.set_within(section, key, &[field], value.into())
    }

    /// As [`set`](Self::set), for a field such as `allow.hosts`.
    pub fn set_within(
        &mut self,
        section: &str,
        key: &str,
        path: &[impl AsRef<str>],
        mut value: Value,
    ) -> Result<()> {
        let (field, tables) = path.split_last().context("no field is named")?;
        let (document, field) = (&mut self.document, field.as_ref());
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
        let mut entry = entries
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .context("the entry is not a table")?;
        for name in tables {
            let mut dotted = InlineTable::new();
            dotted.set_dotted(true);
            let inner = entry.entry(name.as_ref()).or_insert(dotted.into()).as_table_like_mut();
            entry = inner.context("the field is not a table")?;
        }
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

    /// Takes out `[section.key]`, and says whether it was there. Comments above it stay, since
    /// they may be about anything.
    pub fn remove(&mut self, section: &str, key: &str) -> bool {
        let entries = self.document.get_mut(section).and_then(Item::as_table_like_mut);
        let Some(entries) = entries else { return false };
        let Some((name, _)) = entries.get_key_value(key) else { return false };
        let (name, removed) = (name.clone(), entries.remove(key).unwrap_or_default());
        let (decor, position) = first_line(&name, &removed);
        let position = position.or(self.document[section].as_table().and_then(Table::position));
        let comments = decor.prefix().and_then(|it| it.as_str()).unwrap_or_default().trim_end();
        if !comments.is_empty() {
            self.put_after(position, &format!("{comments}\n"));
        }
        true
    }

    fn put_after(&mut self, position: Option<isize>, comments: &str) {
        fn headers(table: &Table, found: &mut Vec<(Option<isize>, Vec<String>)>, path: &[String]) {
            for (name, inner) in table.iter().filter_map(|(name, it)| Some((name, it.as_table()?)))
            {
                let path = [path, &[name.to_owned()]].concat();
                if !inner.is_implicit() && !inner.is_dotted() {
                    found.push((inner.position(), path.clone()));
                }
                headers(inner, found, &path);
            }
        }
        let mut found = Vec::new();
        headers(&self.document, &mut found, &[]);
        let next =
            found.into_iter().filter(|(it, _)| *it > position).min().and_then(|(_, path)| {
                path.iter().try_fold(self.document.as_table_mut(), |table, name| {
                    table[name].as_table_mut()
                })
            });
        if let Some(table) = next {
            let own =
                table.decor().prefix().and_then(|it| it.as_str()).unwrap_or_default().to_owned();
            return table.decor_mut().set_prefix(format!("{comments}{own}"));
        }
        let own = self.document.trailing().as_str().unwrap_or_default().to_owned();
        self.document.set_trailing(format!("{comments}{own}"));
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

    pub fn save(&self) -> Result<()> {
        self.check()?;
        let text = self.document.to_string().replace("\r\n", "\n");
        replace_file(&self.home.config(), &text.replace('\n', self.line_end))
    }
}

/// What stands before an entry's first line, and if that is a header, its place among the others.
fn first_line<'a>(key: &'a Key, item: &'a Item) -> (&'a Decor, Option<isize>) {
    match item.as_table() {
        Some(table) if table.is_dotted() || table.is_implicit() => {
            let first = table.iter().next().and_then(|(name, _)| table.get_key_value(name));
            first.map_or((key.leaf_decor(), None), |(key, item)| first_line(key, item))
        }
        Some(table) => (table.decor(), table.position()),
        None => (key.leaf_decor(), None),
    }
}
