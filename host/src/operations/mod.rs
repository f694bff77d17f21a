//! What callers can do with tasks. Each action, and what it means for a given caller, is written
//! here once; tools, resources and commands adapt it.

pub mod events;
mod id_ceiling;
pub mod restore;
mod runs;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use events::Events;
use id_ceiling::IdCeiling;
use parking_lot::RwLock;
use pegboard_store::{
    Actor, ClaimOutcome, ClaimRequest, Comment, Cursor, Error, Filter, Finish, Import,
    ImportReport, ListId, NewTask, OpenError, Page, Pending, Presence, Reach, Reader, Refusal,
    Role, Store, Task, TaskEdit, TaskId, TaskList, Wanted,
};

use crate::config::Name;
use crate::gateway::{Caller, Via};
use crate::home::Home;

/// The name in a task's history for what is done from the command line.
pub const OPERATOR: &str = "operator";
/// A longer page is read on another thread, as is a search.
const QUICK_PAGE: usize = 100;

pub struct Operations {
    store: Store,
    pub events: Arc<Events>,
    /// The folders that the operator has tied to lists, without symlinks.
    list_dirs: RwLock<Vec<(PathBuf, ListId)>>,
    /// By profile, and under `None` the operator's.
    reaches: RwLock<BTreeMap<Option<Name>, Arc<Reach>>>,
    run_settings: RwLock<runs::RunSettings>,
}

impl Operations {
    pub fn open(home: &Home) -> Result<Self, OpenError> {
        let (events, mut ceiling) = (Arc::new(Events::default()), IdCeiling::read(home));
        let announcer = events.clone();
        let used = ceiling.id;
        let store = Store::open(&home.database(), move |changes| {
            changes.last_id.inspect(|last| ceiling.keep_above(*last));
            announcer.announce(changes);
        })?;
        if used > TaskId(0) && store.read().and_then(|it| it.last_id()).is_ok_and(|it| it.0 == 0) {
            tracing::warn!("the database is gone, so an empty one begins after {used}");
            let raised = store.skip_lost_ids(Actor::operator(OPERATOR), used);
            crate::process::runtime()?.block_on(raised).map_err(std::io::Error::other)?;
        }
        Ok(Self {
            store,
            events,
            list_dirs: RwLock::default(),
            reaches: RwLock::default(),
            run_settings: RwLock::default(),
        })
    }

    pub fn close(&self) {
        self.store.close();
    }

    /// Keeps a connection's leases alive until the result is dropped.
    pub fn connect(&self, caller: &Caller) -> Presence {
        self.store.connect(caller.id)
    }

    /// Creates the configured lists that do not exist yet, and takes note of their folders.
    pub async fn configure_lists(
        &self,
        lists: Vec<(ListId, Option<PathBuf>)>,
    ) -> Result<(), Error> {
        let existing = self.read()?.lists()?;
        let missing = lists.iter().filter(|(id, _)| !existing.iter().any(|list| list.id == *id));
        let add = |id: &ListId| {
            self.store.add_list(Actor::operator(OPERATOR), TaskList::named_as(id.clone()))
        };
        for added in missing.map(|(id, _)| add(id)).collect::<Vec<_>>() {
            match added.await {
                Ok(_) | Err(Error::Refused(Refusal::ListExists(_))) => {}
                Err(error) => return Err(error),
            }
        }
        let dirs = lists
            .into_iter()
            .filter_map(|(id, dir)| dir.map(|dir| (dir.canonicalize().unwrap_or(dir), id)));
        *self.list_dirs.write() = dirs.collect();
        Ok(())
    }

    /// Says whether anything changed.
    pub fn configure_reaches(&self, of_profiles: impl Iterator<Item = (Name, Reach)>) -> bool {
        let of_profiles = of_profiles.map(|(name, reach)| (Some(name), Arc::new(reach)));
        let reaches: BTreeMap<_, _> = of_profiles.chain([(None, Arc::default())]).collect();
        std::mem::replace(&mut *self.reaches.write(), reaches.clone()) != reaches
    }

    /// A run sees its own list, and others only if its profile names them.
    pub fn reach(&self, caller: &Caller) -> Arc<Reach> {
        let mut reach = self.reach_of(&caller.identity.profile);
        if caller.run.is_some() {
            Arc::make_mut(&mut reach).visible.get_or_insert_default().extend(caller.list.clone());
        }
        reach
    }

    /// A profile that is gone reaches nothing.
    pub fn reach_of(&self, profile: &Option<Name>) -> Arc<Reach> {
        let nothing = || Arc::new(Reach { visible: Some(BTreeSet::new()), ..Reach::default() });
        self.reaches.read().get(profile).cloned().unwrap_or_else(nothing)
    }

