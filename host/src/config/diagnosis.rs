//! Words a config error for the operator. The line is named but never quoted, and neither is a
//! string value, because either may hold a secret and the message is logged.

pub fn explain(text: &str, error: &toml::de::Error, path: &str) -> String {
    let message = error.message().trim();
    let message = with_nearest(message)
        .or_else(|| without_value(message))
        .unwrap_or_else(|| message.to_owned());
    at(text, error.span().map_or(0, |span| span.start), path, &message)
}

/// A value that is wrong only together with others.
pub struct Conflict {
    pub path: Vec<String>,
    pub message: String,
}

impl Conflict {
    pub fn new(path: &[&str], message: impl Into<String>) -> Self {
        Self { path: path.iter().map(|it| it.to_string()).collect(), message: message.into() }
    }

    pub fn explain(&self, text: &str) -> String {
        let document = toml_edit::Document::parse(text).ok();
        let item = self
            .path
            .iter()
            .fold(document.as_ref().map(|it| it.as_item()), |item, name| item?.get(name));
        let start = item.and_then(|it| it.span()).map_or(0, |span| span.start);
        at(text, start, &self.path.join("."), &self.message)
    }
}

fn at(text: &str, offset: usize, path: &str, message: &str) -> String {
    let before = text.as_bytes().get(..offset).unwrap_or_default();
    let line = memchr::memchr_iter(b'\n', before).count() + 1;
    let place = if path.len() > 1 { format!(" ({path})") } else { String::new() };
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
