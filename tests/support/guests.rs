use std::path::{Path, PathBuf};
use std::process::Command;

/// Where the shipped plugins are built.
const TARGET_DIR: &str = env!("PEGBOARD_PLUGIN_TARGET_DIR");

pub fn cargo_build(package: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--locked", "--package", package, "--target-dir", TARGET_DIR]);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "");
    cargo
}

/// Compiles a package of the workspace to WebAssembly.
pub fn build(package: &str, target: &str) -> PathBuf {
    let mut cargo = cargo_build(package);
    cargo.args(["--profile", "plugin", "--target", target]);
    assert!(cargo.status().unwrap().success(), "{package} did not build");
    Path::new(TARGET_DIR)
        .join(target)
        .join("plugin")
        .join(package.replace('-', "_"))
        .with_extension("wasm")
}
