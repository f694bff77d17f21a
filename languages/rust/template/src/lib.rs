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

#[cfg(test)]
mod tests {
    use pegboard_sdk::testing::{Host, json};

    #[test]
    fn greets_by_name() {
        let host = Host::new(super::PLUGIN);
        let output = host.call("greet", json!({"name": "Ada"})).unwrap();
        assert_eq!(output.text(), "Hello, Ada!");
    }
}
