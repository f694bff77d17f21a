//! Compiles the shipped plugins to WebAssembly, for `sources::shipped` to embed.

mod linking;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use sha2::{Digest, Sha256};

const TARGET: &str = "wasm32-wasip2";
const SHIPPED: [&str; 4] = ["fetch", "files", "tables", "text"];

fn main() -> ExitCode {
    for input in ["wit", "guest-sdk", "plugins", "Cargo.lock", "Cargo.toml"] {
        println!("cargo::rerun-if-changed=../{input}");
    }
    if let Err(message) = linking::configure().map_err(Into::into).and_then(|()| build()) {
        println!("cargo::error={message}");
    }
    ExitCode::SUCCESS
}

fn build() -> Result<(), Box<dyn std::error::Error>> {
    let libdir = Command::new(env::var("RUSTC")?)
        .args(["--print", "target-libdir", "--target", TARGET])
        .output()?;
    if !Path::new(str::from_utf8(&libdir.stdout)?.trim()).is_dir() {
        return Err(format!(
            "the shipped plugins need a Rust target: run `rustup target add {TARGET}`"
        )
        .into());
    }

    // Beside the profiles' folders, so that debug, release and clippy builds share the work.
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let target_dir = out_dir.ancestors().nth(4).unwrap_or(&out_dir).join("plugins");
    println!("cargo::rustc-env=PEGBOARD_PLUGIN_TARGET_DIR={}", target_dir.display());

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .args(["build", "--locked", "--profile", "plugin", "--target", TARGET, "--target-dir"])
        .arg(&target_dir);
    cargo.args(SHIPPED.map(|name| format!("--package=pegboard-{name}")));
    // These are meant for the host's build.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "").env_remove("RUSTC_WORKSPACE_WRAPPER");
    if !cargo.status()?.success() {
        return Err("the shipped plugins did not compile".into());
    }

    for name in SHIPPED {
        let component = fs::read(target_dir.join(format!("{TARGET}/plugin/pegboard_{name}.wasm")))?;
        fs::write(out_dir.join(format!("{name}.sha256")), Sha256::digest(&component))?;
        fs::write(out_dir.join(format!("{name}.wasm")), component)?;
    }
    Ok(())
}
