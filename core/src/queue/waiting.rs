//! Joins a back end's [`Watch`] to the one loop in which everything waits.

use std::cell::Cell;
use std::time::Duration;

use super::Watch;
use crate::Result;
use crate::os::fork::Epoch;
use crate::wait::{self, Deadline};

pub enum Attempt<T> {
    Ended(T),
    /// `within` is when to try again even if the watch has seen nothing.
    Again {
        within: Option<Duration>,
    },
}

/// `None` on timeout. Only a caller that has to sleep pays for a watch.
#[inline]
pub fn wait_with<T>(
    timeout: Option<Duration>,
    mut attempt: impl FnMut() -> Result<Attempt<T>>,
    watch: impl Fn() -> Result<Box<dyn Watch>>,
) -> Result<Option<T>> {
    match attempt()? {
        Attempt::Ended(outcome) => Ok(Some(outcome)),
        Attempt::Again { .. } if timeout == Some(Duration::ZERO) => Ok(None),
        Attempt::Again { .. } => keep_trying(Deadline::after(timeout), &mut attempt, &watch),
    }
}

#[cold]
fn keep_trying<T>(
    deadline: Deadline,
    attempt: &mut dyn FnMut() -> Result<Attempt<T>>,
    start_watch: &dyn Fn() -> Result<Box<dyn Watch>>,
) -> Result<Option<T>> {
    let retry_in = Cell::new(None);
    let mut watching: Option<(Epoch, Box<dyn Watch>)> = None;
    let attempt = |_| match attempt()? {
        Attempt::Ended(outcome) => Ok(Some(outcome)),
        Attempt::Again { within } => {
            retry_in.set(within);
            Ok(None)
        }
    };
    let sleep = |at_most: Duration| match &mut watching {
        Some((epoch, watch)) if epoch.is_current() => {
            watch.sleep(retry_in.get().map_or(at_most, |within| at_most.min(within)))
        }
        // No sleep yet: the event may have come between the last attempt and the watch's start.
        _ => {
            watching = Some((Epoch::current(), start_watch()?));
            Ok(())
        }
    };
    wait::until(deadline, attempt, sleep)
}
