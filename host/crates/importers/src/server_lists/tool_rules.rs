//! Words the profile lines that restore a client's rules for a server's tools.

use super::draft::Draft;
use super::fields;

pub fn report(draft: &mut Draft) {
    let mut take = |names: &[&str]| draft.fields.take(names, fields::texts);
    let only = take(&["enabled_tools", "includeTools", "tools"]).filter(|tools| *tools != ["*"]);
    let never = take(&["disabled_tools", "excludeTools", "disabledTools"]).unwrap_or_default();
    let mut approved = take(&["autoApprove", "alwaysAllow"]).unwrap_or_default();
    if draft.fields.take(&["trust"], fields::flag) == Some(true) {
        approved = vec!["*".to_owned()];
    }

    if let Some(only) = only {
        let line = line("allowed_tools", draft.key(), &only);
        draft.note(format!(
            "Its tools were limited, and now all are offered. To restore that, set {line} in a \
             profile, adding OTHER__* for each other source."
        ));
    }
    if !never.is_empty() {
        let line = line("auto_deny", draft.key(), &never);
        draft.note(format!(
            "Some tools were switched off, and now are on. To restore that, set {line} in a profile."
        ));
    }
    if !approved.is_empty() {
        let line = line("auto_approve", draft.key(), &approved);
        draft.note(format!(
            "Approvals are not carried over. To restore them, set {line} in a profile."
        ));
    }
}

fn line(setting: &str, key: &str, tools: &[String]) -> String {
    let patterns: Vec<_> = tools.iter().map(|tool| format!("{key}__{tool}")).collect();
    format!("`{setting} = {}`", toml::Value::from(patterns))
}
