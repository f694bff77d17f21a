//! For each value of each filter, and each side of each link, the set of tasks that have it.
//!
//! A set is a sparse bitmap: the key `(facet, block)` holds the bits of 64 consecutive ids. That
//! keeps the index a few pages large, so a commit writes little, and an intersection handles 64
//! tasks in a step. A filter's size is kept under the last block number, beside its newest ids.
//!
//! Invariant: a task and its entries change in one transaction.

use std::collections::{BTreeMap, BTreeSet};

use redb::ReadableTable;

use crate::tables::{Tables, Transaction, Writing};
use crate::{Error, ListId, Priority, Reach, Status, TaskHead, TaskId, rules};

const BLOCK: u64 = u64::BITS as u64;
const SIZE_BLOCK: u64 = u64::MAX;

/// Names one stored set. Its first byte is its kind, in lower case if its size is kept.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Facet(Vec<u8>);

impl Facet {
    /// Each combination has its own set, so that the commonest filters need no intersection.
    pub fn scope(list: Option<&ListId>, status: Option<Status>) -> Self {
        Self::in_list([b's', status.map_or(u8::MAX, |status| status as u8)], list)
    }

    pub fn ready(list: Option<&ListId>, priority: Priority) -> Self {
        Self::in_list([b'r', priority.0 as u8], list)
    }

    /// The sets, with no task in two, that cover one list or else all that are in sight.
    pub fn across(
        list: Option<&ListId>,
        reach: &Reach,
        facet: impl Fn(Option<&ListId>) -> Self,
    ) -> Vec<Self> {
        match (list, &reach.visible) {
            (None, Some(visible)) => visible.iter().map(Some).map(facet).collect(),
            _ => vec![facet(list)],
        }
    }

    pub fn launchable(list: &ListId, priority: Priority) -> Self {
        Self::in_list([b'L', priority.0 as u8], Some(list))
    }

    pub fn not_ready() -> Self {
        Self(b"n".into())
    }

    pub fn tag(name: &str) -> Self {
        Self([b"t", rules::fold(name).as_bytes()].concat())
    }

    pub fn creator(name: &str) -> Self {
        Self([b"c", name.as_bytes()].concat())
    }

    pub fn child_of(parent: TaskId) -> Self {
        Self::numbered(b'p', parent.0)
    }

    pub fn unfinished_child_of(parent: TaskId) -> Self {
        Self::numbered(b'U', parent.0)
    }

    pub fn dependent_of(dependency: TaskId) -> Self {
        Self::numbered(b'D', dependency.0)
    }

    pub fn claimed_by(caller: u64) -> Self {
        Self::numbered(b'C', caller)
    }

    /// The dependencies of a task that may yet be done.
    pub fn awaited_by(dependent: TaskId) -> Self {
        Self::numbered(b'A', dependent.0)
    }

    /// The dependencies of a task that have failed or been cancelled.
    pub fn stranding(dependent: TaskId) -> Self {
        Self::numbered(b'S', dependent.0)
    }

    /// Which of those two a dependency with this status is in.
    pub fn blocking(dependent: TaskId, status: Status) -> Option<Self> {
        match status {
            Status::Done => None,
            Status::Failed | Status::Cancelled => Some(Self::stranding(dependent)),
            _ => Some(Self::awaited_by(dependent)),
        }
    }

    /// The sets that a task is in by its own fields.
    pub fn all_of(task: &TaskHead) -> BTreeSet<Self> {
        let mut facets = BTreeSet::from([Self::creator(&task.created_by)]);
        for list in [None, Some(&task.list)] {
            facets.extend([Self::scope(list, None), Self::scope(list, Some(task.status))]);
            facets.insert(if task.is_ready() {
                Self::ready(list, task.priority)
            } else {
                Self::not_ready()
            });
        }
        facets.extend(task.is_launchable().then(|| Self::launchable(&task.list, task.priority)));
        facets.extend(task.tags.iter().map(|name| Self::tag(name)));
        facets.extend(task.depends_on.iter().copied().map(Self::dependent_of));
        facets.extend(task.parent.map(Self::child_of));
        facets.extend(task.holds_up().map(Self::unfinished_child_of));
        facets.extend(task.claim.as_ref().map(|claim| Self::claimed_by(claim.caller)));
        facets
    }

