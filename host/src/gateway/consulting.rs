//! Requests about resources and prompts. They are judged and recorded as calls are.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use rmcp::model::{ErrorData, JsonObject};
use serde_json::Value;

use super::{Call, Caller, Entry, Gateway, Scope, Section, qualified};
use crate::access::audit::Ending;
use crate::config::EntryKey;
use crate::sources::Source;
use crate::tool::Step;

const RELIST_WAIT: Duration = Duration::from_secs(2);
const RESUBSCRIBE_PAUSE: Duration = Duration::from_secs(1);

/// The source that a URI or a prompt's name leads to.
pub struct Target {
    key: EntryKey,
    section: Section,
    /// As the source knows it.
    own: String,
    /// What the client wrote before that.
    prefix: String,
}

impl Target {
    fn judged_as(&self) -> Arc<str> {
        qualified(&self.key, self.section.judged_as()).into()
    }
}

impl Gateway {
    pub async fn offered(
        &self,
        call: &Call,
        scope: Scope<'_>,
        section: Section,
    ) -> Result<Arc<[Value]>, ErrorData> {
        let map = self.settled(call, |entry| entry.is_in(scope)).await?;
        // Many servers' resources come and go without a word.
        let is_seen = |it: &&Entry| {
            section == Section::Resources
                && map.judge(&qualified(&it.key, section.judged_as())).is_some()
        };
        let servers = map
            .entries()
            .iter()
            .filter(|it| it.is_in(scope))
            .filter(is_seen)
            .filter_map(Entry::server);
        let relisting: Vec<_> = servers
            .filter(|it| it.may_have_new_resources(call))
            .map(|it| it.read_lists(call))
            .collect();
        let _ = tokio::time::timeout(RELIST_WAIT, join_all(relisting)).await;
        Ok(self.map(&call.caller)?.offered(scope, section))
    }

    /// `None` if no plugin or server that the caller can see has such a thing.
    pub async fn locate(
        &self,
        call: &Call,
        scope: Scope<'_>,
        section: Section,
        given: &str,
    ) -> Result<Option<Target>, ErrorData> {
        let named = scope.map(|key| (key.as_str(), given)).or(given.split_once(section.naming().1));
        let map = self
            .settled(call, |entry| named.is_some_and(|(key, _)| entry.key.as_str() == key))
            .await?;
        let catalogs = map.entries().iter().filter(|it| it.is_in(scope)).filter_map(|entry| {
            map.judge(&qualified(&entry.key, section.judged_as()))?;
            Some((&entry.key, entry.source()?.catalog()?))
        });
        let by_key = named.and_then(|(key, own)| {
            Some((catalogs.clone().find(|(it, _)| it.as_str() == key)?.0, own))
        });
        // Results are passed on unchanged, so the links in them have no key.
        let by_likeness = || {
            let mut alike: Vec<_> =
                catalogs.filter_map(|(key, it)| Some((it.likeness(given)?, key))).collect();
            alike.sort();
            let (best, key) = alike.pop().filter(|_| section == Section::Resources)?;
            alike.last().is_none_or(|(next, _)| *next < best).then_some((key, given))
        };
        Ok(by_key.or_else(by_likeness).map(|(key, own)| Target {
            key: key.clone(),
            section,
            own: own.to_owned(),
            prefix: given[..given.len() - own.len()].to_owned(),
        }))
    }

    /// Records a request for a resource or prompt that the caller cannot see.
    pub fn note_unknown(&self, call: &Call, section: Section) {
        self.audit.begin(call, &section.judged_as().into(), false).end(Ending::Unknown);
    }

