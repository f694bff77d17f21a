//! Matches shell commands.
//!
//! To allow, it reads a small part of the shell's language exactly, and gives up on the rest. To
//! deny, it ignores quoting and takes any word for the start of a command, since `sudo`, `xargs`
//! and `sh -c` all make it one.

/// Redirections that touch no file.
const HARMLESS: &[&str] = &["2>&1", ">&2", "2>/dev/null", ">/dev/null", "> /dev/null"];
/// Commands that do not run their arguments.
const INERT: &[&str] = &["cat ", "cd ", "echo ", "git add ", "git commit ", "grep ", "ls "];
/// Searching a longer stretch without a separator could take minutes, so it counts as caught.
const LONGEST_SEARCHED: usize = 32 * 1024;

pub struct Command {
    text: String,
    /// The commands of a list or pipeline, if it is nothing more than that.
    parts: Option<Vec<String>>,
}

impl Command {
    pub fn posix(text: &str) -> Self {
        Self { text: text.to_owned(), parts: plain_parts(text) }
    }

    /// For a shell with another grammar.
    pub fn foreign(text: &str) -> Self {
        Self { text: text.to_owned(), parts: None }
    }

    pub fn is_covered_by(&self, details: &[&str]) -> bool {
        let mut globs: Vec<_> = details.iter().map(|it| Glob::parse(it)).collect();
        if globs.iter().any(|it| it.exact() == Some(&self.text)) {
            return true;
        }
        let Some(parts @ [first, ..]) = self.parts.as_deref() else { return false };
        // An approval of `a` is not one of `a; a` or `a &`.
        if parts.iter().all(|it| it == first) {
            globs.retain(|it| it.exact().is_none());
        }
        parts.iter().all(|part| globs.iter().any(|it| it.covers(part)))
    }

    pub fn is_caught_by(&self, detail: &str) -> bool {
        let glob = Glob::parse(detail);
        let is_within = |text: &str| readings(text).iter().any(|it| glob.is_within(it));
        if glob.matches(&self.text) {
            return true;
        }
        let Some(parts) = &self.parts else {
            let is_computed = |it: &String| program_of(it).contains('$');
            return readings(&self.text).iter().any(is_computed) || is_within(&self.text);
        };
        // What is piped may be run, as in `echo … | sh`.
        let is_piped = self.text.replace("||", "").contains('|');
        parts.iter().any(|part| {
            let is_inert = !is_piped && INERT.iter().any(|it| part.starts_with(it));
            let program = program_of(part);
            let is_computed = program != "[" && program.contains(['*', '?', '[']);
            let is_at_start = readings(part).first().is_some_and(|it| glob.starts(it));
            is_computed || glob.matches(part) || is_at_start || (!is_inert && is_within(part))
        })
    }

    pub fn as_detail(&self) -> String {
        self.text.replace('\\', r"\\").replace('*', r"\*")
    }
}

