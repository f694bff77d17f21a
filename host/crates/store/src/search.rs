//! The index of words.
//!
//! Each term's tasks are stored in order, in chunks. A chunk's key is the term, a zero and the
//! highest id that it may hold, so one lookup finds the chunk for any id.
//!
//! Each term lies on another page, so filing a task's terms at once would make a commit write
//! dozens. They go to one entry of `unmerged` instead, which a search scans, and are filed together
//! when that table fills. Either way they are in the transaction of their task.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use memchr::memmem::Finder;
use redb::{ReadableTable, ReadableTableMetadata};

use crate::index::block_and_bit;
use crate::records::{decode, encode};
use crate::tables::{Tables, Transaction, Writing};
use crate::words::Terms;
use crate::{Error, TaskId};

const CHUNK_IDS: usize = 256;
const MAX_UNMERGED: u64 = 128;
const MAX_UNMERGED_BYTES: usize = 4096;
/// Bounds the memory of an import.
const MAX_GATHERED_BYTES: usize = 24 << 20;

/// Terms on their way into the index. The more there are, the fewer times each is written.
#[derive(Default)]
pub struct Gathered {
    terms: Vec<(TaskId, Terms)>,
    bytes: usize,
}

impl Gathered {
    pub fn of(id: TaskId, terms: Terms) -> Self {
        Self { bytes: terms.0.len(), terms: vec![(id, terms)] }
    }

    pub fn push(&mut self, id: TaskId, terms: Terms) {
        self.bytes += terms.0.len();
        self.terms.push((id, terms));
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_GATHERED_BYTES
    }
}

impl<T: Transaction> Tables<T> {
    /// The tasks with a term that starts with `prefix`, as blocks for `Set::Found`.
    pub fn with_prefix(&self, prefix: &str) -> Result<Vec<(u64, u64)>, Error> {
        let mut blocks = BTreeMap::<u64, u64>::new();
        let mut add = |ids: &[u64]| {
            let place = |id: &u64| block_and_bit(TaskId(*id));
            for run in ids.chunk_by(|a, b| place(a).0 == place(b).0) {
                *blocks.entry(place(&run[0]).0).or_default() |=
                    run.iter().fold(0, |bits, id| bits | place(id).1);
            }
        };
        for entry in self.words.range(prefix.as_bytes()..)? {
            let (key, chunk) = entry?;
            if !key.value().starts_with(prefix.as_bytes()) {
                break;
            }
            add(&unpack(chunk.value())?);
        }
        let spaced = format!(" {prefix}");
        let finder = Finder::new(&spaced);
        for entry in self.unmerged.iter()? {
            let (id, terms) = entry?;
            if finder.find(terms.value()).is_some() {
                add(&[id.value()]);
            }
        }
        Ok(blocks.into_iter().collect())
    }

    /// Visits each filed term of each task, and says whether every id is in the chunk for it.
    pub fn visit_words(&self, mut visit: impl FnMut(&[u8], TaskId)) -> Result<bool, Error> {
        let (mut previous, mut floor, mut is_sound) = (Vec::new(), 0, true);
        for entry in self.words.iter()? {
            let (key, chunk) = entry?;
            let (Some(([term @ .., 0], bound)), Ok(ids)) =
                (key.value().split_last_chunk(), unpack(chunk.value()))
            else {
                is_sound = false;
                continue;
            };
            if term != previous {
                (previous, floor) = (term.to_owned(), 0);
            }
            let bound = u64::from_be_bytes(*bound);
            for id in ids {
                is_sound &= floor < id && id <= bound;
                floor = id;
                visit(term, TaskId(id));
            }
            floor = bound;
        }
        Ok(is_sound)
    }
}

