//! Joins a back end's [`QueueWatch`] to the one loop in which everything waits.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::QueueWatch;
use crate::os::fork::Epoch;
use crate::runtime::host::host;
use crate::runtime::wait::{self, Deadline};
use crate::{Error, Result};

pub enum Poll<T> {
    Ready(T),
    /// `within` is when to try again even if the watch has seen nothing.
    Pending {
        within: Option<Duration>,
    },
}

/// The watch, once the wait has one.
pub type Watching<'a> = Option<&'a mut Box<dyn QueueWatch>>;

/// `None` on timeout. Only a caller that has to sleep pays for a watch. An error that the caller
/// `outlasts` ends the wait only once its time is up.
#[inline]
pub fn wait_with<T>(
    timeout: Option<Duration>,
    mut attempt: impl FnMut(Watching) -> Result<Poll<T>>,
    watch: impl Fn() -> Result<Box<dyn QueueWatch>>,
    outlasts: impl Fn(&Error) -> bool,
) -> Result<Option<T>> {
    let may_wait = timeout != Some(Duration::ZERO);
    match attempt(None) {
        Ok(Poll::Ready(outcome)) => Ok(Some(outcome)),
        Ok(Poll::Pending { .. }) if !may_wait => Ok(None),
        Err(error) if !may_wait || !outlasts(&error) => Err(error),
        first => {
            let mut failure = first.err();
            let mut attempt = |it: Watching| failure.take().map_or_else(|| attempt(it), Err);
            wait_slow(Deadline::after(timeout), &mut attempt, &watch, &outlasts)
        }
    }
}

#[cold]
fn wait_slow<T>(
    deadline: Deadline,
    attempt: &mut dyn FnMut(Watching) -> Result<Poll<T>>,
    start_watch: &dyn Fn() -> Result<Box<dyn QueueWatch>>,
    outlasts: &dyn Fn(&Error) -> bool,
) -> Result<Option<T>> {
    let (retry_in, has_failed, is_logged) = (Cell::new(None), Cell::new(false), Cell::new(false));
    let endure = |error: Error| {
        if !outlasts(&error) || deadline.has_passed() {
            return Err(error);
        }
        if !is_logged.replace(true) {
            host().log(&format!("a worker waits for its back end. {error}"));
        }
        has_failed.set(true);
        Ok(())
    };
    let watching: RefCell<Option<(Epoch, Box<dyn QueueWatch>)>> = RefCell::new(None);
    let attempt = |_| {
        has_failed.set(false);
        let mut watching = watching.borrow_mut();
        let own = watching.as_mut().filter(|(epoch, _)| epoch.is_current());
        match attempt(own.map(|(_, watch)| watch)) {
            Ok(Poll::Ready(outcome)) => return Ok(Some(outcome)),
            Ok(Poll::Pending { within }) => retry_in.set(within),
            Err(error) => endure(error)?,
        }
        Ok(None)
    };
    let mut back_off = wait::backing_off();
    let sleep = |at_most: Duration| {
        let mut watching = watching.borrow_mut();
        let slept = match &mut *watching {
            _ if has_failed.get() => Ok(()),
            Some((epoch, watch)) if epoch.is_current() => {
                let at_most = at_most.min(watch.longest_sleep());
                watch
                    .sleep(retry_in.get().map_or(at_most, |within| at_most.min(within)))
                    .inspect(|()| is_logged.set(false))
            }
            // No sleep yet: the event may have come between the last attempt and the watch's start.
            _ => start_watch().map(|watch| *watching = Some((Epoch::current(), watch))),
        };
        slept.or_else(endure)?;
        if has_failed.get() { back_off(at_most) } else { Ok(()) }
    };
    wait::until_with_long_sleeps(deadline, attempt, sleep)
}
