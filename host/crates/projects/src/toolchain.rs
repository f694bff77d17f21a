//! Runs each language's standard tool. It is the author's own command, so it keeps their environment.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{Language, Project};

const RUST_TARGET: &str = "wasm32-wasip2";

struct Tool {
    name: &'static str,
    /// The project's own folder for it, which comes before `PATH`.
    local: Option<&'static str>,
    install: &'static str,
}

const CARGO: Tool = Tool {
    name: "cargo",
    local: None,
    install: "curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- --target wasm32-wasip2",
};
const COMPONENTIZE_PY: Tool = Tool {
    name: "componentize-py",
    local: Some(".venv/bin"),
    install: "python3 -m venv .venv && .venv/bin/pip install componentize-py==0.25.1",
};
const JCO: Tool = Tool { name: "jco", local: Some("node_modules/.bin"), install: "npm install" };
const NODE: Tool =
    Tool { name: "node", local: None, install: "brew install node, or apt-get install nodejs npm" };

impl Project {
    /// Fails for whatever is missing, with the command that installs it.
    pub fn check_tools(&self) -> Result<()> {
        match self.language {
            Language::Rust => self.command(&CARGO).and_then(|_| self.check_rust_target()),
            Language::Python => self.command(&COMPONENTIZE_PY).map(drop),
            Language::JavaScript => self.command(&NODE).and_then(|_| self.command(&JCO)).map(drop),
        }
    }

    pub(crate) fn run_tool(&self, output: &Path) -> Result<()> {
        match self.language {
            Language::Rust => Ok(fs::copy(self.run_cargo()?, output).map(drop)?),
            Language::Python => {
                let mut command = self.command(&COMPONENTIZE_PY)?;
                command.args(["--quiet", "-d", "pegboard/wit", "-d", "pegboard/world.wit"]);
                command.args([
                    "-w",
                    "pegboard:python/python",
                    "componentize",
                    "pegboard._component.exports",
                ]);
                // It finds the author's libraries by this, and would bury an error under its own backtrace.
                command.envs(
                    Some(self.dir.join(".venv"))
                        .filter(|it| it.is_dir())
                        .map(|it| ("VIRTUAL_ENV", it)),
                );
                run(command.env("RUST_BACKTRACE", "0").arg("-o").arg(output).stdout(io::stderr()))
                    .map(drop)
            }
            Language::JavaScript => {
                let mut command = self.command(&JCO)?;
                command.args(["componentize", "pegboard/component/main.js", "--bundle"]);
                command.args(["--bundle-config", "pegboard/component/bundle.config.js"]);
                command.args([
                    "--wit",
                    "pegboard/wit",
                    "--world-name",
                    "javascript",
                    "--disable",
                    "fetch-event",
                ]);
                run(command.arg("--out").arg(output).stdout(io::stderr())).map(drop)
            }
        }
    }

    /// Cargo says where the component is, since the target folder can be anywhere.
    fn run_cargo(&self) -> Result<PathBuf> {
        let mut command = self.command(&CARGO)?;
        command.args(["build", "--release", "--target", RUST_TARGET]);
        let messages = run(command.arg("--message-format=json-render-diagnostics"))?;
        let messages =
            serde_json::Deserializer::from_slice(&messages).into_iter::<Value>().flatten();
        let own = messages
            .filter(|it| it["manifest_path"].as_str() == self.dir.join("Cargo.toml").to_str());
        let files = own.filter_map(|it| it["filenames"].as_array().cloned()).flatten();
        let component = files
            .filter_map(|it| it.as_str().map(PathBuf::from))
            .find(|it| it.extension() == Some("wasm".as_ref()));
        component.context(
            "cargo made no component; put crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
        )
    }

    fn check_rust_target(&self) -> Result<()> {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args(["--print", "target-libdir", "--target", RUST_TARGET]).current_dir(&self.dir);
        // Where rustc does not answer, cargo will say why.
        let answer = rustc.output().ok().filter(|it| it.status.success());
        ensure!(
            answer.is_none_or(|it| Path::new(String::from_utf8_lossy(&it.stdout).trim()).is_dir()),
            "Rust's WebAssembly target is missing; install it with:\n  rustup target add {RUST_TARGET}"
        );
        Ok(())
    }

    fn command(&self, Tool { name, local, install }: &Tool) -> Result<Command> {
        let search = env::var_os("PATH").unwrap_or_default();
        let folders =
            local.map(|it| self.dir.join(it)).into_iter().chain(env::split_paths(&search));
        let program =
            folders.map(|it| it.join(name)).find(|it| it.is_file()).with_context(|| {
                let place = if local.is_some() {
                    format!(" in {}", self.dir.display())
                } else {
                    String::new()
                };
                format!("{name} is missing; install it{place} with:\n  {install}")
            })?;
        let mut command = Command::new(std::path::absolute(program)?);
        command.current_dir(&self.dir).stdin(Stdio::null()).stderr(Stdio::inherit());
        Ok(command)
    }
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let program =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "the build failed; {program} says why above");
    Ok(output.stdout)
}
