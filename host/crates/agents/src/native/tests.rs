use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;

/// Whether the pattern covers a use, and whether it catches it.
type Verdict = (bool, bool);
const MATCH: Verdict = (true, true);
const DOUBT: Verdict = (false, true);
const OTHER: Verdict = (false, false);

fn use_in(dir: &Path, tool: &str, text: &str) -> Use {
    let field = match tool {
        "Bash" | "Monitor" | "PowerShell" => "command",
        "Grep" => "path",
        "Glob" => "pattern",
        "NotebookEdit" => "notebook_path",
        "WebFetch" => "url",
        "Agent" => "subagent_type",
        _ => "file_path",
    };
    Use::new(tool, &json!({ field: text }), dir)
}

fn bash(command: &str) -> Use {
    use_in(Path::new("/no/repo"), "Bash", command)
}

fn check_in(dir: &Path, cases: &[(&str, &str, &str, Verdict)]) {
    for &(pattern, tool, text, expected) in cases {
        let (used, patterns) = (use_in(dir, tool, text), [pattern.to_owned()]);
        let verdict = (used.is_covered_by(&patterns), used.caught_by(&patterns).is_some());
        assert_eq!(verdict, expected, "{pattern} on {tool} {text:?}");
        let own = [used.as_pattern()];
        assert!(used.is_covered_by(&own), "{own:?} does not cover {text:?}");
        assert_eq!(Pattern::parse(&own[0]).unwrap().fault(), None, "{own:?}");
    }
}

fn check(cases: &[(&str, &str, &str, Verdict)]) {
    check_in(Path::new("/no/repo"), cases);
}

#[test]
fn a_name_matches_every_use_of_its_tool() {
    check(&[
        ("*", "Bash", "a $(b) > c", MATCH),
        ("Bash", "Bash", "a $(b) > c", MATCH),
        ("Bash(*)", "Bash", "a $(b) > c", MATCH),
        ("Bash", "Monitor", "a", DOUBT),
        ("Read", "Read", "/etc/hosts", MATCH),
        ("Read", "Grep", ".", DOUBT),
        ("Read", "Write", "a", OTHER),
        ("tasks__*", "Read", "a", OTHER),
        ("WebSearch", "WebSearch", "", MATCH),
        ("Task(Explore)", "Agent", "Explore", MATCH),
        ("Agent(Explore)", "Agent", "Plan", OTHER),
    ]);
    assert_eq!(["Read", "Bash(a)", "git__*", "*"].map(is_native), [true, true, false, false]);
}

#[test]
fn a_command_matches_by_prefix_wildcard_or_exactly() {
    check(&[
        ("Bash(cargo test:*)", "Bash", "cargo test", MATCH),
        ("Bash(cargo test:*)", "Bash", " cargo test -p 'a;$(b)' \"c|d\" e\\;f 2>&1\n", MATCH),
        ("Bash(cargo test:*)", "Bash", "cargo testify", OTHER),
        ("Bash(cargo test:*)", "Bash", "cargo build > log", OTHER),
        ("Bash(git *)", "Bash", "git", MATCH),
        ("Bash(git *)", "Bash", "git add . && git status", MATCH),
        ("Bash(git *)", "Bash", "gitk", OTHER),
        ("Bash(git * main)", "Bash", "git push origin main", MATCH),
        ("Bash(git * main)", "Bash", "git log; rm main", DOUBT),
        ("Bash(cargo*)", "Bash", "cargo=1 rm x", DOUBT),
        ("Bash(CI=1 make:*)", "Bash", "CI=1 make all", MATCH),
        ("Bash(make)", "Bash", "make", MATCH),
        ("Bash(make)", "Bash", "make install", DOUBT),
        ("Bash(make > log)", "Bash", "make > log", MATCH),
        ("Bash(make > log:*)", "Bash", "make > log; rm x", OTHER),
        ("Bash(rm:*)", "Bash", "rmdir a", OTHER),
        ("Bash(rm:*)", "Bash", "git add . && git commit -m 'rm old; rm new'", OTHER),
        ("Bash(rm:*)", "Bash", "A=$(pwd) $HOME/bin/make ${B} *.c", OTHER),
        ("PowerShell(dir:*)", "PowerShell", "dir a", DOUBT),
    ]);
}

