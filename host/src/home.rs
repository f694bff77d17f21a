//! The folder that holds all state, and the names in it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::config::Name;
use crate::config::server::ServerId;

const TEMPLATE: &str = include_str!("config/template.toml");
const SOCKET: &str = "host.sock";
/// What fits `sun_path` on Linux and macOS.
const MAX_SOCKET_PATH: usize = 103;

#[derive(Clone)]
pub struct Home(PathBuf);

impl Home {
    /// Finds the home, and creates it on first use.
    pub fn open(chosen: Option<PathBuf>) -> Result<Self> {
        let home = Self::find(chosen)?;
        home.create().with_context(|| {
            format!("cannot use {} as the home; pass another with --home", home.0.display())
        })?;
        Ok(home)
    }

    pub fn open_existing(chosen: Option<PathBuf>) -> Result<Self> {
        let Self(dir) = Self::find(chosen)?;
        anyhow::ensure!(
            dir.exists(),
            "there is no home at {}; correct --home or PEGBOARD_HOME, or make it with `pegboard status`",
            dir.display()
        );
        Self::open(Some(dir))
    }

    fn find(chosen: Option<PathBuf>) -> Result<Self> {
        let dir = chosen.or_else(Self::default_dir);
        Ok(Self(std::path::absolute(dir.context("no home folder is known; pass --home DIR")?)?))
    }

    pub fn default_dir() -> Option<PathBuf> {
        Some(std::env::home_dir()?.join(".pegboard"))
    }

    fn create(&self) -> io::Result<()> {
        // Later, a missing file may be an editor's save in progress, and must not be replaced.
        if self.data_dir().is_dir() {
            return Ok(());
        }
        create_private_dir(&self.0)?;
        if self.config().symlink_metadata().is_err() {
            match draft(&self.0, TEMPLATE)?.persist_noclobber(self.config()) {
                Err(failed) if failed.error.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(failed.error);
                }
                _ => {}
            }
        }
        create_private_dir(&self.data_dir())
    }

    pub fn dir(&self) -> &Path {
        &self.0
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("pegboard.toml")
    }

    pub fn lock_file(&self) -> PathBuf {
        self.0.join("pegboard.lock")
    }

    pub fn plugins_dir(&self) -> PathBuf {
        self.0.join("plugins")
    }

    pub fn stored_plugin(&self, hex_digest: &str) -> PathBuf {
        self.plugins_dir().join(hex_digest).with_extension("wasm")
    }

    pub fn secrets(&self) -> PathBuf {
        self.0.join("secrets.env")
    }

    pub fn key(&self) -> PathBuf {
        self.0.join("key")
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.0.join("cache")
    }

    /// For files that change all the time, which would otherwise wake the watcher of the config.
    pub fn data_dir(&self) -> PathBuf {
        self.0.join("data")
    }

    pub fn database(&self) -> PathBuf {
        self.data_dir().join("pegboard.redb")
    }

    pub fn log(&self) -> PathBuf {
        self.data_dir().join("host.log")
    }

    pub fn audit(&self) -> PathBuf {
        self.data_dir().join("audit.jsonl")
    }

    pub fn issued_keys(&self) -> PathBuf {
        self.data_dir().join("keys.json")
    }

    pub fn console_sessions(&self) -> PathBuf {
        self.data_dir().join("console.json")
    }

    pub fn rules(&self) -> PathBuf {
        self.data_dir().join("rules.json")
    }

    pub fn logins_dir(&self) -> PathBuf {
        self.data_dir().join("logins")
    }

    pub fn login(&self, server: &ServerId) -> PathBuf {
        self.logins_dir().join(server.file_stem() + ".json")
    }

    /// For a server whose secrets depend on the caller, each key has its own.
    pub fn remembered_lists(&self, server: &ServerId, caller: Option<&Name>) -> PathBuf {
        let caller = caller.map(|name| format!("+{name}")).unwrap_or_default();
        self.data_dir().join("servers").join(format!("{}{caller}.json", server.file_stem()))
    }

    /// Makes the folder in which servers start for a key, or for the host. The home itself would
    /// give a server that serves its working directory the secrets.
    pub fn work_dir(&self, key: Option<&Name>) -> io::Result<PathBuf> {
        let dir = self.0.join("work").join(key.map_or("_shared", Name::as_str));
        create_private_dir(&dir).map(|()| dir)
    }

    pub fn run_dir(&self, run: u64) -> PathBuf {
        self.data_dir().join("runs").join(run.to_string())
    }

    pub fn worktrees_dir(&self) -> PathBuf {
        self.0.join("worktrees")
    }

    pub fn id_ceiling(&self) -> PathBuf {
        self.data_dir().join("id-ceiling")
    }

    pub fn port(&self) -> PathBuf {
        self.data_dir().join("port")
    }

    /// Locked for as long as a host runs.
    pub fn host_lock(&self) -> io::Result<File> {
        private_file().write(true).open(self.data_dir().join("host.lock"))
    }

    /// Held by a command while it rewrites one of the operator's files.
    pub fn lock_for_edit(&self) -> io::Result<File> {
        let file = private_file().write(true).open(self.data_dir().join("edit.lock"))?;
        file.lock().map(|()| file)
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join(SOCKET)
    }

    /// Passes `action` a path to the socket that is short enough to bind or connect to. That may
    /// take a brief change of directory, so no other thread may be using relative paths.
    pub fn at_socket<T>(&self, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        if self.socket().as_os_str().len() <= MAX_SOCKET_PATH {
            return action(&self.socket());
        }
        let before = std::env::current_dir();
        std::env::set_current_dir(&self.0)?;
        let outcome = action(Path::new(SOCKET));
        // The old directory may be gone or closed to us, and then nothing depends on it.
        let _ = before.and_then(std::env::set_current_dir);
        outcome
    }

    /// A path as written in the config file: `~` is the user's home, and a relative one starts here.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(user_home)) => user_home.join(rest),
            _ => self.0.join(path),
        }
    }
}

pub fn create_private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Opens or creates a file that only its owner can use.
pub fn private_file() -> fs::OpenOptions {
    let mut options = File::options();
    options.create(true).mode(0o600);
    options
}

/// A file that does not exist reads as empty.
pub fn read_text(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            anyhow::bail!("cannot read {} as UTF-8 text; save it as that", path.display())
        }
        read => {
            let text = read.with_context(|| format!("cannot read {}", path.display()))?;
            Ok(text.trim_start_matches('\u{feff}').to_owned())
        }
    }
}

/// Replaces a file durably and in one step, through any symlink. The result has mode 0600.
pub fn replace_file(path: &Path, text: &str) -> Result<()> {
    let replace = || -> io::Result<()> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().unwrap_or(&path);
        create_private_dir(folder)?;
        draft(folder, text)?.persist(&path)?;
        File::open(folder)?.sync_all()
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

fn draft(dir: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(dir)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
