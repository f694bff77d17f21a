use std::path::{Path, PathBuf};
use std::process::Command;

/// Compiles a package of the workspace to WebAssembly, where the shipped plugins are built.
pub fn build(package: &str, target: &str) -> PathBuf {
    let target_dir = Path::new(env!("PEGBOARD_PLUGIN_TARGET_DIR"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--quiet",
        "--locked",
        "--profile",
        "plugin",
        "--package",
        package,
        "--target",
        target,
    ]);
    cargo.arg("--target-dir").arg(target_dir).env("CARGO_ENCODED_RUSTFLAGS", "");
    assert!(cargo.status().unwrap().success(), "{package} did not build");
    target_dir.join(target).join("plugin").join(package.replace('-', "_")).with_extension("wasm")
}
