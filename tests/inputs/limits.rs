//! Limits at their own size and past it. Those of messages, results, components and storage are
//! tested with their transports and plugins.

use super::*;

#[test]
fn each_limit_on_tasks_admits_its_own_size_and_refuses_more() {
    let board = Pegboard::with(NO_PLUGINS);
    let mut client = board.client();
    type Sized = fn(usize) -> Value;
    let cases: [(&str, usize, Sized); 5] = [
        ("add_task", 1 << 10, |size| json!({"title": "x".repeat(size)})),
        ("add_task", 1 << 20, |size| json!({"title": "t", "description": "x".repeat(size)})),
        ("add_comment", 1 << 20, |size| json!({"taskId": 1, "text": "x".repeat(size)})),
        (
            "add_task",
            100,
            |size| json!({"title": "t", "tags": Vec::from_iter((0..size).map(|it| it.to_string()))}),
        ),
        ("add_tasks", 1000, |size| json!({"tasks": vec![json!({"title": "t"}); size]})),
    ];

    for (tool, limit, sized) in cases {
        client.tasks(tool, sized(limit));
        let error = client.error(&format!("tasks__{tool}"), sized(limit + 1));
        assert_mentions(&error, &[&limit.to_string()]);
    }

    assert_eq!(client.tasks("list_tasks", json!({}))["total"], 1003);
}

#[test]
fn a_flood_of_small_values_is_refused_before_it_is_read() {
    let board = Pegboard::with(NO_PLUGINS);
    let mut client = board.client();
    let task = json!({"title": "t", "description": ",".repeat(1 << 19)});

    client.tasks("add_tasks", json!({"tasks": [task]}));
    let error = client.error("tasks__add_task", json!({"title": "t", "tags": vec![""; 200_001]}));

    assert_mentions(&error, &["`tags`", "more than 200000 values"]);
}

#[test]
fn a_chain_passes_through_eight_plugins_and_no_more() {
    let entries = (0..9).map(|it| entry(&format!("u{it}"), &UNRULY) + "allow.tools = ['*']\n");
    let board = Pegboard::with(&entries.collect::<String>());
    board.plugin("u0");
    let mut client = board.client();
    let through = |plugins: usize| {
        let relay = |inner, it| json!({"tool": format!("u{it}__relay"), "arguments": inner});
        (1..plugins).fold(json!({"tool": "tasks__list_tags"}), relay)
    };

    assert_mentions(&client.text("u0__relay", through(8)), &["agent"]);
    assert_mentions(&client.error("u0__relay", through(9)), &["at most 8 plugins"]);
}

#[test]
fn a_component_has_a_bounded_number_of_memories_tables_and_modules() {
    let board = Pegboard::with(NO_PLUGINS);
    let check = |part: &str, count: usize| {
        let instances = "(core instance (instantiate $part))".repeat(count);
        let text = format!(
            r#"(component (core module $part {part}) {instances}
                (core module $m (func (export "f"))) (core instance $i (instantiate $m))
                (func (export "f") (canon lift (core func $i "f"))))"#
        );
        let path = board.path("parts.wasm");
        std::fs::write(&path, wat::parse_str(text).unwrap()).unwrap();
        board.command(&["plugin", "check", path.to_str().unwrap()]).output().unwrap()
    };

    for (part, most, named) in
        [("(memory 1)", 2, "memories"), ("(table 1 funcref)", 8, "tables"), ("", 255, "instances")]
    {
        stdout_of(check(part, most));
        assert_mentions(str::from_utf8(&check(part, most + 1).stderr).unwrap(), &[named, "exceed"]);
    }
}
