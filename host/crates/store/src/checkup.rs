//! Checks a whole file without changing it: every checksum, every record, and that all which is
//! derived from the tasks agrees with them.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use redb::backends::FileBackend;
use redb::{ReadableDatabase, ReadableTable, ReadableTableMetadata, StorageBackend};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::database::open_checked;
use crate::index::Facet;
use crate::overlay::Overlay;
use crate::records::decode;
use crate::tables::{Detail, Snapshot, Tables};
use crate::words::Terms;
use crate::{
    Error, Event, KeyKind, ListId, Note, OpenError, Priority, Run, Schedule, Status, Store, Tag,
    TaskId, TaskList, rules,
};

const MAX_FAULTS: usize = 20;
const RESTORE: &str = "`pegboard restore` a backup from before the damage";
const REBUILD: &str = "`pegboard export` the tasks and import them into a new home, or `pegboard restore` an older backup";

/// What a plugin's key and value count as against its quota.
pub type StorageCost = fn(&[u8], &[u8]) -> u64;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkup {
    pub tasks: u64,
    /// The first few, each with its remedy.
    pub faults: Vec<String>,
    pub further_faults: u64,
}

impl Store {
    /// Sees the file as of now. It blocks for long, but holds up no read or write.
    pub fn check(&self, cost: StorageCost) -> Result<Checkup, OpenError> {
        Checkup::of(self.database.images.take()?, cost)
    }
}

impl Checkup {
    /// It takes no lock, so the outcome means nothing if the file was written meanwhile.
    pub fn of_file(path: &Path, cost: StorageCost) -> Result<Self, OpenError> {
        Self::of(FileBackend::new(File::open(path)?), cost)
    }

    fn of(file: impl StorageBackend, cost: StorageCost) -> Result<Self, OpenError> {
        let check = || {
            let database = open_checked(Overlay::new(file)?)?;
            let walk = || {
                let tables = Tables::open(&database.begin_read()?, Default::default())?;
                Checker { tables: &tables, found: Self::default(), ledger: Ledger::default() }
                    .run(cost)
            };
            walk().map_err(|error| OpenError::Damaged(error.to_string()))
        };
        catch_unwind(AssertUnwindSafe(check))
            .unwrap_or_else(|_| Err(OpenError::Damaged("it cannot be parsed".to_owned())))
    }

    fn note(&mut self, fault: impl Display, remedy: &str) {
        if self.faults.len() < MAX_FAULTS {
            self.faults.push(format!("{fault}; {remedy}"));
        } else {
            self.further_faults += 1;
        }
    }

    fn note_unreadable(&mut self, what: impl Display, outcome: Result<(), Error>) {
        match outcome {
            Ok(()) => {}
            Err(Error::Storage(why)) => self.note(format!("{what} is unreadable ({why})"), RESTORE),
            Err(_) => self.note(format!("{what} is invalid, or names what is gone"), RESTORE),
        }
    }

    fn read_all<T: DeserializeOwned, K: redb::Key + 'static>(
        &mut self,
        name: &str,
        table: &impl ReadableTable<K, &'static [u8]>,
    ) -> Result<(), Error> {
        for entry in table.iter()? {
            let (key, record) = entry?;
            let outcome = decode::<T>(record.value()).map(drop);
            self.note_unreadable(format_args!("the {name} {:?}", key.value()), outcome);
        }
        Ok(())
    }
}

/// For each task, the hashes of the entries that it should have, combined with those of the entries
/// that are stored. They cancel out if the two agree, and take a few bytes however many there are.
#[derive(Default)]
struct Ledger {
    balances: foldhash::HashMap<TaskId, [u32; 2]>,
    hasher: foldhash::quality::RandomState,
}

#[derive(Clone, Copy)]
enum Account {
    Index,
    Search,
}

impl Ledger {
    fn expect(&mut self, account: Account, id: TaskId, entry: impl Hash) {
        self.post(account, id, entry, u32::wrapping_add);
    }

    fn find(&mut self, account: Account, id: TaskId, entry: impl Hash) {
        self.post(account, id, entry, u32::wrapping_sub);
    }

