use std::str::FromStr;

use crate::files::{self, Files};

#[derive(Clone, Copy)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
}

pub(crate) struct Layout {
    pub manifest: &'static str,
    /// Where the manifest holds the name, as a JSON pointer.
    pub name: &'static str,
    pub template: Files,
    pub sdk: Files,
    pub sdk_dir: &'static str,
}

impl Language {
    pub(crate) const ALL: [Self; 3] = [Self::Rust, Self::Python, Self::JavaScript];

    pub(crate) fn layout(self) -> Layout {
        match self {
            Self::Rust => Layout {
                manifest: "Cargo.toml",
                name: "/package/name",
                template: files::RUST_TEMPLATE,
                sdk: files::RUST_SDK,
                sdk_dir: "pegboard-sdk",
            },
            Self::Python => Layout {
                manifest: "pyproject.toml",
                name: "/project/name",
                template: files::PYTHON_TEMPLATE,
                sdk: files::PYTHON_SDK,
                sdk_dir: "pegboard",
            },
            Self::JavaScript => Layout {
                manifest: "package.json",
                name: "/name",
                template: files::JS_TEMPLATE,
                sdk: files::JS_SDK,
                sdk_dir: "pegboard",
            },
        }
    }
}

impl FromStr for Language {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_lowercase() {
            "rust" => Ok(Self::Rust),
            "python" | "py" => Ok(Self::Python),
            "js" | "javascript" => Ok(Self::JavaScript),
            _ => Err("expected rust, python or js"),
        }
    }
}
