//! Recognises literal secrets, and names them.
//!
//! A harmless value taken for a secret still reaches its server unchanged, so
//! the rules lean towards yes.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value;

use super::variables::leading_name;

const SECRET_PARTS: [&str; 9] = [
    "token",
    "secret",
    "passw",
    "passphrase",
    "credential",
    "cookie",
    "authoriz",
    "authentic",
    "bearer",
];
const SECRET_WORDS: [&str; 9] =
    ["pat", "pass", "pwd", "jwt", "dsn", "sig", "signature", "session", "webhook"];
/// A name that ends so tells where a secret is, or how it is used.
const HARMLESS_LAST_WORDS: [&str; 8] =
    ["file", "path", "dir", "mode", "type", "method", "port", "host"];
const TOKEN_STARTS: [&str; 9] =
    ["ghp_", "gho_", "github_pat_", "glpat-", "sk-", "sk_live_", "xoxb-", "xoxp-", "eyJ"];
const SCHEMES: [&str; 3] = ["bearer ", "basic ", "token "];
const MAX_LABEL_CHARS: usize = 64;

/// Whether the value of a variable, header or option called `name` is a secret.
pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let is_setting =
        ["true", "false", "none", "0", "1"].iter().any(|it| value.eq_ignore_ascii_case(it))
            || (name.ends_with("tokens") && value.parse::<u32>().is_ok())
            || words.clone().next_back().is_some_and(|last| HARMLESS_LAST_WORDS.contains(&last));
    let says_secret = |word: &str| {
        SECRET_WORDS.contains(&word)
            || ["key", "keys", "auth"].iter().any(|end| word.ends_with(end))
    };
    !is_setting && (SECRET_PARTS.iter().any(|part| name.contains(part)) || words.any(says_secret))
}

/// The part of a secret value that follows a scheme such as `Bearer`, if there is any.
pub fn after_scheme(text: &str) -> Option<Range<usize>> {
    let value = text.trim_start();
    let starts = |scheme: &&str| {
        value.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    let rest = SCHEMES.into_iter().find(starts).map_or(text, |scheme| &value[scheme.len()..]);
    rest.contains(|c: char| !c.is_whitespace()).then(|| text.len() - rest.len()..text.len())
}

/// The secrets inside other text, in order and apart, each with a word for what it is.
pub fn embedded(text: &str) -> Vec<(&str, Range<usize>)> {
    if text.len() >= 20 && TOKEN_STARTS.iter().any(|start| text.starts_with(start)) {
        return vec![("token", 0..text.len())];
    }
    let mut found = Vec::new();
    let mut done = 0;
    for (at, sign) in text.match_indices(['=', ':', ' ']) {
        if at < done {
            continue;
        }
        if let Some((label, range)) = secret_after(text, at, sign) {
            done = range.end;
            found.push((label, range));
        }
    }
    found
}

fn secret_after<'a>(text: &'a str, at: usize, sign: &str) -> Option<(&'a str, Range<usize>)> {
    let before = if sign == ":" { text[..at].trim_end_matches('"') } else { &text[..at] };
    let name = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).next()?;
    let rest = &text[at + 1..];
    if sign == ":" && rest.starts_with("//") {
        let authority = rest[2..].split(['/', ' ']).next()?;
        let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
        let start = at + 3 + user.len() + 1;
        return (!password.is_empty()).then_some(("password", start..start + password.len()));
    }
    let is_whole_text = name.len() == at;
    let introduces_value = match sign {
        "=" => true,
        ":" => is_whole_text || before.len() < at,
        _ => name == "Bearer" || name.starts_with("--"),
    };
    if !introduces_value || !is_secret(name, "") {
        return None;
    }
    let rest = rest.trim_start();
    let (start, value) = match rest.chars().next()? {
        quote @ ('"' | '\'') => (text.len() - rest.len() + 1, rest[1..].split(quote).next()?),
        '-' if sign == " " => return None,
        _ if is_whole_text => (text.len() - rest.len(), rest),
        _ => (text.len() - rest.len(), rest.split(['&', ';', ' ', '"', '\'', '#']).next()?),
    };
    let range = after_scheme(value).filter(|_| is_secret(name, value))?;
    let is_variable = value[range.clone()].strip_prefix('$').is_some_and(|name| {
        name.starts_with('{') || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    });
    (!is_variable).then_some((name, start + range.start..start + range.end))
}

/// Hands out names that differ from each other and from those that the file reads.
#[derive(Default)]
pub struct SecretNames {
    taken: HashSet<String>,
    last_numbers: HashMap<String, u32>,
    inputs: HashMap<String, String>,
}

impl SecretNames {
    pub fn avoiding<'a>(definitions: impl Iterator<Item = &'a Value>) -> Self {
        let mut names = Self::default();
        for definition in definitions {
            let text = definition.to_string();
            let variables = text.split('$').skip(1);
            let variables =
                variables.map(|it| it.trim_start_matches('{').trim_start_matches("env:"));
            let forwarded = ["bearer_token_env_var", "env_vars", "env_http_headers"]
                .map(|field| definition[field].to_string());
            let all = variables.chain(forwarded.iter().flat_map(|json| json.split('"')));
            names.taken.extend(all.map(|text| leading_name(text).to_owned()));
        }
        names
    }

    pub fn fresh(&mut self, label: &str) -> String {
        let label: String = label.chars().take(MAX_LABEL_CHARS).collect();
        let words = label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_").to_ascii_uppercase();
        if !stem.starts_with(|c: char| c.is_ascii_uppercase()) {
            stem.insert_str(0, "INPUT_");
        }
        let number = self.last_numbers.entry(stem.clone()).or_insert(1);
        let mut name = stem.clone();
        while !self.taken.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }

    /// Servers that shared a prompt share its secret.
    pub fn for_input(&mut self, id: &str) -> String {
        let name = self.inputs.get(id).cloned().unwrap_or_else(|| self.fresh(id));
        self.inputs.insert(id.to_owned(), name.clone());
        name
    }
}
