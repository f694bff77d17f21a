//! Moving tasks in and out. A shipment is a stream of [`Item`]s, so neither side holds all of it.

mod export;
mod import;

use std::io::{self, Read, Write};

pub use import::{Import, ImportReport};
use redb::ReadableTable;
use serde::{Deserialize, Serialize};

use crate::records::{decode, encode};
use crate::tables::Writing;
use crate::{Comment, Error, Event, ListId, Refusal, Status, Task, TaskId, TaskList, rules};

/// Far above any real id or version, and low enough that counting on cannot overflow.
const MAX_NUMBER: u64 = 1 << 53;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    /// Marks an export, whose ids are kept if none of them has been used here.
    LastId(TaskId),
    List(TaskList),
    Tag(String),
    Task(Box<Parcel>),
    Key(Key),
    /// Without this, the shipment was cut short.
    End,
}

/// A task with all that belongs to it. Its links are to ids within the shipment.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parcel {
    pub task: Task,
    pub comments: Vec<Comment>,
    pub history: Vec<Event>,
}

/// A name under which a task was added, so that it is not added again.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    pub list: ListId,
    pub kind: KeyKind,
    pub name: String,
    pub task: TaskId,
    /// Of the request's arguments, or of the imported title.
    pub fingerprint: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyKind {
    Request,
    Source,
}

impl Parcel {
    pub fn of(task: Task) -> Self {
        Self { task, comments: Vec::new(), history: Vec::new() }
    }
}

impl Item {
    /// Applies the rules that a task added by hand must pass.
    pub fn checked(self) -> Result<Self, Refusal> {
        let in_range = |field, number| {
            if number < MAX_NUMBER { Ok(()) } else { Err(Refusal::OutOfRange(field)) }
        };
        Ok(match self {
            Self::LastId(id) => in_range("lastId", id.0).map(|()| self)?,
            Self::List(list) => Self::List(rules::list(list)?),
            Self::Tag(name) => Self::Tag(rules::name("name", &name)?),
            Self::Task(mut parcel) => {
                parcel.task = rules::task(parcel.task)?;
                let head = &parcel.task.head;
                in_range("id", head.id.0)?;
                in_range("version", head.version)?;
                if head.claim.is_some() != (head.status == Status::Running) {
                    return Err(Refusal::ClaimMismatch);
                }
                rules::claims::lease_length(
                    head.claim.as_ref().map(|claim| claim.lease_seconds.into()),
                )?;
                for (comment, number) in parcel.comments.iter_mut().zip(1..) {
                    rules::comment(&comment.text)?;
                    (comment.number, comment.author) =
                        (number, rules::name("author", &comment.author)?);
                }
                Self::Task(parcel)
            }
            Self::Key(_) | Self::End => self,
        })
    }
}

pub fn write_item(output: &mut impl Write, item: &Item) -> io::Result<()> {
    let bytes = encode(item).map_err(io::Error::other)?;
    output.write_all(&(bytes.len() as u64).to_le_bytes())?;
    output.write_all(&bytes)
}

/// Everything before [`Item::End`].
pub fn read_items(mut input: impl Read) -> impl Iterator<Item = io::Result<Item>> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    let mut next = move || {
        input.read_exact(&mut length)?;
        bytes.clear();
        input.by_ref().take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
        decode(&bytes).map_err(io::Error::other)
    };
    std::iter::from_fn(move || Some(next()).filter(|item| !matches!(item, Ok(Item::End))))
}

pub fn fingerprint(value: &impl Serialize) -> Result<u64, Error> {
    let mut start = [0; 8];
    blake3::Hasher::new().update(&postcard::to_stdvec(value)?).finalize_xof().fill(&mut start);
    Ok(u64::from_le_bytes(start))
}

impl Writing<'_> {
    pub fn remember(&mut self, key: &Key) -> Result<(), Error> {
        Ok(self
            .keys
            .insert((key.list.as_str(), key.kind as u8, &*key.name), (key.task.0, key.fingerprint))
            .map(drop)?)
    }

    /// The task and the fingerprint. The task may have been deleted since.
    pub fn recall(
        &self,
        list: &ListId,
        kind: KeyKind,
        name: &str,
    ) -> Result<Option<(TaskId, u64)>, Error> {
        Ok(self
            .keys
            .get((list.as_str(), kind as u8, name))?
            .map(|it| it.value())
            .map(|(task, print)| (TaskId(task), print)))
    }
}
