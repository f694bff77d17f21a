//! Reads the clients' variables and writes pegboard's.

use super::layout::Dialect;

/// The editors' variables that only a running editor can fill in.
const EDITOR_STATE: [&str; 8] = [
    "execPath",
    "file",
    "fileBasename",
    "fileDirname",
    "fileWorkspaceFolder",
    "lineNumber",
    "relativeFile",
    "selectedText",
];

/// A part of a string in a client's file.
pub enum Token<'a> {
    Text(&'a str),
    Environment {
        name: &'a str,
        default: Option<&'a str>,
    },
    /// `${NAME}` or `$NAME`, which a shell understands too.
    Plain(&'a str),
    Input(&'a str),
    Project,
    ProjectName,
    NamedFolder(&'a str),
    /// Starts like a variable, but is none that pegboard has.
    Unknown(&'a str),
}

/// A part of a string in pegboard's config.
pub enum Piece {
    Text(String),
    Secret { name: String, default: Option<String> },
}

pub fn tokens(mut text: &str, dialect: Dialect) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(start) = text.find('$') {
        tokens.push(Token::Text(&text[..start]));
        let (token, length) = after_dollar(&text[start..], dialect);
        tokens.push(token);
        text = &text[start + length..];
    }
    tokens.push(Token::Text(text));
    tokens
}

pub fn render(pieces: &[Piece]) -> String {
    let render = |piece: &Piece| match piece {
        Piece::Text(text) => text.replace("${", "$${"),
        Piece::Secret { name, default: None } => format!("${{{name}}}"),
        Piece::Secret { name, default: Some(default) } => format!("${{{name}:-{default}}}"),
    };
    pieces.iter().map(render).collect()
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && leading_name(text) == text
}

pub fn leading_name(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// The token that `text` starts with, and its length.
fn after_dollar(text: &str, dialect: Dialect) -> (Token<'_>, usize) {
    let rest = &text[1..];
    // pegboard cannot write a `$` straight before a variable, so this stays text.
    if rest.starts_with('$') {
        return (Token::Text("$$"), 2);
    }
    let Some(inside) = rest.strip_prefix('{') else {
        let name = leading_name(rest);
        if dialect == Dialect::Gemini && is_name(name) {
            return (plain(name), 1 + name.len());
        }
        return (Token::Text("$"), 1);
    };
    let end = inside.find(['{', '}']).filter(|&end| inside[end..].starts_with('}'));
    let known = end.filter(|_| dialect != Dialect::Codex).and_then(|end| braced(&inside[..end]));
    let length = end.map_or(2, |end| end + 3);
    (known.unwrap_or(Token::Unknown(&text[..length])), length)
}

fn braced(inside: &str) -> Option<Token<'_>> {
    if let Some(id) = inside.strip_prefix("input:") {
        return Some(Token::Input(id));
    }
    if let Some(name) = inside.strip_prefix("workspaceFolder:") {
        return Some(Token::NamedFolder(name));
    }
    Some(match inside {
        "workspaceFolder" | "workspaceRoot" | "cwd" => Token::Project,
        "workspaceFolderBasename" => Token::ProjectName,
        "userHome" => environment("HOME", None),
        "pathSeparator" | "/" => Token::Text("/"),
        _ if EDITOR_STATE.contains(&inside) => return None,
        _ if is_name(inside) => plain(inside),
        _ => {
            let inside = inside.strip_prefix("env:").unwrap_or(inside);
            let split = inside.split_once(":-");
            let (name, default) = split.map_or((inside, None), |(name, it)| (name, Some(it)));
            is_name(name).then(|| environment(name, default))?
        }
    })
}

fn plain(name: &str) -> Token<'_> {
    match environment(name, None) {
        Token::Environment { .. } => Token::Plain(name),
        project => project,
    }
}

/// The host's environment would give these its own folder, or nothing.
fn environment<'a>(name: &'a str, default: Option<&'a str>) -> Token<'a> {
    match name {
        "PWD" | "CLAUDE_PROJECT_DIR" => Token::Project,
        _ => Token::Environment { name, default },
    }
}
