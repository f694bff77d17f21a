use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, FnArg, Lit, Pat, Result, Type, TypeReference};

use crate::doc_text;
use crate::tool::optional;

pub const NOT_GENERIC: &str = "a tool cannot be generic, since it has one schema; use a concrete type, or `serde_json::Value` for any JSON";

/// One parameter of a tool function.
pub struct Parameter {
    name: String,
    doc: String,
    default: Option<Expr>,
    /// The type that is deserialized: the parameter's own, or the owned form of a reference.
    owned: TokenStream,
    borrowed: bool,
}

/// Removes the attributes that the compiler does not allow on a parameter.
pub fn remove_attributes(input: &mut FnArg) {
    if let FnArg::Typed(input) = input {
        input.attrs.retain(|it| !it.path().is_ident("doc") && !it.path().is_ident("default"));
    }
}

impl Parameter {
    pub fn read(input: &FnArg) -> Result<Self> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(
                input,
                "a tool cannot take `self`; make it a free function, and keep state in `storage` or a `static`",
            ));
        };
        let Pat::Ident(pattern) = &*input.pat else {
            return Err(Error::new_spanned(
                &input.pat,
                "a pattern cannot name an argument; give the parameter a plain name",
            ));
        };
        let default = input.attrs.iter().find(|it| it.path().is_ident("default"));
        let default = default.map(|attribute| {
            attribute.parse_args().map_err(|_| {
                Error::new_spanned(
                    attribute,
                    "the default is not one value; write it as in #[default(3)]",
                )
            })
        });
        let (owned, borrowed) = match &*input.ty {
            Type::Reference(reference) => (owned_form(reference)?, true),
            other => (other.to_token_stream(), false),
        };
        check_owned(owned.clone())?;
        Ok(Self {
            name: pattern.ident.unraw().to_string(),
            doc: doc_text(&input.attrs),
            default: default.transpose()?,
            owned,
            borrowed,
        })
    }

    /// A statement that adds the parameter to the schema.
    pub fn declaration(&self) -> TokenStream {
        let Self { name, doc, owned, .. } = self;
        let default = optional(
            self.default_value()
                .map(|value| quote!(<#owned as ::pegboard_sdk::__private::Listed>::listed(#value))),
        );
        quote!(<#owned as ::pegboard_sdk::__private::Parameter>::declare(__parameters, #name, #doc, #default);)
    }

    /// An expression for the argument of one call.
    pub fn value(&self) -> TokenStream {
        let Self { name, owned, .. } = self;
        let default = optional(self.default_value().map(|value| quote!(|| #value)));
        let value = quote!(<#owned as ::pegboard_sdk::__private::Parameter>::take(&mut __arguments, #name, #default)?);
        if self.borrowed { quote!(&#value) } else { value }
    }

    /// A string literal is converted, so that it can stand for a `String`.
    fn default_value(&self) -> Option<TokenStream> {
        let (default, owned) = (self.default.as_ref()?, &self.owned);
        Some(match default {
            Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) => {
                quote!(<#owned as ::pegboard_sdk::__private::FromLiteral>::from_literal(#default))
            }
            _ => quote_spanned! {default.span()=>
                ::pegboard_sdk::__private::DefaultValue(#default).of_type::<#owned>()
            },
        })
    }
}

fn owned_form(reference: &TypeReference) -> Result<TokenStream> {
    if reference.mutability.is_some()
        || reference.lifetime.as_ref().is_some_and(|it| it.ident == "static")
    {
        return Err(Error::new_spanned(
            reference,
            "a parameter cannot be a `mut` or `'static` reference; use a plain `&` or an owned type",
        ));
    }
    let span = reference.elem.span();
    let ends_in = |path: &syn::Path, name| path.segments.last().is_some_and(|it| it.ident == name);
    Ok(match &*reference.elem {
        Type::Path(ty) if ends_in(&ty.path, "str") => quote_spanned!(span=> ::std::string::String),
        Type::Path(ty) if ends_in(&ty.path, "Path") => {
            quote_spanned!(span=> <#ty as ::std::borrow::ToOwned>::Owned)
        }
        Type::Slice(slice) => {
            let item = &slice.elem;
            quote_spanned!(span=> ::std::vec::Vec<#item>)
        }
        other => other.to_token_stream(),
    })
}

/// Finds what the compiler would report in the generated code's terms.
fn check_owned(ty: TokenStream) -> Result<()> {
    ty.into_iter().try_for_each(|token| match token {
        TokenTree::Group(group) => check_owned(group.stream()),
        TokenTree::Punct(it) if it.as_char() == '&' => Err(Error::new(
            it.span(),
            "a parameter cannot have a reference inside its type; use an owned type, as in `Option<String>`",
        )),
        TokenTree::Ident(it) if it == "impl" || it == "dyn" => Err(Error::new(it.span(), NOT_GENERIC)),
        _ => Ok(()),
    })
}
