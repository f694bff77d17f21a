//! The file's tables, opened together for reading or for writing.

use redb::{Key, ReadTransaction, ReadableTable, TableDefinition, Value, WriteTransaction};

use crate::runs::RunnerLists;
use crate::{Error, TaskId};

pub const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
pub const FORMAT_KEY: &str = "format";
/// The last id of a lost database, until this one has had a task.
pub const LOST_ID_KEY: &str = "lost_id";
pub const LAST_TASK_KEY: &str = "last_task";

type Bytes = &'static [u8];
type Text = &'static str;

/// Declares each table once, so that a backup cannot leave one out.
macro_rules! tables {
    ($($(#[$doc:meta])* $name:ident: $key:ty => $value:ty,)*) => {
        pub struct Tables<T: Transaction> {
            $($(#[$doc])* pub $name: T::Table<$key, $value>,)*
            /// From the configuration, and not stored.
            pub runner: RunnerLists,
        }

        impl<T: Transaction> Tables<T> {
            pub fn open(transaction: &T, runner: RunnerLists) -> Result<Self, Error> {
                Ok(Self { $($name: transaction.table(TableDefinition::new(stringify!($name)))?,)* runner })
            }
        }

        impl Writing<'_> {
            pub fn copy_from(&mut self, source: &Snapshot) -> Result<(), Error> {
                $(for entry in source.$name.iter()? {
                    let (key, value) = entry?;
                    self.$name.insert(key.value(), value.value())?;
                })*
                Ok(())
            }
        }
    };
}

tables! {
    /// The format version and the counters of tasks and notes.
    meta: Text => u64,
    /// List id to `TaskList`.
    lists: Text => Bytes,
    /// Folded name to `Tag`.
    tags: Text => Bytes,
    /// Task id to `TaskHead`.
    heads: u64 => Bytes,
    /// Task id, `Detail` and number to its record. One table keeps a task's writes on one page.
    details: (u64, u8, u64) => Bytes,
    /// Sets of task ids; see `index`.
    index: (Bytes, u64) => u64,
    /// Term and bound to task ids; see `search`.
    words: Bytes => Bytes,
    /// Task id to terms that are not yet in `words`.
    unmerged: u64 => Bytes,
    /// Each claim's `review_at` and task id.
    leases: (i64, u64) => (),
    /// List, `KeyKind` and name to a task id and a fingerprint.
    keys: (Text, u8, Text) => (u64, u64),
    /// A running number to a task id and the priority that it had; see `listing`.
    reranks: u64 => (u64, u64),
    /// A plugin and its own key to its own bytes; see `storage`.
    storage: (Text, Bytes) => Bytes,
    /// A plugin to the bytes that count against its quota.
    storage_used: Text => u64,
    /// A running number to a `Run`.
    runs: u64 => Bytes,
    /// A running number to the id of a task at the front of the runner's queue.
    rushed: u64 => u64,
    /// Its id to a `Schedule`.
    schedules: Text => Bytes,
    /// A running number to a `Note`.
    inbox: u64 => Bytes,
}

pub type Snapshot = Tables<ReadTransaction>;
pub type Writing<'t> = Tables<&'t WriteTransaction>;

#[derive(Clone, Copy)]
pub enum Detail {
    /// The description and result, for a task that has had either.
    Texts,
    Comment,
    Event,
    RunState,
}

impl Detail {
    pub fn key(self, task: TaskId, number: u64) -> (u64, u8, u64) {
        (task.0, self as u8, number)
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
