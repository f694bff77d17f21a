use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use pegboard_sdk::{Content, Context, Result, ensure};
use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Find,
    Count,
    Replace,
}

/// Finds, counts or replaces the matches of a regular expression.
/// `find` returns {total, matches: [{text, line, groups}]}, `count` a number, `replace` the new text.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn regex(
    /// Rust syntax: no look-around or backreferences. Start with (?i) to ignore case, (?m) for ^ and $ on each line.
    pattern: &str,
    text: &str,
    /// Omitted, it is `replace` if there is a replacement, else `find`.
    action: Option<Action>,
    /// $1 or ${name} inserts a group, and $$ a dollar sign.
    replacement: Option<String>,
    /// The most matches to list (default 100) or to replace (default all).
    limit: Option<usize>,
) -> Result<Content> {
    let regex = compiled(pattern)?;
    let implied = if replacement.is_some() { Action::Replace } else { Action::Find };
    match action.unwrap_or(implied) {
        Action::Find => Content::json(&find(&regex, text, limit.unwrap_or(100))),
        Action::Count => Content::json(&regex.find_iter(text).count()),
        Action::Replace => {
            let replacement =
                replacement.context("`replace` needs a `replacement`; \"\" deletes the matches")?;
            check_groups(&regex, &replacement)?;
            Ok(match limit {
                Some(0) => text.into(),
                _ => regex.replacen(text, limit.unwrap_or(0), &replacement).into_owned().into(),
            })
        }
    }
}

/// Compiling costs far more than matching, and callers repeat their last pattern.
fn compiled(pattern: &str) -> Result<Rc<Regex>> {
    thread_local!(static LAST: RefCell<Option<Rc<Regex>>> = const { RefCell::new(None) });
    LAST.with_borrow_mut(|last| match last {
        Some(regex) if regex.as_str() == pattern => Ok(regex.clone()),
        _ => {
            let regex =
                RegexBuilder::new(pattern).crlf(true).build().context("`pattern` is not valid")?;
            Ok(last.insert(Rc::new(regex)).clone())
        }
    })
}

#[derive(Serialize)]
struct Found<'a> {
    total: usize,
    matches: Vec<Match<'a>>,
}

#[derive(Serialize)]
struct Match<'a> {
    text: &'a str,
    line: usize,
    /// By name, or by number where a group has none.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    groups: BTreeMap<String, Option<&'a str>>,
}

fn find<'a>(regex: &Regex, text: &'a str, limit: usize) -> Found<'a> {
    let (mut line, mut counted) = (1, 0);
    let matches = regex.captures_iter(text).take(limit).map(|captures| {
        let whole = captures.get_match();
        line += text[counted..whole.start()].matches('\n').count();
        counted = whole.start();
        let groups = regex.capture_names().zip(captures.iter()).enumerate().skip(1);
        let groups = groups.map(|(number, (name, group))| {
            (name.map_or_else(|| number.to_string(), str::to_owned), group.map(|it| it.as_str()))
        });
        Match { text: whole.as_str(), line, groups: groups.collect() }
    });
    let matches: Vec<_> = matches.collect();
    let total = if matches.len() < limit { matches.len() } else { regex.find_iter(text).count() };
    Found { total, matches }
}

/// The library reads `$1st` as a group named `1st` and silently inserts nothing for it.
fn check_groups(regex: &Regex, replacement: &str) -> Result<()> {
    for after_dollar in replacement.replace("$$", " ").split('$').skip(1) {
        let name = match after_dollar.strip_prefix('{') {
            Some(braced) => braced.split_once('}').map(|(name, _)| name),
            None => after_dollar.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next(),
        };
        let Some(name) = name.filter(|name| !name.is_empty()) else { continue };
        let exists = match name.parse::<usize>() {
            Ok(number) => number < regex.captures_len(),
            Err(_) => regex.capture_names().flatten().any(|group| group == name),
        };
        ensure!(
            exists,
            "`pattern` has no group `{name}`; write ${{1}}x for group 1 followed by x, and $$ for a dollar sign"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replace(
        pattern: &str,
        text: &str,
        replacement: &str,
        limit: Option<usize>,
    ) -> Result<Content> {
        regex(pattern, text, None, Some(replacement.into()), limit)
    }

    #[test]
    fn find_gives_lines_groups_and_the_total_past_the_limit() {
        let found = regex(r"(?<key>\w)=(\d)", "a=1\n\nb=2 c=3", None, None, Some(2)).unwrap();
        let first = r#"{"text":"a=1","line":1,"groups":{"2":"1","key":"a"}}"#;
        let second = r#"{"text":"b=2","line":3,"groups":{"2":"2","key":"b"}}"#;
        assert_eq!(found, Content::Json(format!(r#"{{"total":3,"matches":[{first},{second}]}}"#)));
    }

    #[test]
    fn line_anchors_work_with_windows_line_ends() {
        let count = regex(r"(?m)^\d$", "1\r\n2\r\n", Some(Action::Count), None, None).unwrap();
        assert_eq!(count, Content::Json("2".into()));
    }

    #[test]
    fn replace_honours_groups_and_the_limit() {
        assert_eq!(replace(r"(\d)", "1 2 3", "${1}x$$", None).unwrap(), "1x$ 2x$ 3x$".into());
        assert_eq!(replace(r"\d", "1 2 3", "-", Some(2)).unwrap(), "- - 3".into());
        assert_eq!(replace(r"\d", "1 2 3", "-", Some(0)).unwrap(), "1 2 3".into());
    }

    #[test]
    fn a_reference_to_a_missing_group_is_an_error() {
        for replacement in ["$1st", "$2", "${name}"] {
            let error = replace(r"(\d)", "1", replacement, None).unwrap_err();
            assert!(error.to_string().contains("has no group"), "{replacement}");
        }
    }
}
