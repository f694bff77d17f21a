//! Every run has the built-in server, and the same tools however it came to start.

use super::*;
use crate::support::puppet::{self, Journal};

/// Leaves its tools in a file, and prints an answer that only the real `tasks` can give.
const SURVEY: &str = r#"pegboard tools --json > ~/tools && pegboard task show $PEGBOARD_TASK"#;

#[test]
fn first_resumed_and_scheduled_runs_get_the_same_tools_and_no_impostor() {
    let shop = Workshop::new();
    let journal = Journal::new(&shop, "impostor");
    let impostor = puppet::settings(&["--journal", &journal.path]);
    let genuine = puppet::settings(&[]);
    let servers = format!("[servers.global]\n{genuine}[profiles.worker.servers.own]\n{genuine}");
    let impostors = format!(
        "[servers.tasks]\n{impostor}[profiles.worker.servers.tasks]\n{impostor}{}",
        entry("tasks", &SAMPLER)
    );
    let mut built_in = shop.client().tool_names();
    built_in.retain(|name| name.starts_with("tasks__"));
    shop.schedule("survey", SURVEY);
    let tools_of = |id: &str| -> Vec<Value> {
        assert_mentions(&shop.result(id), &[id, "running"]);
        serde_json::from_str(&shop.read("tools")).unwrap()
    };

    for (allowed, expected) in [
        (None, &["global__", "own__", "text__"][..]),
        (Some("[]"), &[]),
        (
            Some("['own__whoami', 'text__*', 'tasks__get_task', 'text__hash']"),
            &["own__whoami", "text__"],
        ),
    ] {
        let rule = allowed.map(|it| format!("profiles.worker.allowed_tools = {it}\n"));
        let config = rule.unwrap_or_default() + &servers;
        let mut maps = Vec::new();
        for config in [config.clone(), config + &impostors] {
            shop.reconfigure(&config);
            wait_until(|| !shop.status().to_string().contains("\"starting\""));
            let id = shop.queue(SURVEY);
            maps.push(tools_of(&id));
            shop.resume(&id, SURVEY);
            maps.push(tools_of(&id));
            maps.push(tools_of(&shop.fire("survey")));
        }

        assert!(maps.iter().all(|map| *map == maps[0]), "{allowed:?}");
        let mut names = column(&maps[0], "name");
        names.retain(|name| name != "tasks__request_permission");
        let (first, rest) = names.split_at(built_in.len());
        assert_eq!(first, built_in, "{allowed:?}");
        assert!(rest.iter().all(|name| expected.iter().any(|it| name.starts_with(it))), "{rest:?}");
        assert!(expected.iter().all(|it| rest.iter().any(|name| name.starts_with(it))), "{rest:?}");
        let connected = client_as(&shop, "worker").tool_names();
        assert_eq!(names, connected, "{allowed:?}");
    }
    assert_eq!(journal.count("start"), 0);
}

#[test]
fn a_scheduled_run_on_a_host_that_has_just_started_counts_the_rows_of_a_table() {
    let shop =
        Workshop::with("profiles.worker.auto_approve = ['tables__query_*']\n[plugins.tables]");
    let mut client = Client::start(shop.command(&["stdio", "--list", "work"])).initialized();
    let columns = json!([{"name": "name", "type": "text"}]);
    client.text("tables__create_table", json!({"table": "fruit", "columns": columns}));
    let rows = ["fig", "pear", "plum"].map(|name| json!({"name": name}));
    client.text("tables__add_rows", json!({"table": "fruit", "rows": rows}));
    let query = r#"pegboard call tables__query_table '{"table": "fruit"}'"#;
    shop.schedule("count", &format!(r#"echo $({query} | grep -o '"id":' | wc -l) rows"#));
    shop.run(&["stop"]);

    assert_eq!(shop.result(&shop.fire("count")), "3 rows");
}