#[test]
fn nothing_rides_along_with_an_allowed_command_or_hides_from_a_denial() {
    for command in [
        "echo ok; rm x",
        "echo ok && rm x",
        "echo ok || rm x",
        "echo ok | rm x",
        "echo ok |& rm x",
        "echo ok & rm x",
        "echo ok\nrm x",
        "echo ok 2>&1;rm x",
        "echo ok $(rm x)",
        "echo ok \"$(rm x)\"",
        "echo ok `rm x`",
        "echo ok <(rm x)",
        "echo ok ${a:-$(rm x)}",
        "echo ok \\'; rm x; echo ok \\'",
        "echo ok '\\'; rm x",
        "echo ok \"'\"; rm x",
        "echo ok \\\\; rm x",
        "echo ok $'\\''; rm x #'",
        "echo ok #'\nrm x #'",
        "echo ok <<A\n$(rm x)\nA",
        "echo rm x | sh",
        "(rm x)",
        "{ rm x; }",
        "{rm,x}",
        "if true; then rm x; fi",
        "A=1 rm x",
        "a=r; ${a}m x",
        "$(echo r)m x",
        "/bin/rm x",
        "/bin/r? x",
        "\\rm x",
        "r''m\tx",
        "r\\\nm x",
        ">log rm x",
        "rm>log x",
        "sudo -u me rm x",
        "sh -c 'rm x'",
        "sh <<<'rm x'",
        "find . -exec rm {} +",
    ] {
        assert!(!bash(command).is_covered_by(&["Bash(echo ok:*)".into()]), "{command:?}");
        let denials = ["Read".into(), "Bash(rm:*)".into()];
        assert_eq!(bash(command).caught_by(&denials), Some("Bash(rm:*)"), "{command:?}");
    }
}

#[test]
fn what_changes_an_allowed_command_is_not_allowed_but_still_denied() {
    for command in [
        "git push > log",
        "git push >> log",
        "git push &> log",
        "git push < log",
        "git push >/dev/null/../../log",
        "git push 2>&1log",
        "git 2> log push",
        "git push $KEY",
        "git push 'open",
        "git  'push'",
        "git -C repo push",
        "PATH=. git push",
        "(git push)",
    ] {
        check(&[("Bash(git push:*)", "Bash", command, DOUBT)]);
    }
}

#[test]
fn patterns_cover_a_chain_together() {
    let patterns = ["Bash(cargo test:*)".into(), "Bash(tail:*)".into()];
    assert!(bash("cargo test 2>&1 | tail -5").is_covered_by(&patterns));
    assert!(!bash("cargo test | tail | sh").is_covered_by(&patterns));
    assert!(bash("a && b").is_covered_by(&["Bash(a)".into(), "Bash(b)".into()]));
    assert!(!bash(";").is_covered_by(&patterns));
}

#[test]
fn the_pattern_for_a_command_covers_no_other() {
    let commands = [
        "*", "ls", "ls *", "ls a", "ls ?", r"ls \*", r"ls \a", "ls:*", "ls; ls", "ls &",
        "ls; rm *", "ls $(a)", "é*",
    ];
    for approved in commands {
        let pattern = [bash(approved).as_pattern()];
        for other in commands {
            assert_eq!(
                bash(other).is_covered_by(&pattern),
                other == approved,
                "{pattern:?} {other}"
            );
        }
    }
}

