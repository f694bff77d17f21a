//! What a plugin's description offers, in the form that clients get.

use std::sync::Arc;

use anyhow::{Context, Result};
use pegboard_sandbox::{self as sandbox, Code};
use rmcp::model::{Tool, ToolAnnotations};

use crate::gateway::Catalog;
use crate::tool::{Nulls, ToolSpec, schema_object, sift};

pub struct Listing {
    pub tools: Vec<ToolSpec>,
    /// For each of `tools`, its position in the plugin's description.
    pub positions: Vec<usize>,
    pub catalog: Option<Catalog>,
    pub warnings: Vec<String>,
}

impl Listing {
    pub fn of(code: &Code) -> Result<Self> {
        let catalog = code.catalog().map(serde_json::from_str::<Catalog>).transpose();
        let mut catalog = catalog.context("its catalog is malformed")?;
        let mut warnings = catalog.as_mut().map(Catalog::drop_malformed).unwrap_or_default();
        warnings.extend_from_slice(code.left_out());
        let specs = code.description().tools.iter().map(|tool| (&*tool.name, spec_of(tool)));
        let (tools, positions) = sift(specs, &mut warnings);
        Ok(Self { tools, positions, catalog, warnings })
    }
}

fn spec_of(tool: &sandbox::Tool) -> Result<ToolSpec, String> {
    let schema = |json: &str| {
        let parsed =
            serde_json::from_str(json).map_err(|error| format!("its schema is not JSON: {error}"));
        parsed.and_then(schema_object).map(Arc::new)
    };
    let sandbox::Hints { read_only, destructive, idempotent, open_world } = tool.hints;
    let annotations =
        ToolAnnotations::from_raw(None, read_only, destructive, idempotent, open_world);
    let mut listed =
        Tool::new(tool.name.clone(), tool.description.clone(), schema(&tool.input_schema)?);
    listed.title = tool.title.clone();
    listed.output_schema = tool.output_schema.as_deref().map(schema).transpose()?;
    listed.annotations = Some(annotations).filter(|it| *it != ToolAnnotations::new());
    ToolSpec::new(listed, Nulls::Unlisted)
}
