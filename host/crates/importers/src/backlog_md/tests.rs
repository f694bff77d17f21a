use crate::Status::{Cancelled, Done, Manual, Queued};
use crate::Task;
use crate::tests::{at, comment, fixture, folder_with, read, read_file, task};

#[test]
fn a_project_includes_completed_tasks_and_drafts_but_not_the_archive() {
    let project = read(&fixture("backlog-md")).unwrap();
    assert_eq!(
        project.tasks,
        [
            Task {
                status: Manual,
                priority: Some(1),
                tags: vec!["paint".into(), "indoors".into()],
                created_by: Some("@bob".into()),
                created_at: at("2025-07-23T00:00:00Z"),
                updated_at: at("2025-09-06T21:22:00Z"),
                depends_on: vec![3],
                comments: vec![
                    comment(Some("@alice"), "The first coat is on.", "2025-09-01T08:30:00Z"),
                    comment(None, "Still wet.", "2025-09-02T09:00:00Z"),
                ],
                ..task(
                    "HOME-2",
                    "Paint the hall: walls and ceiling",
                    "Two coats of white.\n\n## Acceptance Criteria\n- [ ] #1 No streaks\n\n\
                 ## Imported fields\n\n- Status: In Progress\n- Assignee: @alice, @bob\n\
                 - Milestone: m-1"
                )
            },
            Task {
                created_at: at("2025-07-24T00:00:00Z"),
                parent: Some(0),
                ..task("HOME-2.01", "Tape the edges", "Use the wide tape.")
            },
            Task {
                depends_on: vec![1],
                ..task(
                    "HOME-10",
                    "Hang the pictures",
                    "## Imported fields\n\n- Room: hall\n- Link: depends on HOME-3\n\
             - Link: depends on HOME-99"
                )
            },
            Task {
                status: Done,
                priority: Some(3),
                result: Some("Bought two tins.".into()),
                comments: vec![comment(Some("@bob"), "Matt, not gloss.", "2025-07-20T12:00:00Z")],
                ..task("HOME-1", "Buy paint", "Ten litres.")
            },
            Task {
                status: Manual,
                ..task("DRAFT-1", "Lay a carpet", "## Imported fields\n\n- Status: Draft")
            },
        ]
    );
    assert_eq!(project.deleted, 1);
    assert_eq!(
        project.notes,
        [
            "unknown fields, kept as text (1): room",
            "links with another id prefix, matched by number (1): task-1 as HOME-1",
            "archived tasks, skipped as deleted (1): HOME-3",
            "links to deleted tasks, kept as text (1): HOME-10 depends on HOME-3",
            "links to absent tasks, kept as text (1): HOME-10 depends on HOME-99",
        ]
    );
    assert_eq!(read(&fixture("backlog-md/backlog/tasks")).unwrap(), project);
}

#[test]
fn the_config_says_what_custom_statuses_mean() {
    let file = |status| format!("---\ntitle: A\nstatus: {status}\n---\n");
    let folder = folder_with(&[
        ("config.yml", "statuses: [Offen, Läuft, Fertig]".to_owned()),
        ("tasks/task-1.md", file("Offen")),
        ("tasks/task-2.md", file("Läuft")),
        ("tasks/task-3.md", file("Fertig")),
        ("tasks/task-4.md", file("Won't Do")),
        ("tasks/plan.md", "Not a task.".to_owned()),
    ]);
    let project = read(folder.path()).unwrap();
    let statuses: Vec<_> = project.tasks.iter().map(|task| task.status).collect();
    assert_eq!(statuses, [Queued, Manual, Done, Cancelled]);
    assert_eq!(project.notes[0], "files and folders that are not tasks, skipped (1): plan.md");
}

#[test]
fn a_parent_may_list_its_subtasks_by_number() {
    let folder = folder_with(&[
        ("task-1.md", "---\ntitle: A\nsubtasks: [1.10]\n---"),
        ("task-1.1.md", "---\ntitle: B\n---"),
        ("task-1.10.md", "---\ntitle: C\n---"),
    ]);
    let parents: Vec<_> =
        read(folder.path()).unwrap().tasks.iter().map(|task| task.parent).collect();
    assert_eq!(parents, [None, None, Some(0)]);
}

#[test]
fn front_matter_written_by_hand_is_read() {
    let text = "---\ntitle: >-\n  A long\n  title\nassignee:\n  - @alice\n  - @bob-2\n\
                created_date: 23/07/25\nmilestone: ~\nsize: {width: 2, doors: [a, b]}\n---\n";
    let description =
        "## Imported fields\n\n- Assignee: @alice, @bob-2\n- Size: width: 2, doors: a, b";
    assert_eq!(
        read_file("task-1.md", text).unwrap().tasks,
        [Task {
            created_at: at("2025-07-23T00:00:00Z"),
            ..task("TASK-1", "A long title", description)
        }]
    );
}

#[test]
fn a_marker_quoted_inside_a_section_is_text() {
    let quoted = "<!-- COMMENTS:BEGIN -->\n---\nExample\n---\n<!-- COMMENTS:END -->";
    let text = format!(
        "---\ntitle: A\n---\n<!-- SECTION:NOTES:BEGIN -->\n{quoted}\n<!-- SECTION:NOTES:END -->"
    );
    assert_eq!(read_file("task-1.md", text).unwrap().tasks, [task("TASK-1", "A", quoted)]);
}

#[test]
fn a_broken_file_names_its_line() {
    for (text, expected) in [
        ("# A", "line 1: the file does not start with a task's front matter"),
        ("\n---\nid: 1\n", "line 2: the front matter has no closing `---` line"),
        ("---\nid: 1\nid: 2\n---", "line 3: invalid YAML: `id` is given twice"),
        (
            "---\na: &x 1\nb: *x\n---",
            "line 3: invalid YAML: write the value out in place of this alias",
        ),
        (
            "---\nid: 1\ntitle: A: b\n---",
            "line 3: invalid YAML: mapping values are not allowed in this context",
        ),
        ("---\n<<<<<<< HEAD\nid: 1\n=======\n---", "line 2: unresolved merge conflict"),
    ] {
        assert_eq!(read_file("task-1.md", text).unwrap_err(), format!("task-1.md, {expected}"));
    }
}
