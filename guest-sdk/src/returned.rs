//! Turns whatever a tool returns into a result.
//!
//! A `String` and a `Result` are `Serialize` too, so plain trait impls would overlap. Method
//! lookup settles it instead: for `(&probe).method()`, an impl on `Probe` wins over one on `&Probe`.

use std::fmt::Display;
use std::marker::PhantomData;

use serde::Serialize;

use crate::{Content, Image};

#[doc(hidden)]
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

#[doc(hidden)]
pub trait Fallible<T, E> {
    fn outcome(&self, returned: Result<T, E>) -> Result<T, String>
    where
        E: Failure,
    {
        returned.map_err(Failure::message)
    }
}

impl<T, E> Fallible<T, E> for Probe<Result<T, E>> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's error; it must implement `Display`",
    label = "the agent gets the error as text",
    note = "return `pegboard_sdk::Result<T>`, which takes any standard error through `?`"
)]
pub trait Failure {
    fn message(self) -> String;
}

#[diagnostic::do_not_recommend]
impl<E: Display> Failure for E {
    fn message(self) -> String {
        format!("{self:#}")
    }
}

#[doc(hidden)]
pub trait Infallible<T> {
    fn outcome(&self, returned: T) -> Result<T, String> {
        Ok(returned)
    }
}

impl<T> Infallible<T> for &Probe<T> {}

#[doc(hidden)]
pub trait AsParts<T> {
    fn content(&self, value: T) -> Result<Vec<Content>, String>;
}

impl<T: Parts> AsParts<T> for Probe<T> {
    fn content(&self, value: T) -> Result<Vec<Content>, String> {
        Ok(value.parts())
    }
}

#[doc(hidden)]
pub trait AsJson<T> {
    fn content(&self, value: T) -> Result<Vec<Content>, String>
    where
        T: Json,
    {
        Ok(vec![value.json().map_err(|error| format!("the result is not JSON: {error}"))?])
    }
}

impl<T> AsJson<T> for &Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's result; it must implement `Serialize`",
    label = "the agent gets this as JSON",
    note = "add `#[derive(serde::Serialize)]` to your type, or return a `String`, an `Image` or `Content`"
)]
pub trait Json {
    fn json(&self) -> crate::Result<Content>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Json for T {
    fn json(&self) -> crate::Result<Content> {
        Content::json(self)
    }
}

/// A value that is not sent as JSON.
pub trait Parts {
    fn parts(self) -> Vec<Content>;
}

impl<T: Into<Content>> Parts for T {
    fn parts(self) -> Vec<Content> {
        vec![self.into()]
    }
}

impl Parts for Vec<Content> {
    fn parts(self) -> Vec<Content> {
        self
    }
}

impl Parts for Vec<Image> {
    fn parts(self) -> Vec<Content> {
        self.into_iter().map(Content::Image).collect()
    }
}

impl Parts for () {
    fn parts(self) -> Vec<Content> {
        Vec::new()
    }
}
