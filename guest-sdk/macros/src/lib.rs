//! The macros of `pegboard-sdk`, which re-exports and documents them.

mod parameter;
mod plugin;
mod tool;

use proc_macro::TokenStream;
use quote::format_ident;
use syn::{Attribute, Expr, ExprLit, Ident, ItemFn, Lit, parse_macro_input};

#[proc_macro_attribute]
pub fn tool(options: TokenStream, function: TokenStream) -> TokenStream {
    tool::expand(options.into(), parse_macro_input!(function as ItemFn)).into()
}

#[proc_macro]
pub fn plugin(input: TokenStream) -> TokenStream {
    plugin::expand(parse_macro_input!(input as plugin::Input)).into()
}

/// The constant that `#[tool]` puts beside a function and `plugin!` looks for.
fn entry_name(function: &Ident) -> Ident {
    format_ident!("__pegboard_tool_{}", function, span = function.span())
}

/// The text of the doc comments among `attributes`.
fn doc_text(attributes: &[Attribute]) -> String {
    let lines =
        attributes.iter().filter(|it| it.path().is_ident("doc")).filter_map(|it| {
            match &it.meta.require_name_value().ok()?.value {
                Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
                _ => None,
            }
        });
    let lines: Vec<_> = lines.map(|it| it.strip_prefix(' ').unwrap_or(&it).to_owned()).collect();
    lines.join("\n").trim().to_owned()
}
