//! From a file to linked code. With a warm cache, loading reads only the description, and the
//! code is mapped at the first call.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use crate::digests::{self, Digest};
use crate::instance::{Instance, State};
use crate::plugin::Shared;
use crate::scheduler::{COMMON_LANE, Pace};
use crate::{Description, LoadError, MAX_COMPONENT, Permissions, Sandbox, Settings};
use crate::{cache, contract, plain};

const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);
const DESCRIBE_MEMORY: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    File(PathBuf),
    /// A file that is refused unless it has this digest.
    Pinned(PathBuf, Digest),
    /// The digest is worked out at build time so that a start need not read the bytes.
    Embedded {
        bytes: &'static [u8],
        digest: &'static Digest,
    },
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Pinned(path, _) => Some(path),
            Self::Embedded { .. } => None,
        }
    }
}

/// One build of one plugin.
pub struct Code {
    digest: Digest,
    pub(crate) described: Described,
    linked: OnceCell<InstancePre<State>>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Described {
    pub description: Description,
    pub catalog: Option<String>,
    pub plain: Option<plain::Exports>,
}

impl Code {
    pub fn description(&self) -> &Description {
        &self.described.description
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Whether it knows nothing of pegboard, and so has no name, version or needs.
    pub fn is_plain(&self) -> bool {
        self.described.plain.is_some()
    }

    /// Why some of a plain component's functions are not tools.
    pub fn left_out(&self) -> &[String] {
        self.described.plain.as_ref().map_or(&[], |plain| &plain.left_out)
    }

    /// Its resources and prompts, as JSON.
    pub fn catalog(&self) -> Option<&str> {
        self.described.catalog.as_deref()
    }

    pub(crate) async fn linked(
        &self,
        sandbox: &Arc<Sandbox>,
        origin: &Origin,
    ) -> Result<&InstancePre<State>, LoadError> {
        let link = || async {
            let (shared, digest) = (sandbox.clone(), self.digest);
            let cached = blocking(move || {
                let component = shared.cache.code(&shared.runtime.engine, digest);
                component.map(|component| shared.runtime.link(&component)).transpose()
            });
            match cached.await? {
                Some(linked) => Ok(linked),
                None => Ok(sandbox.build(origin, digest).await?.0),
            }
        };
        self.linked.get_or_try_init(|| Box::pin(link())).await
    }
}

impl Sandbox {
    pub async fn load(self: &Arc<Self>, origin: &Origin) -> Result<Arc<Code>, LoadError> {
        let digest = match origin {
            Origin::File(path) | Origin::Pinned(path, _) => {
                let (sandbox, path) = (self.clone(), path.clone());
                let digest = move || {
                    check_file(&path)?;
                    sandbox.cache.digest_of(&path).map_err(LoadError::Unreadable)
                };
                blocking(digest).await?
            }
            Origin::Embedded { digest, .. } => **digest,
        };
        if matches!(origin, Origin::Pinned(_, pinned) if *pinned != digest) {
            return Err(LoadError::Mismatch);
        }
        let slot = {
            let mut loaded = self.loaded.lock();
            let unused = |slot: &Arc<tokio::sync::Mutex<std::sync::Weak<Code>>>| {
                Arc::strong_count(slot) == 1
                    && slot.try_lock().is_ok_and(|code| code.strong_count() == 0)
            };
            loaded.retain(|_, slot| !unused(slot));
            loaded.entry(digest).or_default().clone()
        };
        let mut slot = slot.lock().await;
        if let Some(code) = slot.upgrade() {
            return Ok(code);
        }
        let (linked, described) = match self.cache.entry(digest) {
            Some(entry) => (None, entry.described),
            None => self
                .build(origin, digest)
                .await
                .map(|(linked, described)| (Some(linked), described))?,
        };
        let code = Arc::new(Code { digest, described, linked: OnceCell::new_with(linked) });
        *slot = Arc::downgrade(&code);
        Ok(code)
    }

    async fn build(
        self: &Arc<Self>,
        origin: &Origin,
        digest: Digest,
    ) -> Result<(InstancePre<State>, Described), LoadError> {
        let draft = self.cache.draft()?;
        let bytes = || {
            let origin = origin.clone();
            blocking(move || read(origin, digest))
        };
        self.compiler.compile(bytes(), draft.reopen()?).await?;

        let (sandbox, path) = (self.clone(), draft.path().to_owned());
        let linked = blocking(move || {
            let component = crate::engine::gauge()
                .and_then(|gauge| cache::map_code(&gauge, &path))
                .and_then(|_| cache::map_code(&sandbox.runtime.engine, &path));
            // Someone may have cleared the cache meanwhile, which is no fault of the plugin.
            path.metadata()?;
            sandbox
                .runtime
                .link(&component.map_err(|error| LoadError::Incompatible(format!("{error:#}")))?)
        });
        let linked = linked.await?;
        let described = if contract::is_exported_by(linked.component())? {
            self.describe(linked.clone()).await?
        } else {
            let (component, bytes) = (linked.component().clone(), bytes().await?);
            blocking(move || plain::describe(component.engine(), &component, &bytes)).await?
        };

        let (sandbox, cached) = (self.clone(), described.clone());
        // Without the cache, the plugin works and the next start is slower.
        let _ = blocking(move || Ok(sandbox.cache.insert(digest, draft, cached)?)).await;
        Ok((linked, described))
    }

    async fn describe(&self, linked: InstancePre<State>) -> Result<Described, LoadError> {
        let settings = Settings {
            timeout: DESCRIBE_TIMEOUT,
            memory: DESCRIBE_MEMORY,
            keep_warm: false,
            config: "{}".into(),
        };
        let shared = Shared::new(
            self,
            settings,
            Arc::new(Permissions::new(Default::default(), Default::default())),
            None,
        );
        let (pace, budget) = (Arc::new(Pace::default()), self.pool.budget.clone());
        pace.require_worker();
        let described = async {
            let (slot, metered) = (self.pool.slot(true).await?, pace.clone());
            let describe = async move {
                let _slot = slot;
                Instance::start(&linked, shared, budget, metered, true).await?.describe().await
            };
            self.scheduler
                .run((DESCRIBE_TIMEOUT, Duration::default), COMMON_LANE, &pace, describe, || ())
                .await
        };
        described.await.map_err(|fault| LoadError::Describing(Box::new(fault)))
    }
}

fn read(origin: Origin, digest: Digest) -> Result<Cow<'static, [u8]>, LoadError> {
    let path = match origin {
        Origin::File(path) | Origin::Pinned(path, _) => path,
        Origin::Embedded { bytes, .. } => return Ok(bytes.into()),
    };
    check_file(&path)?;
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|it| it.take(MAX_COMPONENT).read_to_end(&mut bytes));
    read.map_err(LoadError::Unreadable)?;
    if digests::of_bytes(&bytes) != digest {
        return Err(LoadError::Changed);
    }
    contract::check_format(&bytes)?;
    Ok(bytes.into())
}

/// Comes before opening, which would block on a named pipe.
fn check_file(path: &Path) -> Result<(), LoadError> {
    let metadata = path.metadata().map_err(LoadError::Unreadable)?;
    if !metadata.is_file() {
        return Err(LoadError::Unreadable(io::Error::other("it is not a regular file")));
    }
    if metadata.len() > MAX_COMPONENT { Err(LoadError::TooLarge) } else { Ok(()) }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}
