use std::time::Duration;

use similar::TextDiff;

/// After this long the search settles for a diff that is right but not the shortest.
const SEARCH_TIME: Duration = Duration::from_secs(2);

/// Compares two texts line by line and returns a unified diff, which is empty if they are equal.
#[pegboard_sdk::tool(read_only, open_world = false)]
fn diff(
    old: &str,
    new: &str,
    /// Unchanged lines to show around each change.
    #[default(3)]
    context: u16,
) -> String {
    // Lines end at `\n` alone, as they do for `patch`. The library also ends one at `\r`, both when
    // it splits and when it prints.
    let old: Vec<&str> = old.split_inclusive('\n').collect();
    let new: Vec<&str> = new.split_inclusive('\n').collect();
    let changes = TextDiff::configure().timeout(SEARCH_TIME).diff_slices(&old, &new);
    let mut hunks = String::new();
    for hunk in changes.unified_diff().context_radius(context.into()).iter_hunks() {
        hunks += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            let end = if change.value().ends_with('\n') {
                ""
            } else {
                "\n\\ No newline at end of file\n"
            };
            hunks.extend([&change.tag().to_string(), change.value(), end]);
        }
    }
    if hunks.is_empty() { hunks } else { format!("--- old\n+++ new\n{hunks}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_changed_lines_with_context() {
        assert_eq!(
            diff("a\nb\nc\nd\n", "a\nb\nx\nd\n", 1),
            "--- old\n+++ new\n@@ -2,3 +2,3 @@\n b\n-c\n+x\n d\n"
        );
    }

    #[test]
    fn equal_texts_give_nothing() {
        assert_eq!(diff("a\n", "a\n", 3), "");
    }

    #[test]
    fn a_missing_last_line_end_is_a_change() {
        assert!(diff("a\n", "a", 3).ends_with("-a\n+a\n\\ No newline at end of file\n"));
        assert_eq!(diff("a\r", "b\r", 3).matches("\r\n\\ No newline").count(), 2);
    }
}