    /// Passes on `resources/read` or `prompts/get`.
    pub async fn consult(
        &self,
        mut call: Call,
        target: &Target,
        mut params: Value,
    ) -> Result<Step<JsonObject>, ErrorData> {
        params[target.section.naming().0] = target.own.as_str().into();
        let name = target.judged_as();
        let entry = self.audit.begin(&call, &name, true);
        let caller = call.caller.clone();
        let current =
            || Some((self.map(&caller).ok()?.judge(&name)?, self.source_of(&caller, target)?));
        let (source, consent) =
            match self.consent(&mut call, &name, params.to_string(), current).await {
                Ok(consented) => consented,
                Err(why) => {
                    entry.end(Ending::Denied);
                    return Err(ErrorData::invalid_request(why, None));
                }
            };
        let mut step = source.consult(call, target.section.judged_as(), params).await;
        entry.end(self.conclude(&mut step, consent, |_| false));
        if let Ok(Step::Done(result)) = &mut step
            && !target.prefix.is_empty()
        {
            for item in
                result.get_mut("contents").and_then(Value::as_array_mut).into_iter().flatten()
            {
                Section::Resources.qualify(target.key.as_str(), item);
            }
        }
        step
    }

    /// `None` where that would take an approval, which nobody could give for each keystroke.
    pub async fn complete(
        &self,
        call: Call,
        target: &Target,
        mut params: Value,
    ) -> Result<Option<JsonObject>, ErrorData> {
        params["ref"][target.section.naming().0] = target.own.as_str().into();
        let source = self
            .source_of(&call.caller, target)
            .filter(|_| self.allows(&call.caller, &target.judged_as()));
        let Some(source) = source else { return Ok(None) };
        Ok(match source.consult(call, "completion/complete", params).await? {
            Step::Done(result) => Some(result),
            Step::Asks(_) => None,
        })
    }

    /// Reads one of the built-in server's resources, if the caller may call the tool that is like it.
    pub async fn read_as<T>(
        &self,
        mut call: Call,
        tool: &str,
        arguments: Value,
        read: impl FnOnce() -> Result<T, ErrorData>,
    ) -> Result<T, ErrorData> {
        let entry = self.audit.begin(&call, &tool.into(), true);
        let caller = call.caller.clone();
        let current = || Some((self.map(&caller).ok()?.judge(tool)?, ()));
        if let Err(why) = self.consent(&mut call, tool, arguments.to_string(), current).await {
            entry.end(Ending::Denied);
            return Err(ErrorData::invalid_request(why, None));
        }
        let result = read();
        entry.end(if result.is_ok() { Ending::Ok } else { Ending::Error });
        result
    }

    /// The URIs that change, as the client writes them. It outlasts the server's restarts.
    pub async fn watch(
        self: &Arc<Self>,
        call: Call,
        target: Target,
    ) -> Result<BoxStream<'static, String>, ErrorData> {
        let (gateway, watch) = (self.clone(), Arc::new((call, target)));
        let first = self.subscribe_to(&watch.0, &watch.1).await?;
        let again = stream::unfold((gateway.clone(), watch.clone()), async |(gateway, watch)| {
            tokio::time::sleep(RESUBSCRIBE_PAUSE).await;
            // Subscribing starts the server, which a caller that has gone does not need.
            let _ = watch.0.caller.seat.present.subscribe().wait_for(|count| *count > 0).await;
            let missed = stream::iter([watch.1.own.clone()]);
            let updates = gateway.subscribe_to(&watch.0, &watch.1).map(Result::ok).await;
            Some((stream::iter(updates.map(|it| missed.chain(it))).flatten(), (gateway, watch)))
        });
        let updates = first.chain(again.flatten()).filter_map(move |uri| {
            let (call, target) = &*watch;
            std::future::ready(
                gateway
                    .allows(&call.caller, &target.judged_as())
                    .then(|| target.prefix.clone() + &uri),
            )
        });
        Ok(updates.boxed())
    }

    async fn subscribe_to(
        &self,
        call: &Call,
        target: &Target,
    ) -> Result<BoxStream<'static, String>, ErrorData> {
        let name = target.judged_as();
        let source =
            self.source_of(&call.caller, target).filter(|_| self.allows(&call.caller, &name));
        let refusal = || {
            ErrorData::invalid_request(
                format!("subscribing needs \"{name}\" to be allowed without asking"),
                None,
            )
        };
        source.ok_or_else(refusal)?.watch(call, &target.own).await
    }

    fn source_of(&self, caller: &Caller, target: &Target) -> Option<Arc<dyn Source>> {
        self.map(caller).ok()?.entry(target.key.as_str())?.source().cloned()
    }
}
