use super::*;

#[test]
fn the_report_follows_cursors_and_says_who_and_why() {
    let list_tasks = |filter: &Value| {
        assert_eq!(filter["listId"], "garden");
        let page = match (filter["status"].as_str(), filter["cursor"].as_str()) {
            (Some("done"), None) => {
                json!({"tasks": [{"id": "T-1", "title": "Dig"}], "nextCursor": "1"})
            }
            (Some("done"), _) => json!({"tasks": [{"id": "T-2", "title": "Sow"}]}),
            (Some("running"), _) => {
                json!({"tasks": [{"id": "T-3", "title": "Water", "claimedBy": "ada"}]})
            }
            (None, _) => {
                json!({"tasks": [{"id": "T-4", "title": "Weed", "waitingFor": "an agent to claim it"}]})
            }
            (Some("queued"), _) => {
                json!({"tasks": [{"id": "T-5", "title": "Pick", "waitingFor": "dependency T-3 (running)"}]})
            }
            _ => json!({"tasks": [], "nextCursor": "endless"}),
        };
        Ok(serde_json::from_value(page)?)
    };
    let expected = "# Stand-up: garden\n\
        \n## Done (2)\n- T-2 Sow\n- T-1 Dig\n\
        \n## In progress (1)\n- T-3 Water (ada)\n\
        \n## Ready next (1)\n- T-4 Weed\n\
        \n## Blocked (1)\n- T-5 Pick (waits for dependency T-3 (running))\n\
        \n## Failed (0+)\n";
    assert_eq!(write_report("garden", list_tasks).unwrap(), expected);
}
