//! Tells an open page that something has changed, and never what.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures_util::{StreamExt, stream};

use crate::host::Host;
use crate::rotating;

/// Changes within this time are told as one.
const PAUSE: Duration = Duration::from_millis(40);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

/// `state` concerns every page, and `files` those that show a log, the audit trail or a transcript.
pub fn events(host: Arc<Host>, cookie: String) -> Response {
    let watched = (
        host.operations.events.commits(),
        host.gateway.subscribe(),
        host.gateway.approvals.subscribe(),
        host.console.stirred.subscribe(),
        rotating::appends(),
    );
    let changes = stream::unfold((host, cookie, watched), async |(host, cookie, mut watched)| {
        tokio::time::sleep(PAUSE).await;
        let topic = tokio::select! {
            () = host.stopping.cancelled() => return None,
            _ = watched.0.changed() => "state",
            _ = watched.1.changed() => "state",
            _ = watched.2.changed() => "state",
            _ = watched.3.changed() => "state",
            _ = watched.4.changed() => "files",
        };
        let is_signed_in = host.console.sign_ins.may_read(&cookie);
        is_signed_in.then(|| (Event::default().data(topic), (host, cookie, watched)))
    });
    // What changed before the stream began is fetched on this first event.
    let first = Event::default().retry(RECONNECT_AFTER).data("state");
    let events = stream::iter([first]).chain(changes).map(Ok::<_, Infallible>);
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}
