//! What the host has acknowledged, and the check that it still holds all of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::{Value, json};

use crate::support::Client;

/// Tasks are named by their ids.
#[derive(Default)]
pub struct Ledger {
    titles: BTreeMap<String, String>,
    comments: BTreeMap<String, Vec<String>>,
    claims: BTreeMap<String, Value>,
    results: BTreeMap<String, String>,
    counts: BTreeSet<u64>,
    /// The highest value of the plugin's counter that anyone has seen.
    count: u64,
    /// The tasks that have changed since the last check.
    unchecked: BTreeSet<String>,
}

impl Ledger {
    pub fn added(&mut self, id: &Value, title: String) {
        let id = self.touch(id);
        assert!(self.titles.insert(id, title).is_none(), "an id was given out twice");
    }

    pub fn commented(&mut self, id: &Value, text: String) {
        let id = self.touch(id);
        self.comments.entry(id).or_default().push(text);
    }

    pub fn claimed(&mut self, id: &Value, claim: &Value) {
        let key = self.touch(id);
        assert!(self.claims.insert(key, claim.clone()).is_none(), "{id} was claimed twice");
    }

    pub fn finished(&mut self, id: &Value, result: String) {
        let id = self.touch(id);
        self.results.insert(id, result);
    }

    pub fn counted(&mut self, count: u64) {
        assert!(self.counts.insert(count), "the plugin counted to {count} twice");
        self.count = self.count.max(count);
    }

    /// Checks what is new. So many calls may have taken effect without an answer.
    pub fn check_round(&mut self, client: &mut Client, unanswered: u64) {
        let count = client.text("u__count", json!({})).parse().unwrap();
        let expected = self.count..=self.count + unanswered;
        assert!(expected.contains(&count), "the plugin's count is {count}, not in {expected:?}");
        self.count = count;
        for id in std::mem::take(&mut self.unchecked) {
            self.check_task(client, &id);
        }
    }

    pub fn check_all(&self, client: &mut Client) {
        let ids = self.titles.keys().chain(self.comments.keys()).chain(self.claims.keys());
        ids.collect::<BTreeSet<_>>().into_iter().for_each(|id| self.check_task(client, id));
    }

    fn check_task(&self, client: &mut Client, id: &str) {
        let task = client.tasks("get_task", json!({"taskId": id, "full": true}));
        if let Some(title) = self.titles.get(id) {
            assert_eq!(task["title"], *title, "{task}");
        }
        for text in self.comments.get(id).into_iter().flatten() {
            let copies = task["comments"].as_array().unwrap().iter();
            assert_eq!(copies.filter(|it| it["text"] == *text).count(), 1, "{text} in {task}");
        }
        match (self.results.get(id), self.claims.get(id)) {
            (Some(result), _) => {
                assert!(task["status"] == "done" && task["result"] == *result, "{task}")
            }
            // Its finish may have been stored and not answered. If not, the claim must still hold.
            (None, Some(claim)) if task["status"] != "done" => {
                let renewal = json!({"claimId": claim, "leaseSeconds": 86_400});
                assert_eq!(client.tasks("claim_task", renewal)["task"]["id"], id);
            }
            _ => {}
        }
    }

    fn touch(&mut self, id: &Value) -> String {
        let id = id.as_str().unwrap().to_owned();
        self.unchecked.insert(id.clone());
        id
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{} tasks, {} comments, {} claims, {} finishes and {} plugin writes",
            self.titles.len(),
            self.comments.values().flatten().count(),
            self.claims.len(),
            self.results.len(),
            self.counts.len()
        )
    }
}
