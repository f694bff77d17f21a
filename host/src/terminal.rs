//! Text from agents and plugins must not drive the terminal that shows it.

/// Spells out control characters and direction overrides, and keeps line ends and tabs.
pub fn inert(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// As [`inert`], for a table cell or a log line.
pub fn inert_line(text: &str) -> String {
    escape(text, &[])
}

/// The same JSON, with every character that shows as nothing spelled out.
pub fn wholly_visible(json: &str) -> String {
    escape_in_json(json, |it| it.escape_debug().len() > 1)
}

/// Writes the chosen characters beyond ASCII as `\uXXXX`.
pub fn escape_in_json(json: &str, is_chosen: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character.is_ascii() || !is_chosen(character) {
            escaped.push(character);
        } else {
            escaped.extend(
                character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
            );
        }
    }
    escaped
}

fn escape(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        let steers = character.is_control()
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if steers && !kept.contains(&character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}
