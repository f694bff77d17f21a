//! Turns HTML into Markdown.

use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use htmd::{Element, HtmlToMarkdown};
use pegboard_sdk::Result;
use pegboard_sdk::http::Url;

/// The converter recurses for each level, on a stack of 1 MiB.
const MAX_DEPTH: usize = 100;
const UNSEEN: [&str; 6] = ["script", "style", "template", "svg", "iframe", "noembed"];

pub fn convert(html: &str, url: &Url) -> Result<String> {
    // Without scripting, what is in <noscript> is parsed as markup.
    let tree = HtmlToMarkdown::builder().scripting_enabled(false).build().html_to_tree(html)?;
    let base = nodes(tree.root())
        .filter(|node| node.tag_name() == Some("base"))
        .find_map(|node| url.join(&node.attr("href")?).ok())
        .unwrap_or_else(|| url.clone());
    let converter = HtmlToMarkdown::builder()
        .options(Options {
            nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
            bullet_list_marker: BulletListMarker::Dash,
            ul_bullet_spacing: 1,
            ol_number_spacing: 1,
            ..Options::default()
        })
        .skip_tags(UNSEEN.to_vec())
        .add_handler(vec!["a", "img"], move |handlers: &dyn Handlers, element: &Element| {
            Some(link(handlers, element, &base))
        })
        .add_handler(vec!["table"], |handlers: &dyn Handlers, table: &Element| {
            Some(crate::table::convert(handlers, table))
        })
        .build();
    Ok(converter.convert(&tree).unwrap_or_else(|_| plain_text(tree.root())))
}

fn link(handlers: &dyn Handlers, element: &Element, base: &Url) -> HandlerResult {
    let (mark, attribute, label) = if element.tag == "img" {
        let alt = element.node.attr("alt");
        ("!", "src", alt.as_deref().unwrap_or_default().replace('[', "\\[").replace(']', "\\]"))
    } else {
        ("", "href", handlers.walk_children_content(element.node, element.context))
    };
    let target = element.node.attr(attribute).and_then(|it| base.join(&it).ok());
    let target = target.filter(|it| !matches!(it.scheme(), "data" | "javascript"));
    let words = label.split_whitespace().collect::<Vec<_>>().join(" ");
    match target {
        Some(target) if !element.context.literal && (element.tag == "img" || !words.is_empty()) => {
            let target = target.as_str().replace('(', "\\(").replace(')', "\\)");
            let space = |is_there| if is_there { " " } else { "" };
            let (before, after) = (space(label.starts_with(' ')), space(label.ends_with(' ')));
            format!("{before}{mark}[{words}]({target}){after}").into()
        }
        _ => label.into(),
    }
}

/// For a page that is too deep to convert.
fn plain_text(root: Node) -> String {
    let texts = nodes(root).filter_map(|node| Some(node.text()?.trim().to_owned()));
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
}

/// The visible nodes in document order, without recursion.
fn nodes(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(root), |node| {
        let is_seen = !node.tag_name().is_some_and(|tag| UNSEEN.contains(&tag));
        node.first_child().filter(|_| is_seen).or_else(|| {
            std::iter::successors(Some(node.clone()), Node::parent).find_map(|it| it.next_sibling())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markdown(html: &str) -> String {
        convert(html, &"https://site.example/a/b".parse().unwrap()).unwrap()
    }

    #[test]
    fn links_become_absolute_and_code_for_the_browser_goes() {
        for (html, expected) in [
            ("<style>p{}</style><h1>Hi</h1><script>go()</script><ul><li>a", "# Hi\n\n- a"),
            ("See<a href=../c> this </a>now", "See [this](https://site.example/c) now"),
            ("<base href=/x/><img src=p.png alt=P>", "![P](https://site.example/x/p.png)"),
            ("<a href='javascript:go()'>Go</a><img src='data:image/png,AA'>", "Go"),
        ] {
            assert_eq!(markdown(html), expected);
        }
    }

    #[test]
    fn every_cell_of_a_table_stays_in_its_column() {
        for (rows, expected) in [
            (
                "<tr><th>Name<td>Fern<tr><th>Age<td>3",
                "|  |  |\n| --- | --- |\n| Name | Fern |\n| Age | 3 |",
            ),
            (
                "<tr><th>A<th>B<tr><th rowspan=2>a<td>1|2<tr><td>3",
                "| A | B |\n| --- | --- |\n| a | 1\\|2 |\n|  | 3 |",
            ),
            ("<tr><td>a<td>b<tr><td>c", "a | b\n\nc"),
        ] {
            assert_eq!(markdown(&format!("<table>{rows}</table>")), expected);
        }
    }

    #[test]
    fn deep_nesting_fits_a_small_stack_and_keeps_its_text() {
        let check = || {
            for tags in ["<div>", "<b>", "<blockquote>", "<ul><li>", "<table><tr><td>"] {
                let levels = (MAX_DEPTH - 2) / tags.replace("<tr>", "<<").matches('<').count();
                assert!(markdown(&format!("{}deep", tags.repeat(levels))).contains("deep"));
            }
            let html = format!("top{}<script>go()</script>deep", "<span>".repeat(20_000));
            assert_eq!(markdown(&html), "top\ndeep");
        };
        std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap();
    }
}
