//! Posts the inbox's new notes to the operator's webhook, in order.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use pegboard_store::Note;
use reqwest::{Client, StatusCode, Url};
use tokio::time::sleep;

use super::itself;
use crate::config::secrets::Secrets;
use crate::host::Host;
use crate::http_client::{self, cause_of};
use crate::sources::builtin::run_views::NoteView;

const REQUEST_TIME: Duration = Duration::from_secs(10);
/// The pauses before further tries. After the last, the note is only in the inbox.
const RETRY_SECONDS: [u64; 3] = [1, 5, 30];

impl Host {
    pub(super) async fn deliver_notes(self: Arc<Self>) {
        let mut news = self.operations.events.runner_news();
        loop {
            news.mark_unchanged();
            let notes = self.operations.read().and_then(|it| it.unsent_notes()).unwrap_or_default();
            if let Some(last) = notes.last() {
                let webhook = self.runner.config.borrow().notify.webhook.clone();
                if let Some(webhook) = webhook
                    && let Err(error) = self.post_all(&webhook, &notes).await
                {
                    tracing::warn!("cannot use the webhook: {error:#}");
                }
                // If this fails, they are sent again with the next.
                let _ = self.operations.store().mark_sent(itself(), last.id).await;
            }
            let _ = news.changed().await;
        }
    }

    async fn post_all(&self, webhook: &str, notes: &[Note]) -> Result<()> {
        let url: Url =
            Secrets::read(&self.home).expand(webhook)?.parse().ok().context("it is not a URL")?;
        let client = http_client::connect_aside(url.clone(), Default::default()).await?;
        for note in notes {
            if let Err(error) =
                post(&client, &url, serde_json::to_string(&NoteView::from(note))?).await
            {
                tracing::warn!("the webhook did not take note {}: {error:#}", note.id);
            }
        }
        Ok(())
    }
}

async fn post(client: &Client, url: &Url, note: String) -> Result<()> {
    let mut pauses = RETRY_SECONDS.into_iter();
    loop {
        let sent = http_client::post(client, url, note.clone())
            .timeout(REQUEST_TIME)
            .send()
            .await
            .map(|it| it.status());
        let may_pass = sent
            .as_ref()
            .map_or(true, |it| it.is_server_error() || *it == StatusCode::TOO_MANY_REQUESTS);
        if let Some(pause) = pauses.next().filter(|_| may_pass) {
            sleep(Duration::from_secs(pause)).await;
            continue;
        }
        let status = sent.map_err(|error| anyhow!(cause_of(error)))?;
        ensure!(status.is_success(), "it answered HTTP {status}");
        return Ok(());
    }
}
