//! For each value of each filter, the set of tasks that have it.
//!
//! A set is a sparse bitmap: the key `(facet, block)` holds the bits of 64 consecutive ids. That
//! keeps the index a few pages large, so a commit writes little, and an intersection handles 64
//! tasks in a step. The set's size is kept under the last block number, beside its newest ids.
//!
//! Invariant: a task and its entries change in one transaction.

use redb::ReadableTable;

use crate::tables::{Tables, Transaction, Writing};
use crate::{Error, ListId, Status, TaskHead, TaskId, rules};

const BLOCK: u64 = u64::BITS as u64;
const SIZE_BLOCK: u64 = u64::MAX;

/// Names one set of tasks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Facet(Vec<u8>);

impl Facet {
    /// Each combination has its own set, so that the commonest filters need no intersection.
    pub fn scope(list: Option<&ListId>, status: Option<Status>) -> Self {
        let status = status.map_or(u8::MAX, |status| status as u8);
        Self([&[b's', status], list.map_or("", ListId::as_str).as_bytes()].concat())
    }

    pub fn tag(name: &str) -> Self {
        Self([b"t", rules::fold(name).as_bytes()].concat())
    }

    pub fn creator(name: &str) -> Self {
        Self([b"c", name.as_bytes()].concat())
    }

    fn all_of(task: &TaskHead) -> Vec<Self> {
        let (list, status) = (Some(&task.list), Some(task.status));
        let scopes = [(None, None), (list, None), (None, status), (list, status)];
        let scopes = scopes.into_iter().map(|(list, status)| Self::scope(list, status));
        let tags = task.tags.iter().map(|name| Self::tag(name));
        scopes.chain(tags).chain([Self::creator(&task.created_by)]).collect()
    }
}

impl<T: Transaction> Tables<T> {
    pub fn size_of(&self, facet: &Facet) -> Result<u64, Error> {
        self.bits(facet, SIZE_BLOCK)
    }

    /// The tasks that are in every one of `facets`, in order of id from `first`.
    pub fn members<'a>(&'a self, facets: &'a [Facet], first: TaskId) -> Members<'a, T> {
        Members { tables: self, facets, first: first.0, next_block: first.0 / BLOCK, bits: 0 }
    }

    fn bits(&self, facet: &Facet, block: u64) -> Result<u64, Error> {
        Ok(self.index.get((&*facet.0, block))?.map_or(0, |bits| bits.value()))
    }

    /// The first block from `block` on in which all facets share a task. Each facet in turn skips
    /// ahead to its own next block, so the sparsest one sets the pace.
    fn next_shared_block(
        &self,
        facets: &[Facet],
        mut block: u64,
    ) -> Result<Option<(u64, u64)>, Error> {
        let (mut shared, mut agreeing) = (u64::MAX, 0);
        for Facet(facet) in facets.iter().cycle() {
            let Some(entry) = self.index.range((&**facet, block)..(&**facet, SIZE_BLOCK))?.next()
            else {
                break;
            };
            let (key, bits) = entry?;
            if key.value().1 > block {
                (block, shared, agreeing) = (key.value().1, u64::MAX, 0);
            }
            shared &= bits.value();
            agreeing += 1;
            if shared == 0 {
                (block, shared, agreeing) = (block + 1, u64::MAX, 0);
            } else if agreeing == facets.len() {
                return Ok(Some((block, shared)));
            }
        }
        Ok(None)
    }
}

pub struct Members<'a, T: Transaction> {
    tables: &'a Tables<T>,
    facets: &'a [Facet],
    first: u64,
    next_block: u64,
    /// What is left of the block before `next_block`.
    bits: u64,
}

impl<T: Transaction> Iterator for Members<'_, T> {
    type Item = Result<TaskId, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if self.bits == 0 {
                match self.tables.next_shared_block(self.facets, self.next_block).transpose()? {
                    Ok((block, bits)) => (self.next_block, self.bits) = (block + 1, bits),
                    Err(error) => return Some(Err(error)),
                }
            }
            let id = (self.next_block - 1) * BLOCK + u64::from(self.bits.trailing_zeros());
            self.bits &= self.bits - 1;
            if id >= self.first {
                return Some(Ok(TaskId(id)));
            }
        }
    }
}

impl Writing<'_> {
    /// Moves a task from the sets of its old state to those of its new one.
    pub fn reindex(
        &mut self,
        id: TaskId,
        old: Option<&TaskHead>,
        new: Option<&TaskHead>,
    ) -> Result<(), Error> {
        let [old, new] = [old, new].map(|task| task.map(Facet::all_of).unwrap_or_default());
        for facet in old.iter().filter(|facet| !new.contains(facet)) {
            self.set_member(facet, id, false)?;
        }
        for facet in new.iter().filter(|facet| !old.contains(facet)) {
            self.set_member(facet, id, true)?;
        }
        Ok(())
    }

    fn set_member(&mut self, facet: &Facet, TaskId(id): TaskId, member: bool) -> Result<(), Error> {
        let bit = 1 << (id % BLOCK);
        self.update_bits(facet, id / BLOCK, |bits| if member { bits | bit } else { bits & !bit })?;
        self.update_bits(facet, SIZE_BLOCK, |size| {
            size.saturating_add_signed(if member { 1 } else { -1 })
        })
    }

    fn update_bits(
        &mut self,
        facet: &Facet,
        block: u64,
        change: impl Fn(u64) -> u64,
    ) -> Result<(), Error> {
        match change(self.bits(facet, block)?) {
            0 => self.index.remove((&*facet.0, block))?,
            bits => self.index.insert((&*facet.0, block), bits)?,
        };
        Ok(())
    }
}
