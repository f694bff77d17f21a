//! The table that the macros build, and calls into it.

use serde_json::Value;

use crate::arguments::{Arguments, Parameters};
use crate::{Content, Setup};

/// A plugin's tools and [`Setup`]. [`plugin!`](crate::plugin) defines one as the constant `PLUGIN`.
#[derive(Clone, Copy)]
pub struct Plugin {
    /// The package's name.
    pub name: &'static str,
    /// The package's version.
    pub version: &'static str,
    #[doc(hidden)]
    pub tools: &'static [Tool],
    #[doc(hidden)]
    pub setup: fn(Setup) -> Setup,
}

impl Plugin {
    pub(crate) fn set_up(&self) -> Setup {
        (self.setup)(Setup::default())
    }

    pub(crate) fn tool(&self, name: &str) -> Result<&'static Tool, String> {
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.name).collect();
            format!("this plugin has no tool `{name}`; it has: {}", names.join(", "))
        })
    }
}

#[doc(hidden)]
pub struct Tool {
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub description: &'static str,
    pub hints: Hints,
    pub parameters: fn(&mut Parameters),
    pub run: fn(Arguments) -> Result<Vec<Content>, String>,
}

#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Hints {
    pub read_only: Option<bool>,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub open_world: Option<bool>,
}

impl Tool {
    /// Stands for a name in `plugin!` that is not a tool, until that is reported as a compile error.
    pub const MISSING: Self = Self {
        name: "",
        title: None,
        description: "",
        hints: Hints { read_only: None, destructive: None, idempotent: None, open_world: None },
        parameters: |_| (),
        run: |_| Ok(Vec::new()),
    };

    pub const fn is_missing(&self) -> bool {
        self.name.is_empty()
    }

    /// Whether a tool before the one at `position` has its name.
    pub const fn is_repeated(tools: &[Self], position: usize) -> bool {
        let mut earlier = 0;
        while earlier < position && !are_equal(tools[earlier].name, tools[position].name) {
            earlier += 1;
        }
        earlier < position
    }

    pub(crate) fn input_schema(&self) -> Value {
        let mut parameters = Parameters::default();
        (self.parameters)(&mut parameters);
        parameters.into_schema()
    }

    pub(crate) fn call(&self, arguments: Arguments) -> Result<Vec<Content>, String> {
        crate::question::begin_call();
        (self.run)(arguments)
    }
}

/// `==` is not `const`.
const fn are_equal(left: &str, right: &str) -> bool {
    let (mut left, mut right) = (left.as_bytes(), right.as_bytes());
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right)
        && *a == *b
    {
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}
