//! Markdown from agents. Only the parser's own elements get through: HTML becomes text, an image
//! becomes a link, and a link leads to the web or nowhere.

use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

use super::widgets::verbatim;
use crate::terminal::escape_in_json;

/// Past any of these a text is shown as it is, since a page is rendered again at every change.
const MAX_PARSED: usize = 256 << 10;
const MAX_EVENTS: usize = 20_000;
const MAX_DEPTH: usize = 32;
/// Of the language after a code fence.
const MAX_LANGUAGE: usize = 16;
const SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

/// An agent reads the source, so where Markdown would leave words out, the source is shown too.
pub fn render(text: &str) -> Markup {
    let source = || verbatim(&escape_in_json(text, is_invisible));
    let Some(events) = parse(text) else { return source() };
    let hides = text.contains(is_invisible) || leaves_words_out(text, &events);
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, harmless(events.into_iter().map(|(it, _)| it)));
    html! {
        .markdown { (PreEscaped(rendered)) }
        @if hides { details open { summary { "Agents read this source, which has more than shows above" } (source()) } }
    }
}

/// Tags, and marks that reorder text.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{e0000}'..='\u{e0fff}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn parse(text: &str) -> Option<Vec<(Event<'_>, Range<usize>)>> {
    if text.len() > MAX_PARSED {
        return None;
    }
    // A table's short rows are filled up, so a few bytes can spell very many cells.
    let widest = text.lines().map(|line| line.matches('|').count()).max().unwrap_or_default();
    let mut options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    options.set(Options::ENABLE_TABLES, widest * text.lines().count() <= text.len());
    let (mut events, mut depth) = (Vec::new(), 0_usize);
    for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH || events.len() == MAX_EVENTS {
            return None;
        }
        events.push((event, range));
    }
    Some(events)
}

fn leaves_words_out(text: &str, events: &[(Event, Range<usize>)]) -> bool {
    let mut is_shown = vec![false; text.len()];
    for (event, range) in events {
        let within = |part: &str| {
            text[range.clone()].find(part).map(|at| range.start + at..range.start + at + part.len())
        };
        let shown = match event {
            Event::Start(
                Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. },
            ) => within(dest_url).filter(|_| is_safe(*link_type, dest_url)),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                info.split(' ').next().filter(|it| it.len() <= MAX_LANGUAGE).and_then(within)
            }
            Event::Start(_) | Event::End(_) => None,
            _ => Some(range.clone()),
        };
        is_shown[shown.unwrap_or_default()].fill(true);
    }
    text.char_indices().any(|(at, character)| character.is_alphabetic() && !is_shown[at])
}

fn is_safe(link_type: LinkType, url: &str) -> bool {
    link_type == LinkType::Email
        || SCHEMES
            .iter()
            .any(|it| url.get(..it.len()).is_some_and(|start| start.eq_ignore_ascii_case(it)))
}

fn harmless<'a>(events: impl Iterator<Item = Event<'a>>) -> impl Iterator<Item = Event<'a>> {
    // For each open link or image, whether it was kept.
    let mut links = Vec::new();
    events.filter_map(move |event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            Event::TaskListMarker(is_done) => Event::Text(if is_done { "☑ " } else { "☐ " }.into()),
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(
                Tag::Link { link_type, dest_url, title, id }
                | Tag::Image { link_type, dest_url, title, id },
            ) => {
                let is_kept = is_safe(link_type, &dest_url) && links.is_empty();
                links.push(is_kept);
                is_kept.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))?
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                links.pop()?.then_some(Event::End(TagEnd::Link))?
            }
            // Alignment would be an inline style, which the page's policy forbids.
            Event::Start(Tag::Table(_)) => Event::Start(Tag::Table(Vec::new())),
            // The page's own headings come first.
            Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
                level: demoted(level),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(demoted(level))),
            other => other,
        })
    })
}

fn demoted(level: HeadingLevel) -> HeadingLevel {
    if level <= HeadingLevel::H2 { HeadingLevel::H3 } else { HeadingLevel::H4 }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_safe_elements_get_through() {
        for (markdown, expected) in [
            ("a <img src=x onerror=y>", "<p>a &lt;img src=x onerror=y&gt;</p>"),
            ("<script>x</script>", "<pre><code>&lt;script&gt;x&lt;/script&gt;</code></pre>"),
            (
                "![cat](https://a.example/c.png)",
                r#"<p><a href="https://a.example/c.png">cat</a></p>"#,
            ),
            ("[a](JavaScript:x) [b](/sign-in) [c](data:text/html,x)", "<p>a b c</p>"),
            (
                "[![a](https://a.example)](https://b.example)",
                r#"<p><a href="https://b.example">a</a></p>"#,
            ),
            (
                r#"[a](https://a.example/"x=y '" z=1')"#,
                r#"<p><a href="https://a.example/%22x=y" title="&quot; z=1">a</a></p>"#,
            ),
            ("# a\n- [x] b", "<h3>a</h3><ul><li>☑ b</li></ul>"),
        ] {
            let rendered = super::render(markdown).into_string().replace('\n', "");
            assert!(
                rendered.starts_with(&format!(r#"<div class="markdown">{expected}</div>"#)),
                "{rendered}"
            );
        }
    }

    #[test]
    fn the_source_is_shown_where_words_would_be_left_out() {
        for (markdown, hides) in [
            ("[//]: # (also this)", true),
            ("```sh also this\nls\n```", true),
            ("|a|\n|-|\n|b|also this|", true),
            ("[a](https://a.example \"also this\")", true),
            ("a\u{e0041}", true),
            (
                "# A\n1. [b](https://a.example) &amp; `c`\n- [x] d\n\n```rust\ne\n```\n\n|f|\n|-|\n|g|",
                false,
            ),
        ] {
            assert_eq!(
                super::render(markdown).into_string().contains("<details"),
                hides,
                "{markdown}"
            );
        }
    }

    #[test]
    fn a_short_text_cannot_make_a_vast_page() {
        let table = format!("|{}\n|{}\n{}", "a|".repeat(512), "-|".repeat(512), "b\n".repeat(512));
        for markdown in [table, ">".repeat(100_000), "*a* ".repeat(50_000)] {
            assert!(super::render(&markdown).into_string().len() < 5 * markdown.len());
        }
    }
}
