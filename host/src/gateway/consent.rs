//! A call that the profile does not simply allow: `auto_deny` refuses it, else a saved rule allows
//! it, else `otherwise` decides.

use rmcp::model::ErrorData;

use super::{Call, Chain, Gateway};
use crate::access::audit::Ending;
use crate::access::policy::Verdict;
use crate::config::Name;
use crate::tool::Step;

/// Stands in where a source's question has none.
const NO_STATE: &str = "-";

/// The operator's word for one caller, tool and set of arguments.
pub struct Consent(blake3::Hasher);

impl Consent {
    /// Names the round that answers the question with this state.
    fn round(&self, state: &str) -> blake3::Hash {
        self.0.clone().update(state.as_bytes()).finalize()
    }
}

impl Gateway {
    /// `current` gives the verdict, and what to call, as of now. The error is the refusal.
    pub(super) async fn consent<T>(
        &self,
        call: &mut Call,
        tool: &str,
        arguments: String,
        current: impl Fn() -> Option<(Verdict, T)>,
    ) -> Result<(T, Option<Consent>), String> {
        let profile = call.caller.identity.profile.clone().unwrap_or_default();
        let refusal = |why: &str| refusal(tool, why);
        let judge = || match current() {
            None => Err(refusal("it is no longer available")),
            Some((Verdict::Allow, target)) => Ok((target, false)),
            Some((Verdict::Ask | Verdict::Deny, target))
                if self.approvals.has_rule(&profile, tool) =>
            {
                Ok((target, false))
            }
            Some((Verdict::Ask, target)) => Ok((target, true)),
            Some((verdict, _)) => Err(refusal(&denial(&verdict, tool, &profile))),
        };
        let (target, must_ask) = judge()?;
        if !must_ask {
            return Ok((target, None));
        }
        let mut consent = Consent(blake3::Hasher::new());
        consent
            .0
            .update(serde_json::json!([call.caller.id, tool]).to_string().as_bytes())
            .update(arguments.as_bytes());
        let goes_on = call.answer.as_ref().and_then(|it| Some(consent.round(it.state.as_ref()?)));
        if goes_on.is_some_and(|round| self.approvals.take_unfinished(round)) {
            return Ok((target, Some(consent)));
        }
        // The operator is shown the arguments alone, so nothing else may go with them.
        call.answer = None;
        drop(target);
        let _waiting = call.chain.as_ref().map(Chain::wait);
        self.approvals
            .ask(&call.caller, &profile, [tool; 2], arguments)
            .await
            .map_err(|why| refusal(&why))?;
        // Rights and sources may have changed during the wait.
        Ok((judge()?.0, Some(consent)))
    }

    /// An approved call that asks its client a question need not be approved again with the answer.
    pub(super) fn conclude<T>(
        &self,
        step: &mut Result<Step<T>, ErrorData>,
        consent: Option<Consent>,
        is_error: impl Fn(&T) -> bool,
    ) -> Ending {
        match step {
            Ok(Step::Done(result)) if !is_error(result) => Ending::Ok,
            Ok(Step::Asks(question)) => {
                // A state reaches the client only under seal, and so cannot be made up.
                if let Some(consent) = consent {
                    let state = question.state.get_or_insert_with(|| NO_STATE.to_owned());
                    self.approvals.note_unfinished(consent.round(state));
                }
                Ending::Question
            }
            _ => Ending::Error,
        }
    }

    /// Whether the caller could make this call without anyone being asked.
    pub fn allows(&self, caller: &super::Caller, tool: &str) -> bool {
        match self.map(caller).ok().and_then(|map| map.judge(tool)) {
            Some(Verdict::Allow) => true,
            Some(Verdict::Ask | Verdict::Deny) => {
                caller.identity.profile.as_ref().is_some_and(|it| self.approvals.has_rule(it, tool))
            }
            Some(Verdict::Forbid(_)) | None => false,
        }
    }
}

pub fn refusal(tool: &str, why: &str) -> String {
    format!("the call to `{tool}` was denied and did not run: {why}")
}

/// `rule` is the pattern that would allow the call.
pub fn denial(verdict: &Verdict, rule: &str, profile: &Name) -> String {
    match verdict {
        Verdict::Forbid(pattern) => {
            format!("auto_deny under [profiles.{profile}] has \"{pattern}\"")
        }
        _ => format!(
            "[profiles.{profile}] has otherwise = \"deny\". The operator can add \"{rule}\" to its auto_approve"
        ),
    }
}