impl Writing<'_> {
    pub fn add_terms(&mut self, Gathered { terms: mut added, .. }: Gathered) -> Result<(), Error> {
        let mut fits = self.unmerged.len()? + added.len() as u64 <= MAX_UNMERGED;
        for (id, Terms(terms)) in &mut added {
            if fits {
                *terms += &self.take_unmerged(*id)?.0;
                fits = terms.len() <= MAX_UNMERGED_BYTES;
            }
        }
        if fits {
            return added.iter().try_for_each(|(id, Terms(terms))| {
                Ok(self.unmerged.insert(id.0, terms.as_bytes()).map(drop)?)
            });
        }
        for entry in self.unmerged.extract_if(.., |_, _| true)? {
            let (id, terms) = entry?;
            added.push((TaskId(id.value()), Terms::from_stored(terms.value())));
        }
        added.sort_by_key(|(id, _)| *id);
        let mut postings = foldhash::HashMap::<_, Vec<u64>>::default();
        for (TaskId(id), terms) in &added {
            terms.iter().for_each(|term| postings.entry(term).or_default().push(*id));
        }
        let mut postings: Vec<_> = postings.into_iter().collect();
        postings.sort_unstable_by_key(|(term, _)| *term);
        for (term, ids) in postings {
            let mut rest = &*ids;
            while let [first, ..] = *rest {
                let (bound, mut chunk) = self.chunk_for(term, first)?;
                chunk.extend(
                    rest.split_off(..rest.partition_point(|id| *id <= bound)).unwrap_or_default(),
                );
                chunk.sort();
                chunk.dedup();
                self.write_chunk(term, bound, &chunk)?;
            }
        }
        Ok(())
    }

    /// Both are all the terms of the task.
    pub fn replace_terms(&mut self, id: TaskId, old: &Terms, new: &Terms) -> Result<(), Error> {
        let unmerged = self.take_unmerged(id)?;
        let unmerged: HashSet<_> = unmerged.iter().collect();
        let (old, new): (BTreeSet<_>, BTreeSet<_>) = (old.iter().collect(), new.iter().collect());
        for term in old.difference(&new) {
            let (bound, mut chunk) = self.chunk_for(term, id.0)?;
            if let Ok(position) = chunk.binary_search(&id.0) {
                chunk.remove(position);
                self.write_chunk(term, bound, &chunk)?;
            }
        }
        let mut added = Terms::default();
        new.iter()
            .filter(|term| !old.contains(*term) || unmerged.contains(*term))
            .for_each(|term| added.push(term));
        if added.0.is_empty() { Ok(()) } else { self.add_terms(Gathered::of(id, added)) }
    }

    fn take_unmerged(&mut self, id: TaskId) -> Result<Terms, Error> {
        Ok(self
            .unmerged
            .remove(id.0)?
            .map(|terms| Terms::from_stored(terms.value()))
            .unwrap_or_default())
    }

    /// The bound and the ids of the chunk that `id` belongs in.
    fn chunk_for(&self, term: &str, id: u64) -> Result<(u64, Vec<u64>), Error> {
        let (from, to) = (key(term, id), key(term, u64::MAX));
        let Some((key, chunk)) = self.words.range(&*from..=&*to)?.next().transpose()? else {
            return Ok((u64::MAX, Vec::new()));
        };
        Ok((
            key.value().last_chunk().copied().map_or(u64::MAX, u64::from_be_bytes),
            unpack(chunk.value())?,
        ))
    }

    /// Splits a chunk that has grown, and drops one that is empty.
    fn write_chunk(&mut self, term: &str, bound: u64, ids: &[u64]) -> Result<(), Error> {
        if ids.is_empty() {
            self.words.remove(&*key(term, bound))?;
        }
        for piece in ids.chunks(CHUNK_IDS) {
            let bound = if piece.last() == ids.last() { bound } else { piece[CHUNK_IDS - 1] };
            let gaps: Vec<u64> =
                piece.iter().scan(0, |last, id| Some(id - std::mem::replace(last, *id))).collect();
            self.words.insert(&*key(term, bound), &*encode(&gaps)?)?;
        }
        Ok(())
    }
}

fn key(term: &str, bound: u64) -> Vec<u8> {
    [term.as_bytes(), &[0], &bound.to_be_bytes()].concat()
}

/// Ids are stored as the gaps between them, which take a byte or two each.
fn unpack(gaps: &[u8]) -> Result<Vec<u64>, Error> {
    let (mut ids, mut last): (Vec<u64>, _) = (decode(gaps)?, 0);
    for id in &mut ids {
        last += *id;
        *id = last;
    }
    Ok(ids)
}
