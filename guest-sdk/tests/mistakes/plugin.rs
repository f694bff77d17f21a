//! Each line that ends in `//~ WORDS` must get one error, with those words.

use std::fs::File;
use std::num::Saturating;

use pegboard_sdk::{Result, plugin, tool};

/// Doc.
#[tool]
fn no_traits(
    _file: File, //~ add `#[derive(serde::Deserialize, schemars::JsonSchema)]`
    _borrowed: &File, //~ `File` cannot be a tool's parameter
    _nested: Vec<File>, //~ `Vec<File>` cannot be a tool's parameter
    _no_schema: Saturating<u8>, //~ must implement `Deserialize` and `JsonSchema`
) {
}

/// Doc.
#[tool]
fn mutable(_text: &mut String) {} //~ use a plain `&` or an owned type

/// Doc.
#[tool]
fn forever(_text: &'static str) {} //~ use a plain `&` or an owned type

/// Doc.
#[tool]
fn inner_reference(_text: Option<&str>) {} //~ use an owned type, as in `Option<String>`

/// Doc.
#[tool]
fn pattern((_x, _y): (u8, u8)) {} //~ give the parameter a plain name

/// Doc.
#[tool]
fn returns_no_json() -> Result<File> { //~ add `#[derive(serde::Serialize)]`
    Ok(File::open("")?)
}

/// Doc.
#[tool]
fn fails_without_words() -> Result<(), ()> { //~ return `pegboard_sdk::Result<T>`
    Err(())
}

/// Doc.
#[tool]
async fn later() {} //~ remove `async`

/// Doc.
#[tool]
fn generic<T>(_value: T) {} //~ use a concrete type

/// Doc.
#[tool]
fn opaque(_value: impl ToString) {} //~ use a concrete type

struct Counter;

impl Counter {
    /// Doc.
    #[tool]
    fn method(&self) {} //~ make it a free function
}

#[tool]
fn undescribed(#[default(1)] _count: u8) {} //~ add a doc comment

/// Doc.
#[tool(readonly)] //~ unknown option; use one of name, title, read_only
fn misspelt() {}

/// Doc.
#[tool(name = "")] //~ leave the option out
fn unnamed() {}

/// Doc.
#[tool]
fn wrong_defaults(
    #[default(true)] _count: u8, //~ the default is `bool`, but the parameter is `u8`
    #[default(3)] _maybe: Option<u8>, //~ an `Option` needs no default
    #[default("3")] _size: u8, //~ the default is a string, but the parameter is `u8`
) {
}

/// Doc.
#[tool]
fn malformed_default(#[default = 3] _count: u8) {} //~ write it as in #[default(3)]

mod listed {
    use super::*;

    fn plain() {}

    /// Doc.
    #[tool]
    fn first() {}

    /// Doc.
    #[tool(name = "first")]
    fn second() {}

    plugin!(
        first,
        plain, //~ `plain` is not a tool here; put #[tool] on the function
        super::absent, //~ `absent` is not a tool here
        second, //~ `second` has the same name as an earlier tool
    );
}

// A tool with a mistake gets no second error here.
plugin!(no_traits, later, undescribed, misspelt);
