//! A job in a worker's hands, from its delivery to its answer or the end of its object or request.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use super::{Answer, Backoff, Delivery, JobId, JobLease, WORKER_LET_GO};
use crate::capability::{Capability, Support};
use crate::name::{Name, check_length};
use crate::os::fork::Epoch;
use crate::runtime::host::{FiberId, host};
use crate::runtime::request::{CleanupOrder, RegistryEntry, RequestScoped};
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

/// Bytes of a progress message, or of the reason for a failure.
pub const MAX_TEXT: usize = 65_536;

const WORKER_CRASHED: &str = "The worker hit a fatal error before answering";

/// What a job knows of its queue.
pub(super) struct QueueInfo {
    pub name: Name,
    pub support: Support,
}

pub struct Job {
    queue: Rc<QueueInfo>,
    id: JobId,
    payload: Vec<u8>,
    attempts: u32,
    backoff: Backoff,
    /// `None` once the delivery is known to have ended. Never borrowed while the user's code runs.
    lease: RefCell<Option<Box<dyn JobLease>>>,
    is_answered: Cell<bool>,
    /// The back end refused a `progress`. The lease stays until the worker lets go, because a
    /// cancelled job's group waits for that.
    is_taken_away: Cell<bool>,
    ttl: Option<Duration>,
    /// By when the ttl has surely ended.
    stalled_by: Cell<Deadline>,
    /// The one that popped it. `None` inside `consume`, which answers for it.
    pub(super) fiber: Cell<Option<FiberId>>,
    epoch: Epoch,
    _entry: RegistryEntry,
}

impl Job {
    #[inline]
    pub(super) fn new(queue: Rc<QueueInfo>, delivery: Delivery, ttl: Option<Duration>) -> Rc<Self> {
        Rc::new_cyclic(|job| Self {
            queue,
            id: delivery.id,
            payload: delivery.payload,
            attempts: delivery.attempts,
            backoff: delivery.backoff,
            lease: RefCell::new(Some(delivery.lease)),
            is_answered: Cell::new(false),
            is_taken_away: Cell::new(false),
            ttl,
            stalled_by: Cell::new(Deadline::after(ttl)),
            fiber: Cell::new(Some(host().fiber())),
            epoch: Epoch::current(),
            _entry: RegistryEntry::new(job),
        })
    }

    pub fn queue(&self) -> &Name {
        &self.queue.name
    }

    pub fn id(&self) -> &JobId {
        &self.id
    }

    pub fn payload(&self) -> &[u8] {
        &self.payload
    }

    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// How long the job waits if this attempt throws.
    pub fn retry_delay(&self) -> Duration {
        match self.queue.support.capabilities.has(Capability::Delays) {
            true => self.backoff.delay(self.attempts),
            false => Duration::ZERO,
        }
    }

    /// Whether anyone could read the result of an answer.
    #[inline]
    pub fn wants_result(&self) -> bool {
        self.is_open() && self.lease.borrow().as_ref().is_some_and(|lease| lease.wants_result())
    }

