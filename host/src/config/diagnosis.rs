//! Words a config error for the operator. The line is named but never quoted, and neither is a
//! string value, because either may hold a secret and the message is logged.

pub fn explain(text: &str, error: &toml::de::Error, path: &str) -> String {
    let before =
        error.span().and_then(|span| text.as_bytes().get(..span.start)).unwrap_or_default();
    let line = memchr::memchr_iter(b'\n', before).count() + 1;
    let place = if path.len() > 1 { format!(" ({path})") } else { String::new() };
    let message = error.message().trim();
    let message = with_nearest(message)
        .or_else(|| without_value(message))
        .unwrap_or_else(|| message.to_owned());
    format!("line {line}{place}: {message}")
}

/// serde says "unknown field `a`, expected one of `b`, `c`".
fn with_nearest(message: &str) -> Option<String> {
    let (unknown, valid) = message.strip_prefix("unknown ")?.rsplit_once("`, expected ")?;
    let (_, given) = unknown.split_once('`')?;
    let names = valid.split('`').skip(1).step_by(2);
    let nearest =
        names.min_by_key(|name| strsim::damerau_levenshtein(name, &given.to_lowercase()))?;
    let what =
        if unknown.starts_with("field") { format!("field `{given}`") } else { "value".to_owned() };
    Some(format!("unknown {what}; did you mean `{nearest}`? Expected {valid}"))
}

fn without_value(message: &str) -> Option<String> {
    let (_, expected) =
        message.strip_prefix("invalid type: string ")?.rsplit_once(", expected ")?;
    Some(format!("found a string, expected {expected}"))
}
