//! Reads the comments section of a Backlog.md task, in both of its forms.

#[derive(Default)]
pub struct Comment<'a> {
    pub author: &'a str,
    pub created: &'a str,
    pub lines: Vec<&'a str>,
}

const OLDER_BEGIN: &str = "<!-- COMMENT:BEGIN -->";
const OLDER_END: &str = "<!-- COMMENT:END -->";

pub fn parse<'a>(lines: &[&'a str]) -> Vec<Comment<'a>> {
    let mut comments = Vec::new();
    if lines.iter().any(|line| line.trim() == OLDER_BEGIN) {
        // Between two markers: a header, a blank line, the text.
        for block in lines.split(|line| matches!(line.trim(), OLDER_BEGIN | OLDER_END)) {
            let length = block
                .iter()
                .take_while(|line| line.trim().is_empty() || header_field(line).is_some())
                .count();
            comments.push(Comment::new(&block[..length], &block[length..]));
        }
    } else {
        // A header, `---`, the text, `---`.
        let mut parts = lines.split(|line| line.trim() == "---");
        while let Some(header) = parts.next() {
            comments.push(Comment::new(header, parts.next().unwrap_or_default()));
        }
    }
    comments.retain(|comment| comment.lines.iter().any(|line| !line.trim().is_empty()));
    comments
}

impl<'a> Comment<'a> {
    fn new(header: &[&'a str], text: &[&'a str]) -> Self {
        let mut comment = Self::default();
        for line in header {
            match header_field(line) {
                Some(("author", author)) if comment.author.is_empty() => comment.author = author,
                Some(("created", created)) if comment.created.is_empty() => {
                    comment.created = created
                }
                Some(("index", _)) => {}
                // Hand edits leave text here, which must not be lost.
                _ => comment.lines.push(line),
            }
        }
        comment.lines.extend(text);
        comment
    }
}

fn header_field(line: &str) -> Option<(&str, &str)> {
    line.split_once(':').filter(|(name, _)| matches!(*name, "author" | "created" | "index"))
}
