//! The templates and SDKs in the executable, so that a new project needs nothing from a registry.

use std::path::Path;
use std::{fs, io};

pub type Files = &'static [(&'static str, &'static str)];

include!(concat!(env!("OUT_DIR"), "/files.rs"));

/// A name that ends in `.in` would mean something to this repository's own tools without that.
pub fn write(files: Files, dir: &Path, fill: impl Fn(&str) -> String) -> io::Result<()> {
    for (name, text) in files {
        let path = dir.join(name.strip_suffix(".in").unwrap_or(name));
        fs::create_dir_all(path.parent().unwrap_or(dir))?;
        io::Write::write_all(&mut fs::File::create_new(path)?, fill(text).as_bytes())?;
    }
    Ok(())
}