/// `None` if it holds a substitution, a variable, a redirection, a subshell or a comment.
fn plain_parts(text: &str) -> Option<Vec<String>> {
    let mut parts = vec![String::new()];
    let mut quote = None;
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let part = parts.last_mut()?;
        let starts_word = quote.is_none() && (part.is_empty() || part.ends_with([' ', '\t']));
        if starts_word && let Some(after) = after_harmless_redirection(rest) {
            rest = after;
            continue;
        }
        rest = &rest[c.len_utf8()..];
        match (quote, c) {
            _ if c.is_control() && c != '\n' && c != '\t' => return None,
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`') | (None, '<' | '>' | '(' | ')') => return None,
            (None, '#') if starts_word => return None,
            (_, '\\') => {
                let escaped = rest.chars().next().filter(|it| !it.is_control())?;
                rest = &rest[escaped.len_utf8()..];
                part.extend([c, escaped]);
                continue;
            }
            (None, '\'' | '"') => quote = Some(c),
            (None, ';' | '&' | '|' | '\n') => {
                parts.push(String::new());
                continue;
            }
            _ => {}
        }
        part.push(c);
    }
    let parts = parts.iter().map(|it| it.trim_matches([' ', '\t']).to_owned());
    quote.is_none().then(|| parts.filter(|it| !it.is_empty()).collect())
}

fn after_harmless_redirection(text: &str) -> Option<&str> {
    let after = HARMLESS.iter().find_map(|it| text.strip_prefix(it))?;
    (after.is_empty() || after.starts_with([' ', ';', '&', '|', '\n'])).then_some(after)
}

/// Each stretch between separators as bare words: once without its redirections, and once with.
fn readings(text: &str) -> Vec<String> {
    let text = text.replace("\\\n", "").replace(['\'', '"', '\\'], "").replace('`', " $;");
    let text = text.replace(">&", ">").replace("&>", ">").replace(['{', '}', ','], " ");
    let mut readings = Vec::new();
    for stretch in text.split([';', '&', '|', '\n', '(', ')']) {
        let mut words = stretch.split_whitespace();
        let mut kept = Vec::new();
        while let Some(word) = words.next() {
            let before = word.split(['<', '>']).next().unwrap_or(word);
            if before == word || !before.chars().all(|c| c.is_ascii_digit()) {
                kept.push(before);
            }
            if word.ends_with(['<', '>']) {
                words.next();
            }
        }
        readings.push(kept.join(" "));
        if stretch.contains(['<', '>']) {
            let spaced = stretch.replace(['<', '>'], " ");
            readings.push(spaced.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }
    readings
}

/// The name of what a command runs, without its folder.
fn program_of(command: &str) -> &str {
    let word = command.split_whitespace().find(|it| !it.contains('=')).unwrap_or("");
    word.rsplit('/').next().unwrap_or(word)
}

/// A pattern for one command. `*` is any text, and `\*` and `\\` are those characters.
struct Glob {
    /// The text around each `*`.
    pieces: Vec<String>,
    /// It ended in `:*` or ` *`, so any arguments may follow, or none.
    takes_arguments: bool,
}

impl Glob {
    fn parse(detail: &str) -> Self {
        let prefix = detail.strip_suffix(":*").or(detail.strip_suffix(" *"));
        let mut pieces = Vec::new();
        let mut piece = String::new();
        let mut chars = prefix.unwrap_or(detail).chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '*' => pieces.push(std::mem::take(&mut piece)),
                '\\' => piece.push(chars.next_if(|it| matches!(it, '*' | '\\')).unwrap_or(c)),
                _ => piece.push(c),
            }
        }
        pieces.push(piece);
        Self { pieces, takes_arguments: prefix.is_some() }
    }

    fn exact(&self) -> Option<&String> {
        self.pieces.first().filter(|_| self.pieces.len() == 1 && !self.takes_arguments)
    }

    fn covers(&self, part: &str) -> bool {
        // `cargo*` must not take `cargo=1 rm` for a use of cargo.
        let assigns = part.split([' ', '\t']).next().is_some_and(|it| it.contains('='));
        self.matches(part) && (!assigns || self.pieces[0].contains('='))
    }

    fn matches(&self, text: &str) -> bool {
        matches_up_to(&self.pieces, text, if self.takes_arguments { &[' '] } else { &[] })
    }

    /// Whether the words start with such a command, whatever follows it.
    fn starts(&self, words: &str) -> bool {
        let ends = &[' ', ':'];
        if matches_up_to(&self.pieces, words, ends) {
            return true;
        }
        // Options may come before a subcommand, as in `git -C repo push`.
        self.pieces[0].split_once(' ').is_some_and(|(program, rest)| {
            let start = [format!("{program} -"), format!(" {rest}")];
            matches_up_to(&[&start, &self.pieces[1..]].concat(), words, ends)
        })
    }

    fn is_within(&self, words: &str) -> bool {
        let mut later = words.match_indices([' ', '/', '=']).map(|(at, _)| &words[at + 1..]);
        words.len() > LONGEST_SEARCHED || self.starts(words) || later.any(|it| self.starts(it))
    }
}

/// Whether the pieces match all of the text, or all of it before one of `ends`.
fn matches_up_to(pieces: &[String], text: &str, ends: &[char]) -> bool {
    let [first, later @ ..] = pieces else { return false };
    let Some(rest) = text.strip_prefix(first.as_str()) else { return false };
    let [middle @ .., last] = later else { return rest.is_empty() || rest.starts_with(ends) };
    let rest = middle.iter().try_fold(rest, |rest, it| Some(rest.split_once(it.as_str())?.1));
    rest.is_some_and(|rest| {
        rest.ends_with(last) || rest.match_indices(ends).any(|(at, _)| rest[..at].ends_with(last))
    })
}
