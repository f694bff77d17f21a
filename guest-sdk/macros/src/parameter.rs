use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, Pat, Result, Type};

use crate::doc_text;

/// One parameter of a tool function.
pub struct Parameter {
    name: String,
    doc: String,
    default: Option<Expr>,
    /// The type that is deserialized: the parameter's own, or the owned form of a reference.
    owned: TokenStream,
    borrowed: bool,
}

impl Parameter {
    /// Reads a parameter, and removes the attributes that the compiler does not allow there.
    pub fn extract(input: &mut FnArg) -> Result<Self> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a tool is a free function, without `self`"));
        };
        let Pat::Ident(pattern) = &*input.pat else {
            return Err(Error::new_spanned(
                &input.pat,
                "give the parameter a plain name; it names the argument",
            ));
        };
        let doc = doc_text(&input.attrs);
        let default = input.attrs.iter().find(|it| it.path().is_ident("default"));
        let default = default.map(|it| it.parse_args()).transpose()?;
        input.attrs.retain(|it| !it.path().is_ident("doc") && !it.path().is_ident("default"));
        let (owned, borrowed) = match &*input.ty {
            Type::Reference(reference) => {
                let target = &reference.elem;
                (quote_spanned!(target.span()=> <#target as ::std::borrow::ToOwned>::Owned), true)
            }
            other => (quote!(#other), false),
        };
        Ok(Self { name: pattern.ident.unraw().to_string(), doc, default, owned, borrowed })
    }

    /// A statement that adds the parameter to the schema.
    pub fn declaration(&self) -> TokenStream {
        let Self { name, doc, owned, .. } = self;
        match self.default_value() {
            Some(default) => {
                quote!(__parameters.add_with_default::<#owned>(#name, #doc, #default);)
            }
            None => quote!(__parameters.add::<#owned>(#name, #doc);),
        }
    }

    /// An expression for the argument of one call.
    pub fn value(&self) -> TokenStream {
        let Self { name, owned, .. } = self;
        let value = match self.default_value() {
            Some(default) => {
                quote!(__arguments.take_if_given::<#owned>(#name)?.unwrap_or_else(|| #default))
            }
            None => quote!(__arguments.take::<#owned>(#name)?),
        };
        if self.borrowed { quote!(&#value) } else { value }
    }

    /// A string literal is converted, so that it can stand for a `String`.
    fn default_value(&self) -> Option<TokenStream> {
        self.default.as_ref().map(|default| match default {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. }) => {
                quote!(::core::convert::From::from(#default))
            }
            _ => quote!(#default),
        })
    }
}