    /// Whether this process still owes an answer, as far as it knows.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.has_lease() && !self.is_taken_away.get()
    }

    #[inline]
    fn has_lease(&self) -> bool {
        self.epoch.is_current() && self.lease.borrow().is_some()
    }

    pub fn progress(&self, fraction: f64, message: Option<&[u8]>) -> Result<()> {
        if !(0.0..=1.0).contains(&fraction) {
            return Err(Error::invalid("fraction", "must be between 0 and 1"));
        }
        check_length("message", message.unwrap_or_default(), 0, MAX_TEXT)?;
        self.queue.support.require(Capability::Progress)?;
        let is_mine = self.send(|lease| {
            let report = self.queue.support.grant(Capability::Progress, lease.progress_report())?;
            report.progress(fraction, message)
        })?;
        if !is_mine {
            self.is_taken_away.set(true);
            return Err(self.lost());
        }
        self.stalled_by.set(Deadline::after(self.ttl));
        Ok(())
    }

    /// After a refusal by the back end the job is still this worker's, and it may answer again.
    #[inline]
    pub fn answer(&self, answer: Answer) -> Result<()> {
        if let Answer::Fail { reason } | Answer::Retry { error: reason, .. } = answer {
            check_length("reason", reason, 0, MAX_TEXT)?;
        }
        if let Answer::Retry { delay, .. } | Answer::Release { delay } = answer
            && !delay.is_zero()
        {
            self.queue.support.require(Capability::Delays)?;
        }
        let was_mine = self.send(|lease| lease.answer(answer))?;
        if !was_mine {
            let lost = self.lost();
            self.lease.take();
            return Err(lost);
        }
        self.lease.take();
        self.is_answered.set(true);
        Ok(())
    }

    /// Outlasts an outage of the back end, or work that is done would be done again.
    #[inline]
    fn send(&self, step: impl Fn(&mut dyn JobLease) -> Result<bool>) -> Result<bool> {
        match self.with_lease(&step) {
            Err(error) if error.is_transient() => self.resend(&step, &error),
            outcome => outcome,
        }
    }

    /// Repeats `step` for as long as the job can still be this worker's.
    #[cold]
    fn resend(
        &self,
        step: &dyn Fn(&mut dyn JobLease) -> Result<bool>,
        cause: &Error,
    ) -> Result<bool> {
        let (id, queue) = (&self.id, self.queue());
        host().log(&format!("the job {id} in the queue {queue} waits for its back end. {cause}"));
        let attempt = |_| match self.with_lease(step) {
            Err(error) if error.is_transient() => {
                let has_stalled = self.stalled_by.get().has_passed();
                let over = self.lease.borrow_mut().take_if(|it| has_stalled || it.has_lapsed());
                match over {
                    Some(_) => {
                        Err(Error::new(ErrorKind::Lost, format!("{}. {error}", self.lost())))
                    }
                    None => Ok(None),
                }
            }
            outcome => outcome.map(Some),
        };
        wait::until(Deadline::after(None), attempt, wait::backing_off()).map(|it| it == Some(true))
    }

    #[inline]
    fn with_lease(&self, step: impl FnOnce(&mut dyn JobLease) -> Result<bool>) -> Result<bool> {
        let mut slot = self.lease.borrow_mut();
        let lease = slot.as_mut().filter(|_| self.epoch.is_current());
        lease.map_or(Ok(false), |lease| step(&mut **lease))
    }

    #[cold]
    fn lost(&self) -> Error {
        let own = self.has_lease().then(|| self.lease.borrow().as_ref()?.loss_reason()).flatten();
        let why = match () {
            () if self.is_answered.get() => "it has been answered",
            () if !self.epoch.is_current() => {
                "it belongs to the process that this one was forked from"
            }
            () => own
                .as_deref()
                .unwrap_or("its ttl or lease ran out, it was cancelled, or the queue was cleared"),
        };
        let (id, queue) = (&self.id, self.queue());
        let message =
            format!("The job {id} in the queue {queue} is no longer this worker's: {why}");
        Error::new(ErrorKind::Lost, message)
    }

    /// Ends a delivery that is unanswered, because the handler, the object or the request is over.
    #[inline]
    pub(super) fn let_go(&self) {
        if self.has_lease() {
            self.give_back();
        }
    }

    #[cold]
    fn give_back(&self) {
        let reason = if host().has_crashed() { WORKER_CRASHED } else { WORKER_LET_GO };
        let Some(mut lease) = self.lease.take() else { return };
        if let Err(error) = lease.answer(Answer::Lost { reason: reason.as_bytes() })
            && !self.is_taken_away.get()
        {
            let (id, queue) = (&self.id, self.queue());
            host()
                .log(&format!("the job {id} will be late returning to the queue {queue}: {error}"));
        }
    }
}

impl Drop for Job {
    #[inline]
    fn drop(&mut self) {
        self.let_go();
    }
}

impl RequestScoped for Job {
    fn order(&self) -> CleanupOrder {
        CleanupOrder::Jobs
    }

    fn holder(&self) -> Option<FiberId> {
        self.fiber.get().filter(|_| self.has_lease())
    }

    fn end_request(&self) {
        self.let_go();
    }
}
