use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Error, ItemFn, LitBool, LitStr, Result, Token};

use crate::parameter::Parameter;
use crate::{doc_text, entry_name};

const HINTS: [&str; 4] = ["read_only", "destructive", "idempotent", "open_world"];

#[derive(Default)]
pub struct Options {
    name: Option<LitStr>,
    title: Option<LitStr>,
    hints: [Option<bool>; HINTS.len()],
}

impl Options {
    pub fn read(&mut self, option: &ParseNestedMeta) -> Result<()> {
        if option.path.is_ident("name") {
            self.name = Some(option.value()?.parse()?);
        } else if option.path.is_ident("title") {
            self.title = Some(option.value()?.parse()?);
        } else if let Some(hint) = HINTS.iter().position(|hint| option.path.is_ident(hint)) {
            let alone = !option.input.peek(Token![=]);
            self.hints[hint] = Some(alone || option.value()?.parse::<LitBool>()?.value);
        } else {
            return Err(option.error(format!("expected name, title, {}", HINTS.join(", "))));
        }
        Ok(())
    }
}

pub fn expand(options: Options, mut function: ItemFn) -> Result<TokenStream> {
    if let Some(keyword) = function.sig.asyncness {
        return Err(Error::new_spanned(
            keyword,
            "a tool cannot be async; calls run in parallel on separate instances",
        ));
    }
    let description = doc_text(&function.attrs);
    if description.is_empty() {
        return Err(Error::new_spanned(
            &function.sig.ident,
            "add a doc comment: it is the description that agents choose the tool by",
        ));
    }
    let inputs = function.sig.inputs.iter_mut();
    let parameters = inputs.map(Parameter::extract).collect::<Result<Vec<_>>>()?;
    let declarations = parameters.iter().map(Parameter::declaration);
    let values = parameters.iter().map(Parameter::value);

    let ident = &function.sig.ident;
    let entry = entry_name(ident);
    let name = options.name.map_or_else(|| ident.unraw().to_string(), |name| name.value());
    let title = optional(options.title);
    let [read_only, destructive, idempotent, open_world] = options.hints.map(optional);
    let convert = quote_spanned! {function.sig.output.span()=>
        |returned| {
            let value = (&sdk::Probe::of(&returned)).outcome(returned)?;
            (&sdk::Probe::of(&value)).content(value)
        }
    };

    Ok(quote! {
        #function

        #[doc(hidden)]
        #[allow(non_upper_case_globals, unused_imports, unused_mut, unused_variables, clippy::all)]
        pub(crate) const #entry: ::pegboard_sdk::__private::Tool = {
            use ::pegboard_sdk::__private::{self as sdk, AsJson as _, AsParts as _, Fallible as _, Infallible as _};
            sdk::Tool {
                name: #name,
                title: #title,
                description: #description,
                hints: sdk::wit::Hints {
                    read_only: #read_only,
                    destructive: #destructive,
                    idempotent: #idempotent,
                    open_world: #open_world,
                },
                parameters: |__parameters| { #(#declarations)* },
                run: |mut __arguments| ::core::result::Result::Ok(#ident(#(#values),*)).and_then(#convert),
            }
        };
    })
}

fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
