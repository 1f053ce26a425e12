//! The state of one queue object.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use super::job::QueueInfo;
use super::presence::Presence;
use super::waiting::{Poll, Watching, wait_with};
use super::{Answer, Backoff, Delivery, Job, QueueProvider, QueueSpec, RawQueue, TakeResult};
use crate::capability::{Capability, Support};
use crate::runtime::host::host;
use crate::{Error, Result};

/// How long a job that is too new for this worker stays out of the way.
const PASSED_OVER_FOR: Duration = Duration::from_secs(1);
/// Bounds one attempt to pop.
const MOST_PASSED_OVER: usize = 1000;

/// These two are for an object that was given none.
pub const DEFAULT_MAX_ATTEMPTS: u32 = 3;
pub const DEFAULT_KEEP: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct QueueOptions {
    pub address: QueueSpec,
    /// As in [`super::NewJob`], for each job that this object pushes.
    pub max_attempts: Option<u32>,
    pub keep: Option<Duration>,
    pub backoff: Backoff,
}

impl QueueOptions {
    /// Refuses what the back end cannot do.
    fn check(&self, support: &Support) -> Result<()> {
        if self.address.size.is_some() {
            support.require(Capability::QueueStats)?;
        }
        if !matches!(self.keep, Some(Duration::ZERO | DEFAULT_KEEP)) {
            support.require(Capability::JobLookup)?;
        }
        if self.backoff != Backoff::default() {
            support.require(Capability::Delays)?;
        }
        Ok(())
    }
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
    is_too_new: fn(&[u8]) -> bool,
    has_passed_over: Cell<bool>,
    presence: Presence,
}

impl Queue {
    pub(crate) fn open(
        provider: Rc<dyn QueueProvider>,
        support: Support,
        options: QueueOptions,
    ) -> Result<Self> {
        options.check(&support)?;
        Ok(Self {
            info: Rc::new(QueueInfo { name: options.address.name.clone(), support }),
            raw: provider.raw_queue(&options)?,
            max_attempts: options.max_attempts,
            keep: options.keep,
            backoff: options.backoff,
            is_stopping: Cell::new(false),
            callers: Cell::new(0),
            was_reached: Cell::new(false),
            is_too_new: |_| false,
            has_passed_over: Cell::new(false),
            presence: Presence::default(),
        })
    }

    /// Has `pop` leave the jobs with such a payload to other workers.
    pub fn passing_over(self, is_too_new: fn(&[u8]) -> bool) -> Self {
        Self { is_too_new, ..self }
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
        Self::check_together(queues)?;
        Self::pop_first(queues, timeout, ttl)
    }

    pub(super) fn check_together(queues: &[&Self]) -> Result<()> {
        let Some((first, others)) = queues.split_first() else {
            return Err(Error::invalid("queues", "must not be empty"));
        };
        if others.iter().any(|other| other.raw.namespace() != first.raw.namespace()) {
            return Err(Error::invalid("queues", "must all be on one back end"));
        }
        others.first().map_or(Ok(()), |_| first.info.support.require(Capability::SeveralQueues))
    }

    #[inline]
    pub(super) fn pop_first(
        queues: &[&Self],
        timeout: Option<Duration>,
        ttl: Option<Duration>,
    ) -> Result<Option<Popped>> {
        if ttl.is_some() {
            queues[0].info.support.require(Capability::JobTtl)?;
        }
        let attempt = |watching: Watching| {
            // Afterwards, so that an outage is not waited for twice.
            let polled = Self::try_pop(queues, ttl, watching)?;
            queues.iter().for_each(|queue| queue.presence.keep_up(&*queue.raw));
            Ok(polled)
        };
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
    fn try_pop(
        queues: &[&Self],
        ttl: Option<Duration>,
        mut watching: Watching,
    ) -> Result<Poll<Option<Popped>>> {
        if queues.iter().any(|queue| queue.is_stopping.get()) {
            return Ok(Poll::Ready(None));
        }
        let mut soonest = None;
        for (position, queue) in queues.iter().enumerate() {
            match queue.take_readable(ttl, &mut watching)? {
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

    #[inline]
    fn take_readable(&self, ttl: Option<Duration>, watching: &mut Watching) -> Result<TakeResult> {
        for _ in 0..MOST_PASSED_OVER {
            let taken = match watching {
                Some(watch) => watch.take(self.raw.clone(), ttl)?,
                None => self.raw.clone().take(ttl)?,
            };
            self.was_reached.set(true);
            match taken {
                TakeResult::Job(delivery) if (self.is_too_new)(&delivery.payload) => {
                    self.pass_over(delivery)?
                }
                taken => return Ok(taken),
            }
        }
        Ok(TakeResult::Nothing { retry_in: Some(Duration::ZERO) })
    }

    /// During a deploy, a job may come from a later release. It is no bad job, so it loses no attempt.
    #[cold]
    fn pass_over(&self, mut delivery: Delivery) -> Result<()> {
        delivery.lease.answer(Answer::Release { delay: PASSED_OVER_FOR })?;
        if !self.has_passed_over.replace(true) {
            let (id, queue) = (&delivery.id, &self.info.name);
            host().log(&format!(
                "the job {id} in the queue {queue} is in the format of a later rsipc. Such jobs are \
                 left for a worker that has been upgraded"
            ));
        }
        Ok(())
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
