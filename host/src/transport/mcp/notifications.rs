//! What a client is told without asking. An initialized client hears everything on one stream, and
//! a 2026-07-28 client what it names in `subscriptions/listen`. Neither hears of what it cannot see.

use std::future::ready;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use rmcp::model::SubscriptionFilter;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Session;
use super::outgoing::notification;
use super::subscriptions::Subscriptions;
use crate::gateway::Section;
use crate::operations::events::{Notice, Topic};
use crate::sources::builtin::{self, resources};

/// A notification's method, after `notifications/`, and its parameters.
type Told = (&'static str, Value);

impl Session {
    /// The stream of an initialized client. It ends when the host stops.
    pub fn notifications(self: &Arc<Self>) -> BoxStream<'static, Vec<u8>> {
        let (session, mut rosters) = (self.clone(), self.host.gateway.subscribe());
        rosters.mark_changed();
        let tools = ticks(rosters).filter(move |()| {
            let session = session.clone();
            async move {
                session.listing.closed().await;
                let current = session.current_tools();
                std::mem::replace(&mut *session.known_tools.lock(), current) != current
            }
        });
        self.merge(tools, true, true, self.subscriptions().clone())
            .map(|(method, params)| notification(method, params, None))
            .boxed()
    }

    pub(super) fn changes_for(
        self: &Arc<Self>,
        wanted: &SubscriptionFilter,
        subscriptions: Arc<Subscriptions>,
    ) -> impl Stream<Item = Told> + use<> {
        let tools = self.changes_in(
            wanted.tools_list_changed.is_some(),
            self.rosters(),
            Self::current_tools,
        );
        self.merge(
            tools,
            wanted.resources_list_changed.is_some(),
            wanted.prompts_list_changed.is_some(),
            subscriptions,
        )
    }

    pub(super) fn current_tools(&self) -> Option<blake3::Hash> {
        Some(self.host.gateway.map(&self.caller).ok()?.listing(self.only.as_ref()).hash)
    }

    fn merge<T: Stream<Item = ()>>(
        self: &Arc<Self>,
        tools: T,
        wants_resources: bool,
        wants_prompts: bool,
        subscriptions: Arc<Subscriptions>,
    ) -> impl Stream<Item = Told> + use<T> {
        let new_lists =
            stream::select(self.rosters(), ticks(self.host.operations.events.new_lists()));
        let resources = self.changes_in(wants_resources, new_lists, |session| {
            let own = session.builtin_items(Section::Resources).ok();
            (own, [Section::Resources, Section::Templates].map(|it| session.offered(it)))
        });
        let prompts =
            self.changes_in(wants_prompts, self.rosters(), |it| it.offered(Section::Prompts));
        let lists = stream::select(
            resources.map(|()| "resources/list_changed"),
            prompts.map(|()| "prompts/list_changed"),
        );
        let lists = stream::select(tools.map(|()| "tools/list_changed"), lists)
            .map(|method| (method, json!({})));

        let session = self.clone();
        let notices = subscriptions.inbox.clone().listen();
        let of_tasks = notices.filter_map(move |notice| ready(session.describe(&notice)));
        let updates =
            stream::select(of_tasks, subscriptions.changed_uris().map(|uri| json!({"uri": uri})));
        stream::select(lists, updates.map(|params| ("resources/updated", params)))
            .take_until(self.host.stopping.clone().cancelled_owned())
    }

    /// The `ticks` after which `look` sees something new.
    fn changes_in<S: Stream<Item = ()>, T: PartialEq, F: Fn(&Self) -> T>(
        self: &Arc<Self>,
        is_wanted: bool,
        ticks: S,
        look: F,
    ) -> impl Stream<Item = ()> + use<S, T, F> {
        let (session, mut known) = (self.clone(), is_wanted.then(|| look(self)));
        ticks.filter(move |()| ready(is_wanted && known.replace(look(&session)) != known))
    }

    fn rosters(&self) -> impl Stream<Item = ()> + use<> {
        ticks(self.host.gateway.subscribe())
    }

    fn offered(&self, section: Section) -> Arc<[Value]> {
        self.host
            .gateway
            .map(&self.caller)
            .map(|map| map.offered(self.only.as_ref(), section))
            .unwrap_or_default()
    }

    /// MCP says only that a resource changed. `_meta` adds how, which spares a watcher a read.
    fn describe(&self, Notice { topic, name, changes }: &Notice) -> Option<Value> {
        let reach = self.host.operations.reach(&self.caller);
        let covered = || changes.tasks.iter().filter(|task| topic.covers(task));
        let is_seen = match topic {
            Topic::Everything => {
                reach.visible.is_none() || changes.lists.iter().any(|it| reach.sees(it))
            }
            Topic::List(list) => reach.sees(list),
            Topic::Task(_) => covered()
                .flat_map(|it| it.moved_from.iter().chain([&it.list]))
                .any(|it| reach.sees(it)),
        };
        if !is_seen || !self.host.gateway.allows(&self.caller, resources::judged_as(topic)) {
            return None;
        }
        let tasks = covered().filter(|task| reach.sees(&task.list));
        let tasks = tasks.map(|it| json!({"id": builtin::Id(it.id), "listId": it.list, "action": it.action, "status": it.status, "title": it.title}));
        let counts_more =
            !matches!(topic, Topic::Task(_)) && changes.lists.iter().all(|it| reach.sees(it));
        let more = if counts_more { changes.more } else { 0 };
        Some(
            json!({"uri": name, "_meta": {"pegboard/changes": {"by": changes.by, "tasks": tasks.collect::<Vec<_>>(), "more": more}}}),
        )
    }
}

fn ticks<T>(receiver: watch::Receiver<T>) -> impl Stream<Item = ()> {
    stream::unfold(receiver, async |mut receiver| Some((receiver.changed().await.ok()?, receiver)))
}
