use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, GenericParam, ItemFn, LitBool, LitStr, Result, Token, parse_quote};

use crate::parameter::{self, Parameter};
use crate::{doc_text, entry_name};

const HINTS: [&str; 4] = ["read_only", "destructive", "idempotent", "open_world"];

#[derive(Default)]
struct Options {
    name: Option<LitStr>,
    title: Option<LitStr>,
    hints: [Option<bool>; HINTS.len()],
}

impl Options {
    fn read(&mut self, option: &ParseNestedMeta) -> Result<()> {
        if option.path.is_ident("name") {
            let name: LitStr = option.value()?.parse()?;
            if name.value().is_empty() {
                return Err(Error::new(
                    name.span(),
                    "the name is empty; leave the option out to use the function's",
                ));
            }
            self.name = Some(name);
        } else if option.path.is_ident("title") {
            self.title = Some(option.value()?.parse()?);
        } else if let Some(hint) = HINTS.iter().position(|hint| option.path.is_ident(hint)) {
            let alone = !option.input.peek(Token![=]);
            self.hints[hint] = Some(alone || option.value()?.parse::<LitBool>()?.value);
        } else {
            return Err(option
                .error(format!("unknown option; use one of name, title, {}", HINTS.join(", "))));
        }
        Ok(())
    }
}

pub fn expand(options: TokenStream, mut function: ItemFn) -> TokenStream {
    let entry = entry_name(&function.sig.ident);
    // The function and its entry outlive a mistake, so that it causes no further errors.
    let tool = describe(options, &function).unwrap_or_else(Error::into_compile_error);
    function.sig.inputs.iter_mut().for_each(parameter::remove_attributes);
    if !function.attrs.iter().any(|it| it.path().is_ident("inline")) {
        // Keeps the function's name in backtraces.
        function.attrs.push(parse_quote!(#[inline(never)]));
    }
    quote! {
        #function

        #[doc(hidden)]
        #[allow(non_upper_case_globals, unused_imports, unused_mut, unused_variables, clippy::all)]
        pub(crate) const #entry: ::pegboard_sdk::__private::Tool = #tool;
    }
}

/// An expression for the function's `Tool`.
fn describe(given: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let mut options = Options::default();
    syn::meta::parser(|option| options.read(&option)).parse2(given)?;
    let (signature, ident) = (&function.sig, &function.sig.ident);
    if let Some(keyword) = signature.asyncness {
        return Err(Error::new_spanned(
            keyword,
            "a tool cannot be async; remove `async`, since calls run in parallel on separate instances",
        ));
    }
    let mut generics = signature.generics.params.iter();
    if let Some(generic) = generics.find(|it| !matches!(it, GenericParam::Lifetime(_))) {
        return Err(Error::new_spanned(generic, parameter::NOT_GENERIC));
    }
    let parameters = signature.inputs.iter().map(Parameter::read).collect::<Result<Vec<_>>>()?;
    let description = doc_text(&function.attrs);
    if description.is_empty() {
        return Err(Error::new_spanned(
            ident,
            "the tool has no description; add a doc comment, which agents choose the tool by",
        ));
    }

    let declarations = parameters.iter().map(Parameter::declaration);
    let values = parameters.iter().map(Parameter::value);
    let name = options.name.map_or_else(|| ident.unraw().to_string(), |name| name.value());
    let title = optional(options.title);
    let [read_only, destructive, idempotent, open_world] = options.hints.map(optional);
    let convert = quote_spanned! {signature.output.span()=>
        |__returned| {
            let __value = (&::pegboard_sdk::__private::Probe::of(&__returned)).outcome(__returned)?;
            (&::pegboard_sdk::__private::Probe::of(&__value)).content(__value)
        }
    };
    Ok(quote!({
        use ::pegboard_sdk::__private::{AsJson as _, AsParts as _, Fallible as _, Infallible as _};
        ::pegboard_sdk::__private::Tool {
            name: #name,
            title: #title,
            description: #description,
            hints: ::pegboard_sdk::__private::Hints {
                read_only: #read_only,
                destructive: #destructive,
                idempotent: #idempotent,
                open_world: #open_world,
            },
            parameters: |__parameters| { #(#declarations)* },
            run: |mut __arguments| ::core::result::Result::Ok(#ident(#(#values),*)).and_then(#convert),
        }
    }))
}

pub fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
