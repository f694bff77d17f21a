//! One server on its way from a client's fields to pegboard's.

use std::collections::HashSet;
use std::ops::Range;

use super::Server;
use super::fields::{self, Fields};
use super::layout::{Dialect, Layout, Listed};
use super::secrets::{self, SecretNames};
use super::variables::{self, Piece, Token};
use crate::notes::printable;

const MAX_NOTE_CHARS: usize = 20_000;

pub struct Draft<'a> {
    pub listed: &'a Listed<'a>,
    pub fields: Fields,
    pub layout: &'a Layout<'a>,
    /// Variables that the server fills in by itself, and that therefore stay as text.
    pub left_to_server: HashSet<String>,
    secret_names: &'a mut SecretNames,
    server: Server,
}

impl<'a> Draft<'a> {
    pub fn new(
        key: String,
        listed: &'a Listed<'a>,
        fields: Fields,
        layout: &'a Layout<'a>,
        secret_names: &'a mut SecretNames,
    ) -> Self {
        let name = listed.name.to_owned();
        let server =
            Server { name, key, entry: toml::Table::new(), secrets: vec![], notes: vec![] };
        Self { listed, fields, layout, left_to_server: HashSet::new(), secret_names, server }
    }

    pub fn key(&self) -> &str {
        &self.server.key
    }

    pub fn set(&mut self, field: &str, value: impl Into<toml::Value>) {
        self.server.entry.insert(field.to_owned(), value.into());
    }

    pub fn note(&mut self, note: impl AsRef<str>) {
        self.server.notes.push(printable(note.as_ref(), MAX_NOTE_CHARS));
    }

