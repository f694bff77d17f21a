//! Keeps tables in storage.
//!
//! | Key | Value, as JSON after a format byte |
//! |---|---|
//! | `n` | the number of the newest table |
//! | `t`, the list's length, the list, the name | the [`Table`] |
//! | `r`, the table's number, the row's id | the row's cells |
//!
//! Numbers in keys are big-endian, so a scan gives rows in the order of their ids. Neither ids nor
//! table numbers are reused, so an old id or cursor never means a new row.

use pegboard_sdk::{Context, Result, anyhow, bail, ensure, storage};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cell::{Kind, shown};

const FORMAT: u8 = 1;
pub const MOST_COLUMNS: usize = 100;
const LONGEST_NAME: usize = 100;
/// Small enough that any row fits in a reply.
const LARGEST_ROW: usize = 16 * 1024;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
}

#[derive(Deserialize, Serialize)]
pub struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    pub count: u64,
    pub number: u64,
    list: String,
    last_id: u64,
}

/// The id, and then a cell for each column.
pub type Row = Vec<Value>;

/// A task list that the caller may see.
pub struct List(String);

impl List {
    pub fn choose(list: Option<String>) -> Result<Self> {
        let list = list.map_or_else(|| pegboard_sdk::caller().list, |id| id.trim().to_owned());
        ensure!(
            pegboard_sdk::may_see_list(&list),
            "there is no list {} that you may see, or you may only read it; give the id of one as `list`",
            shown(list)
        );
        Ok(Self(list))
    }

    pub fn open(&self, name: &str) -> Result<Table> {
        self.find(name)?.with_context(|| {
            format!("there is no table {} in this list; list_tables shows them all", shown(name))
        })
    }

    pub fn find(&self, name: &str) -> Result<Option<Table>> {
        check_name(name)?;
        storage::get_bytes(table_key(&self.0, name))?.map(|it| decode(&it)).transpose()
    }

    pub fn tables(&self, after: Option<&str>) -> impl Iterator<Item = Result<Table>> + use<> {
        let after = after.map(|name| table_key(&self.0, name));
        storage::scan(table_key(&self.0, ""), after.as_deref()).map(|entry| decode(&entry?.1))
    }

    /// The table exists once it is saved.
    pub fn create(&self, name: &str, columns: Vec<Column>) -> Result<Table> {
        ensure!(
            self.find(name)?.is_none(),
            "table `{name}` exists; use it, or choose another name"
        );
        ensure!((1..=MOST_COLUMNS).contains(&columns.len()), "give 1 to {MOST_COLUMNS} columns");
        for (at, Column { name, .. }) in columns.iter().enumerate() {
            check_name(name)?;
            ensure!(
                name != "id",
                "every row gets an `id` of its own; give the column another name"
            );
            let repeated = columns[..at].iter().any(|other| other.name == *name);
            ensure!(!repeated, "two columns are named `{name}`; rename one");
        }
        let number = storage::get_bytes("n")?.map_or(Ok(0u64), |it| decode(&it))? + 1;
        storage::put_bytes("n", encode(&number)?)?;
        Ok(Table { name: name.into(), columns, count: 0, number, list: self.0.clone(), last_id: 0 })
    }
}

impl Table {
    /// The names of a [`Row`]'s values.
    pub fn names(&self) -> Vec<String> {
        std::iter::once("id".into()).chain(self.columns.iter().map(|it| it.name.clone())).collect()
    }

    /// Where a column, or `id`, is in a [`Row`], and its type.
    pub fn field(&self, name: &str) -> Result<(usize, Kind)> {
        match self.columns.iter().position(|column| column.name == name) {
            Some(at) => Ok((at + 1, self.columns[at].kind)),
            None if name == "id" => Ok((0, Kind::Number)),
            None => Err(no_column(name, &self.names())),
        }
    }

    pub fn blank_row(&self) -> Row {
        vec![Value::Null; self.columns.len() + 1]
    }

    pub fn row(&self, id: u64) -> Result<Row> {
        let bytes = storage::get_bytes(self.row_key(id))?.with_context(|| {
            format!("there is no row with the id {id}; query_table shows the ids")
        })?;
        self.decode_row(&bytes)
    }

    pub fn rows_after(&self, id: u64) -> impl Iterator<Item = Result<Row>> {
        storage::scan(self.row_prefix(), Some(&self.row_key(id))).map(|it| self.decode_row(&it?.1))
    }

    /// Gives the row its id. The caller saves the table afterwards.
    pub fn append(&mut self, mut row: Row) -> Result<u64> {
        self.last_id += 1;
        self.count += 1;
        row[0] = self.last_id.into();
        self.write(&row)?;
        Ok(self.last_id)
    }

    pub fn write(&self, row: &Row) -> Result<()> {
        // In CSV, such a row could not be told from a blank line.
        ensure!(!row[1..].iter().all(Value::is_null), "every cell would be empty; fill in one");
        let bytes = encode(row)?;
        ensure!(bytes.len() <= LARGEST_ROW, "a row may take 16 KiB; shorten or split its text");
        storage::put_bytes(self.row_key(id_of(row)), bytes)
    }

    /// The caller lowers `count` and saves the table afterwards.
    pub fn remove(&self, row: &Row) -> Result<()> {
        storage::delete(self.row_key(id_of(row)))
    }

    pub fn save(&self) -> Result<()> {
        storage::put_bytes(table_key(&self.list, &self.name), encode(self)?)
    }

    pub fn delete(self) -> Result<()> {
        storage::scan(self.row_prefix(), None).try_for_each(|entry| storage::delete(entry?.0))?;
        storage::delete(table_key(&self.list, &self.name))
    }

    fn decode_row(&self, bytes: &[u8]) -> Result<Row> {
        let row: Row = decode(bytes)?;
        ensure!(row.len() == self.columns.len() + 1, "a stored row is damaged; restore a backup");
        Ok(row)
    }

    fn row_prefix(&self) -> Vec<u8> {
        [b"r".as_slice(), &self.number.to_be_bytes()].concat()
    }

    fn row_key(&self, id: u64) -> Vec<u8> {
        [self.row_prefix().as_slice(), &id.to_be_bytes()].concat()
    }
}

pub fn id_of(row: &[Value]) -> u64 {
    row.first().and_then(Value::as_u64).unwrap_or_default()
}

pub fn no_column(name: &str, names: &[String]) -> pegboard_sdk::Error {
    anyhow!("there is no column {}; use one of: {}", shown(name), names.join(", "))
}

fn check_name(name: &str) -> Result<()> {
    ensure!(
        (1..=LONGEST_NAME).contains(&name.len())
            && name.trim() == name
            && !name.contains(char::is_control),
        "{} cannot be a name; use 1 to {LONGEST_NAME} bytes on one line, with no space at the ends",
        shown(name)
    );
    Ok(())
}

fn table_key(list: &str, name: &str) -> Vec<u8> {
    [b"t".as_slice(), &(list.len() as u32).to_be_bytes(), list.as_bytes(), name.as_bytes()].concat()
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = vec![FORMAT];
    serde_json::to_writer(&mut bytes, value)?;
    Ok(bytes)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let [FORMAT, json @ ..] = bytes else {
        bail!("this data is in a format that this version cannot read; upgrade pegboard");
    };
    serde_json::from_slice(json).context("a stored record is damaged; restore a backup")
}
