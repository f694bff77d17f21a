pub mod browser;
mod client;
pub mod guests;
pub mod puppet;
pub mod site;
mod web;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use client::{Client, stateless_meta, text_of};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
pub use web::{Web, next_event, web_as, web_with};

/// `PEGBOARD_EXECUTABLE` is the absolute path of another build. Cargo rebuilds the tests when it changes.
pub const EXECUTABLE: &str = match option_env!("PEGBOARD_EXECUTABLE") {
    Some(path) => path,
    None => env!("CARGO_BIN_EXE_pegboard"),
};
/// Only a test that has failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub static SAMPLER: LazyLock<PathBuf> = LazyLock::new(|| guests::build("sampler", "wasm32-wasip2"));
pub static UNRULY: LazyLock<PathBuf> = LazyLock::new(|| guests::build("unruly", "wasm32-wasip2"));
pub static HANDMADE: LazyLock<PathBuf> =
    LazyLock::new(|| guests::build("handmade", "wasm32-wasip2"));

/// A home in a temporary folder. Its host is stopped on drop.
pub struct Pegboard {
    pub root: TempDir,
    pub home: PathBuf,
}

impl Pegboard {
    /// The home does not exist yet.
    pub fn unused() -> Self {
        let root = tempfile::tempdir().unwrap();
        Self { home: root.path().canonicalize().unwrap().join("home"), root }
    }

    pub fn new() -> Self {
        Self::with("")
    }

    /// All such homes share one cache, so that each plugin is compiled once.
    pub fn with(config: &str) -> Self {
        let board = Self::unused();
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        fs::create_dir_all(&cache).unwrap();
        fs::create_dir(&board.home).unwrap();
        std::os::unix::fs::symlink(cache, board.path("cache")).unwrap();
        board.configure(config);
        board
    }

    /// With the sampler under the key `s`, and these lines in its entry.
    pub fn with_sampler(settings: &str) -> Self {
        Self::with(&format!("{}{settings}", entry("s", &SAMPLER)))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    /// Saves the config file by rename, as most editors do. `config` starts on line 2.
    pub fn configure(&self, config: &str) {
        fs::write(self.path("draft"), format!("listen = \"127.0.0.1:0\"\n{config}\n")).unwrap();
        fs::rename(self.path("draft"), self.path("pegboard.toml")).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(EXECUTABLE.as_ref(), args)
    }

    pub fn command_of(&self, program: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("HOME", self.root.path()).env("PEGBOARD_HOME", &self.home);
        command.current_dir(self.root.path()).args(args);
        command
    }

    /// The stdout of a command that must succeed.
    pub fn run(&self, args: &[&str]) -> String {
        stdout_of(self.command(args).output().unwrap())
    }

    /// All the output of a command that must fail.
    pub fn fail(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    pub fn pipe(&self, args: &[&str], input: &str) -> String {
        stdout_of(self.feed(args, input))
    }

    pub fn feed(&self, args: &[&str], input: &str) -> Output {
        let mut child = self
            .command(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // The command may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap()
    }

    pub fn client(&self) -> Client {
        Client::start(self.command(&["stdio"])).initialized()
    }

    pub fn web(&self) -> Web {
        let url = self.status()["url"].as_str().unwrap().to_owned();
        Web::new(url, fs::read_to_string(self.path("key")).unwrap().trim().to_owned())
    }

    /// What a command prints with `--json`.
    pub fn json<T: serde::de::DeserializeOwned>(&self, args: &[&str]) -> T {
        serde_json::from_str(&self.run(&[args, &["--json"]].concat())).unwrap()
    }

    pub fn status(&self) -> Value {
        self.json(&["status"])
    }

    pub fn config(&self) -> String {
        fs::read_to_string(self.path("pegboard.toml")).unwrap()
    }

    pub fn pid(&self) -> i32 {
        self.status()["pid"].as_i64().unwrap() as i32
    }

    /// A plugin's row in `status`, once it is no longer starting.
    pub fn plugin(&self, key: &str) -> Value {
        eventually(|| {
            let status = self.status();
            let sources = status["sources"].as_array().unwrap();
            let source =
                sources.iter().find(|it| it["key"] == key && it["kind"] == "plugin").unwrap();
            (source["state"] != "starting").then(|| source.clone())
        })
    }

    pub fn kill(&self) {
        kill_process(Pid::from_raw(self.pid()).unwrap(), Signal::KILL).unwrap();
    }

    /// Asks without starting one, or counting as a client.
    pub fn has_host(&self) -> bool {
        fs::File::open(self.path("data/host.lock")).unwrap().try_lock().is_err()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("data/host.log")).unwrap()
    }
}

impl Drop for Pegboard {
    fn drop(&mut self) {
        let _ = self.command(&["stop"]).output();
    }
}

pub fn entry(key: &str, source: &Path) -> String {
    format!("[plugins.{key}]\nsource = {source:?}\n")
}

/// The sampler, with an `edition` tool that answers `edition-two`.
pub fn second_edition() -> Vec<u8> {
    let mut component = fs::read(&*SAMPLER).unwrap();
    let at = memchr::memmem::find(&component, b"edition-one").unwrap();
    component[at..at + 11].copy_from_slice(b"edition-two");
    component
}

pub fn stdout_of(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(began.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    eventually(|| condition().then_some(()));
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

/// Whether none of a process's threads runs or wakes for half a second.
#[cfg(target_os = "linux")]
pub fn is_at_rest(pid: i32) -> bool {
    let activity = || {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
        threads
            .map(|it| fs::read_to_string(it.unwrap().path().join("schedstat")).unwrap_or_default())
            .collect::<String>()
    };
    let before = activity();
    std::thread::sleep(Duration::from_millis(500));
    assert!(!before.is_empty());
    before == activity()
}

/// A small project of another tracker.
pub fn fixture(name: &str) -> String {
    format!("{}/crates/importers/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[cfg(target_os = "linux")]
pub fn peak_mebibytes(pid: i32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    peak.unwrap().parse::<u64>().unwrap() >> 10
}
