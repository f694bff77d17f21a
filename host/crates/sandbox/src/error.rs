use std::time::Duration;

use bytesize::ByteSize;

use crate::contract::SERIES;
use crate::instance::MAX_HANDLES;
use crate::output::MAX_PRINTED;
use crate::{MAX_COMPONENT, MAX_RESULT};

const REBUILD: &str =
    "build it as a component, with `pegboard plugin build` or for the Rust target wasm32-wasip2";

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("it cannot be read ({0}); correct `source`, or put the file there")]
    Unreadable(std::io::Error),
    #[error("it is larger than {}; use a release build", ByteSize(MAX_COMPONENT))]
    TooLarge,
    #[error("it is not WebAssembly; point `source` at the plugin's .wasm component")]
    NotWasm,
    #[error("it is an Extism plugin, not a component; {REBUILD}")]
    Extism,
    #[error("it is a WASI preview 1 module, not a component; {REBUILD}")]
    Preview1,
    #[error("it is a core module, not a component; {REBUILD}")]
    CoreModule,
    #[error("it is truncated or invalid ({0}); copy or build it again")]
    Invalid(String),
    #[error(
        "it is a component that does not export pegboard:plugin/tools, or any function that could be a tool; {REBUILD}"
    )]
    NotAPlugin,
    #[error(
        "it uses contract version {0} and this pegboard has {SERIES}x; upgrade pegboard, or rebuild the plugin against {SERIES}x"
    )]
    UnknownContract(String),
    #[error("it does not fit this host ({0}); upgrade pegboard, or {REBUILD}")]
    Incompatible(String),
    #[error("it needs the capability `{0}`, which this pegboard lacks; upgrade pegboard")]
    UnknownNeed(String),
    #[error("while describing itself it {0}")]
    Describing(Box<Fault>),
    #[error("its bytes are not the ones that were pinned or signed")]
    Mismatch,
    #[error("it changed while it was being loaded; try again")]
    Changed,
    #[error(
        "the compiler did not finish ({0}); check that the machine has memory to spare, or use a smaller build"
    )]
    Compiler(String),
    #[error("the host could not prepare it ({0}); check the free disk space and memory")]
    Host(#[from] std::io::Error),
}

impl LoadError {
    /// Whether the same file may load at another try.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Host(_) | Self::Compiler(_))
    }
}

/// Why a call gave no result. Each reads on from "the plugin".
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("timed out after {0:?}")]
    Timeout(Duration),
    #[error("ran out of memory at its limit of {}", ByteSize(*.0))]
    Memory(u64),
    #[error("panicked: {0}")]
    Panic(String),
    #[error("overflowed its stack{0}")]
    StackOverflow(String),
    /// Compilers put their own stack at the bottom of memory, so its overflow looks like this.
    #[error("overflowed its stack or accessed memory out of bounds{0}")]
    OutOfBounds(String),
    #[error("flooded its output: a call may print at most {}", ByteSize(MAX_PRINTED))]
    Flood,
    #[error("returned output that is too large: the limit for a result is {}", ByteSize(MAX_RESULT as u64))]
    ResultTooLarge,
    #[error("could not start, because every instance is in use; try again")]
    Busy,
    #[error("opened too many handles; an instance may have {MAX_HANDLES}")]
    Handles,
    #[error("did not run this call, because its grants changed while the call waited; try again")]
    Revoked,
    #[error("crashed: {0}")]
    Crash(String),
    #[error("could not be loaded: {0}")]
    Load(#[from] LoadError),
}
