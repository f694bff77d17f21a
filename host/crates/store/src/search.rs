//! The index of words.
//!
//! Each word lies on another page, so filing a task's words at once would make a commit write
//! dozens. They go to one entry of `unmerged` instead, which a search scans, and are filed together
//! when that table fills. Either way they are in the transaction of their task.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use memchr::memmem::Finder;
use redb::{ReadableTable, ReadableTableMetadata};

use crate::index::block_and_bit;
use crate::records::{decode, encode};
use crate::tables::{Tables, Transaction, Writing};
use crate::words::Terms;
use crate::{Error, TaskId};

/// One entry of `words` covers this many ids.
const SEGMENT: u64 = 4096;
const MAX_UNMERGED: u64 = 64;
const MAX_UNMERGED_BYTES: usize = 4096;

impl<T: Transaction> Tables<T> {
    /// The tasks with a term that starts with `prefix`, as blocks for `Set::Found`.
    pub fn with_prefix(&self, prefix: &str) -> Result<Vec<(u64, u64)>, Error> {
        let mut blocks = BTreeMap::<u64, u64>::new();
        let mut add = |ids: &[u64]| {
            for run in
                ids.chunk_by(|a, b| block_and_bit(TaskId(*a)).0 == block_and_bit(TaskId(*b)).0)
            {
                let bits = run.iter().fold(0, |bits, id| bits | block_and_bit(TaskId(*id)).1);
                *blocks.entry(block_and_bit(TaskId(run[0])).0).or_default() |= bits;
            }
        };
        for entry in self.words.range((prefix.as_bytes(), 0)..)? {
            let (key, gaps) = entry?;
            let (term, segment) = key.value();
            if !term.starts_with(prefix.as_bytes()) {
                break;
            }
            add(&unpack(segment, gaps.value())?);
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
}

impl Writing<'_> {
    pub fn add_terms(&mut self, mut added: Vec<(TaskId, Terms)>) -> Result<(), Error> {
        let mut fits = self.unmerged.len()? + added.len() as u64 <= MAX_UNMERGED;
        for (id, Terms(terms)) in &mut added {
            *terms += &self.take_unmerged(*id)?.0;
            fits &= terms.len() <= MAX_UNMERGED_BYTES;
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
        let mut postings = HashMap::<_, Vec<u64>>::new();
        for (TaskId(id), terms) in &added {
            terms
                .iter()
                .for_each(|term| postings.entry((term, id / SEGMENT)).or_default().push(*id));
        }
        let mut postings: Vec<_> = postings.into_iter().collect();
        postings.sort_unstable_by_key(|(key, _)| *key);
        postings.into_iter().try_for_each(|((term, segment), new)| {
            self.update_ids(term, segment, |ids| ids.extend(new))
        })
    }

    /// Both are all the terms of the task.
    pub fn replace_terms(&mut self, id: TaskId, old: &Terms, new: &Terms) -> Result<(), Error> {
        let unmerged = self.take_unmerged(id)?;
        let unmerged: HashSet<_> = unmerged.iter().collect();
        let (old, new): (BTreeSet<_>, BTreeSet<_>) = (old.iter().collect(), new.iter().collect());
        for term in old.difference(&new) {
            self.update_ids(term, id.0 / SEGMENT, |ids| ids.retain(|other| *other != id.0))?;
        }
        let mut added = Terms::default();
        new.iter()
            .filter(|term| !old.contains(*term) || unmerged.contains(*term))
            .for_each(|term| added.push(term));
        if added.0.is_empty() { Ok(()) } else { self.add_terms(vec![(id, added)]) }
    }

    fn take_unmerged(&mut self, id: TaskId) -> Result<Terms, Error> {
        Ok(self
            .unmerged
            .remove(id.0)?
            .map(|terms| Terms::from_stored(terms.value()))
            .unwrap_or_default())
    }

    fn update_ids(
        &mut self,
        term: &str,
        segment: u64,
        change: impl FnOnce(&mut Vec<u64>),
    ) -> Result<(), Error> {
        let key = (term.as_bytes(), segment);
        let mut ids = self
            .words
            .get(key)?
            .map(|gaps| unpack(segment, gaps.value()))
            .transpose()?
            .unwrap_or_default();
        change(&mut ids);
        ids.sort();
        ids.dedup();
        let gaps: Vec<u64> = ids
            .iter()
            .scan(segment * SEGMENT, |last, id| Some(id - std::mem::replace(last, *id)))
            .collect();
        if gaps.is_empty() {
            self.words.remove(key)?
        } else {
            self.words.insert(key, &*encode(&gaps)?)?
        };
        Ok(())
    }
}

/// Ids are stored as the gaps between them, which take a byte or two each.
fn unpack(segment: u64, gaps: &[u8]) -> Result<Vec<u64>, Error> {
    let (mut ids, mut last): (Vec<u64>, _) = (decode(gaps)?, segment * SEGMENT);
    for id in &mut ids {
        last += *id;
        *id = last;
    }
    Ok(ids)
}
