use pegboard_sdk::testing::Host;
use pegboard_sdk::{Caller, bail};

use super::*;

fn host_without_tasks() -> Host {
    let host = Host::new(PLUGIN);
    host.on_tool(LIST_TASKS, |_| Ok(json!({"tasks": []})));
    host
}

#[test]
fn the_report_follows_cursors_and_says_who_and_why() {
    let host = Host::new(PLUGIN);
    host.on_tool(LIST_TASKS, |filter| {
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
        Ok(page)
    });
    let expected = "# Stand-up: garden\n\
        \n## Done (2)\n- T-2 Sow\n- T-1 Dig\n\
        \n## In progress (1)\n- T-3 Water (ada)\n\
        \n## Ready next (1)\n- T-4 Weed\n\
        \n## Blocked (1)\n- T-5 Pick (waits for dependency T-3 (running))\n\
        \n## Failed (0+)\n";
    assert_eq!(host.call("report", json!({"list": "garden"})).unwrap().text(), expected);
}

#[test]
fn the_list_is_the_callers_unless_one_is_named() {
    let host = host_without_tasks();
    host.set_caller(Caller { name: "ada".into(), list: "shed".into(), task: None });

    assert!(host.call("report", json!({})).unwrap().text().starts_with("# Stand-up: shed\n"));
    let lists: Vec<_> = host.tool_calls().iter().map(|it| it.arguments["listId"].clone()).collect();
    assert_eq!(lists, ["shed"; 5]);
}

#[test]
fn the_resource_and_the_prompt_hold_the_report() {
    let host = host_without_tasks();
    let report = host.call("report", json!({"list": "shed"})).unwrap().text();

    assert_eq!(host.read_resource("standup://shed").unwrap(), report);
    assert!(host.get_prompt("standup", json!({"list": "shed"})).unwrap().ends_with(&report));
}

#[test]
fn a_failure_to_list_tasks_reaches_the_agent() {
    let host = Host::new(PLUGIN);
    host.on_tool(LIST_TASKS, |_| bail!("there is no list `attic`"));

    let error = host.call("report", json!({"list": "attic"})).unwrap_err();
    assert_eq!(error.to_string(), "there is no list `attic`");
}
