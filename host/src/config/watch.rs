//! Notices when a path comes to mean other bytes.
//!
//! Watching the file itself would miss a save by rename, a retargeted symlink, and a file or
//! folder that does not exist yet. So this watches the folders that hold those names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

/// A save is taken to be complete after this long without a further event.
const QUIET: Duration = Duration::from_millis(50);
const LONGEST_SAVE: Duration = Duration::from_millis(600);
const MAX_LINKS: usize = 40;

pub struct PathWatcher {
    watcher: RecommendedWatcher,
    folders: HashSet<PathBuf>,
    names: Arc<Mutex<HashSet<PathBuf>>>,
    touched: Arc<Notify>,
}

impl PathWatcher {
    pub fn new() -> notify::Result<Self> {
        let (names, touched) = (Arc::new(Mutex::new(HashSet::new())), Arc::new(Notify::new()));
        let (wanted, signal) = (names.clone(), touched.clone());
        let on_event = move |event: notify::Result<Event>| {
            let is_other = |event: Event| {
                !event.need_rescan() && !event.paths.iter().any(|it| wanted.lock().contains(it))
            };
            if !event.is_ok_and(is_other) {
                signal.notify_one();
            }
        };
        let watcher = RecommendedWatcher::new(
            on_event,
            notify::Config::default().with_event_kinds(EventKindMask::CORE),
        )?;
        Ok(Self { watcher, folders: HashSet::new(), names, touched })
    }

    /// Replaces what is watched. One folder that cannot be watched does not stop the others.
    pub fn follow(&mut self, paths: &[PathBuf], home: &Path) -> notify::Result<()> {
        let mut names = HashSet::new();
        for path in paths {
            resolve(path, &mut names, &mut 0);
        }
        let mut folders: HashSet<_> =
            names.iter().filter_map(|name| name.parent()).map(Path::to_owned).collect();
        // Renaming a folder further up replaces a file just as well. Those around the home are
        // left out: they stay where they are, and are busy with other programs' files.
        let above =
            folders.iter().flat_map(|folder| folder.ancestors()).filter(|it| !home.starts_with(it));
        folders.extend(above.map(Path::to_owned).collect::<Vec<_>>());
        *self.names.lock() = &names | &folders;
        for gone in self.folders.difference(&folders) {
            let _ = self.watcher.unwatch(gone);
        }
        self.folders = folders;
        // Also those watched before, since a folder may have been replaced under its name.
        let outcomes: Vec<_> = (self.folders.iter())
            // A folder far up may be closed to listing, and is unlikely to move.
            .filter(|folder| folder.read_dir().is_ok())
            .map(|folder| self.watcher.watch(folder, RecursiveMode::NonRecursive))
            .collect();
        outcomes.into_iter().collect()
    }

    pub async fn changed(&self) {
        self.touched.notified().await;
        let quiet = async { while timeout(QUIET, self.touched.notified()).await.is_ok() {} };
        let _ = timeout(LONGEST_SAVE, quiet).await;
    }
}

/// Collects each symlink on the way to `path`, and the name at which the way ends.
fn resolve(path: &Path, names: &mut HashSet<PathBuf>, links: &mut usize) {
    let mut walked = PathBuf::new();
    let mut components = path.components();
    while let Some(component) = components.next() {
        if component == std::path::Component::ParentDir {
            walked.pop();
            continue;
        }
        walked.push(component);
        if let Ok(target) = walked.read_link()
            && *links < MAX_LINKS
        {
            *links += 1;
            let onward = walked.with_file_name("").join(target).join(components.as_path());
            names.insert(walked);
            return resolve(&onward, names, links);
        }
        if !walked.exists() {
            break;
        }
    }
    names.insert(walked);
}
