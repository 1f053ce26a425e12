//! The state of one queue object.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::job::QueueInfo;
use super::waiting::{Poll, wait_with};
use super::{Backoff, Job, QueueProvider, QueueSpec, RawQueue, TakeResult};
use crate::capability::{Capability, Support};
use crate::{Error, Result};

pub struct QueueOptions {
    pub address: QueueSpec,
    /// As in [`super::NewJob`], for each job that this object pushes.
    pub max_attempts: Option<u32>,
    pub keep: Option<Duration>,
    pub backoff: Backoff,
}

/// The position of a queue in the caller's list, and the job that it gave.
pub type Popped = (usize, Rc<Job>);

/// Methods take `&self`, because signal handlers and other fibers can call the object while it waits.
pub struct Queue {
    info: Rc<QueueInfo>,
    raw: Rc<dyn RawQueue>,
    pub(super) max_attempts: Option<u32>,
    pub(super) keep: Option<Duration>,
    pub(super) backoff: Backoff,
    /// Stays set until it has ended a call: a signal may arrive between two calls.
    is_stopping: Cell<bool>,
    /// The calls that a `stop` must end: those that wait, and those that consume.
    callers: Cell<usize>,
    /// Whether a `pop` has ever reached the back end. Until then, an outage may be a wrong DSN.
    was_reached: Cell<bool>,
}

impl Queue {
    pub(crate) fn open(
        provider: Rc<dyn QueueProvider>,
        support: Support,
        options: QueueOptions,
    ) -> Result<Self> {
        Ok(Self {
            info: Rc::new(QueueInfo { name: options.address.name.clone(), support }),
            raw: provider.raw_queue(options.address)?,
            max_attempts: options.max_attempts,
            keep: options.keep,
            backoff: options.backoff,
            is_stopping: Cell::new(false),
            callers: Cell::new(0),
            was_reached: Cell::new(false),
        })
    }

    pub fn raw(&self) -> &Rc<dyn RawQueue> {
        &self.raw
    }

    pub(super) fn info(&self) -> &QueueInfo {
        &self.info
    }

    pub(super) fn grant<T>(&self, capability: Capability, part: Option<T>) -> Result<T> {
        self.info.support.grant(capability, part)
    }

    /// `None` on timeout, and after [`Self::stop`]. Waits through an outage of the back end, which
    /// is the error if it lasts until the timeout.
    #[inline]
    pub fn pop(&self, timeout: Option<Duration>, ttl: Option<Duration>) -> Result<Option<Rc<Job>>> {
        Ok(Self::pop_first(&[self], timeout, ttl)?.map(|(_, job)| job))
    }

    pub fn pop_any(
        queues: &[&Self],
        timeout: Option<Duration>,
        ttl: Option<Duration>,
    ) -> Result<Option<Popped>> {
        let Some((first, others)) = queues.split_first() else {
            return Err(Error::invalid("queues", "must not be empty"));
        };
        if others.iter().any(|other| other.raw.namespace() != first.raw.namespace()) {
            return Err(Error::invalid("queues", "must all be on one back end"));
        }
        Self::pop_first(queues, timeout, ttl)
    }

    #[inline]
    fn pop_first(
        queues: &[&Self],
        timeout: Option<Duration>,
        ttl: Option<Duration>,
    ) -> Result<Option<Popped>> {
        let attempt = || Self::try_pop(queues, ttl);
        let watch = || {
            let others: Vec<_> = queues[1..].iter().map(|queue| queue.raw.clone()).collect();
            queues[0].raw.clone().watch_for_jobs(&others)
        };
        queues.iter().for_each(|queue| queue.enter());
        let outlasts = |error: &Error| {
            error.is_transient() && queues.iter().any(|queue| queue.was_reached.get())
        };
        let outcome = wait_with(timeout, attempt, watch, outlasts).map(Option::flatten);
        queues.iter().for_each(|queue| queue.leave(matches!(outcome, Ok(None))));
        outcome
    }

    /// Ends with `None` when one of the queues is stopping.
    #[inline]
    fn try_pop(queues: &[&Self], ttl: Option<Duration>) -> Result<Poll<Option<Popped>>> {
        if queues.iter().any(|queue| queue.is_stopping.get()) {
            return Ok(Poll::Ready(None));
        }
        let mut soonest = None;
        for (position, queue) in queues.iter().enumerate() {
            let taken = queue.raw.clone().take(ttl)?;
            queue.was_reached.set(true);
            match taken {
                TakeResult::Job(delivery) => {
                    let job = Job::new(queue.info.clone(), delivery, ttl);
                    return Ok(Poll::Ready(Some((position, job))));
                }
                TakeResult::Nothing { retry_in } => {
                    soonest = soonest.into_iter().chain(retry_in).min()
                }
            }
        }
        Ok(Poll::Pending { within: soonest })
    }

    /// Ends every `pop` and `consume` that is under way on this object, or else the next one.
    pub fn stop(&self) {
        self.is_stopping.set(true);
    }

    #[inline]
    pub(super) fn enter(&self) {
        self.callers.set(self.callers.get() + 1);
    }

    #[inline]
    pub(super) fn leave(&self, was_ended_by_stop: bool) {
        self.callers.set(self.callers.get() - 1);
        if was_ended_by_stop && self.callers.get() == 0 {
            self.is_stopping.set(false);
        }
    }
}
