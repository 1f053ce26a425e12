//! What a back end implements for locks and semaphores: [`RawLock`], and one small trait for each
//! optional capability.

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use super::{Holder, LockMode, LockSpec};
use crate::Result;
use crate::runtime::wait::{self, WaitMode};

pub trait LockProvider {
    /// The spec asks only for what the back end has declared.
    fn raw_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>>;

    /// The same for a lock that only saves work, so that it may be on a server that can lose it.
    fn best_effort_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>> {
        self.raw_lock(spec)
    }
}

/// The back end's side of one lock or semaphore object. It makes single attempts and never runs the
/// user's code: [`super::LockHandle`] does the waiting, and tracks forks and the end of the request.
///
/// In these traits, "the hold" is the one that this object acquired. If it has none and its spec is
/// detached, it is any detached hold with the spec's name and owner.
pub trait RawLock: Any + LockShortcuts + LockStatus + LockExtensions {
    /// Equal for all objects of one namespace, however their DSNs were spelled.
    fn namespace(&self) -> &str;

    /// False when it is busy. A caller that will wait is then in the wait queue until `cancel_wait`.
    /// `mode` is a reference because copying a value that was just written stalls the processor.
    fn try_acquire(
        &mut self,
        spec: &LockSpec,
        mode: &LockMode,
        wait_mode: WaitMode,
    ) -> Result<bool>;

    /// Sleeps until another attempt is worth making. Returns early on a signal.
    fn sleep(&mut self, at_most: Duration) -> Result<()>;

    /// The most that `sleep` is given. See [`wait::until_with_long_sleeps`] before raising it.
    fn longest_sleep(&self) -> Duration {
        wait::LONGEST_SLEEP
    }

    /// Leaves the wait queue. Called after every wait and every `try_upgrade`, whatever came of it.
    fn cancel_wait(&mut self, _spec: &LockSpec) {}

    /// Ends only the hold that this object acquired. False when that had already ended.
    ///
    /// An error means that the hold stood until this call, as far as can be told, and that the back
    /// end will end it without another.
    fn release(&mut self, spec: &LockSpec, kind: ReleaseKind) -> Result<bool>;

    /// Reuses an object that holds and awaits nothing for another spec. False where it cannot.
    fn reassign(&mut self, _spec: &LockSpec) -> bool {
        false
    }

    /// In a forked child: forgets the parent's hold and its place in the wait queue, and touches neither.
    fn disown(&mut self);

    /// The mode of the hold, if it stands.
    fn held_mode(&mut self, spec: &LockSpec) -> Result<Option<LockMode>>;
}

/// For a back end where nanoseconds count. False leaves the answer to [`RawLock`], and true means that
/// nothing was called in the host.
pub trait LockShortcuts {
    /// Takes an exclusive hold with no ttl. It must give false while the object holds or waits, and
    /// from a `refresh` until the next `try_acquire`.
    fn acquire_fast(&mut self) -> bool {
        false
    }

    /// Ends the object's hold normally, if that stands.
    fn release_fast(&mut self) -> bool {
        false
    }
}

/// What can be learnt about a name without changing it.
pub trait LockStatus {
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
}

/// The way to each optional trait. A type that implements them all gets this for free.
pub trait LockExtensions {
    fn expiring(&mut self) -> Option<&mut dyn Expiring> {
        None
    }

    fn detachable(&mut self) -> Option<&mut dyn Detachable> {
        None
    }

    fn convertible(&mut self) -> Option<&mut dyn Convertible> {
        None
    }

    fn fenced(&mut self) -> Option<&mut dyn Fenced> {
        None
    }

    fn forcible(&mut self) -> Option<&mut dyn Forcible> {
        None
    }
}

impl<T: Expiring + Detachable + Convertible + Fenced + Forcible> LockExtensions for T {
    fn expiring(&mut self) -> Option<&mut dyn Expiring> {
        Some(self)
    }

    fn detachable(&mut self) -> Option<&mut dyn Detachable> {
        Some(self)
    }

    fn convertible(&mut self) -> Option<&mut dyn Convertible> {
        Some(self)
    }

    fn fenced(&mut self) -> Option<&mut dyn Fenced> {
        Some(self)
    }

    fn forcible(&mut self) -> Option<&mut dyn Forcible> {
        Some(self)
    }
}

pub trait Expiring {
    /// Restarts or removes the expiry. False when the hold has ended.
    fn refresh(&mut self, spec: &LockSpec, ttl: Option<Duration>) -> Result<bool>;
}

pub trait Detachable {
    /// Ends one detached hold with the spec's name and owner. False when there is none.
    fn release_by_owner(&mut self, spec: &LockSpec) -> Result<bool>;
}

pub trait Convertible {
    /// From a `Blocked` answer until `cancel_wait`, no new shared hold is granted.
    fn try_upgrade(&mut self, spec: &LockSpec, wait_mode: WaitMode) -> Result<UpgradeResult>;

    /// False when the hold has ended.
    fn downgrade(&mut self, spec: &LockSpec) -> Result<bool>;
}

pub trait Fenced {
    /// The token of an exclusive hold, the same each time. `None` when there is no such hold.
    fn fence(&mut self, spec: &LockSpec) -> Result<Option<u64>>;
}

pub trait Forcible {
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
