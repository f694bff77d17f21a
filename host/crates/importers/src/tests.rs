//! Tests of what all formats share, and the helpers that each format's tests use.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tempfile::TempDir;

use crate::{Comment, Error, Format, Project, Task, files};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}

pub fn read(path: &Path) -> Result<Project, Error> {
    crate::read(path, &mut |_| {})
}

pub fn folder_with(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

/// The error is the message's first line, without the temporary folder.
pub fn read_file(name: &str, content: impl AsRef<[u8]>) -> Result<Project, String> {
    let folder = folder_with(&[(name, content)]);
    read(&folder.path().join(name)).map_err(|error| {
        let message = error.to_string();
        let (cause, _remedy) = message.split_once('\n').unwrap();
        cause[cause.find(name).unwrap()..].to_owned()
    })
}

pub fn task(source_id: &str, title: &str, description: &str) -> Task {
    Task {
        source_id: source_id.into(),
        title: title.into(),
        description: description.into(),
        ..Task::default()
    }
}

pub fn comment(author: Option<&str>, text: &str, time: &str) -> Comment {
    Comment { author: author.map(Into::into), text: text.into(), at: at(time) }
}

pub fn at(time: &str) -> Option<Timestamp> {
    Some(time.parse().unwrap())
}

const SINGLE_FILES: [&str; 6] = [
    "beads/issues.jsonl",
    "beads/typed-records.jsonl",
    "task-master/tagged.json",
    "task-master/flat.json",
    "backlog-md/backlog/tasks/home-2 - Paint-the-hall.md",
    "backlog-md/backlog/completed/home-1 - Buy-paint.md",
];

fn name_and_text(file: &str) -> (&str, String) {
    (file.rsplit('/').next().unwrap(), files::read_text(&fixture(file)).unwrap())
}

#[test]
fn a_byte_order_mark_crlf_and_blank_lines_change_nothing() {
    for (name, text) in SINGLE_FILES.map(name_and_text) {
        // In a Markdown body, blank lines are content.
        let breaks = if name.ends_with(".md") { 5 } else { usize::MAX };
        let spaced = text.replacen('\n', "\n \n", breaks);
        let saved = format!("\u{feff}\n{spaced}\n\n").replace('\n', "\r\n");
        assert_eq!(read_file(name, saved).unwrap(), read_file(name, text).unwrap(), "{name}");
    }
}

#[test]
fn a_file_cut_anywhere_is_read_or_refused_with_a_line() {
    for (name, text) in SINGLE_FILES.map(name_and_text) {
        for end in (1..text.len()).step_by(7) {
            if let Err(message) = read_file(name, &text.as_bytes()[..end]) {
                assert!(message.starts_with(&format!("{name}, line ")), "{message}");
            }
        }
    }
}

#[test]
fn every_usual_path_finds_the_tracker() {
    let beads = r#"{"id":"a-1","title":"A"}"#;
    let task_master = r#"{"tasks":[{"id":1,"title":"A"}]}"#;
    let backlog = "---\nid: task-1\ntitle: A\n---\n";
    for (file, content, format) in [
        (".beads/issues.jsonl", beads, Format::Beads),
        (".beads/beads.jsonl", beads, Format::Beads),
        (".taskmaster/tasks/tasks.json", task_master, Format::TaskMaster),
        ("tasks/tasks.json", task_master, Format::TaskMaster),
        ("backlog/tasks/task-1 - A.md", backlog, Format::BacklogMd),
        (".backlog/completed/task-1 - A.md", backlog, Format::BacklogMd),
    ] {
        let root = folder_with(&[(file, content)]);
        for path in root.path().join(file).ancestors().take_while(|path| path.starts_with(&root)) {
            let project = read(path).unwrap();
            assert_eq!((project.format, project.tasks.len()), (format, 1), "{path:?}");
        }
    }
    assert_eq!(read_file("export.json", beads).unwrap().format, Format::Beads);
}

#[test]
fn a_folder_must_hold_exactly_one_tracker() {
    for (files, expected) in [
        (&[(".beads/issues.jsonl", ""), ("tasks/tasks.json", "")][..], "more than one tracker"),
        (&[(".beads/config.yaml", "")], "bd export -o issues.jsonl"),
        (&[("README.md", "")], "holds no files of beads, Task Master or Backlog.md"),
    ] {
        let message = read(folder_with(files).path()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn text_that_is_not_utf8_names_its_line() {
    assert_eq!(
        read_file("a.jsonl", b"\n\ncaf\xe9").unwrap_err(),
        "a.jsonl, line 3: the text is not UTF-8"
    );
}

#[test]
fn progress_counts_every_task() {
    for name in ["beads", "task-master/tagged.json", "backlog-md"] {
        let mut counts = Vec::new();
        let project = crate::read(&fixture(name), &mut |count| counts.push(count)).unwrap();
        assert_eq!(counts, Vec::from_iter(1..=project.tasks.len()), "{name}");
    }
}

#[test]
fn notes_stay_short_and_cannot_drive_a_terminal() {
    let line = |n| format!("{{\"id\":\"a-{n}\",\"title\":\"A\",\"status\":\"\\u001b{n}\"}}\n");
    let project = read_file("a.jsonl", (0..1000).map(line).collect::<String>()).unwrap();
    assert_eq!(
        project.notes,
        [
            r"unknown statuses, imported as manual (1000): \u{1b}0, \u{1b}1, \u{1b}2, \u{1b}3, \u{1b}4, …"
        ]
    );
}