    pub fn actor(&self, caller: &Caller) -> Actor {
        let role = match caller.identity.via {
            Via::Key => Role::Key,
            Via::Command | Via::Console
                if caller.identity.profile.as_ref().is_none_or(Name::is_default) =>
            {
                Role::Operator
            }
            Via::Stdio | Via::Command | Via::Console | Via::Run => Role::Connection,
        };
        Actor {
            name: caller.identity.name().to_owned(),
            id: caller.id,
            role,
            reach: self.reach(caller),
            depth: caller.run.as_ref().map_or(0, |run| run.depth),
        }
    }

    /// The list that the caller named, else the one whose folder is closest around it.
    pub fn default_list(&self, caller: &Caller) -> Option<ListId> {
        let around = || self.list_around(&caller.dirs).filter(|list| self.reach(caller).sees(list));
        caller.list.clone().or_else(around)
    }

    /// Where the caller adds and claims tasks when it names no list.
    pub fn working_list(&self, caller: &Caller) -> ListId {
        let (reach, inbox) = (self.reach(caller), ListId::inbox());
        let others = reach.visible.iter().flatten().filter(|_| !reach.sees(&inbox));
        let instead = || others.min_by_key(|list| reach.read_only.contains(list)).cloned();
        self.default_list(caller).or_else(instead).unwrap_or(inbox)
    }

    pub fn list_around(&self, dirs: &[impl AsRef<Path>]) -> Option<ListId> {
        let list_dirs = self.list_dirs.read();
        let distances = list_dirs.iter().flat_map(|(list_dir, id)| {
            let below = dirs.iter().filter_map(move |dir| dir.as_ref().strip_prefix(list_dir).ok());
            below.map(move |rest| (rest.components().count(), id))
        });
        distances.min().map(|(_, id)| id.clone())
    }

    pub fn read(&self) -> Result<Reader, Error> {
        self.store.read()
    }

    pub fn read_as(&self, caller: &Caller) -> Result<Reader, Error> {
        Ok(self.read()?.within(self.reach(caller)))
    }

    pub async fn page(
        &self,
        caller: &Caller,
        filter: Filter,
        after: Option<Cursor>,
        limit: usize,
    ) -> Result<Page, Error> {
        let (reader, is_quick) =
            (self.read_as(caller)?, filter.query.is_none() && limit <= QUICK_PAGE);
        let read = move || reader.page(&filter, after, limit);
        if is_quick {
            read()
        } else {
            tokio::task::spawn_blocking(read).await.map_err(std::io::Error::other)?
        }
    }

    pub fn add_list(&self, caller: &Caller, list: TaskList) -> Pending<TaskList> {
        self.store.add_list(self.actor(caller), list)
    }

    pub fn add_tasks(&self, caller: &Caller, plan: Vec<NewTask>) -> Pending<Vec<Task>> {
        self.store.add_tasks(self.actor(caller), plan)
    }

    pub fn edit_task(&self, caller: &Caller, id: TaskId, edit: TaskEdit) -> Pending<Task> {
        self.store.edit_task(self.actor(caller), id, edit)
    }

    pub fn delete_task(&self, caller: &Caller, id: TaskId) -> Pending<()> {
        self.store.delete_task(self.actor(caller), id)
    }

    pub fn add_comment(&self, caller: &Caller, id: TaskId, text: String) -> Pending<Comment> {
        self.store.add_comment(self.actor(caller), id, text)
    }

    pub async fn claim_task(
        &self,
        caller: &Caller,
        wanted: Wanted,
        lease_seconds: Option<u64>,
    ) -> Result<ClaimOutcome, Error> {
        let secret = getrandom::u64().map_err(std::io::Error::other)?;
        self.store
            .claim_task(self.actor(caller), ClaimRequest { wanted, lease_seconds, secret })
            .await
    }

    pub fn finish_task(&self, caller: &Caller, id: TaskId, finish: Finish) -> Pending<Task> {
        self.store.finish_task(self.actor(caller), id, finish)
    }

    pub fn cancel_task(&self, caller: &Caller, id: TaskId) -> Pending<Task> {
        self.store.cancel_task(self.actor(caller), id)
    }

    pub fn write_storage(
        &self,
        owner: String,
        writes: pegboard_sandbox::Writes,
        used: u64,
    ) -> Pending<()> {
        self.store.write_storage(owner, writes, used)
    }

    pub fn import(&self, import: Import) -> Pending<ImportReport> {
        self.store.import(Actor::operator(OPERATOR), import)
    }
}
