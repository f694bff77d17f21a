use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Expr, Ident, Path, Result, Token};

use crate::entry_name;

pub struct Input {
    tools: Vec<ToolPath>,
    setup: Option<Expr>,
}

struct ToolPath {
    module: TokenStream,
    function: Ident,
}

impl Parse for Input {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut tools = Vec::new();
        while !input.is_empty() && !input.peek(Token![;]) {
            tools.push(input.parse()?);
            input.parse::<Option<Token![,]>>()?;
        }
        let setup = input.parse::<Option<Token![;]>>()?.map(|_| input.parse()).transpose()?;
        Ok(Self { tools, setup })
    }
}

impl Parse for ToolPath {
    fn parse(input: ParseStream) -> Result<Self> {
        let path = input.call(Path::parse_mod_style)?;
        let mut names: Vec<_> = path.segments.iter().map(|it| &it.ident).collect();
        let function = names.pop().ok_or_else(|| input.error("expected a tool's name"))?.clone();
        let module = if names.is_empty() { quote!(self) } else { quote!(#(#names)::*) };
        Ok(Self { module, function })
    }
}

pub fn expand(Input { tools, setup }: Input) -> TokenStream {
    let setup = setup.map_or_else(|| quote!(|plugin| plugin), ToTokens::into_token_stream);
    let entries = tools.iter().map(ToolPath::entry);
    let checks = tools.iter().enumerate().map(|(position, tool)| tool.checks(position));
    quote! {
        /// This plugin, for a test host.
        #[allow(dead_code)]
        pub(crate) const PLUGIN: ::pegboard_sdk::Plugin = ::pegboard_sdk::Plugin {
            name: ::core::env!("CARGO_PKG_NAME"),
            version: ::core::env!("CARGO_PKG_VERSION"),
            tools: __PEGBOARD_TOOLS,
            setup: #setup,
        };

        #[allow(dead_code, non_upper_case_globals, unused_imports)]
        const __PEGBOARD_TOOLS: &[::pegboard_sdk::__private::Tool] = &[#(#entries),*];

        #(#checks)*

        #[cfg(target_family = "wasm")]
        const _: () = {
            struct Component;

            impl ::pegboard_sdk::__private::Exported for Component {
                const PLUGIN: ::pegboard_sdk::Plugin = PLUGIN;
            }

            ::pegboard_sdk::__private::bindings::export!(Component);
        };
    }
}

impl ToolPath {
    /// The constant that `#[tool]` made. The inner import hides the stand-in if there is one;
    /// otherwise [`Self::checks`] finds the stand-in, and can word the error itself.
    fn entry(&self) -> TokenStream {
        let (module, entry) = (&self.module, entry_name(&self.function));
        quote!({
            const #entry: ::pegboard_sdk::__private::Tool = ::pegboard_sdk::__private::Tool::MISSING;
            {
                use #module::*;
                #entry
            }
        })
    }

    fn checks(&self, position: usize) -> TokenStream {
        let function = &self.function;
        let missing = format!(
            "`{function}` is not a tool here; put #[tool] on the function, and if it is in another module, name it by its path"
        );
        let repeated = format!(
            "`{function}` has the same name as an earlier tool; list it once, or rename it with #[tool(name = \"…\")]"
        );
        let tools = quote!(__PEGBOARD_TOOLS);
        quote_spanned! {function.span()=>
            const _: () = {
                ::core::assert!(!#tools[#position].is_missing(), #missing);
                ::core::assert!(!::pegboard_sdk::__private::Tool::is_repeated(#tools, #position), #repeated);
            };
        }
    }
}
