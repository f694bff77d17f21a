//! From a file to linked code. With a warm cache, loading reads only the description, and the
//! code is mapped at the first call.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;

use crate::contract::{self, PluginPre};
use crate::instance::{Instance, State};
use crate::plugin::Shared;
use crate::scheduler::{COMMON_LANE, Pace};
use crate::{Description, LoadError, MAX_COMPONENT, Permissions, Sandbox, Settings, cache};

const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(10);
const DESCRIBE_MEMORY: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    File(PathBuf),
    /// The digest is BLAKE3, worked out at build time so that a start need not read the bytes.
    Embedded {
        bytes: &'static [u8],
        digest: &'static [u8; 32],
    },
}

/// One build of one plugin.
pub struct Code {
    digest: blake3::Hash,
    described: Described,
    linked: OnceCell<PluginPre<State>>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Described {
    pub description: Description,
    pub catalog: Option<String>,
}

impl Code {
    pub fn description(&self) -> &Description {
        &self.described.description
    }

    /// Its resources and prompts, as JSON.
    pub fn catalog(&self) -> Option<&str> {
        self.described.catalog.as_deref()
    }

    pub(crate) async fn linked(
        &self,
        sandbox: &Arc<Sandbox>,
        origin: &Origin,
    ) -> Result<&PluginPre<State>, LoadError> {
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
        let digest = match origin.clone() {
            Origin::File(path) => blocking(move || digest_of(&path)).await?,
            Origin::Embedded { digest, .. } => blake3::Hash::from_bytes(*digest),
        };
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
        digest: blake3::Hash,
    ) -> Result<(PluginPre<State>, Described), LoadError> {
        let draft = self.cache.draft()?;
        let origin = origin.clone();
        self.compiler.compile(blocking(move || read(origin, digest)), draft.reopen()?).await?;

        let (sandbox, path) = (self.clone(), draft.path().to_owned());
        let linked = blocking(move || {
            let component = cache::map_code(&sandbox.runtime.engine, &path);
            // Someone may have cleared the cache meanwhile, which is no fault of the plugin.
            path.metadata()?;
            sandbox
                .runtime
                .link(&component.map_err(|error| LoadError::Incompatible(format!("{error:#}")))?)
        });
        let linked = linked.await?;
        let described = self.describe(linked.clone()).await?;

        let (sandbox, cached) = (self.clone(), described.clone());
        // Without the cache, the plugin works and the next start is slower.
        let _ = blocking(move || Ok(sandbox.cache.insert(digest, draft, cached)?)).await;
        Ok((linked, described))
    }

    async fn describe(&self, linked: PluginPre<State>) -> Result<Described, LoadError> {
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
                Instance::start(&linked, shared, slot, budget, metered, true)
                    .await?
                    .describe()
                    .await
            };
            self.scheduler
                .run((DESCRIBE_TIMEOUT, Duration::default), COMMON_LANE, &pace, describe, || ())
                .await
        };
        described.await.map_err(|fault| LoadError::Describing(Box::new(fault)))
    }
}

fn digest_of(path: &Path) -> Result<blake3::Hash, LoadError> {
    let file = open(path)?;
    Ok(blake3::Hasher::new().update_reader(file).map_err(LoadError::Unreadable)?.finalize())
}

fn read(origin: Origin, digest: blake3::Hash) -> Result<Cow<'static, [u8]>, LoadError> {
    let path = match origin {
        Origin::File(path) => path,
        Origin::Embedded { bytes, .. } => return Ok(bytes.into()),
    };
    let mut bytes = Vec::new();
    open(&path)?.read_to_end(&mut bytes).map_err(LoadError::Unreadable)?;
    if blake3::hash(&bytes) != digest {
        return Err(LoadError::Changed);
    }
    contract::check_format(&bytes)?;
    Ok(bytes.into())
}

fn open(path: &Path) -> Result<io::Take<File>, LoadError> {
    // Checked before opening, which would block on a named pipe.
    let metadata = path.metadata().map_err(LoadError::Unreadable)?;
    if !metadata.is_file() {
        return Err(LoadError::Unreadable(io::Error::other("it is not a regular file")));
    }
    if metadata.len() > MAX_COMPONENT {
        return Err(LoadError::TooLarge);
    }
    Ok(File::open(path).map_err(LoadError::Unreadable)?.take(MAX_COMPONENT))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}
