//! Lists the templates and SDKs for `files.rs` to embed.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

/// For each list: files or folders of the repository, and where they go.
const LISTS: [(&str, &[(&str, &str)]); 6] = [
    ("RUST_TEMPLATE", &[("languages/rust/template", "")]),
    ("PYTHON_TEMPLATE", &[("languages/python/template", "")]),
    ("JS_TEMPLATE", &[("languages/js/template", "")]),
    (
        "RUST_SDK",
        &[
            ("guest-sdk/Cargo.toml", "Cargo.toml"),
            ("guest-sdk/src", "src"),
            ("guest-sdk/macros/Cargo.toml", "macros/Cargo.toml"),
            ("guest-sdk/macros/src", "macros/src"),
            ("wit", "wit"),
        ],
    ),
    ("PYTHON_SDK", &[("languages/python/sdk/pegboard", ""), ("wit", "wit")]),
    ("JS_SDK", &[("languages/js/sdk", ""), ("wit", "wit")]),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (root, mut code) =
        (Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../.."), String::new());
    for (name, parts) in LISTS {
        writeln!(code, "pub const {name}: Files = &[")?;
        for (from, to) in parts {
            let from = root.join(from);
            println!("cargo::rerun-if-changed={}", from.display());
            let walk = WalkDir::new(&from).sort_by_file_name().into_iter().filter_entry(|it| {
                let name = it.file_name().to_string_lossy();
                name == ".gitignore"
                    || !(name.starts_with('.') || name == "__pycache__" || name == "node_modules")
            });
            for file in walk.filter(|it| it.as_ref().map_or(true, |it| it.file_type().is_file())) {
                let path = file?.into_path();
                let place: std::path::PathBuf =
                    Path::new(to).iter().chain(path.strip_prefix(&from)?).collect();
                writeln!(code, "({place:?}, include_str!({path:?})),")?;
            }
        }
        writeln!(code, "];")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), code)?)
}