#[test]
fn paths_are_relative_to_the_folder() {
    check(&[
        ("Edit(src/**)", "Edit", "/no/repo/src/a/b.rs", MATCH),
        ("Edit(./src/)", "Edit", "docs/../src/a.rs", MATCH),
        ("Edit(src/**)", "Edit", "/no/repo/src/../a.rs", OTHER),
        ("Edit(src/**)", "Edit", "/no/repo/srcs/a.rs", OTHER),
        ("Edit(src/**)", "Edit", "SRC/a.rs", DOUBT),
        ("Edit(src/**)", "Write", "src/a.rs", DOUBT),
        ("Edit(src/**)", "NotebookEdit", "src/a.ipynb", DOUBT),
        ("Edit(src/*)", "Edit", "src/a/b.rs", DOUBT),
        ("Write(**)", "Write", "../a", OTHER),
        ("Write(**)", "Write", "~/a", OTHER),
        ("Write(**/*.md)", "Write", "a*.md", MATCH),
        ("Read(.env)", "Read", ".env", MATCH),
        ("Read(.env)", "Read", "app/.env", DOUBT),
        ("Read(./.env)", "Read", "app/.env", OTHER),
        ("Read(../docs/**)", "Read", "/no/docs/a", MATCH),
        ("Read(~/.ssh/**)", "Read", "~/.ssh/config", MATCH),
        ("Read(/no/keys/**)", "Read", "../keys/a", MATCH),
        ("Read(//no/keys/**)", "Read", "/no/keys/a", MATCH),
        ("Read(/keys/**)", "Read", "keys/a", DOUBT),
        ("Read(keys/**)", "Grep", "keys", DOUBT),
        ("Read(keys/**)", "Grep", ".", OTHER),
        ("Grep(keys/**)", "Grep", ".", DOUBT),
        ("Grep(keys/**)", "Grep", "src", OTHER),
        ("Glob(./**)", "Glob", "**/*.rs", MATCH),
        ("Glob(./**)", "Glob", "/no/keys/*", OTHER),
        ("Glob(./**)", "Glob", "*/../../*", DOUBT),
    ]);
}

#[test]
fn links_are_followed() {
    let root = std::env::temp_dir().join(format!("pegboard-native-{}", std::process::id()));
    fs::create_dir_all(root.join("repo/src")).unwrap();
    symlink("repo", root.join("alias")).unwrap();
    symlink("../keys/new", root.join("repo/src/link")).unwrap();
    symlink("loop", root.join("repo/loop")).unwrap();
    let real = root.join("repo/src/a.rs");
    let cases = [
        ("Write(src/**)", "Write", real.to_str().unwrap(), MATCH),
        ("Write(src/**)", "Write", "src/link", DOUBT),
        ("Write(keys/**)", "Write", "src/link", MATCH),
        ("Write(src/**)", "Write", "loop", OTHER),
    ];
    check_in(&root.join("alias"), &cases);
    fs::remove_dir_all(root).unwrap();
}

#[test]
fn a_domain_is_the_host_that_would_be_reached() {
    for (url, verdict) in [
        ("https://a.example/b?c", MATCH),
        ("HTTP://A.example.:8080", MATCH),
        ("https://www.a.example", DOUBT),
        ("https://a.example@b.example", DOUBT),
        ("https://a.example:1@b.example", DOUBT),
        ("https://b.example\\.a.example", DOUBT),
        ("https://%61.example", DOUBT),
        ("https://a.example.b.example", OTHER),
        ("https://ba.example", OTHER),
        ("https://b.example#a.example", OTHER),
    ] {
        check(&[("WebFetch(domain:a.example)", "WebFetch", url, verdict)]);
    }
    check(&[("WebFetch(domain:*.a.example)", "WebFetch", "https://www.a.example", MATCH)]);
}

#[test]
fn an_input_that_cannot_be_read_is_doubtful() {
    let used = Use::new("Bash", &json!({ "command": ["ls"] }), Path::new("/no/repo"));
    let patterns = ["Bash(ls:*)".into()];
    assert!(!used.is_covered_by(&patterns));
    assert!(used.caught_by(&patterns).is_some());
}
