//! Splits a whole command line that was saved where only a program belongs.

use std::path::Path;

/// The program and its arguments. A program's path may itself hold spaces.
pub fn split(line: &str, has_args: bool, project: Option<&Path>) -> Vec<String> {
    let line = line.trim();
    let is_file = |path: &str| project.unwrap_or(Path::new("/")).join(path).is_file();
    let mut words = words(line);
    let [first, second, ..] = words.as_slice() else { return words };
    if is_assignment(first) && !needs_shell(&words) {
        words.insert(0, "env".to_owned());
        return words;
    }
    let may_go_on = first.contains(['/', '\\']) && line.starts_with(first) && !is_file(first);
    let goes_on =
        second.contains(['/', '\\']) && !second.starts_with(['-', '/', '.', '~', '$', '@']);
    if is_file(line) || may_go_on && (goes_on || has_args && !second.starts_with('-')) {
        vec![line.to_owned()]
    } else if !has_args && needs_shell(&words) {
        ["sh", "-c", line].map(str::to_owned).into()
    } else {
        words
    }
}

/// Quotes and `${…}` hold a word together. A backslash escapes only a space or
/// a quote, since Windows paths are full of them.
pub fn words(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut in_variable = false;
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        in_variable = (in_variable && c != '}') || (c == '$' && chars.peek() == Some(&'{'));
        match (c, quote) {
            _ if quote == Some(c) => quote = None,
            ('\\', None | Some('"')) => {
                let escaped = chars.next_if(|next| matches!(next, ' ' | '"' | '\''));
                word.get_or_insert_default().push(escaped.unwrap_or(c));
            }
            ('"' | '\'', None) => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (_, None) if c.is_whitespace() && !in_variable => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    words
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| super::variables::is_name(name))
}

fn needs_shell(words: &[String]) -> bool {
    words.iter().any(|word| ["&&", "||", "|", ";"].contains(&&**word) || word.starts_with("2>"))
}
