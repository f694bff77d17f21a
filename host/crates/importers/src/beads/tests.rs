use crate::Status::{Done, Manual};
use crate::Task;
use crate::tests::{at, comment, fixture, read, read_file, task};

#[test]
fn issues_keep_their_text_links_and_comments() {
    let project = read(&fixture("beads/issues.jsonl")).unwrap();
    assert_eq!(
        project.tasks,
        [
            Task {
                priority: Some(1),
                tags: vec!["garden".into(), "spring".into()],
                created_by: Some("bob".into()),
                created_at: at("2025-03-01T17:00:00.5Z"),
                updated_at: at("2025-03-02T10:00:00Z"),
                comments: vec![comment(
                    Some("alice"),
                    "Start with the north bed.",
                    "2025-03-01T18:00:00Z"
                )],
                ..task(
                    "gd-1",
                    "Plant the garden",
                    "Beds <and> borders.\n\n## Design\n\nTwo raised beds.\n\n\
                 ## Acceptance criteria\n\nEverything is planted.\n\n\
                 ## Notes\n\nFrost ends in May.\n\n\
                 ## Imported fields\n\n- Type: epic\n- Assignee: alice\n- External ref: gh-9"
                )
            },
            Task {
                status: Manual,
                priority: Some(0),
                parent: Some(0),
                depends_on: vec![2],
                ..task("gd-1.1", "Sow the beans", "## Imported fields\n\n- Status: in_progress")
            },
            Task {
                status: Done,
                priority: Some(2),
                result: Some("Bought at the market.".into()),
                ..task(
                    "gd-2",
                    "Buy seeds",
                    "## Imported fields\n\n- Closed at: 2025-03-03T12:00:00Z"
                )
            },
            Task {
                priority: Some(4),
                found_in: Some(1),
                ..task(
                    "gd-4",
                    "Mend the hose",
                    "## Imported fields\n\n- Type: bug\n- Link: related gd-2\n\
                 - Link: depends on gd-3\n- Link: depends on gd-99"
                )
            },
        ]
    );
    assert_eq!(project.deleted, 1);
    assert_eq!(
        project.notes,
        [
            "links of a type with no equivalent, kept as text (1): gd-4 related gd-2",
            "links to deleted tasks, kept as text (1): gd-4 depends on gd-3",
            "links to absent tasks, kept as text (1): gd-4 depends on gd-99",
        ]
    );
}

#[test]
fn a_newer_export_has_headers_memories_and_custom_values() {
    let project = read(&fixture("beads/typed-records.jsonl")).unwrap();
    assert_eq!(
        project.tasks,
        [
            Task {
                status: Manual,
                priority: Some(2),
                comments: vec![comment(Some("bob"), "Needs two coats.", "2026-04-01T08:00:00Z")],
                ..task(
                    "sh-a1",
                    "Paint the shed",
                    "## Imported fields\n\n- Status: drying\n- Owner: alice@example.com\n\
                 - Metadata: colour: green\n- Mood: hopeful"
                )
            },
            Task { priority: Some(2), depends_on: vec![0], ..task("sh-b2", "Hang the tools", "") },
            Task {
                status: Manual,
                priority: Some(3),
                ..task(
                    "sh-c3",
                    "Strip the paint",
                    "## Imported fields\n\n- Link: conditional-blocks sh-a1"
                )
            },
            Task {
                status: Manual,
                priority: Some(3),
                ..task("sh-d4", "Yearly upkeep", "## Imported fields\n\n- Is template: true")
            },
        ]
    );
    assert_eq!(
        project.notes,
        [
            "records that are not issues, skipped (1): memory ladder",
            "unknown statuses, imported as manual (1): drying",
            "unknown fields, kept as text (1): mood",
            "waits-for links, imported as dependencies (1): sh-b2 waits-for sh-a1",
            "links of a type with no equivalent, kept as text (1): sh-c3 conditional-blocks sh-a1",
        ]
    );
}

#[test]
fn a_repeated_id_is_a_newer_version_or_another_issue() {
    let lines = r#"
        {"id":"a","title":"Newer","created_at":"2025-01-01","updated_at":"2025-01-03"}
        {"id":"a","title":"Older","created_at":"2025-01-01","updated_at":"2025-01-02"}
        {"id":"a","title":"Another","created_at":"2025-02-01"}
        {"id":"b","title":"Deleted later"}
        {"id":"b","status":"tombstone"}"#;
    let project = read_file("a.jsonl", lines).unwrap();
    let tasks: Vec<_> = project.tasks.iter().map(|task| (&*task.source_id, &*task.title)).collect();
    assert_eq!((tasks, project.deleted), (vec![("a", "Newer"), ("a#2", "Another")], 1));
}

#[test]
fn values_that_do_not_fit_are_kept_as_text() {
    let line = r#"{"id":7,"title":" ","description":"Text","priority":-1,"created_at":"soon","close_reason":"Reopened","dependencies":[{"depends_on_id":7}]}"#;
    let project = read_file("a.jsonl", line).unwrap();
    let description = "Text\n\n## Close reason\n\nReopened\n\n## Imported fields\n\n\
                       - Priority: -1\n- Created at: soon\n- Link: depends on 7";
    assert_eq!(project.tasks, [task("7", "Text", description)]);
    assert_eq!(project.notes.len(), 4);
}

#[test]
fn a_broken_line_is_named() {
    for (line, cause) in [
        (r#"{"id":"b","title":"B"#, "the JSON is cut short"),
        (r#"{"id":"b",}"#, "invalid JSON: trailing comma"),
        (r#"{"title":"B"}"#, "the record has no `id`, so it is not a beads issue"),
        (r#"{"id":"b"}"#, "the record has no `title`, so it is not a beads issue"),
        (r#"{"id":"b","labels":"x"}"#, r#"invalid type: string "x", expected a sequence"#),
        ("<<<<<<< HEAD", "unresolved merge conflict"),
    ] {
        let text = format!("{{\"id\":\"a\",\"title\":\"A\"}}\n\n{line}\n");
        assert_eq!(read_file("a.jsonl", text).unwrap_err(), format!("a.jsonl, line 3: {cause}"));
    }
}
