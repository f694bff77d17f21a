//! Checks a file of mistakes with one run of rustc, against the SDK that cargo has just built.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

const MISTAKES: &str = "tests/mistakes/plugin.rs";

#[test]
fn each_mistake_gets_one_error_on_its_line_with_the_remedy() {
    let source = fs::read_to_string(MISTAKES).unwrap();
    let mut expected: Vec<_> = (1..)
        .zip(source.lines())
        .filter_map(|(line, text)| Some((line, text.split_once(" //~ ")?.1)))
        .collect();
    assert!(!expected.is_empty());

    let mut unexpected = String::new();
    for error in errors() {
        let line = line_of(&error);
        let notes = error["children"].as_array().unwrap().iter();
        let said: String =
            notes.chain([&error]).map(|it| it["message"].as_str().unwrap()).collect();
        match expected.iter().position(|(at, words)| Some(*at) == line && said.contains(words)) {
            Some(position) => drop(expected.remove(position)),
            None => unexpected += error["rendered"].as_str().unwrap(),
        }
    }
    assert!(
        expected.is_empty() && unexpected.is_empty(),
        "missing: {expected:#?}\nunexpected:\n{unexpected}"
    );
}

fn errors() -> Vec<Value> {
    let test = env::current_exe().unwrap();
    let built = test.parent().unwrap();
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args([MISTAKES, "--edition=2024", "--crate-type=lib", "--emit=metadata"])
        .args(["--error-format=json", "--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!("-Ldependency={}", built.display()))
        .arg(format!("--extern=pegboard_sdk={}", newest_sdk(built).display()))
        .output()
        .unwrap();
    let diagnostics = serde_json::Deserializer::from_slice(&output.stderr).into_iter::<Value>();
    let is_summary = |it: &Value| it["message"].as_str().unwrap().starts_with("aborting due to");
    diagnostics.map(Result::unwrap).filter(|it| it["level"] == "error" && !is_summary(it)).collect()
}

/// There is one for each set of features. The newest is never stale, since cargo would have
/// rebuilt this test's own.
fn newest_sdk(built: &Path) -> PathBuf {
    let files = fs::read_dir(built).unwrap().map(Result::unwrap).filter(|file| {
        let name = file.file_name().into_string().unwrap();
        name.starts_with("libpegboard_sdk-") && name.ends_with(".rlib")
    });
    files.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap().path()
}

/// Where the error is shown, which for one inside a standard macro is where that is used.
fn line_of(error: &Value) -> Option<u64> {
    let mut span = error["spans"].as_array()?.iter().find(|it| it["is_primary"] == true)?;
    while span["file_name"] != MISTAKES {
        span = span["expansion"].get("span")?;
    }
    span["line_start"].as_u64()
}
