//! A branch and a folder for each task.

use std::process::Command;

use super::*;

/// Git has no identity here, and may not guess one.
fn repository() -> Workshop {
    let shop = Workshop::with("lists.work.worktree = true");
    git(&shop, "init --initial-branch main");
    git(&shop, "config user.useConfigOnly true");
    fs::write(shop.file("work/plan"), "sow\n").unwrap();
    git(&shop, "add plan");
    git(&shop, "-c user.name=Fern -c user.email=fern@example.com commit -m Begin");
    shop
}

#[track_caller]
fn git(shop: &Workshop, args: &str) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", shop.root.path());
    git.current_dir(shop.file("work")).args(args.split(' '));
    stdout_of(git.output().unwrap()).trim().to_owned()
}

#[test]
fn a_tasks_changes_are_committed_on_its_own_branch() {
    let shop = repository();

    for (title, kind) in [("Plant beans", "feat"), ("--amend $(touch x) `y` \"z\"", "fix")] {
        let script = "pwd -P; echo beans > new; rm plan";
        let id = shop.queue_with(script, json!({"title": title, "commitType": kind}));

        let (result, branch) = (shop.result(&id), format!("pegboard/{id}"));
        let folder = shop.path("worktrees").join(&id);
        assert_eq!(result.lines().next(), folder.to_str());
        assert_mentions(result.lines().last().unwrap(), &[&branch]);
        assert_eq!(shop.task(&id)["branch"], branch);
        let subjects = git(&shop, &format!("log --format=%s {branch}"));
        assert_eq!(subjects, format!("{kind}: {title}\nBegin"));
        assert_eq!(git(&shop, &format!("ls-tree --name-only {branch}")), "new");
    }
    assert_eq!(git(&shop, "status --short --branch"), "## main");
    assert_eq!(git(&shop, "log --format=%s"), "Begin");
}

#[test]
fn a_commit_bears_the_repositorys_identity_and_needs_a_change() {
    let shop = repository();
    git(&shop, "config user.name Ivy");
    git(&shop, "config user.email ivy@example.com");

    for (script, authors) in [("touch new", "Ivy\nFern"), ("", "Fern")] {
        let id = shop.queue(script);
        shop.result(&id);
        assert_eq!(git(&shop, &format!("log --format=%an pegboard/{id}")), authors);
    }
}

#[test]
fn a_branch_starts_from_those_of_its_dependencies() {
    let shop = repository();
    let [a, b] = ["touch a", "touch b"].map(|script| shop.queue(script));
    let without_branch = shop.queue_with("", json!({"listId": "inbox"}));
    shop.run(&["task", "done", &without_branch]);

    for (dependencies, files) in [
        (json!([a]), "a plan\n"),
        (json!([a, b, without_branch]), "a b plan\n"),
        (json!([without_branch]), "plan\n"),
    ] {
        let result = shop.result(&shop.queue_with("echo *", json!({"dependsOn": dependencies})));
        assert!(result.starts_with(files), "{dependencies}: {result}");
    }
}

#[test]
fn dependencies_that_conflict_fail_the_task_until_they_are_sorted_out() {
    let shop = repository();
    let [a, b] = ["echo dig > plan", "echo mow > plan"].map(|script| shop.queue(script));

    let id = shop.queue_with("cat plan", json!({"dependsOn": [a, b]}));

    assert_mentions(&shop.reason(&id), &["conflict", &b, "plan"]);
    assert!(!shop.started().contains(&id));
    shop.run(&["task", "edit", &id, "--depends-on", &b]);
    shop.run(&["task", "run", &id]);
    assert_eq!(shop.result(&id).lines().next(), Some("mow"));
}

#[test]
fn a_failed_run_commits_nothing_and_its_resumption_finds_the_changes() {
    let shop = repository();
    let id = shop.queue("touch half; exit 1");
    shop.reason(&id);
    assert_eq!(git(&shop, "log --format=%s pegboard/T-1"), "Begin");

    shop.resume(&id, "touch rest");

    shop.result(&id);
    assert_eq!(git(&shop, "log --format=%s pegboard/T-1"), "chore: Weed\nBegin");
    assert_eq!(git(&shop, "ls-tree --name-only pegboard/T-1"), "half\nplan\nrest");
}

#[test]
fn an_old_worktree_gets_the_work_of_a_new_dependency_and_of_subtasks() {
    let shop = repository();
    let id = shop.queue("echo *; test -e a");
    shop.reason(&id);
    let a = shop.queue("touch a");
    shop.result(&shop.queue_with("touch b", json!({"parentId": id})));

    shop.run(&["task", "edit", &id, "--depends-on", &a]);
    shop.run(&["task", "run", &id]);

    assert_eq!(shop.result(&id).lines().next(), Some("a b plan"));
}
