//! What a lock has and a semaphore lacks.

use std::time::Duration;

use super::{Hold, Mode, Upgrade};
use crate::{Error, ErrorKind, Result};

impl Hold {
    /// False on timeout, or at once when another holder is upgrading.
    pub fn upgrade(&self, timeout: Option<Duration>) -> Result<bool> {
        self.refuse_second_wait()?;
        let attempt = |patience| {
            let outcome = self.ask(|seat, claim| seat.advanced()?.try_upgrade(claim, patience))?;
            match outcome {
                Upgrade::Done => Ok(Some(true)),
                Upgrade::Rival => Ok(Some(false)),
                Upgrade::Blocked => Ok(None),
                Upgrade::Lost => Err(self.lost()),
            }
        };
        Ok(self.wait(Mode::Exclusive, timeout, attempt)?.unwrap_or(false))
    }

    pub fn downgrade(&self) -> Result<()> {
        if self.ask(|seat, claim| seat.advanced()?.downgrade(claim))? {
            Ok(())
        } else {
            Err(self.lost())
        }
    }

    pub fn fence(&self) -> Result<u64> {
        if let Some(token) = self.ask(|seat, claim| seat.advanced()?.fence(claim))? {
            return Ok(token);
        }
        if self.is_held()? {
            let message =
                format!("The hold on the {} is shared, so it has no fencing token", self.claim());
            return Err(Error::new(ErrorKind::Misuse, message));
        }
        Err(self.lost())
    }

    pub fn force_release(&self) -> Result<bool> {
        self.ask(|seat, claim| seat.advanced()?.force_release(claim))
    }

    pub fn is_locked(&self) -> Result<bool> {
        Ok(!self.holders()?.is_empty())
    }

    pub fn lease_left(&self) -> Option<Duration> {
        self.ask(|seat, _| seat.lease_left())
    }

    /// As of this object's last acquire.
    pub fn was_abandoned(&self) -> Option<bool> {
        self.ask(|seat, _| seat.was_abandoned())
    }
}
