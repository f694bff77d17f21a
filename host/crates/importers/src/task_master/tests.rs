use crate::Status::{Cancelled, Done, Manual};
use crate::Task;
use crate::tests::{at, fixture, read, read_file, task};

#[test]
fn each_tag_has_its_own_ids() {
    let project = read(&fixture("task-master/tagged.json")).unwrap();
    let subtask = |id, title| Task { parent: Some(1), priority: Some(1), ..task(id, title, "") };
    assert_eq!(
        project.tasks,
        [
            Task {
                status: Done,
                priority: Some(3),
                ..task(
                    "master/1",
                    "Buy flour",
                    "Strong white flour.\n\n## Details\n\nTwo kilos.\n\n\
             ## Test strategy\n\nWeigh the bag."
                )
            },
            Task {
                status: Manual,
                priority: Some(1),
                tags: vec!["kitchen".into()],
                updated_at: at("2025-06-01T10:00:00Z"),
                depends_on: vec![0],
                ..task(
                    "master/2",
                    "Bake bread",
                    "## Imported fields\n\n- Status: in-progress\n- Complexity: 5"
                )
            },
            Task { status: Done, ..subtask("master/2.1", "Knead") },
            Task { depends_on: vec![2], ..subtask("master/2.2", "Prove") },
            Task { depends_on: vec![3, 5], ..subtask("master/2.3", "Bake") },
            Task { priority: Some(0), ..task("master/4", "Clean the oven", "") },
            Task {
                status: Cancelled,
                priority: Some(2),
                tags: vec!["cakes".into()],
                ..task("cakes/1", "Bake a sponge", "")
            },
            Task {
                tags: vec!["cakes".into()],
                depends_on: vec![6],
                ..task(
                    "cakes/2",
                    "Ice it",
                    "## Imported fields\n\n- Flavour: lemon\n- Link: depends on cakes/4"
                )
            },
        ]
    );
    assert_eq!(
        project.notes,
        [
            "tag descriptions, skipped (1): cakes: For the fair",
            "unknown fields, kept as text (1): flavour",
            "links to absent tasks, kept as text (1): cakes/2 depends on cakes/4",
        ]
    );
}

#[test]
fn a_flat_file_is_the_master_tag() {
    let project = read(&fixture("task-master/flat.json")).unwrap();
    assert_eq!(
        project.tasks,
        [
            Task {
                priority: Some(2),
                ..task(
                    "master/1",
                    "Fix the puncture",
                    "The back wheel.\n\n## Acceptance criteria\n\n- Holds air\n- Runs true"
                )
            },
            Task {
                status: Manual,
                priority: Some(2),
                parent: Some(0),
                ..task("master/1.1", "Find the hole", "## Imported fields\n\n- Status: review")
            },
            Task {
                priority: Some(2),
                parent: Some(0),
                depends_on: vec![1],
                ..task("master/1.2", "Patch it", "")
            },
            Task {
                status: Manual,
                depends_on: vec![0, 2],
                ..task("master/2", "Go for a ride", "## Imported fields\n\n- Status: deferred")
            },
        ]
    );
    assert_eq!(project.notes, ["fields outside any task, skipped (1): meta"]);
}

#[test]
fn tasks_that_share_an_id_keep_their_own_subtasks() {
    let item = r#"{"id":1,"title":"A","subtasks":[{"id":1,"title":"B"}]}"#;
    let project =
        read_file("a.json", format!(r#"{{"tasks":{{"tasks":[{item},{item}]}}}}"#)).unwrap();
    let tasks: Vec<_> = project.tasks.iter().map(|task| (&*task.source_id, task.parent)).collect();
    assert_eq!(
        tasks,
        [("tasks/1", None), ("tasks/1.1", Some(0)), ("tasks/1#2", None), ("tasks/1#2.1", Some(2))]
    );
}

#[test]
fn a_broken_file_names_its_line() {
    let deep =
        format!("{{\"tasks\":[{}{}]}}", r#"{"id":1,"subtasks":["#.repeat(9999), "]}".repeat(9999));
    for (text, expected) in [
        ("{\n\"master\": {\n\"tasks\": [\n{\"title\": \"A\"}]}}", "line 4: missing field `id`"),
        ("{\n\"tasks\": [\n{\"id\": 1}\n{", "line 4: invalid JSON: expected `,` or `]`"),
        ("{\n\"tasks\": [\n", "line 2: the JSON is cut short"),
        ("{\"name\": \"x\"}", "line 1: found neither a Task Master `tasks` list nor a beads issue"),
        (&deep, "line 1: invalid JSON: recursion limit exceeded"),
    ] {
        assert_eq!(read_file("a.json", text).unwrap_err(), format!("a.json, {expected}"));
    }
}
