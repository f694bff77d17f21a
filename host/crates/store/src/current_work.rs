//! Which task a caller is working on.

use crate::index::Facet;
use crate::tables::{Tables, Transaction};
use crate::{Actor, Error, Reader, Role, TaskId};

impl<T: Transaction> Tables<T> {
    /// The task that the actor claimed last. Clients that share a key cannot be told apart, so
    /// for them it is only known while they hold one claim.
    pub fn current_work(&self, actor: &Actor) -> Result<Option<TaskId>, Error> {
        let claimed = self.first_members(Facet::claimed_by(actor.id), 100)?;
        if actor.role == Role::Operator || (actor.role == Role::Key && claimed.len() > 1) {
            return Ok(None);
        }
        let starts =
            claimed.into_iter().map(|id| Ok((self.head(id)?.claim.map(|claim| claim.since), id)));
        Ok(starts.collect::<Result<Vec<_>, Error>>()?.into_iter().max().map(|(_, id)| id))
    }
}

impl Reader {
    pub fn current_work(&self, actor: &Actor) -> Result<Option<TaskId>, Error> {
        self.0.current_work(actor)
    }
}
