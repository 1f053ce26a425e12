//! The state of one queue object.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::waiting::{Poll, wait_with};
use super::{Job, JobId, JobState, NewJob, QueueSpec, RawQueue, TakeResult};
use crate::backend::Backend;
use crate::name::Name;
use crate::{Error, ErrorKind, Result};

pub struct QueueOptions {
    pub address: QueueSpec,
    /// As in [`NewJob`], for each job that this object pushes.
    pub max_attempts: Option<u32>,
    pub keep: Option<Duration>,
}

/// A job, behind the position of the queue that had it.
pub type Popped = (usize, Rc<Job>);

/// Methods take `&self`, because signal handlers and other fibers can call the object while it waits.
pub struct Queue {
    name: Rc<Name>,
    raw: Rc<dyn RawQueue>,
    max_attempts: Option<u32>,
    keep: Option<Duration>,
    /// Stays set until a call has heeded it: a signal may arrive between two calls.
    is_stopping: Cell<bool>,
    /// The calls that a `stop` must end: those that wait, and those that consume.
    callers: Cell<usize>,
    /// Whether a `pop` has ever reached the back end. Until then, an outage may be a wrong DSN.
    was_reached: Cell<bool>,
}

impl Queue {
    pub fn open(backend: Rc<Backend>, options: QueueOptions) -> Result<Self> {
        Ok(Self {
            name: Rc::new(options.address.name.clone()),
            raw: backend.queue(options.address)?,
            max_attempts: options.max_attempts,
            keep: options.keep,
            is_stopping: Cell::new(false),
            callers: Cell::new(0),
            was_reached: Cell::new(false),
        })
    }

    /// For the operations that are one step of the back end.
    pub fn raw(&self) -> &dyn RawQueue {
        &*self.raw
    }

    #[inline]
    pub fn push(&self, id: &JobId, payload: &[u8], delay: Duration) -> Result<()> {
        let (max_attempts, keep) = (self.max_attempts, self.keep);
        self.raw.push(&NewJob { id, payload, delay, max_attempts, keep })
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
                    let job = Job::new(queue.name.clone(), delivery, ttl);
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
    pub(super) fn leave(&self, has_heeded_stop: bool) {
        self.callers.set(self.callers.get() - 1);
        if has_heeded_stop && self.callers.get() == 0 {
            self.is_stopping.set(false);
        }
    }

    /// Waits for the job to be done, and gives its result.
    pub fn await_result(&self, id: &JobId, timeout: Option<Duration>) -> Result<Vec<u8>> {
        let job = || format!("job {id} in the queue {}", self.name);
        let mut state = JobState::Ready;
        let attempt = || {
            let Some(status) = self.raw.status(id)? else {
                let why = "it was never pushed, was removed, or is done and no longer kept";
                return Err(Error::new(
                    ErrorKind::Missing,
                    format!("There is no {}: {why}", job()),
                ));
            };
            state = status.state;
            match state {
                JobState::Done => status.result.map(Poll::Ready).ok_or_else(|| {
                    let message =
                        format!("The {} is done, but there was no room for its result", job());
                    Error::new(ErrorKind::Missing, message)
                }),
                JobState::Failed => {
                    let reason = String::from_utf8_lossy(status.error.as_deref().unwrap_or(b""));
                    Err(Error::new(ErrorKind::JobFailed, format!("The {} failed: {reason}", job())))
                }
                _ => Ok(Poll::Pending { within: None }),
            }
        };
        let watch = || self.raw.clone().watch_for_end(id);
        wait_with(timeout, attempt, watch, |_| false)?.ok_or_else(|| {
            let message = format!("Timed out waiting for the {}, which is {}", job(), state.name());
            Error::new(ErrorKind::Timeout, message)
        })
    }
}
