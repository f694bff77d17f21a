//! Finds the era that a server speaks. One that has both is spoken to in the client's, so that
//! nothing needs translating.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rmcp::model::{JsonObject, ProtocolVersion};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::link::{Failure, Link, Pending, Request, Wire, parsed};
use crate::gateway::Era;
use crate::tool::{Abilities, Members, raw};

/// Some old servers never answer a method that they do not know. This counts from when a child has
/// read the request, however long it took to start. Only Linux tells when that is.
const SILENCE: Duration = Duration::from_secs(if cfg!(target_os = "linux") { 2 } else { 15 });

pub struct Dialect {
    pub era: Era,
    pub capabilities: Value,
    pub instructions: Option<String>,
}

/// The eras that a server has turned out to lack.
#[derive(Default)]
pub struct Lacks([AtomicBool; 2]);

impl Lacks {
    pub fn note(&self, era: Era) {
        self.0[era as usize].store(true, Relaxed);
    }

    /// The era to try first for this client.
    pub fn era_for(&self, client: Era) -> Era {
        match self.0.each_ref().map(|it| it.load(Relaxed)) {
            [false, true] => Era::Sessions,
            [true, false] => Era::Stateless,
            _ => client,
        }
    }
}

impl Link {
    /// A request of the host's own.
    pub fn ask(self: &Arc<Self>, method: &'static str, params: &Value) -> Pending {
        self.ask_in(self.era().unwrap_or(Era::Sessions), method, params)
    }

    fn ask_in(self: &Arc<Self>, era: Era, method: &'static str, params: &Value) -> Pending {
        let meta = |_| {
            if era == Era::Stateless { stateless_meta(Abilities::USUAL) } else { Members::new() }
        };
        self.send(&Request::new(method, params), era, None, meta)
    }

    pub async fn shake_hands(
        self: &Arc<Self>,
        first: Era,
        abilities: Abilities,
        lacks: &Lacks,
    ) -> Result<(), Failure> {
        let discover = || self.ask_in(Era::Stateless, "server/discover", &json!({}));
        let is_refusal =
            |failure: &Failure| matches!(failure, Failure::Error(_) | Failure::Rejected(_));
        let mut unanswered = None;
        if first == Era::Stateless {
            let mut discovery = discover();
            let reply = tokio::select! {
                reply = discovery.result() => Some(discovered(reply)),
                () = self.silence() => None,
            };
            match reply {
                Some(Ok(dialect)) => return self.agree(dialect),
                Some(Err(failure)) if is_refusal(&failure) => {}
                Some(Err(failure)) => return Err(failure),
                None => unanswered = Some(discovery),
            }
        }
        match self.initialize(abilities).await {
            Ok(dialect) => {
                // A server that was only slow to start has answered both by now.
                let was_slow = unanswered.is_some_and(|mut it| {
                    it.reply.try_recv().is_ok_and(|it| discovered(it).is_ok())
                });
                if first == Era::Stateless && !was_slow {
                    lacks.note(Era::Stateless);
                }
                self.agree(dialect)
            }
            Err(failure)
                if is_refusal(&failure) && (first == Era::Sessions || unanswered.is_some()) =>
            {
                let dialect = discovered(unanswered.unwrap_or_else(discover).result().await)
                    .map_err(|_| failure)?;
                lacks.note(Era::Sessions);
                self.agree(dialect)
            }
            Err(failure) => Err(failure),
        }
    }

    async fn silence(&self) {
        let Wire::Child(_, is_reading) = &self.wire else { return std::future::pending().await };
        is_reading.cancelled().await;
        sleep(SILENCE).await;
    }

    async fn initialize(self: &Arc<Self>, abilities: Abilities) -> Result<Dialect, Failure> {
        let params = json!({
            "protocolVersion": ProtocolVersion::LATEST_WITH_INITIALIZE,
            "capabilities": abilities.declare(),
            "clientInfo": client_info(),
        });
        let result = parsed(&self.ask_in(Era::Sessions, "initialize", &params).result().await?)?;
        let version = result.get("protocolVersion").and_then(Value::as_str).unwrap_or_default();
        if !ProtocolVersion::KNOWN_VERSIONS.iter().any(|it| it.as_str() == version) {
            return Err(Failure::Rejected(format!(
                "it speaks the MCP revision `{version:.40}`, which pegboard does not"
            )));
        }
        if let Wire::Remote(remote) = &self.wire {
            remote.set_version(version);
        }
        self.tell(json!({"method": "notifications/initialized"})).await;
        Ok(dialect(Era::Sessions, result))
    }

    fn agree(self: &Arc<Self>, dialect: Dialect) -> Result<(), Failure> {
        if let (Wire::Remote(remote), Era::Sessions) = (&self.wire, dialect.era) {
            remote.listen(self.clone());
        }
        let _ = self.dialect.set(dialect);
        Ok(())
    }
}

fn discovered(reply: Result<Members, Failure>) -> Result<Dialect, Failure> {
    let result = parsed(&reply?)?;
    let mut versions =
        result.get("supportedVersions").and_then(Value::as_array).into_iter().flatten();
    if versions.any(|it| it == ProtocolVersion::V_2026_07_28.as_str()) {
        return Ok(dialect(Era::Stateless, result));
    }
    Err(Failure::Rejected("it speaks no MCP revision that pegboard does".into()))
}

fn dialect(era: Era, mut result: JsonObject) -> Dialect {
    let instructions = result.get("instructions").and_then(Value::as_str).map(str::to_owned);
    Dialect { era, capabilities: result.remove("capabilities").unwrap_or_default(), instructions }
}

pub fn stateless_meta(abilities: Abilities) -> Members {
    let members = [
        ("io.modelcontextprotocol/protocolVersion", raw(&ProtocolVersion::V_2026_07_28)),
        ("io.modelcontextprotocol/clientInfo", raw(&client_info())),
        ("io.modelcontextprotocol/clientCapabilities", raw(&abilities.declare())),
    ];
    members.map(|(name, value)| (name.to_owned(), value)).into()
}

fn client_info() -> Value {
    json!({"name": "pegboard", "version": crate::VERSION})
}
