//! What a lock has and a semaphore lacks.

use std::time::Duration;

use super::LockHandle;
use crate::capability::Capability;
use crate::sync::{LockMode, UpgradeResult};
use crate::{Error, ErrorKind, Result};

impl LockHandle {
    /// False on timeout, or at once when another holder is upgrading.
    pub fn upgrade(&self, timeout: Option<Duration>) -> Result<bool> {
        self.refuse_second_wait()?;
        let attempt = |wait_mode| {
            let outcome = self.with_raw(|raw, spec| {
                self.support
                    .grant(Capability::Conversion, raw.convertible())?
                    .try_upgrade(spec, wait_mode)
            })?;
            match outcome {
                UpgradeResult::Done => Ok(Some(true)),
                UpgradeResult::Rival => Ok(Some(false)),
                UpgradeResult::Blocked => Ok(None),
                UpgradeResult::Lost => Err(self.lost()),
            }
        };
        Ok(self.wait(LockMode::Exclusive, timeout, attempt)?.unwrap_or(false))
    }

    pub fn downgrade(&self) -> Result<()> {
        if self.with_raw(|raw, spec| {
            self.support.grant(Capability::Conversion, raw.convertible())?.downgrade(spec)
        })? {
            Ok(())
        } else {
            Err(self.lost())
        }
    }

    pub fn fence(&self) -> Result<u64> {
        if let Some(token) = self.with_raw(|raw, spec| {
            self.support.grant(Capability::Fencing, raw.fenced())?.fence(spec)
        })? {
            return Ok(token);
        }
        if self.is_held()? {
            let message =
                format!("The hold on the {} is shared, so it has no fencing token", self.spec());
            return Err(Error::new(ErrorKind::Misuse, message));
        }
        Err(self.lost())
    }

    pub fn force_release(&self) -> Result<bool> {
        self.with_raw(|raw, spec| {
            self.support.grant(Capability::ForcedRelease, raw.forcible())?.force_release(spec)
        })
    }

    pub fn is_locked(&self) -> Result<bool> {
        Ok(!self.holders()?.is_empty())
    }

    pub fn lease_left(&self) -> Option<Duration> {
        self.with_raw(|raw, _| raw.lease_left())
    }

    /// As of this object's last acquire.
    pub fn was_abandoned(&self) -> Option<bool> {
        self.with_raw(|raw, _| raw.was_abandoned())
    }
}
