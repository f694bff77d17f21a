use std::path::PathBuf;
use std::sync::OnceLock;

use pegboard_sandbox::Tenant;
use pegboard_store::ListId;

/// Who is calling: one stdio connection, or one key.
pub struct Caller {
    name: OnceLock<String>,
    /// The list that it chose as its default.
    pub list: Option<ListId>,
    /// Its working directory, and from a linked worktree the same place in the main one.
    pub dirs: Vec<PathBuf>,
    pub tenant: Tenant,
}

impl Caller {
    pub fn new(tenant: Tenant, list: Option<ListId>, dirs: Vec<PathBuf>) -> Self {
        Self { name: OnceLock::new(), list, dirs, tenant }
    }

    /// The first name that a caller is given stays.
    pub fn introduce(&self, name: &str) {
        if self.name.get().is_none() {
            let name: String = name.chars().filter(|it| !it.is_control()).take(64).collect();
            if !name.trim().is_empty() {
                let _ = self.name.set(name);
            }
        }
    }

    pub fn name(&self) -> &str {
        self.name.get().map_or("stdio", String::as_str)
    }
}
