//! Makes and builds the projects of plugin authors. It knows nothing of the host.

mod files;
mod language;
mod toolchain;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

pub use language::Language;

/// The name in the templates.
const PLACEHOLDER: &str = "my-plugin";
const OUTPUT_DIR: &str = "dist";
/// What tools write, beside whatever starts with a dot.
const GENERATED: [&str; 6] =
    [OUTPUT_DIR, "target", "node_modules", "venv", "__pycache__", "Cargo.lock"];

pub struct Project {
    dir: PathBuf,
    language: Language,
    name: String,
}

/// A component that is deleted unless it is kept.
pub struct Built {
    _scratch: TempDir,
    path: PathBuf,
    destination: PathBuf,
}

impl Project {
    pub fn create(dir: &Path, language: Language) -> Result<Self> {
        let (dir, layout) =
            (dir.canonicalize().or_else(|_| std::path::absolute(dir))?, language.layout());
        let (shown, name) = (dir.display(), name_for(&dir)?);
        // A new repository is empty enough.
        let mut present = fs::read_dir(&dir).into_iter().flatten().flatten();
        ensure!(
            present.all(|it| it.file_name() == ".git"),
            "{shown} is not empty; name a new folder"
        );
        let written = files::write(layout.template, &dir, |text| text.replace(PLACEHOLDER, &name))
            .and_then(|()| files::write(layout.sdk, &dir.join(layout.sdk_dir), str::to_owned));
        written.with_context(|| format!("cannot make a project in {shown}"))?;
        Ok(Self { dir, language, name })
    }

    pub fn open(dir: &Path) -> Result<Self> {
        let has = |name: &str| dir.join(name).exists();
        let mut found = Language::ALL.into_iter().filter(|it| has(it.layout().manifest));
        let language = found.clone().find(|it| has(it.layout().sdk_dir)).or(found.next()).with_context(|| {
            format!(
                "{} has no Cargo.toml, pyproject.toml or package.json; name a project's folder, or make one with `pegboard plugin new`",
                dir.display()
            )
        })?;
        let (dir, layout) = (dir.canonicalize()?, language.layout());
        let path = dir.join(layout.manifest);
        let manifest =
            read_manifest(&path).with_context(|| format!("cannot read {}", path.display()))?;
        // An npm name may have a scope.
        let name = manifest
            .pointer(layout.name)
            .and_then(Value::as_str)
            .and_then(|it| it.rsplit('/').next());
        let name = name.filter(|it| !it.is_empty()).with_context(|| {
            format!(
                "{} names no package; give it a `name`, or build in the plugin's own folder",
                path.display()
            )
        })?;
        Ok(Self { name: name.to_owned(), dir, language })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where a build that is kept goes.
    pub fn component(&self) -> PathBuf {
        self.dir.join(OUTPUT_DIR).join(format!("{}.wasm", self.name))
    }

    /// The tool's own output goes to stderr.
    pub fn build(&self) -> Result<Built> {
        self.check_tools()?;
        self.restore_sdk().context("cannot write the SDK into the project")?;
        let folder = self.dir.join(OUTPUT_DIR);
        let scratch =
            fs::create_dir_all(&folder).and_then(|()| TempDir::with_prefix_in(".build-", &folder));
        let scratch = scratch.with_context(|| format!("cannot write in {}", folder.display()))?;
        let built = Built {
            path: scratch.path().join("component.wasm"),
            destination: self.component(),
            _scratch: scratch,
        };
        self.run_tool(&built.path)?;
        Ok(built)
    }

    /// Differs after any save.
    pub fn state_of_sources(&self) -> u64 {
        let sources =
            WalkDir::new(&self.dir).min_depth(1).sort_by_file_name().into_iter().filter_entry(
                |it| {
                    let name = it.file_name().to_string_lossy();
                    // jco writes into the SDK's folder.
                    let is_sdk = it.depth() == 1 && name == self.language.layout().sdk_dir;
                    !(is_sdk
                        || name.starts_with(['.', '#'])
                        || name.ends_with('~')
                        || GENERATED.contains(&&*name))
                },
            );
        let mut hasher = DefaultHasher::new();
        for path in sources.flatten().map(walkdir::DirEntry::into_path) {
            if let Some(file) = path.metadata().ok().filter(fs::Metadata::is_file) {
                (path, file.len(), file.modified().ok()).hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    /// Deleting its folder is how an author takes this version's. A Rust project may have it from
    /// elsewhere.
    fn restore_sdk(&self) -> std::io::Result<()> {
        let layout = self.language.layout();
        let is_used = !matches!(self.language, Language::Rust)
            || fs::read_to_string(self.dir.join(layout.manifest))?
                .contains(&format!("\"{}\"", layout.sdk_dir));
        let dir = self.dir.join(layout.sdk_dir);
        if is_used && !dir.exists() {
            files::write(layout.sdk, &dir, str::to_owned)
        } else {
            Ok(())
        }
    }
}

impl Built {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// In one step, since a host may be following that file.
    pub fn keep(self) -> Result<PathBuf> {
        fs::rename(&self.path, &self.destination)
            .with_context(|| format!("cannot write {}", self.destination.display()))?;
        Ok(self.destination)
    }
}

fn read_manifest(path: &Path) -> Result<Value> {
    let text = fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}');
    Ok(if path.extension().is_some_and(|it| it == "json") {
        serde_json::from_str(text)?
    } else {
        toml::from_str(text)?
    })
}

/// One that Cargo, PyPI and npm all accept.
fn name_for(dir: &Path) -> Result<String> {
    let folder = dir.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<_> =
        folder.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let name = words.join("-");
    ensure!(
        name.starts_with(|it: char| it.is_ascii_alphabetic()),
        "the plugin is named after its folder; choose one that starts with a letter from a to z"
    );
    Ok(name)
}
