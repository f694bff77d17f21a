//! The file's tables, opened together for reading or for writing.

use redb::{Key, ReadTransaction, ReadableTable, TableDefinition, Value, WriteTransaction};

use crate::Error;

pub const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
pub const FORMAT_KEY: &str = "format";
pub const LAST_TASK_KEY: &str = "last_task";

type Bytes = &'static [u8];

pub struct Tables<T: Transaction> {
    /// The format version and the id counter.
    pub meta: T::Table<&'static str, u64>,
    /// List id to `TaskList`.
    pub lists: T::Table<&'static str, Bytes>,
    /// Folded name to `Tag`.
    pub tags: T::Table<&'static str, Bytes>,
    /// Task id to `TaskHead`.
    pub heads: T::Table<u64, Bytes>,
    /// Task id to description and result, for tasks that have either.
    pub texts: T::Table<u64, Bytes>,
    /// Sets of task ids; see `index`.
    pub index: T::Table<(Bytes, u64), u64>,
}

pub type Snapshot = Tables<ReadTransaction>;
pub type Writing<'t> = Tables<&'t WriteTransaction>;

impl<T: Transaction> Tables<T> {
    pub fn open(transaction: &T) -> Result<Self, Error> {
        Ok(Self {
            meta: transaction.table(META)?,
            lists: transaction.table(TableDefinition::new("lists"))?,
            tags: transaction.table(TableDefinition::new("tags"))?,
            heads: transaction.table(TableDefinition::new("heads"))?,
            texts: transaction.table(TableDefinition::new("texts"))?,
            index: transaction.table(TableDefinition::new("index"))?,
        })
    }
}

/// Lets one piece of reading code serve snapshots and the writer.
pub trait Transaction {
    type Table<K: Key + 'static, V: Value + 'static>: ReadableTable<K, V>;

    fn table<K: Key, V: Value>(
        &self,
        table: TableDefinition<K, V>,
    ) -> Result<Self::Table<K, V>, Error>;
}

impl Transaction for ReadTransaction {
    type Table<K: Key + 'static, V: Value + 'static> = redb::ReadOnlyTable<K, V>;

    fn table<K: Key, V: Value>(
        &self,
        table: TableDefinition<K, V>,
    ) -> Result<Self::Table<K, V>, Error> {
        Ok(self.open_table(table)?)
    }
}

impl<'t> Transaction for &'t WriteTransaction {
    type Table<K: Key + 'static, V: Value + 'static> = redb::Table<'t, K, V>;

    fn table<K: Key, V: Value>(
        &self,
        table: TableDefinition<K, V>,
    ) -> Result<Self::Table<K, V>, Error> {
        Ok(self.open_table(table)?)
    }
}
