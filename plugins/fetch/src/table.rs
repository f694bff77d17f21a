//! HTML tables as Markdown. The converter's own handler drops cells from rows that mix `th` and `td`.

use htmd::Element;
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::node::Node;

const MAX_SPAN: usize = 100;

pub fn convert(handlers: &dyn Handlers, table: &Element) -> HandlerResult {
    let text = |node: &Node| handlers.walk_children_content(node, table.context);
    let sections = children(table.node, &["thead", "tbody", "tfoot"]);
    let rows: Vec<Vec<_>> = sections
        .flat_map(|it| children(&it, &["tr"]))
        .map(|it| children(&it, &["th", "td"]).collect())
        .collect();
    let caption: String = children(table.node, &["caption"]).map(|it| text(&it)).collect();
    let mut markdown = format!("\n\n{}\n\n", caption.trim());
    // A table with no headings is most likely there for layout.
    if !rows.iter().flatten().any(|cell| cell.tag_name() == Some("th")) {
        let lines = rows.iter().map(|row| {
            row.iter().map(|it| text(it).trim().to_owned()).collect::<Vec<_>>().join(" | ")
        });
        return (markdown + &lines.collect::<Vec<_>>().join("\n\n") + "\n\n").into();
    }

    // For each column, how many more rows a cell above covers.
    let (mut covered, mut lines) = (Vec::<usize>::new(), Vec::new());
    for row in &rows {
        let mut line = Vec::new();
        for cell in row {
            while covered.get(line.len()).is_some_and(|rows| *rows > 0) {
                line.push(String::new());
            }
            let span = |name| {
                cell.attr(name)
                    .and_then(|it| it.trim().parse().ok())
                    .unwrap_or(1)
                    .clamp(1, MAX_SPAN)
            };
            let (start, end) = (line.len(), line.len() + span("colspan"));
            line.push(
                text(cell)
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" ")
                    .replace("\\|", "|")
                    .replace('|', "\\|"),
            );
            line.resize(end, String::new());
            covered.resize(covered.len().max(end), 0);
            covered[start..end].fill(span("rowspan"));
        }
        covered.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
        lines.push(line);
    }
    if rows[0].iter().any(|cell| cell.tag_name() == Some("td") && cell.first_child().is_some()) {
        lines.insert(0, Vec::new());
    }
    lines[0].resize(covered.len(), String::new());
    lines.insert(1, vec!["---".to_owned(); covered.len()]);
    markdown.extend(lines.iter().map(|line| format!("| {} |\n", line.join(" | "))));
    (markdown + "\n").into()
}

fn children<'a>(
    parent: &Node<'a>,
    tags: &'static [&str],
) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let all = std::iter::successors(parent.first_child(), Node::next_sibling);
    all.filter(|node| node.tag_name().is_some_and(|tag| tags.contains(&tag)))
}
