//! Turns whatever a tool returns into a result.
//!
//! A `String` and a `Result` are `Serialize` too, so plain trait impls would overlap. Method
//! lookup settles it instead: for `(&probe).method()`, an impl on `Probe` wins over one on `&Probe`.

use std::fmt::Display;
use std::marker::PhantomData;

use serde::Serialize;

use crate::{Content, Image};

pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

pub trait Fallible<T, E> {
    fn outcome(&self, returned: Result<T, E>) -> Result<T, String>;
}

impl<T, E: Display> Fallible<T, E> for Probe<Result<T, E>> {
    fn outcome(&self, returned: Result<T, E>) -> Result<T, String> {
        returned.map_err(|error| format!("{error:#}"))
    }
}

pub trait Infallible<T> {
    fn outcome(&self, returned: T) -> Result<T, String> {
        Ok(returned)
    }
}

impl<T> Infallible<T> for &Probe<T> {}

pub trait AsParts<T> {
    fn content(&self, value: T) -> Result<Vec<Content>, String>;
}

impl<T: Parts> AsParts<T> for Probe<T> {
    fn content(&self, value: T) -> Result<Vec<Content>, String> {
        Ok(value.parts())
    }
}

pub trait AsJson<T> {
    fn content(&self, value: T) -> Result<Vec<Content>, String>;
}

impl<T: Serialize> AsJson<T> for &Probe<T> {
    fn content(&self, value: T) -> Result<Vec<Content>, String> {
        let json =
            Content::json(&value).map_err(|error| format!("the result is not JSON: {error}"));
        Ok(vec![json?])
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
