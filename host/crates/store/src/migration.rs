//! Brings a file of an older format up to date, in one transaction.

use crate::Error;
use crate::index::{Facet, IndexEdit};
use crate::records::FORMAT;
use crate::tables::{FORMAT_KEY, Writing};

impl Writing<'_> {
    /// Opening the tables has made those that format 1 lacks. That leaves the runner's index.
    pub fn migrate(&mut self) -> Result<(), Error> {
        let mut index = IndexEdit::default();
        for id in self.first_members(Facet::tag(crate::rules::AGENT_TAG), usize::MAX)? {
            index.insert(id, Facet::all_of(&self.head(id)?));
        }
        self.edit_index(index)?;
        Ok(self.meta.insert(FORMAT_KEY, FORMAT).map(drop)?)
    }
}
