use std::fs::File;
use std::io::{BufWriter, Write};

use redb::backends::FileBackend;
use redb::{ReadableTable, ReadableTableMetadata};

use super::{Item, Key, KeyKind, Parcel, write_item};
use crate::tables::Tables;
use crate::{Error, Reader, TaskId};

const BACKUP_CACHE_BYTES: usize = 16 << 20;

impl Reader {
    /// Writes everything as a shipment, and returns the number of tasks.
    pub fn export(&self, output: impl Write) -> Result<u64, Error> {
        let mut output = BufWriter::with_capacity(1 << 16, output);
        let mut write = |item| write_item(&mut output, &item);
        write(Item::LastId(self.last_id()?))?;
        self.lists()?.into_iter().try_for_each(|list| write(Item::List(list)))?;
        let mut tags = self.tags()?;
        tags.sort_by_key(|tag| tag.id);
        tags.into_iter().try_for_each(|tag| write(Item::Tag(tag.name)))?;
        for entry in self.0.heads.iter()? {
            let id = TaskId(entry?.0.value());
            let comments = self.comments(id, 0..=u64::MAX)?.collect::<Result<_, _>>()?;
            let history = self.history(id, 0..=u64::MAX)?.collect::<Result<_, _>>()?;
            write(Item::Task(Box::new(Parcel { task: self.task(id)?, comments, history })))?;
        }
        for entry in self.0.keys.iter()? {
            let (key, value) = entry?;
            let ((list, kind, name), (task, fingerprint)) = (key.value(), value.value());
            // Any import of the task makes this key again.
            if self.0.find_head(TaskId(task))?.is_some_and(|head| head.exported_name() == name) {
                continue;
            }
            let kind =
                if kind == KeyKind::Request as u8 { KeyKind::Request } else { KeyKind::Source };
            write(Item::Key(Key {
                list: list.parse()?,
                kind,
                name: name.to_owned(),
                task: TaskId(task),
                fingerprint,
            }))?;
        }
        write(Item::End)?;
        output.flush()?;
        Ok(self.0.heads.len()?)
    }

    /// Fills an empty file with a database of its own, and returns the number of tasks.
    pub fn back_up(&self, file: File) -> Result<u64, Error> {
        let database = redb::Builder::new()
            .set_cache_size(BACKUP_CACHE_BYTES)
            .create_with_backend(FileBackend::new(file))?;
        let transaction = database.begin_write()?;
        Tables::open(&&transaction, Default::default())?.copy_from(&self.0)?;
        transaction.commit()?;
        database.close()?;
        Ok(self.0.heads.len()?)
    }
}
