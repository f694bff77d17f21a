//! What a guest can ask of the host during one call.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pegboard_sandbox::{CallServices, CallerInfo, Denial};

use crate::gateway::{Call, Caller, Chain, Progress};
use crate::host::Host;

pub struct Errand {
    pub host: Arc<Host>,
    pub caller: Arc<Caller>,
    /// It ends with the plugin itself.
    pub chain: Chain,
    /// The chain's waits that were over before this call.
    pub earlier_waits: usize,
    pub progress: Option<Progress>,
    /// The last one, which is the likeliest cause of a failure.
    pub denial: Mutex<Option<Denial>>,
}

impl CallServices for Errand {
    fn caller(&self) -> CallerInfo {
        let (operations, actor) = (&self.host.operations, self.host.operations.actor(&self.caller));
        let task = operations.read().and_then(|reader| reader.current_work(&actor)).ok().flatten();
        CallerInfo {
            name: actor.name,
            list: operations.working_list(&self.caller).to_string(),
            task: task.map(|id| id.to_string()),
        }
    }

    fn may_see_list(&self, id: &str, to_change: bool) -> bool {
        let operations = &self.host.operations;
        let list =
            id.parse().ok().and_then(|id| operations.read_as(&self.caller).ok()?.list(&id).ok());
        list.is_some_and(|list| {
            !(to_change && operations.reach(&self.caller).read_only.contains(&list.id))
        })
    }

    fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let Some(report) = &self.progress else { return };
        let mut params = serde_json::json!({"progress": done});
        if let Some(total) = total.filter(|it| it.is_finite()) {
            params["total"] = total.into();
        }
        if let Some(message) = message {
            params["message"] = format!("{message:.1000}").into();
        }
        report(params);
    }

    fn note_denial(&self, denial: Denial) {
        *self.denial.lock() = Some(denial);
    }

    fn time_excused(&self) -> Duration {
        self.chain.waited(self.earlier_waits)
    }

    fn call_tool<'a>(
        &'a self,
        tool: &'a str,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<String, String>> {
        let call = Call { chain: Some(self.chain.clone()), ..Call::by(self.caller.clone()) };
        self.host.gateway.call_for_text(call, tool, arguments).boxed()
    }
}
