//! Markdown from agents. Only the parser's own elements get through: HTML becomes text, an image
//! becomes a link, and a link leads to the web or nowhere.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

/// A longer text is shown as it is, since a page is rendered again at every change.
const MAX_PARSED: usize = 256 << 10;
const SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

pub fn render(text: &str) -> Markup {
    if text.len() > MAX_PARSED {
        return html! { pre { "\n" (text) } };
    }
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    // For each open link or image, whether it was kept.
    let mut links = Vec::new();
    let events = Parser::new_ext(text, options).filter_map(|event| {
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
                let is_safe = link_type == LinkType::Email
                    || SCHEMES.iter().any(|it| {
                        dest_url.get(..it.len()).is_some_and(|start| start.eq_ignore_ascii_case(it))
                    });
                let is_kept = is_safe && links.is_empty();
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
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    html! { .markdown { (PreEscaped(rendered)) } }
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
            assert_eq!(rendered, format!(r#"<div class="markdown">{expected}</div>"#));
        }
    }
}
