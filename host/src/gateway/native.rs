//! An agent's own tools, such as Claude Code's `Bash`, under the same policy and approvals.

use pegboard_agents::native::Use;
use serde_json::Value;

use super::consent::{denial, refusal};
use super::{Caller, Gateway};
use crate::access::audit::Ending;
use crate::access::policy::Verdict;

/// How Claude Code names the gateway's tools.
const OWN_PREFIX: &str = "mcp__pegboard__";

impl Gateway {
    /// The error is the refusal. The gateway's own tools pass here, and are judged when they are called.
    pub async fn judge_native(
        &self,
        caller: &Caller,
        tool: &str,
        input: &Value,
    ) -> Result<(), String> {
        if tool.starts_with(OWN_PREFIX) {
            return Ok(());
        }
        let (tool, profile) =
            (format!("{tool:.128}"), caller.identity.profile.clone().unwrap_or_default());
        let attempt = Use::new(&tool, input, caller.dirs.first().map_or("/".as_ref(), |it| it));
        let must_ask = || {
            let saved = self
                .approvals
                .rules()
                .into_iter()
                .filter(|it| it.profile == profile)
                .map(|it| it.tool);
            match self.map(caller).map_err(|it| it.message)?.policy().judge_native(&attempt, saved)
            {
                Some(Verdict::Allow) => Ok(false),
                Some(Verdict::Ask) => Ok(true),
                Some(verdict) => Err(denial(&verdict, &attempt.as_pattern(), &profile)),
                None => Err(format!("it is not in allowed_tools under [profiles.{profile}]")),
            }
        };
        let entry = self.audit.begin_for(caller, None, &tool.as_str().into(), false);
        let judged = async {
            if must_ask()? {
                self.approvals
                    .ask(caller, &profile, [&tool, &attempt.as_pattern()], input.to_string())
                    .await?;
                must_ask()?;
            }
            Ok(())
        };
        let outcome = judged.await.map_err(|why: String| refusal(&tool, &why));
        entry.end(if outcome.is_ok() { Ending::Ok } else { Ending::Denied });
        outcome
    }
}
