//! Whether a delivery still has its worker: that holds a lock, with a name of the delivery's own.
//!
//! The broker knows too, but tells only the next worker, of which there may be none.

use std::rc::Rc;

use super::store::blame;
use crate::name::{Name, Owner};
use crate::os::fork::Epoch;
use crate::os::random;
use crate::runtime::wait::WaitMode;
use crate::sync::{LockKind, LockMode, LockProvider, LockSpec, RawLock, ReleaseKind};
use crate::{ErrorKind, Result};

pub struct Presences(pub Rc<dyn LockProvider>);

/// Held until it is dropped.
pub struct Presence {
    pub delivery: u64,
    lock: Box<dyn RawLock>,
    spec: LockSpec,
    epoch: Epoch,
}

impl Presences {
    pub fn begin(&self) -> Result<Presence> {
        let delivery = random::token()[0];
        let (mut lock, spec) = self.open(delivery)?;
        match lock.try_acquire(&spec, &LockMode::Exclusive, WaitMode::Try) {
            Err(error) if error.kind() != ErrorKind::Full => Err(blame(error)),
            // Where there is no room for the lock, the job still has to run.
            _ => Ok(Presence { delivery, lock, spec, epoch: Epoch::current() }),
        }
    }

    pub fn has_worker(&self, delivery: u64) -> Result<bool> {
        let (mut lock, spec) = self.open(delivery)?;
        Ok(!lock.holders(&spec).map_err(blame)?.is_empty())
    }

    /// To lose it only shows a running job as ready, so a server that evicts will do.
    fn open(&self, delivery: u64) -> Result<(Box<dyn RawLock>, LockSpec)> {
        let spec = LockSpec {
            kind: LockKind::Lock,
            name: Name::new(format!("rsipc-delivery:{delivery:016x}").as_bytes())?,
            ttl: None,
            detached: false,
            owner: Owner::random(),
        };
        Ok((self.0.clone().best_effort_lock(&spec).map_err(blame)?, spec))
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if self.epoch.is_current() {
            // After an error the back end ends the hold by itself.
            let _ = self.lock.release(&self.spec, ReleaseKind::Normal);
        } else {
            self.lock.disown();
        }
    }
}
