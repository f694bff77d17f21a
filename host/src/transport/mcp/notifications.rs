//! What a client is told without asking. An initialized client hears everything on one stream, and
//! a 2026-07-28 client what it names in `subscriptions/listen`.

use std::future::ready;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use rmcp::model::{ErrorData, SubscriptionFilter};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::outgoing::notification;
use super::{Id, Reply, Session};
use crate::gateway::{Section, ToolMap};
use crate::operations::events::{Inbox, MAX_SUBSCRIPTIONS, Notice, Topic};
use crate::sources::builtin::{self, resources};

/// A notification's method, after `notifications/`, and its parameters.
type Told = (&'static str, Value);

impl Session {
    /// The stream of an initialized client. It ends when the host stops.
    pub fn notifications(self: &Arc<Self>) -> BoxStream<'static, Vec<u8>> {
        let session = self.clone();
        let tools = self.listings().filter(move |_| {
            let session = session.clone();
            async move {
                session.listing.closed().await;
                let current = session.host.gateway.map().listing(session.only.as_ref());
                std::mem::replace(&mut *session.known_tools.lock(), current.clone()) != current
            }
        });
        self.merge(tools, true, true, self.inbox.clone())
            .map(|(method, params)| notification(method, params, None))
            .boxed()
    }

    pub(super) fn subscribe(&self, inbox: &Arc<Inbox>, uri: &str) -> Result<(), ErrorData> {
        let topic = resources::topic(uri)
            .filter(|_| self.has_tasks())
            .ok_or_else(|| resources::unknown(uri))?;
        if self.host.operations.events.subscribe(inbox, topic, uri) {
            return Ok(());
        }
        Err(ErrorData::invalid_params(
            format!("the limit is {MAX_SUBSCRIPTIONS} subscriptions; subscribe to a list instead"),
            None,
        ))
    }

    pub(super) fn listen(
        &self,
        id: &Id,
        wanted: &SubscriptionFilter,
    ) -> impl Stream<Item = Vec<u8>> + use<> {
        let inbox = Arc::new(Inbox::default());
        let mut accepted = SubscriptionFilter::default();
        accepted.tools_list_changed = wanted.tools_list_changed.filter(|it| *it);
        accepted.resources_list_changed = wanted.resources_list_changed.filter(|it| *it);
        accepted.prompts_list_changed = wanted.prompts_list_changed.filter(|it| *it);
        accepted.resource_subscriptions = wanted.resource_subscriptions.as_ref().map(|uris| {
            uris.iter().filter(|uri| self.subscribe(&inbox, uri).is_ok()).cloned().collect()
        });

        let (wants_tools, mut known) = (
            accepted.tools_list_changed.is_some(),
            self.host.gateway.map().listing(self.only.as_ref()),
        );
        let tools = self.listings().filter(move |listing| {
            ready(wants_tools && std::mem::replace(&mut known, listing.clone()) != listing)
        });
        let changes = self.merge(
            tools,
            accepted.resources_list_changed.is_some(),
            accepted.prompts_list_changed.is_some(),
            inbox,
        );
        let told =
            stream::iter([("subscriptions/acknowledged", json!({"notifications": accepted}))])
                .chain(changes);
        let (id, ended) = (id.clone(), Reply::subscription_ended(id).json);
        told.map(move |(method, params)| notification(method, params, Some(&id)))
            .chain(stream::iter([ended]))
    }

    fn merge<T: Stream<Item = Bytes>>(
        &self,
        tools: T,
        wants_resources: bool,
        wants_prompts: bool,
        inbox: Arc<Inbox>,
    ) -> impl Stream<Item = Told> + use<T> {
        let tools = tools.map(|_| ("tools/list_changed", json!({})));
        let has_tasks = self.has_tasks();
        let new_lists =
            changes(self.host.operations.events.new_lists()).filter(move |()| ready(has_tasks));
        let resources =
            stream::select(new_lists, self.changes_to(&[Section::Resources, Section::Templates]));
        let resources =
            resources.filter(move |()| ready(wants_resources)).map(|()| "resources/list_changed");
        let prompts = self
            .changes_to(&[Section::Prompts])
            .filter(move |()| ready(wants_prompts))
            .map(|()| "prompts/list_changed");
        let lists = stream::select(resources, prompts).map(|method| (method, json!({})));
        let updates = stream::unfold(inbox, async |inbox| {
            Some((("resources/updated", describe(&inbox.next().await)), inbox))
        });
        stream::select(tools, stream::select(lists, updates))
            .take_until(self.host.stopping.clone().cancelled_owned())
    }

    fn changes_to(&self, sections: &'static [Section]) -> impl Stream<Item = ()> + use<> {
        let (maps, only) = (self.host.gateway.subscribe(), self.only.clone());
        let offered = move |map: &ToolMap| -> Vec<_> {
            sections.iter().flat_map(|it| map.offered(only.as_ref(), *it)).collect()
        };
        let mut known = offered(&maps.borrow());
        changes(maps).filter_map(move |map| {
            ready((std::mem::replace(&mut known, offered(&map)) != known).then_some(()))
        })
    }

    /// The tool list now, and after each change to the tool map.
    fn listings(&self) -> impl Stream<Item = Bytes> + use<> {
        let (mut maps, only) = (self.host.gateway.subscribe(), self.only.clone());
        maps.mark_changed();
        changes(maps).map(move |map| map.listing(only.as_ref()))
    }
}

fn changes<T: Clone>(receiver: watch::Receiver<T>) -> impl Stream<Item = T> {
    stream::unfold(receiver, async |mut receiver| {
        receiver.changed().await.ok()?;
        let value = receiver.borrow_and_update().clone();
        Some((value, receiver))
    })
}

/// MCP says only that a resource changed. `_meta` adds how, which spares a watcher a read.
fn describe(Notice { topic, name, changes }: &Notice) -> Value {
    let tasks = changes.tasks.iter().filter(|task| topic.covers(task));
    let tasks = tasks.map(|it| json!({"id": builtin::Id(it.id), "listId": it.list, "action": it.action, "status": it.status, "title": it.title}));
    let more = if matches!(topic, Topic::Task(_)) { 0 } else { changes.more };
    json!({"uri": name, "_meta": {"pegboard/changes": {"by": changes.by, "tasks": tasks.collect::<Vec<_>>(), "more": more}}})
}
