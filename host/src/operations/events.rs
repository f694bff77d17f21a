//! Tells subscribers what each committed operation changed, once for each topic that it touched.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Weak};

use futures_util::{Stream, stream};
use parking_lot::Mutex;
use pegboard_store::{Changes, ListId, TaskChange, TaskId};
use tokio::sync::{Notify, watch};

pub const MAX_SUBSCRIPTIONS: usize = 10_000;
/// A subscriber that falls this far behind is told only once of each topic.
const MAX_BEHIND: usize = 2 * MAX_SUBSCRIPTIONS;
/// The same while nobody listens, on top of two for each topic. Thousands of HTTP sessions may be
/// kept whose clients have gone without a word.
const MAX_UNATTENDED: usize = 32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Topic {
    Everything,
    List(ListId),
    Task(TaskId),
}

impl Topic {
    pub fn covers(&self, change: &TaskChange) -> bool {
        match self {
            Self::Everything => true,
            Self::List(id) => *id == change.list || change.moved_from.as_ref() == Some(id),
            Self::Task(id) => *id == change.id,
        }
    }
}

#[derive(Default)]
pub struct Events {
    inboxes: Mutex<Vec<Weak<Inbox>>>,
    new_lists: watch::Sender<()>,
    commits: watch::Sender<()>,
    runner_news: watch::Sender<()>,
}

/// One subscriber's topics, and what it has yet to hear.
#[derive(Default)]
pub struct Inbox {
    state: Mutex<InboxState>,
    arrived: Notify,
}

#[derive(Default)]
struct InboxState {
    is_registered: bool,
    listeners: usize,
    /// With the subscriber's own name for each.
    topics: HashMap<Topic, Arc<str>>,
    unread: VecDeque<Notice>,
}

pub struct Notice {
    pub topic: Topic,
    pub name: Arc<str>,
    pub changes: Arc<Changes>,
}

impl Events {
    /// Fails if the inbox has too many topics.
    pub fn subscribe(&self, inbox: &Arc<Inbox>, topic: Topic, name: &str) -> bool {
        let mut inboxes = self.inboxes.lock();
        let mut state = inbox.state.lock();
        if !std::mem::replace(&mut state.is_registered, true) {
            inboxes.retain(|inbox| inbox.strong_count() > 0);
            inboxes.push(Arc::downgrade(inbox));
        }
        let has_room = state.topics.len() < MAX_SUBSCRIPTIONS;
        if has_room {
            state.topics.insert(topic, name.into());
        }
        has_room
    }

    pub fn new_lists(&self) -> watch::Receiver<()> {
        self.new_lists.subscribe()
    }

    pub fn commits(&self) -> watch::Receiver<()> {
        self.commits.subscribe()
    }

    /// A run has ended, or a schedule or the inbox has changed.
    pub fn runner_news(&self) -> watch::Receiver<()> {
        self.runner_news.subscribe()
    }

    pub(super) fn announce(&self, changes: Changes) {
        self.commits.send_replace(());
        if changes.has_runner_news {
            self.runner_news.send_replace(());
        }
        if changes.has_new_list {
            self.new_lists.send_replace(());
        }
        let mut inboxes = self.inboxes.lock();
        if inboxes.is_empty() || changes.lists.is_empty() {
            return;
        }
        let mut seen = HashSet::new();
        let tasks = changes
            .tasks
            .iter()
            .filter(|task| seen.insert(task.id))
            .map(|task| Topic::Task(task.id));
        let topics: Vec<_> = tasks
            .chain(changes.lists.iter().cloned().map(Topic::List))
            .chain([Topic::Everything])
            .collect();
        let changes = Arc::new(changes);
        inboxes.retain(|inbox| {
            inbox.upgrade().inspect(|inbox| inbox.deliver(&topics, &changes)).is_some()
        });
    }
}

impl Inbox {
    pub fn unsubscribe(&self, topic: &Topic) {
        let mut state = self.state.lock();
        state.topics.remove(topic);
        state.unread.retain(|notice| notice.topic != *topic);
    }

    pub fn listen(self: Arc<Self>) -> impl Stream<Item = Notice> {
        self.state.lock().listeners += 1;
        stream::unfold(Listener(self), async |listener| Some((listener.0.next().await, listener)))
    }

    async fn next(&self) -> Notice {
        loop {
            if let Some(notice) = self.state.lock().unread.pop_front() {
                return notice;
            }
            self.arrived.notified().await;
        }
    }

    fn deliver(&self, topics: &[Topic], changes: &Arc<Changes>) {
        let InboxState { topics: wanted, unread, listeners, .. } = &mut *self.state.lock();
        let matches = topics.iter().filter_map(|topic| wanted.get_key_value(topic));
        unread.extend(matches.map(|(topic, name)| Notice {
            topic: topic.clone(),
            name: name.clone(),
            changes: changes.clone(),
        }));
        let most = if *listeners > 0 { MAX_BEHIND } else { MAX_UNATTENDED + 2 * wanted.len() };
        if unread.len() > most {
            let mut seen = HashSet::new();
            unread.retain(|notice| seen.insert(notice.topic.clone()));
            unread.shrink_to_fit();
        }
        if !unread.is_empty() {
            self.arrived.notify_one();
        }
    }
}

struct Listener(Arc<Inbox>);

impl Drop for Listener {
    fn drop(&mut self) {
        self.0.state.lock().listeners -= 1;
    }
}