    fn in_list(kind: [u8; 2], list: Option<&ListId>) -> Self {
        Self([&kind, list.map_or("", ListId::as_str).as_bytes()].concat())
    }

    fn numbered(kind: u8, number: u64) -> Self {
        Self([&[kind][..], &number.to_be_bytes()].concat())
    }

    fn is_sized(&self) -> bool {
        self.0.first().is_some_and(u8::is_ascii_lowercase)
    }
}

/// A set to intersect with others.
#[derive(Clone, Copy)]
pub enum Set<'a> {
    Stored(&'a Facet),
    /// The union of these.
    Any(&'a [Facet]),
    /// All but what is in the first and any of the others. It has no end, so it cannot stand alone.
    Unless(&'a Facet, &'a [Facet]),
    /// Blocks in order, with their bits.
    Found(&'a [(u64, u64)]),
}

pub fn block_and_bit(TaskId(id): TaskId) -> (u64, u64) {
    (id / BLOCK, 1 << (id % BLOCK))
}

impl<T: Transaction> Tables<T> {
    /// No task may be in two of them.
    pub fn size_of<'a>(&self, facets: impl IntoIterator<Item = &'a Facet>) -> Result<u64, Error> {
        facets.into_iter().map(|facet| self.bits(facet, SIZE_BLOCK)).sum()
    }

    /// The tasks that are in every one of `sets`, in order of id from `first`.
    pub fn members<'a>(&'a self, sets: &'a [Set], first: TaskId) -> Members<'a, T> {
        Members { tables: self, sets, first: first.0, next_block: first.0 / BLOCK, bits: 0 }
    }

    pub fn first_members(&self, facet: Facet, limit: usize) -> Result<Vec<TaskId>, Error> {
        self.members(&[Set::Stored(&facet)], TaskId(0)).take(limit).collect()
    }

    pub fn has_members(&self, facet: &Facet) -> Result<bool, Error> {
        Ok(self.next_block(Set::Stored(facet), 0)?.is_some())
    }

    /// Visits each member of each set, and says whether the sizes that are kept are right.
    pub fn visit_index(&self, mut visit: impl FnMut(&Facet, TaskId)) -> Result<bool, Error> {
        // A set's size follows its blocks, and brings the count back to zero.
        let (mut facet, mut count, mut is_sound) = (Facet(Vec::new()), 0, true);
        for entry in self.index.iter()? {
            let (key, value) = entry?;
            let ((name, block), mut bits) = (key.value(), value.value());
            if name != facet.0 {
                is_sound &= count == 0;
                facet = Facet(name.to_owned());
            }
            if block == SIZE_BLOCK {
                is_sound &= std::mem::take(&mut count) == bits;
                continue;
            }
            count += if facet.is_sized() { u64::from(bits.count_ones()) } else { 0 };
            while bits != 0 {
                visit(&facet, TaskId(block.wrapping_mul(BLOCK) + u64::from(bits.trailing_zeros())));
                bits &= bits - 1;
            }
        }
        Ok(is_sound && count == 0)
    }

    fn bits(&self, facet: &Facet, block: u64) -> Result<u64, Error> {
        Ok(self.index.get((&*facet.0, block))?.map_or(0, |bits| bits.value()))
    }

    fn next_block(&self, set: Set, from: u64) -> Result<Option<(u64, u64)>, Error> {
        Ok(match set {
            Set::Found(blocks) => {
                blocks.get(blocks.partition_point(|(block, _)| *block < from)).copied()
            }
            Set::Unless(facet, others) => {
                let any = others
                    .iter()
                    .try_fold(0, |any, it| self.bits(it, from).map(|bits| any | bits))?;
                Some((from, !(self.bits(facet, from)? & any)))
            }
            Set::Any(facets) => {
                let mut first = None;
                for facet in facets {
                    first = match (first, self.next_block(Set::Stored(facet), from)?) {
                        (Some((block, bits)), Some((same, more))) if block == same => {
                            Some((block, bits | more))
                        }
                        (one, other) => one.into_iter().chain(other).min(),
                    };
                }
                first
            }
            Set::Stored(Facet(facet)) => {
                let entry = self.index.range((&**facet, from)..(&**facet, SIZE_BLOCK))?.next();
                entry.transpose()?.map(|(key, bits)| (key.value().1, bits.value()))
            }
        })
    }

    /// The first block from `block` on in which all sets share a task. Each set in turn skips
    /// ahead to its own next block, so the sparsest one sets the pace.
    fn next_shared_block(&self, sets: &[Set], mut block: u64) -> Result<Option<(u64, u64)>, Error> {
        let (mut shared, mut agreeing) = (u64::MAX, 0);
        for set in sets.iter().cycle() {
            let Some((next, bits)) = self.next_block(*set, block)? else { break };
            if next > block {
                (block, shared, agreeing) = (next, u64::MAX, 0);
            }
            shared &= bits;
            agreeing += 1;
            if shared == 0 {
                (block, shared, agreeing) = (block + 1, u64::MAX, 0);
            } else if agreeing == sets.len() {
                return Ok(Some((block, shared)));
            }
        }
        Ok(None)
    }
}

pub struct Members<'a, T: Transaction> {
    tables: &'a Tables<T>,
    sets: &'a [Set<'a>],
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
                match self.tables.next_shared_block(self.sets, self.next_block).transpose()? {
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

/// Changes to the index, gathered so that each entry is written once.
#[derive(Default)]
pub struct IndexEdit(BTreeMap<Facet, BTreeMap<u64, Bits>>);

#[derive(Default)]
struct Bits {
    clear: u64,
    set: u64,
}

impl IndexEdit {
    pub fn insert(&mut self, id: TaskId, facets: impl IntoIterator<Item = Facet>) {
        let (block, bit) = block_and_bit(id);
        facets.into_iter().for_each(|facet| {
            self.0.entry(facet).or_default().entry(block).or_default().set |= bit
        });
    }

    /// An insertion of the same task wins.
    pub fn remove(&mut self, id: TaskId, facets: impl IntoIterator<Item = Facet>) {
        let (block, bit) = block_and_bit(id);
        facets.into_iter().for_each(|facet| {
            self.0.entry(facet).or_default().entry(block).or_default().clear |= bit
        });
    }

    /// Moves a task from the sets of its old state to those of its new one.
    pub fn update(&mut self, old: &TaskHead, new: &TaskHead) {
        let (before, after) = (Facet::all_of(old), Facet::all_of(new));
        self.remove(old.id, &before - &after);
        self.insert(new.id, &after - &before);
    }
}

impl Writing<'_> {
    pub fn edit_index(&mut self, IndexEdit(edits): IndexEdit) -> Result<(), Error> {
        for (facet, blocks) in edits {
            let mut growth = 0;
            for (block, Bits { clear, set }) in blocks {
                let (before, after) =
                    self.update_bits(&facet, block, |bits| bits & !clear | set)?;
                growth += i64::from(after.count_ones()) - i64::from(before.count_ones());
            }
            if facet.is_sized() {
                self.update_bits(&facet, SIZE_BLOCK, |size| size.saturating_add_signed(growth))?;
            }
        }
        Ok(())
    }

    fn update_bits(
        &mut self,
        facet: &Facet,
        block: u64,
        change: impl Fn(u64) -> u64,
    ) -> Result<(u64, u64), Error> {
        let before = self.bits(facet, block)?;
        let after = change(before);
        match after {
            _ if after == before => None,
            0 => self.index.remove((&*facet.0, block))?,
            bits => self.index.insert((&*facet.0, block), bits)?,
        };
        Ok((before, after))
    }
}
