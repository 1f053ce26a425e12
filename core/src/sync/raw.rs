//! What a back end supplies for locks and semaphores.

use std::time::Duration;

use super::{Holder, LockMode, LockSpec};
use crate::Result;
use crate::runtime::wait::WaitMode;

/// One object's side of a back end. It makes single attempts and never runs the user's code:
/// [`super::LockHandle`] does the waiting, and tracks forks and the end of the object or the request.
///
/// "The hold" is the one this raw lock took. For a detached spec it is, failing that, any detached
/// hold with the spec's name and owner.
pub trait RawLock {
    /// Equal for raw locks that share their locks, however their DSNs were spelled.
    fn namespace(&self) -> &str;

    /// False when it is busy. A caller that will wait then has a place in line until `cancel_wait`.
    /// The mode is lent, because a copy of it just after it was written stalls the processor.
    fn try_acquire(
        &mut self,
        spec: &LockSpec,
        mode: &LockMode,
        wait_mode: WaitMode,
    ) -> Result<bool>;

    /// Sleeps until another attempt is worth making. Returns early on a signal.
    fn sleep(&mut self, at_most: Duration) -> Result<()>;

    /// Called after every wait and every `try_upgrade`, whatever came of it.
    fn cancel_wait(&mut self, _spec: &LockSpec) {}

    /// Ends only the hold that this raw lock took. False when that had already ended.
    ///
    /// An error means that the hold stood until this call, as far as can be told, and that the back
    /// end will end it without another.
    fn release(&mut self, spec: &LockSpec, ending: ReleaseKind) -> Result<bool>;

    /// Ends one detached hold with the spec's name and owner. False when there is none.
    fn release_by_owner(&mut self, _spec: &LockSpec) -> Result<bool> {
        Ok(false)
    }

    /// Turns a raw lock that holds and awaits nothing to another spec. False where it cannot.
    fn reassign(&mut self, _spec: &LockSpec) -> bool {
        false
    }

    /// In a forked child: forgets the parent's hold and place in line, and touches neither.
    fn disown(&mut self);

    /// The mode of the hold, if it stands.
    fn held_mode(&mut self, spec: &LockSpec) -> Result<Option<LockMode>>;

    /// Restarts or removes the expiry. False when the hold has ended.
    fn refresh(&mut self, spec: &LockSpec, ttl: Option<Duration>) -> Result<bool>;

    fn holders(&mut self, spec: &LockSpec) -> Result<Vec<Holder>>;

    /// How many permits a caller with this limit could take now.
    fn available(&mut self, spec: &LockSpec, limit: u32) -> Result<u32> {
        let holders = self.holders(spec)?;
        Ok(holders.iter().fold(limit, |left, holder| left.saturating_sub(holder.permits)))
    }

    /// How long the hold's lease is sure to last, without asking anyone. `None` when it has no lease.
    fn lease_left(&self) -> Option<Duration> {
        None
    }

    fn was_abandoned(&self) -> Option<bool> {
        None
    }

    /// An `Unsupported` error where the back end has none of that.
    fn advanced(&mut self) -> Result<&mut dyn AdvancedSeat>;
}

/// What not every back end can do with a lock.
pub trait AdvancedSeat {
    /// From a `Blocked` answer until `cancel_wait`, no new shared hold is granted.
    fn try_upgrade(&mut self, spec: &LockSpec, wait_mode: WaitMode) -> Result<UpgradeResult>;

    /// False when the hold has ended.
    fn downgrade(&mut self, spec: &LockSpec) -> Result<bool>;

    /// The token of an exclusive hold, the same each time. `None` when there is no such hold.
    fn fence(&mut self, spec: &LockSpec) -> Result<Option<u64>>;

    /// False when there was no hold on the name.
    fn force_release(&mut self, spec: &LockSpec) -> Result<bool>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReleaseKind {
    Normal,
    /// A fatal error stopped the holder's work halfway.
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpgradeResult {
    /// Also when the hold was exclusive already.
    Done,
    /// Other shared holds stand.
    Blocked,
    /// Another holder is upgrading.
    Rival,
    Lost,
}
