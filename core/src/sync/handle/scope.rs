//! Running a callback under one hold or several.

use std::time::Duration;

use super::{HoldState, LockHandle};
use crate::runtime::host::host;
use crate::runtime::wait::Deadline;
use crate::sync::{LockMode, ReleaseKind};
use crate::{Error, Result};

/// What a callback that ran to its end gave.
pub struct ScopedResult<T> {
    pub value: T,
    /// Set when a hold was lost before the callback returned.
    pub loss: Option<Error>,
}

pub fn synchronized<T>(
    hold: &LockHandle,
    mode: LockMode,
    timeout: Option<Duration>,
    callback: impl FnOnce() -> Result<T>,
) -> Result<ScopedResult<T>> {
    hold.acquire(mode, timeout)?;
    hold.is_scoped.set(true);
    leave(&[hold], callback())
}

/// Takes each lock exclusively. All callers use one order, so they cannot deadlock each other.
pub fn synchronized_all<T>(
    mut locks: Vec<&LockHandle>,
    timeout: Option<Duration>,
    callback: impl FnOnce() -> Result<T>,
) -> Result<ScopedResult<T>> {
    locks.sort_by_cached_key(|lock| (lock.spec().name.clone(), lock.namespace().to_owned()));
    locks.dedup_by(|one, other| one.is_on_same_name_as(other));

    let deadline = Deadline::after(timeout);
    for (position, lock) in locks.iter().enumerate() {
        if let Err(error) = lock.acquire(LockMode::Exclusive, deadline.remaining()) {
            return leave(&locks[..position], Err(error));
        }
        lock.is_scoped.set(true);
    }
    leave(&locks, restart_expiries(&locks).and_then(|()| callback()))
}

/// The wait for later locks must not use up the ttl of earlier ones.
fn restart_expiries(locks: &[&LockHandle]) -> Result<()> {
    for lock in locks.iter().rev().skip(1).filter(|lock| lock.spec().ttl.is_some()) {
        let ttl = lock.spec().ttl;
        if !lock.refresh(ttl)? {
            return Err(lock.lost());
        }
    }
    Ok(())
}

/// Releases every hold. A release that fails is the back end's to finish, and must not cost the
/// caller the result of work that is done.
fn leave<T>(holds: &[&LockHandle], outcome: Result<T>) -> Result<ScopedResult<T>> {
    // Some builds of PHP leave a callback at `memory_limit` as they do for an exception.
    let has_crashed = outcome.is_err() && host().is_crashing();
    let ending = if has_crashed { ReleaseKind::Abandoned } else { ReleaseKind::Normal };
    let mut loss = None;
    for hold in holds.iter().rev() {
        hold.is_scoped.set(false);
        if let Err(error) = hold.release_taken(ending) {
            hold.state.set(HoldState::Idle);
            host().log(&format!("the release of the {} is not finished: {error}", hold.spec()));
        } else if hold.state.get() == HoldState::Lost {
            loss = Some(hold.lost());
        }
    }
    Ok(ScopedResult { value: outcome?, loss })
}
