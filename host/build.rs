//! Compiles the shipped plugins to WebAssembly, for `sources::shipped` to embed.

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
    if can_pack_relocations() {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
    if let Err(message) = build() {
        println!("cargo::error={message}");
    }
    ExitCode::SUCCESS
}

/// Packed, they take a few pages instead of a megabyte that each process reads at launch. The
/// loader of glibc 2.36 is the first that knows them.
fn can_pack_relocations() -> bool {
    let minor = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok().and_then(|output| {
        str::from_utf8(&output.stdout)
            .ok()?
            .trim()
            .strip_prefix("glibc 2.")?
            .split('.')
            .next()?
            .parse::<u32>()
            .ok()
    });
    env::var("HOST") == env::var("TARGET") && minor.is_some_and(|minor| minor >= 36)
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