    /// `text` as a string for the config. `name` is what the file calls the value.
    pub fn value(&mut self, name: &str, text: &str) -> String {
        let pieces = self.translate(name, text);
        let is_secret = secrets::is_secret(name, text);
        let is_whole = pieces.len() == 1;
        let mut safe = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Text(text) if is_secret => {
                    // Beside a variable, a few characters are only a separator.
                    let range = secrets::after_scheme(&text).filter(|it| is_whole || it.len() > 3);
                    safe.extend(self.hide(&text, range.map(|range| (name, range))));
                }
                Piece::Text(text) => safe.extend(self.hide(&text, secrets::embedded(&text))),
                Piece::Secret { name: variable, default: Some(default) }
                    if !default.is_empty() && is_secret && secrets::is_secret(name, &default)
                        || !secrets::embedded(&default).is_empty() =>
                {
                    self.note(format!(
                        "The default of {variable} is a secret, and now always applies."
                    ));
                    safe.push(self.store(name, &default));
                }
                secret => safe.push(secret),
            }
        }
        variables::render(&safe)
    }

    /// A reference to a variable that a field names, as Codex's do.
    pub fn variable(&mut self, name: &str) -> String {
        variables::render(&[self.reference(name, None)])
    }

    pub fn finish(mut self) -> Server {
        self.convert_switches();
        self.convert_timeouts();
        let remaining: Vec<_> = self.fields.remaining().map(|name| format!("`{name}`")).collect();
        if !remaining.is_empty() {
            self.note(format!("Not carried over: {}.", remaining.join(", ")));
        }
        let mut seen = HashSet::new();
        self.server.notes.retain(|note| seen.insert(note.clone()));
        self.server
    }

    /// Neighbouring texts are joined, so that a `${` is escaped wherever it arises.
    fn translate(&mut self, name: &str, text: &str) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for token in variables::tokens(text, self.layout.dialect) {
            match (self.piece(name, token), pieces.last_mut()) {
                (Piece::Text(text), _) if text.is_empty() => {}
                (Piece::Text(text), Some(Piece::Text(last))) => last.push_str(&text),
                (piece, _) => pieces.push(piece),
            }
        }
        pieces
    }

    fn piece(&mut self, field: &str, token: Token) -> Piece {
        let project = self.listed.project.as_deref();
        let (found, as_written) = match token {
            Token::Text(text) => return Piece::Text(text.to_owned()),
            Token::Plain(name) if self.left_to_server.contains(name) => {
                return Piece::Text(format!("${{{name}}}"));
            }
            Token::Environment { name, default } => return self.reference(name, default),
            Token::Plain(name) => return self.reference(name, None),
            Token::Input(id) => return self.input(id),
            Token::Project if project.is_none() => {
                self.note("The project's folder became `.`, which is each caller's folder.");
                return Piece::Text(".".to_owned());
            }
            Token::Project => (project.map(|path| path.as_os_str()), String::new()),
            Token::ProjectName => {
                (project.and_then(|path| path.file_name()), "${workspaceFolderBasename}".to_owned())
            }
            Token::NamedFolder(name) => {
                let folder = self.layout.folders.iter().find(|(it, _)| it == name);
                (folder.map(|(_, path)| path.as_os_str()), format!("${{workspaceFolder:{name}}}"))
            }
            Token::Unknown(text) => (None, text.to_owned()),
        };
        if found.is_none() {
            self.note(format!("A `${{` in `{field}` stays as text; pegboard does not fill it in."));
        }
        Piece::Text(found.map_or(as_written, |text| text.to_string_lossy().into_owned()))
    }

    fn reference(&mut self, name: &str, default: Option<&str>) -> Piece {
        if default.is_none() && !["HOME", "PATH"].contains(&name) {
            self.note(format!("It needs {name}; run `pegboard secret set {name}`."));
        }
        Piece::Secret { name: name.to_owned(), default: default.map(str::to_owned) }
    }

    fn input(&mut self, id: &str) -> Piece {
        let name = self.secret_names.for_input(id);
        let input = self.layout.inputs.get(id).filter(|input| input["password"] != true);
        let default = input.and_then(|input| fields::text(&input["default"]));
        let default = default.filter(|text| !text.is_empty() && !text.contains(['{', '}']));
        let when = if default.is_some() { "to change its default, " } else { "" };
        self.note(format!(
            "The prompt `{id}` became a secret; {when}run `pegboard secret set {name}`."
        ));
        Piece::Secret { name, default }
    }

    fn hide<'t>(
        &mut self,
        text: &str,
        secrets: impl IntoIterator<Item = (&'t str, Range<usize>)>,
    ) -> Vec<Piece> {
        let mut pieces = Vec::new();
        let mut done = 0;
        for (label, range) in secrets {
            pieces.push(Piece::Text(text[done..range.start].to_owned()));
            done = range.end;
            pieces.push(self.store(label, &text[range]));
        }
        pieces.push(Piece::Text(text[done..].to_owned()));
        pieces
    }

    fn store(&mut self, label: &str, value: &str) -> Piece {
        let name = self.secret_names.fresh(&format!("{}_{label}", self.server.key));
        self.note(format!("A literal value became the secret {name}."));
        self.server.secrets.push((name.clone(), value.to_owned()));
        Piece::Secret { name, default: None }
    }

    fn convert_switches(&mut self) {
        let disabled = self.fields.take(&["disabled"], fields::flag) == Some(true);
        let not_enabled = self.fields.take(&["enabled"], fields::flag) == Some(false);
        if disabled || not_enabled || self.listed.disabled {
            self.set("enabled", false);
            self.note("It was switched off, and stays off.");
        } else if self.listed.disabled_in_some_projects {
            self.note("Some projects had switched it off; here it is on for all.");
        }
    }

    fn convert_timeouts(&mut self) {
        let mut millis = |name, unit| Some(self.fields.take(&[name], fields::positive)? * unit);
        let start =
            millis("startup_timeout_sec", 1e3).or_else(|| millis("startup_timeout_ms", 1.0));
        let (in_seconds, unitless) = (millis("tool_timeout_sec", 1e3), millis("timeout", 1.0));
        // Gemini and Claude Code count milliseconds; lists copied from other clients count seconds.
        let unitless = unitless.map(|number| {
            if number >= 1e3 || self.layout.dialect == Dialect::Gemini {
                return number;
            }
            self.note("`timeout` was read as seconds.");
            number * 1e3
        });
        for (field, millis) in [("timeout", in_seconds.or(unitless)), ("start_timeout", start)] {
            match millis.map(|millis| (millis.round() as u32).max(1)) {
                Some(millis) if millis % 1000 == 0 => {
                    self.set(field, format!("{}s", millis / 1000))
                }
                Some(millis) => self.set(field, format!("{millis}ms")),
                None => {}
            }
        }
    }
}
