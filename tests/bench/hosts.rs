//! Sets up each host in a temporary folder, with the same plugins.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::driver::Driver;
use crate::guests;

/// A copy, as the peer's is. How much of a file a process maps depends on how the file was written.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pegboard");
    fs::copy(env!("CARGO_BIN_EXE_pegboard"), &path).unwrap();
    path
});

const POLICY: &str = "profiles.default = { allowed_tools = ['*__*'], auto_approve = ['*__*'], \
                      auto_deny = ['tasks__delete_task'], otherwise = 'ask' }";

pub struct Guests {
    pub component: PathBuf,
    pub extism: PathBuf,
    pub plain: PathBuf,
    pub sampler: PathBuf,
    pub unruly: PathBuf,
}

impl Guests {
    pub fn build() -> Self {
        Self {
            component: guests::build("bench-component", "wasm32-wasip2"),
            extism: guests::build("bench-extism", "wasm32-wasip1"),
            plain: guests::build("plain", "wasm32-wasip2"),
            unruly: guests::build("unruly", "wasm32-wasip2"),
            sampler: guests::build("sampler", "wasm32-wasip2"),
        }
    }
}

/// Not the system's temporary folder, which may be in memory and make a sync free.
pub fn folder() -> TempDir {
    let mut builder = tempfile::Builder::new();
    builder
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir_in(env!("CARGO_TARGET_TMPDIR"))
        .unwrap()
}

pub struct Pegboard(pub TempDir);

impl Pegboard {
    /// With `copies` of the guest under the keys `p0`, `p1`, …, all compiled, and the host running.
    pub fn with(guest: &Path, copies: usize) -> Self {
        Self::under(POLICY, guest, copies)
    }

    /// `rules` take the place of the usual policy in the config file.
    pub fn under(rules: &str, guest: &Path, copies: usize) -> Self {
        let board = Self(folder());
        let entries = distinct_copies(guest, copies, board.0.path())
            .map(|(key, path)| format!("[plugins.{key}]\nsource = {path:?}\n"));
        fs::write(
            board.0.path().join("pegboard.toml"),
            format!("listen = \"127.0.0.1:0\"\n{rules}\n{}", entries.collect::<String>()),
        )
        .unwrap();
        board.settle();
        board
    }

    /// Adds these entries to the config file.
    pub fn append(&self, entries: &str) {
        let config = self.0.path().join("pegboard.toml");
        fs::write(&config, fs::read_to_string(&config).unwrap() + entries).unwrap();
        self.settle();
    }

    pub fn settle(&self) {
        while self.status()["sources"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["state"] == "starting")
        {}
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&*INSTALLED);
        command.env("PEGBOARD_HOME", self.0.path()).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Vec<u8> {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    }

    pub fn client(&self) -> Driver {
        Driver::start(self.command(&["stdio"]))
    }

    pub fn status(&self) -> Value {
        serde_json::from_slice(&self.run(&["status", "--json"])).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.status()["pid"].as_u64().unwrap() as u32
    }
}

impl Drop for Pegboard {
    fn drop(&mut self) {
        let _ = self.command(&["stop"]).output();
    }
}

pub struct HyperMcp(TempDir);

impl HyperMcp {
    pub const NAME: &str = "hyper-mcp";

    /// It is started once here, which fills its cache of compiled code.
    pub fn with(guest: &Path, copies: usize) -> Self {
        let peer = Self(folder());
        let plugins = distinct_copies(guest, copies, peer.0.path())
            .map(|(key, path)| (key, json!({"url": format!("file://{}", path.display())})));
        fs::write(
            peer.0.path().join("config.json"),
            json!({"plugins": plugins.collect::<Value>()}).to_string(),
        )
        .unwrap();
        peer.client().time(&crate::driver::Work::list("p0-echo"));
        peer
    }

    pub fn client(&self) -> Driver {
        let mut command = Command::new(
            std::env::var_os("HYPER_MCP").expect("start the benchmark with tests/bench/run"),
        );
        command.env_clear().env("HOME", self.0.path()).env("RUST_LOG", "error");
        command.arg("--config-file").arg(self.0.path().join("config.json"));
        Driver::start(command)
    }
}

pub struct Backlog(TempDir);

impl Backlog {
    pub const NAME: &str = "Backlog.md";

    /// Its files are written directly, since adding a thousand through it takes minutes.
    pub fn with(tasks: impl Iterator<Item = (String, String)>) -> Self {
        let peer = Self(folder());
        assert!(
            Command::new("git")
                .args(["init", "--quiet"])
                .arg(peer.0.path())
                .status()
                .unwrap()
                .success()
        );
        for args in [
            &["init", "bench", "--defaults", "--integration-mode", "none"][..],
            &["config", "set", "remoteOperations", "false"],
        ] {
            assert!(peer.command(args).output().unwrap().status.success());
        }
        for ((title, description), id) in tasks.zip(1..) {
            let text = format!(
                "---\nid: TASK-{id}\ntitle: {title}\nstatus: To Do\nassignee: []\ncreated_date: '2026-01-01 12:00'\nlabels: []\n\
                 dependencies: []\n---\n\n## Description\n\n<!-- SECTION:DESCRIPTION:BEGIN -->\n{description}\n<!-- SECTION:DESCRIPTION:END -->\n"
            );
            fs::write(
                peer.0
                    .path()
                    .join(format!("backlog/tasks/task-{id} - {}.md", title.replace(' ', "-"))),
                text,
            )
            .unwrap();
        }
        peer
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(
            std::env::var_os("BACKLOG").expect("start the benchmark with tests/bench/run"),
        );
        command
            .env_clear()
            .env("HOME", self.0.path())
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.current_dir(self.0.path()).args(args);
        command
    }
}

/// Each ends in a custom section of its own name, so that no host can share code between them.
fn distinct_copies(
    guest: &Path,
    copies: usize,
    folder: &Path,
) -> impl Iterator<Item = (String, PathBuf)> {
    let bytes = fs::read(guest).unwrap();
    (0..copies).map(move |number| {
        let key = format!("p{number}");
        let path = folder.join(&key).with_extension("wasm");
        let length = key.len() as u8;
        fs::write(&path, [&bytes, &[0, length + 1, length][..], key.as_bytes()].concat()).unwrap();
        (key, path)
    })
}
