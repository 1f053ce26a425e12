//! Running a callback under one hold or several.

use std::time::Duration;

use super::{Ending, Hold, Mode, Phase};
use crate::host::host;
use crate::wait::Deadline;
use crate::{Error, Result};

/// What a callback that ran to its end gave.
pub struct Scoped<T> {
    pub value: T,
    /// Set when a hold was lost before the callback returned.
    pub loss: Option<Error>,
}

pub fn synchronized<T>(
    hold: &Hold,
    mode: Mode,
    timeout: Option<Duration>,
    callback: impl FnOnce() -> Result<T>,
) -> Result<Scoped<T>> {
    hold.acquire(mode, timeout)?;
    hold.is_scoped.set(true);
    leave(&[hold], callback())
}

/// Takes each lock exclusively. All callers use one order, so they cannot deadlock each other.
pub fn synchronized_all<T>(
    mut locks: Vec<&Hold>,
    timeout: Option<Duration>,
    callback: impl FnOnce() -> Result<T>,
) -> Result<Scoped<T>> {
    locks.sort_by_cached_key(|lock| (lock.claim().name.clone(), lock.namespace().to_owned()));
    locks.dedup_by(|one, other| one.is_on_same_name_as(other));

    let deadline = Deadline::after(timeout);
    for (position, lock) in locks.iter().enumerate() {
        if let Err(error) = lock.acquire(Mode::Exclusive, deadline.remaining()) {
            return leave(&locks[..position], Err(error));
        }
        lock.is_scoped.set(true);
    }
    leave(&locks, restart_expiries(&locks).and_then(|()| callback()))
}

/// The wait for later locks must not use up the ttl of earlier ones.
fn restart_expiries(locks: &[&Hold]) -> Result<()> {
    for lock in locks.iter().rev().skip(1).filter(|lock| lock.claim().ttl.is_some()) {
        let ttl = lock.claim().ttl;
        if !lock.refresh(ttl)? {
            return Err(lock.lost());
        }
    }
    Ok(())
}

/// Releases every hold. A release that fails is the back end's to finish, and must not cost the
/// caller the result of work that is done.
fn leave<T>(holds: &[&Hold], outcome: Result<T>) -> Result<Scoped<T>> {
    // Some builds of PHP leave a callback at `memory_limit` as they do for an exception.
    let has_crashed = outcome.is_err() && host().is_crashing();
    let ending = if has_crashed { Ending::Abandoned } else { Ending::Orderly };
    let mut loss = None;
    for hold in holds.iter().rev() {
        hold.is_scoped.set(false);
        if let Err(error) = hold.release_taken(ending) {
            hold.phase.set(Phase::Idle);
            host().log(&format!("the release of the {} is not finished: {error}", hold.claim()));
        } else if hold.phase.get() == Phase::Lost {
            loss = Some(hold.lost());
        }
    }
    Ok(Scoped { value: outcome?, loss })
}
