//! The failed jobs, which wait in a queue of their own. Finding one means reading those before it.

use std::time::Duration;

use sha2::{Digest, Sha256};

use super::browse::Browser;
use super::client::Message;
use super::envelope;
use super::publish::{Outgoing, Target};
use super::topology::Topology;
use crate::broker::Attempts;
use crate::queue::{DeadLetters, FailedJob, JobId};
use crate::{Error, Result};

/// A policy may dead-letter other programs' messages here, which need have no id.
fn id_of(message: &Message) -> JobId {
    envelope::id(&message.properties).unwrap_or_else(|| {
        let digest = hex::encode(&Sha256::digest(&message.body)[..16]);
        JobId::new(digest.as_bytes()).expect("it has 32 bytes")
    })
}

impl Topology {
    /// Removes the first failed job with this id, once `first` has dealt with it.
    pub fn remove_failed(
        &self,
        id: &JobId,
        first: impl FnOnce(&Message) -> Result<()>,
    ) -> Result<bool> {
        let mut failed = Browser::open(&self.server.consuming, self.names.failed())?;
        while let Some(message) = failed.next()? {
            if id_of(&message) == *id {
                first(&message)?;
                return failed.remove().map(|()| true).map_err(Error::after_a_change);
            }
        }
        Ok(false)
    }
}

impl DeadLetters for Topology {
    /// It reads all first: `visit` may run the user's code, and other readers wait meanwhile.
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        let mut failed = Browser::open(&self.server.consuming, self.names.failed())?;
        let mut jobs = Vec::new();
        while jobs.len() < limit
            && let Some(message) = failed.next()?
        {
            let (id, error) = (id_of(&message), envelope::error(&message.properties));
            jobs.push(FailedJob { id, payload: message.body, error });
        }
        drop(failed);
        jobs.into_iter().try_for_each(visit)
    }

    fn requeue(&self, id: &JobId) -> Result<bool> {
        self.remove_failed(id, |message| {
            let copy = envelope::copy(&message.properties, id, Attempts::default());
            Outgoing::new(Target::Ready { after: Duration::ZERO }, copy)
                .send_back(self, &message.body)
        })
    }
}
