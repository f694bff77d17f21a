//! What a client asks to be told of: `resources/subscribe`, or in 2026-07-28 `subscriptions/listen`.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use futures_util::future::join_all;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use rmcp::model::{ErrorData, SubscriptionFilter};
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::Reply;
use super::calls::Exchange;
use super::outgoing::notification;
use crate::gateway::Section;
use crate::operations::events::{Inbox, MAX_SUBSCRIPTIONS};
use crate::sources::builtin::resources;

/// Of other sources' resources, each of which costs a request to its server.
const MAX_WATCHED: usize = 256;
const MAX_URI: usize = 2048;
const MAX_UNREAD: usize = 1024;

/// Those of one stream of notifications.
#[derive(Default)]
pub struct Subscriptions {
    /// For tasks and lists.
    pub inbox: Arc<Inbox>,
    /// For other sources' resources, by URI.
    watchers: Mutex<HashMap<String, AbortOnDropHandle<()>>>,
    changed: Arc<Changed>,
}

#[derive(Default)]
struct Changed {
    uris: Mutex<VecDeque<String>>,
    arrived: Notify,
}

impl Subscriptions {
    /// Of other sources' resources.
    pub fn changed_uris(self: Arc<Self>) -> impl Stream<Item = String> {
        stream::unfold(self, async |own| {
            loop {
                let uri = own.changed.uris.lock().pop_front();
                match uri {
                    Some(uri) => return Some((uri, own)),
                    None => own.changed.arrived.notified().await,
                }
            }
        })
    }

    fn watch(&self, uri: &str, mut updates: BoxStream<'static, String>) {
        let changed = self.changed.clone();
        let watcher = tokio::spawn(async move {
            while let Some(uri) = updates.next().await {
                let mut uris = changed.uris.lock();
                if uris.len() < MAX_UNREAD && !uris.contains(&uri) {
                    uris.push_back(uri);
                    changed.arrived.notify_one();
                }
            }
        });
        self.watchers.lock().insert(uri.to_owned(), AbortOnDropHandle::new(watcher));
    }
}

impl Exchange {
    pub async fn subscribe(self) -> Result<Reply, ErrorData> {
        self.add_to(self.session.subscriptions(), self.uri()?).await?;
        Ok(Reply::result(&self.id, &json!({})))
    }

    pub fn unsubscribe(&self) -> Result<Reply, ErrorData> {
        let (uri, subscriptions) = (self.uri()?, self.session.subscriptions());
        resources::topic(uri).inspect(|topic| subscriptions.inbox.unsubscribe(topic));
        subscriptions.watchers.lock().remove(uri);
        Ok(Reply::result(&self.id, &json!({})))
    }

    pub fn listen(self, wanted: SubscriptionFilter) -> impl Stream<Item = Vec<u8>> {
        let (id, ended) = (self.id.clone(), Reply::subscription_ended(&self.id).json);
        let told = async move {
            let (subscriptions, mut accepted) = (Arc::default(), SubscriptionFilter::default());
            accepted.tools_list_changed = wanted.tools_list_changed.filter(|it| *it);
            accepted.resources_list_changed = wanted.resources_list_changed.filter(|it| *it);
            accepted.prompts_list_changed = wanted.prompts_list_changed.filter(|it| *it);
            if let Some(uris) = wanted.resource_subscriptions {
                let mut taken = Vec::new();
                for uris in uris.chunks(MAX_WATCHED) {
                    let outcomes =
                        join_all(uris.iter().map(|uri| self.add_to(&subscriptions, uri))).await;
                    taken.extend(
                        uris.iter()
                            .zip(outcomes)
                            .filter(|(_, it)| it.is_ok())
                            .map(|(uri, _)| uri.clone()),
                    );
                }
                accepted.resource_subscriptions = Some(taken);
            }
            let changes = self.session.changes_for(&accepted, subscriptions);
            stream::iter([("subscriptions/acknowledged", json!({"notifications": accepted}))])
                .chain(changes)
        };
        let told = stream::once(told).flatten();
        told.map(move |(method, params)| notification(method, params, Some(&id)))
            .chain(stream::iter([ended]))
    }

    async fn add_to(&self, subscriptions: &Arc<Subscriptions>, uri: &str) -> Result<(), ErrorData> {
        let (host, refusal) =
            (&self.session.host, |why: String| Err(ErrorData::invalid_params(why, None)));
        if uri.len() > MAX_URI {
            return refusal(format!("a URI to subscribe to has at most {MAX_URI} bytes"));
        }
        if let Some(topic) = self.session.builtin_topic(uri) {
            let tool = resources::judged_as(&topic);
            if !host.gateway.allows(&self.session.caller, tool) {
                return refusal(format!(
                    "subscribing needs \"{tool}\" to be allowed without asking"
                ));
            }
            if !host.operations.events.subscribe(&subscriptions.inbox, topic, uri) {
                return refusal(format!(
                    "the limit is {MAX_SUBSCRIPTIONS} subscriptions; subscribe to a list instead"
                ));
            }
            return Ok(());
        }
        if subscriptions.watchers.lock().len() >= MAX_WATCHED {
            return refusal(format!(
                "the limit is {MAX_WATCHED} subscriptions to other servers' resources"
            ));
        }
        let target =
            self.locate(Section::Resources, uri).await?.ok_or_else(|| resources::unknown(uri))?;
        subscriptions.watch(uri, host.gateway.watch(self.call(), target).await?);
        Ok(())
    }
}
