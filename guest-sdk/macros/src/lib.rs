//! The macros of `pegboard-sdk`, which re-exports and documents them.

mod parameter;
mod tool;

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, ExprLit, Ident, ItemFn, Lit, Path, Token, parse_macro_input};

#[proc_macro_attribute]
pub fn tool(options: TokenStream, function: TokenStream) -> TokenStream {
    let mut parsed = tool::Options::default();
    let parser = syn::meta::parser(|option| parsed.read(&option));
    parse_macro_input!(options with parser);
    let function = parse_macro_input!(function as ItemFn);
    tool::expand(parsed, function).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn plugin(input: TokenStream) -> TokenStream {
    let PluginInput { tools, setup } = parse_macro_input!(input as PluginInput);
    let setup = setup.map_or_else(|| quote!(|plugin| plugin), |setup| quote!(#setup));
    let entries = tools.into_iter().map(|mut path| {
        if let Some(last) = path.segments.last_mut() {
            last.ident = entry_name(&last.ident);
        }
        path
    });
    quote! {
        const _: () = {
            use ::pegboard_sdk::__private as sdk;

            const TOOLS: &[sdk::Tool] = &[#(#entries),*];

            const SETUP: fn(::pegboard_sdk::Setup) -> ::pegboard_sdk::Setup = #setup;

            struct Plugin;

            impl sdk::Catalog for Plugin {
                fn describe() -> ::std::string::String {
                    SETUP(::core::default::Default::default()).describe_catalog()
                }

                fn handle(
                    method: ::std::string::String,
                    params: ::std::string::String,
                ) -> ::core::result::Result<::std::string::String, ::std::string::String> {
                    SETUP(::core::default::Default::default()).handle(&method, &params)
                }
            }

            impl sdk::wit::Guest for Plugin {
                fn describe() -> sdk::wit::Description {
                    let setup = SETUP(::core::default::Default::default());
                    sdk::describe(::core::env!("CARGO_PKG_NAME"), ::core::env!("CARGO_PKG_VERSION"), TOOLS, setup)
                }

                fn call(
                    tool: ::std::string::String,
                    arguments: ::std::vec::Vec<sdk::wit::Argument>,
                ) -> ::core::result::Result<::std::vec::Vec<sdk::wit::Content>, ::std::string::String> {
                    sdk::call(TOOLS, &tool, arguments)
                }
            }

            // A native linker rejects the contract's symbol names.
            #[cfg(target_family = "wasm")]
            ::pegboard_sdk::bindings::export!(Plugin);
            #[cfg(not(target_family = "wasm"))]
            let _ = <Plugin as sdk::wit::Guest>::describe;
        };
    }
    .into()
}

struct PluginInput {
    tools: Vec<Path>,
    setup: Option<Expr>,
}

impl Parse for PluginInput {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut tools = Vec::new();
        while !input.is_empty() && !input.peek(Token![;]) {
            tools.push(input.parse()?);
            input.parse::<Option<Token![,]>>()?;
        }
        let setup = input.parse::<Option<Token![;]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Self { tools, setup })
    }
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
