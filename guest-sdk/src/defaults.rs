//! What `#[default(…)]` needs of a type, as traits of their own so that each has its own message.

use serde::Serialize;
use serde_json::{Value, json};

/// Holds the value, so that its type is settled before it is compared with the parameter's.
#[doc(hidden)]
pub struct DefaultValue<V>(pub V);

impl<V> DefaultValue<V> {
    pub fn of_type<T: Same<V>>(self) -> T {
        T::same(self.0)
    }
}

#[diagnostic::on_unimplemented(
    message = "the default is `{V}`, but the parameter is `{Self}`; give #[default(…)] a value of that type",
    label = "not the type of its default",
    note = "an `Option` needs no default, and the default of a reference is its owned form"
)]
pub trait Same<V> {
    fn same(value: V) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T> Same<T> for T {
    fn same(value: T) -> T {
        value
    }
}

#[diagnostic::on_unimplemented(
    message = "the default is a string, but the parameter is `{Self}`; give #[default(…)] a value of that type",
    label = "cannot be made from a string"
)]
#[doc(hidden)]
pub trait FromLiteral {
    fn from_literal(text: &'static str) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: From<&'static str>> FromLiteral for T {
    fn from_literal(text: &'static str) -> T {
        text.into()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot have a default; it must implement `Serialize`",
    label = "the schema shows the default as JSON",
    note = "add `#[derive(serde::Serialize)]` to your type"
)]
#[doc(hidden)]
pub trait Listed {
    fn listed(self) -> Value;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Listed for T {
    fn listed(self) -> Value {
        json!(self)
    }
}
