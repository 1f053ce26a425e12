//! What a back end supplies for locks and semaphores.

use std::time::Duration;

use super::{Claim, Holder, Mode};
use crate::Result;
use crate::wait::Patience;

/// One object's side of a back end. It makes single attempts and never runs the user's code:
/// [`super::Hold`] does the waiting, and tracks forks and the end of the object or the request.
///
/// "The hold" is the one this seat took. For a detached claim it is, failing that, any detached
/// hold with the claim's name and owner.
pub trait Seat {
    /// Equal for seats that share their locks, however their DSNs were spelled.
    fn namespace(&self) -> &str;

    /// False when it is busy. A caller that will wait then has a place in line until `leave_line`.
    /// The mode is lent, because a copy of it just after it was written stalls the processor.
    fn try_take(&mut self, claim: &Claim, mode: &Mode, patience: Patience) -> Result<bool>;

    /// Sleeps until another attempt is worth making. Returns early on a signal.
    fn sleep(&mut self, at_most: Duration) -> Result<()>;

    /// Called after every wait and every `try_upgrade`, whatever came of it.
    fn leave_line(&mut self, _claim: &Claim) {}

    /// Ends only the hold that this seat took. False when that had already ended.
    ///
    /// An error means that the hold stood until this call, as far as can be told, and that the back
    /// end will end it without another.
    fn release(&mut self, claim: &Claim, ending: Ending) -> Result<bool>;

    /// Ends one detached hold with the claim's name and owner. False when there is none.
    fn release_by_owner(&mut self, _claim: &Claim) -> Result<bool> {
        Ok(false)
    }

    /// Turns a seat that holds and awaits nothing to another claim. False where it cannot.
    fn reassign(&mut self, _claim: &Claim) -> bool {
        false
    }

    /// In a forked child: forgets the parent's hold and place in line, and touches neither.
    fn disown(&mut self);

    /// The mode of the hold, if it stands.
    fn held_mode(&mut self, claim: &Claim) -> Result<Option<Mode>>;

    /// Restarts or removes the expiry. False when the hold has ended.
    fn refresh(&mut self, claim: &Claim, ttl: Option<Duration>) -> Result<bool>;

    fn holders(&mut self, claim: &Claim) -> Result<Vec<Holder>>;

    /// How many permits a caller with this limit could take now.
    fn available(&mut self, claim: &Claim, limit: u32) -> Result<u32> {
        let holders = self.holders(claim)?;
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
    /// From a `Blocked` answer until `leave_line`, no new shared hold is granted.
    fn try_upgrade(&mut self, claim: &Claim, patience: Patience) -> Result<Upgrade>;

    /// False when the hold has ended.
    fn downgrade(&mut self, claim: &Claim) -> Result<bool>;

    /// The token of an exclusive hold, the same each time. `None` when there is no such hold.
    fn fence(&mut self, claim: &Claim) -> Result<Option<u64>>;

    /// False when there was no hold on the name.
    fn force_release(&mut self, claim: &Claim) -> Result<bool>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Orderly,
    /// A fatal error stopped the holder's work halfway.
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upgrade {
    /// Also when the hold was exclusive already.
    Done,
    /// Other shared holds stand.
    Blocked,
    /// Another holder is upgrading.
    Rival,
    Lost,
}
