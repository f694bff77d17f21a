//! Folds a source's many fields into one Markdown text: the main text, then
//! sections under headings, then a list of short facts.

const MAX_FACT_BYTES: usize = 200;

#[derive(Default)]
pub struct Description {
    text: String,
    facts: String,
}

impl Description {
    pub fn new(mut text: String) -> Self {
        text.truncate(text.trim_end().len());
        text.drain(..text.len() - trim_block(&text).len());
        Self { text, facts: String::new() }
    }

    pub fn section(&mut self, heading: &str, text: &str) {
        let text = trim_block(text);
        if !text.is_empty() {
            self.start_block();
            self.text.extend(["## ", heading, "\n\n", text]);
        }
    }

    /// A value that is too long for a list item becomes a section.
    pub fn fact(&mut self, label: &str, value: &str) {
        let line = value.trim();
        if line.len() > MAX_FACT_BYTES || line.contains('\n') {
            self.section(label, value);
        } else if !line.is_empty() {
            self.facts.extend(["\n- ", label, ": ", line]);
        }
    }

    /// Keeps a field of the source under a label made from its name.
    pub fn field(&mut self, name: &str, values: &[String]) {
        let label = label(name);
        let line = values.join(", ");
        if values.len() > 1
            && (line.len() > MAX_FACT_BYTES
                || values.iter().any(|value| value.contains([',', '\n'])))
        {
            self.section(&label, &format!("- {}", values.join("\n- ")));
        } else {
            self.fact(&label, &line);
        }
    }

    pub fn first_line(&self) -> Option<&str> {
        self.text.lines().next()
    }

    pub fn into_markdown(mut self) -> String {
        if !self.facts.is_empty() {
            self.start_block();
            self.text.extend(["## Imported fields\n", &self.facts]);
        }
        self.text
    }

    fn start_block(&mut self) {
        if !self.text.is_empty() {
            self.text.push_str("\n\n");
        }
    }
}

/// Drops surrounding blank lines but keeps the first line's indent, which Markdown reads.
pub fn trim_block(text: &str) -> &str {
    let text = text.trim_end();
    let leading = &text[..text.len() - text.trim_start().len()];
    &text[leading.rfind('\n').map_or(0, |newline| newline + 1)..]
}

/// `external_ref` and `externalRef` both become `External ref`.
fn label(name: &str) -> String {
    let mut label = String::new();
    let mut after_lowercase = false;
    for c in name.trim_start_matches('_').chars() {
        if label.is_empty() {
            label.push(c.to_ascii_uppercase());
        } else if c == '_' {
            label.push(' ');
        } else if after_lowercase && c.is_ascii_uppercase() {
            label.extend([' ', c.to_ascii_lowercase()]);
        } else {
            label.push(c);
        }
        after_lowercase = c.is_ascii_lowercase();
    }
    label
}
