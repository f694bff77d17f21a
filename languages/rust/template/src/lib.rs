use pegboard_sdk::{plugin, tool};

plugin!(greet);

/// Greets someone by name.
#[tool(read_only)]
fn greet(
    /// Who to greet.
    name: &str,
) -> String {
    format!("Hello, {name}!")
}

#[test]
fn greets_by_name() {
    assert_eq!(greet("Ada"), "Hello, Ada!");
}
