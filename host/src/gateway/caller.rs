use std::path::PathBuf;
use std::sync::OnceLock;

use pegboard_sandbox::Tenant;
use pegboard_store::{Actor, ListId, Role};

/// Who is calling: one stdio connection, or one key.
pub struct Caller {
    pub id: u64,
    role: Role,
    name: OnceLock<String>,
    /// The list that it chose as its default.
    pub list: Option<ListId>,
    /// Its working directory, and from a linked worktree the same place in the main one.
    pub dirs: Vec<PathBuf>,
    pub tenant: Tenant,
}

impl Caller {
    pub fn connection(
        tenant: Tenant,
        role: Role,
        list: Option<ListId>,
        dirs: Vec<PathBuf>,
    ) -> std::io::Result<Self> {
        let id = getrandom::u64().map_err(std::io::Error::other)?;
        Ok(Self { id, role, name: OnceLock::new(), list, dirs, tenant })
    }

    /// It is the same caller after a restart.
    pub fn key(tenant: Tenant, name: &str) -> Self {
        let id = blake3::hash(name.as_bytes())
            .as_bytes()
            .first_chunk()
            .copied()
            .map_or(1, u64::from_le_bytes);
        Self {
            id,
            role: Role::Key,
            name: name.to_owned().into(),
            list: None,
            dirs: Vec::new(),
            tenant,
        }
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

    pub fn actor(&self) -> Actor {
        Actor {
            name: self.name.get().map_or("stdio", String::as_str).to_owned(),
            id: self.id,
            role: self.role,
        }
    }
}
