//! Subscriptions to a server's lists and resources, in either era.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use rmcp::model::ErrorData;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{sleep, timeout};

use super::Server;
use super::link::{Failure, Link, Notice, Pending};
use crate::gateway::{Call, Era};

const PATIENCE: Duration = Duration::from_secs(10);
const RELISTEN_PAUSE: Duration = Duration::from_secs(2);

/// One subscriber's share in a session's subscription, given up on drop.
struct Share(Arc<Link>, String);

impl Server {
    /// The stream ends when the link or the subscription does.
    pub(super) async fn watch(
        self: &Arc<Self>,
        call: &Call,
        uri: &str,
    ) -> Result<BoxStream<'static, String>, Failure> {
        let tenancy = self.tenancy_of(call);
        let (_use, link) = (tenancy.begin_use(), tenancy.link(&call.client).await?);
        let (updates, wanted) = (link.updates.subscribe(), uri.to_owned());
        let ended = if link.era() == Some(Era::Stateless) {
            let (mut listening, accepted) =
                link.listen(json!({"resourceSubscriptions": [uri]})).await?;
            if !accepted["resourceSubscriptions"]
                .as_array()
                .is_some_and(|uris| uris.iter().any(|it| it == uri))
            {
                return Err(Failure::Error(ErrorData::invalid_params(
                    "the server does not tell of changes to that resource",
                    None,
                )));
            }
            futures_util::future::Either::Left(async move { drop(listening.result().await) })
        } else {
            *link.table.lock().watched.entry(wanted.clone()).or_default() += 1;
            let share = Share(link.clone(), wanted.clone());
            within_patience(link.ask("resources/subscribe", &json!({"uri": uri})).result()).await?;
            futures_util::future::Either::Right(async move {
                share.0.closed.cancelled().await;
                drop(share)
            })
        };
        let updates = stream::unfold((updates, wanted), async |(mut updates, wanted)| {
            loop {
                // A change may be to a part of what was subscribed to.
                let is_wanted = |uri: &str| {
                    uri.strip_prefix(&wanted).is_some_and(|rest| {
                        rest.is_empty()
                            || wanted.ends_with('/')
                            || rest.starts_with(['/', '#', '?'])
                    })
                };
                match updates.recv().await {
                    Ok(uri) if is_wanted(&uri) => return Some((uri, (updates, wanted))),
                    Ok(_) => {}
                    Err(RecvError::Lagged(_)) => return Some((wanted.clone(), (updates, wanted))),
                    Err(RecvError::Closed) => return None,
                }
            }
        });
        Ok(updates.take_until(ended).boxed())
    }
}

impl Link {
    /// Never returns. A server with sessions tells of changes to its lists unasked.
    pub async fn hear_of_list_changes(self: &Arc<Self>) {
        let changes = |list| {
            self.dialect.get().is_some_and(|it| {
                it.era == Era::Stateless && it.capabilities[list]["listChanged"] == true
            })
        };
        let lists = ["tools", "prompts", "resources"].into_iter().filter(|list| changes(*list));
        let wanted: Value = lists.map(|list| (format!("{list}ListChanged"), true)).collect();
        let mut is_first = true;
        while wanted != json!({}) {
            match self.listen(wanted.clone()).await {
                Ok((mut listening, _)) => {
                    // What changed while nobody listened went untold.
                    if !std::mem::take(&mut is_first) {
                        self.lists_changed.notify_one();
                    }
                    let _ = listening.result().await;
                }
                Err(Failure::Error(_) | Failure::Rejected(_)) => break,
                Err(_) => {}
            }
            sleep(RELISTEN_PAUSE).await;
        }
        std::future::pending().await
    }

    /// With what the server has accepted.
    async fn listen(self: &Arc<Self>, wanted: Value) -> Result<(Pending, Value), Failure> {
        let mut listening = self.ask("subscriptions/listen", &json!({"notifications": wanted}));
        let acknowledged = async {
            while let Some(notice) = listening.notices.recv().await {
                if let Notice::Acknowledged(mut params) = notice {
                    return Ok(params
                        .get_mut("notifications")
                        .map(Value::take)
                        .unwrap_or_default());
                }
            }
            Err(listening
                .result()
                .await
                .err()
                .unwrap_or(Failure::Rejected("it ended the subscription".into())))
        };
        let accepted = within_patience(acknowledged).await?;
        Ok((listening, accepted))
    }
}

async fn within_patience<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    timeout(PATIENCE, work)
        .await
        .unwrap_or_else(|_| Err(Failure::NotSent("it did not confirm the subscription".into())))
}

impl Drop for Share {
    fn drop(&mut self) {
        let (Self(link, uri), mut table) = (&*self, self.0.table.lock());
        let left = table.watched.get_mut(uri).map(|count| std::mem::replace(count, *count - 1));
        if left == Some(1) {
            table.watched.remove(uri);
            drop(table);
            let mut leaving = link.ask("resources/unsubscribe", &json!({"uri": uri}));
            // The runtime is gone when the host has stopped.
            if let Ok(runtime) = tokio::runtime::Handle::try_current() {
                runtime.spawn(async move { within_patience(leaving.result()).await.ok() });
            }
        }
    }
}