    fn post(&mut self, account: Account, id: TaskId, entry: impl Hash, with: fn(u32, u32) -> u32) {
        let balance = &mut self.balances.entry(id).or_default()[account as usize];
        *balance = with(*balance, self.hasher.hash_one(entry) as u32);
    }
}

struct Checker<'a> {
    tables: &'a Snapshot,
    found: Checkup,
    ledger: Ledger,
}

impl Checker<'_> {
    fn run(mut self, cost: StorageCost) -> Result<Checkup, Error> {
        let tables = self.tables;
        self.found.tasks = tables.heads.len()?;
        self.found.read_all::<TaskList, _>("list", &tables.lists)?;
        self.found.read_all::<Tag, _>("tag", &tables.tags)?;
        self.found.read_all::<Run, _>("run", &tables.runs)?;
        self.found.read_all::<Schedule, _>("schedule", &tables.schedules)?;
        self.found.read_all::<Note, _>("note", &tables.inbox)?;
        self.keys_and_reranks()?;
        self.storage(cost)?;

        let (last, mut unreadable) = (tables.last_id()?, HashSet::new());
        for entry in tables.heads.iter()? {
            let id = TaskId(entry?.0.value());
            let outcome = self.task(id, last);
            unreadable.extend(outcome.is_err().then_some(id));
            self.found.note_unreadable(id, outcome);
        }
        self.details()?;
        self.indexes()?;
        self.search_terms()?;

        let Self { mut found, ledger, .. } = self;
        let open = ledger.balances.into_iter().filter(|(_, balances)| *balances != [0; 2]);
        let mut open: Vec<_> = open.filter(|(id, _)| !unreadable.contains(id)).collect();
        open.sort_unstable();
        for (id, balances) in open {
            for (name, _) in ["index", "search index"].iter().zip(balances).filter(|it| it.1 != 0) {
                found.note(format_args!("the {name} is wrong about {id}"), REBUILD);
            }
        }
        Ok(found)
    }

    fn task(&mut self, id: TaskId, last: TaskId) -> Result<(), Error> {
        let (tables, ledger) = (self.tables, &mut self.ledger);
        let task = tables.task(id)?;
        let head = &task.head;
        let terms = tables.terms(&task)?;
        for term in terms.iter().collect::<foldhash::HashSet<_>>() {
            ledger.expect(Account::Search, id, term.as_bytes());
        }
        for facet in Facet::all_of(head) {
            ledger.expect(Account::Index, id, facet);
        }
        if let Some(claim) = &head.claim {
            ledger.expect(Account::Index, id, ("lease", claim.review_at.as_millisecond()));
        }
        if let Some(rush) = task.run.as_ref().and_then(|it| it.rush.as_ref()) {
            ledger.expect(Account::Index, id, ("rush", rush.number));
        }

        let mut require = |holds: bool, fault: &dyn Display, remedy| {
            if !holds {
                self.found.note(format_args!("{id} {fault}"), remedy);
            }
        };
        for &needed in &head.depends_on {
            let found = tables.find_head(needed)?;
            require(found.is_some(), &format_args!("depends on {needed}, which is gone"), RESTORE);
            if let Some(facet) = found.and_then(|it| Facet::blocking(id, it.status)) {
                ledger.expect(Account::Index, needed, facet);
            }
        }
        if let Some(parent) = head.parent {
            require(tables.heads.get(parent.0)?.is_some(), &"has a parent that is gone", RESTORE);
        }
        for tag in &head.tags {
            let is_known = tables.tags.get(&*rules::fold(tag))?.is_some();
            require(is_known, &"has a tag that is gone", REBUILD);
        }
        let has_list = tables.lists.get(head.list.as_str())?.is_some();
        require(has_list, &"is in a list that is gone", REBUILD);
        require(head.id == id, &"holds another task", RESTORE);
        require(id <= last, &"has an id that will be given out again", RESTORE);
        let is_running = head.status == Status::Running;
        require(head.claim.is_some() == is_running, &"has a claim unlike its status", RESTORE);
        require(head.blocked == tables.is_blocked(id)?, &"is wrong about being blocked", REBUILD);
        let comments = Detail::Comment.key(id, 0)..=Detail::Comment.key(id, u64::MAX);
        let comments = tables.details.range(comments)?.count() as u64;
        require(comments == head.comment_count, &"has lost or gained comments", RESTORE);
        Ok(())
    }

    /// All but the history has been read with its task.
    fn details(&mut self) -> Result<(), Error> {
        let mut previous = None;
        for entry in self.tables.details.iter()? {
            let (key, record) = entry?;
            let (id, kind, _) = key.value();
            if previous.replace(id) != Some(id) && self.tables.heads.get(id)?.is_none() {
                self.found.note(format_args!("only parts of {} are left", TaskId(id)), RESTORE);
            }
            if kind == Detail::Event as u8 {
                let outcome = decode::<Event>(record.value()).map(drop);
                self.found.note_unreadable(format_args!("the history of {}", TaskId(id)), outcome);
            }
        }
        Ok(())
    }

    fn indexes(&mut self) -> Result<(), Error> {
        let (tables, ledger) = (self.tables, &mut self.ledger);
        if !tables.visit_index(|facet, id| ledger.find(Account::Index, id, facet))? {
            self.found.note("the index has wrong totals", REBUILD);
        }
        for entry in tables.leases.iter()? {
            let (at, id) = entry?.0.value();
            ledger.find(Account::Index, TaskId(id), ("lease", at));
        }
        for entry in tables.rushed.iter()? {
            let (number, id) = entry?;
            ledger.find(Account::Index, TaskId(id.value()), ("rush", number.value()));
        }
        Ok(())
    }

    fn search_terms(&mut self) -> Result<(), Error> {
        // A term may be both filed and unmerged, and counts once.
        let mut unmerged = foldhash::HashMap::<_, HashSet<Vec<u8>>>::default();
        for entry in self.tables.unmerged.iter()? {
            let (id, terms) = entry?;
            let terms = Terms::from_stored(terms.value());
            unmerged.insert(TaskId(id.value()), terms.iter().map(Vec::from).collect());
        }
        let is_sound = self.tables.visit_words(|term, id| {
            unmerged.get_mut(&id).map(|terms| terms.remove(term));
            self.ledger.find(Account::Search, id, term);
        })?;
        if !is_sound {
            self.found.note("the search index is unreadable or out of order", REBUILD);
        }
        for (id, terms) in unmerged {
            terms.iter().for_each(|term| self.ledger.find(Account::Search, id, &**term));
        }
        Ok(())
    }

    /// Either may name a task that has been deleted.
    fn keys_and_reranks(&mut self) -> Result<(), Error> {
        let last = self.tables.last_id()?.0;
        for entry in self.tables.keys.iter()? {
            let (key, value) = entry?;
            let ((list, kind, _), (task, _)) = (key.value(), value.value());
            if list.parse::<ListId>().is_err() || kind > KeyKind::Source as u8 || task > last {
                let task = TaskId(task);
                self.found.note(format_args!("a key that made {task} is invalid"), RESTORE);
            }
        }
        for entry in self.tables.reranks.iter()? {
            let (task, priority) = entry?.1.value();
            if Priority::try_from(priority).is_err() {
                let task = TaskId(task);
                self.found.note(format_args!("an earlier priority of {task} is invalid"), REBUILD);
            }
        }
        Ok(())
    }

    fn storage(&mut self, cost: StorageCost) -> Result<(), Error> {
        let mut accounts = BTreeMap::<String, [u64; 2]>::new();
        for entry in self.tables.storage.iter()? {
            let (key, value) = entry?;
            let (owner, key) = key.value();
            accounts.entry(owner.to_owned()).or_default()[0] += cost(key, value.value());
        }
        for entry in self.tables.storage_used.iter()? {
            let (owner, used) = entry?;
            accounts.entry(owner.value().to_owned()).or_default()[1] = used.value();
        }
        for (owner, [held, charged]) in accounts.into_iter().filter(|(_, [a, b])| a != b) {
            let fault = format!("plugin `{owner}` stores {held} bytes but is charged {charged}");
            self.found.note(fault, RESTORE);
        }
        Ok(())
    }
}
