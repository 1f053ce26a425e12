//! What a back end implements for queues: [`RawQueue`] delivers jobs, and each optional capability
//! has a small trait of its own.
//!
//! Each method is one atomic step, never waits for a job and never runs the user's code while it
//! holds anything: [`super::Queue`] does the waiting, and [`super::Job`] tracks forks and the end
//! of the object or the request.
//!
//! # A job's life
//!
//! | From | Event | To |
//! |---|---|---|
//! | | `push` | ready, or delayed until its time |
//! | ready | `take`, which counts an attempt and clears progress and message | running |
//! | running | an [`Answer`] | see there |
//! | running | its worker dies, or its ttl passes | as for [`Answer::Lost`] |
//! | done | its `keep` passes, or a full queue needs the room | unknown |
//! | failed | `requeue`, which zeroes attempts and losses and clears the error | ready |
//!
//! Jobs are taken in the order in which they became ready. With no daemon, it is the next caller
//! that notices a due job or a dead worker, and `status` and `counts` must notice as `take` does.

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use super::{FailedJob, JobCounts, JobId, JobStatus};
use crate::Result;
use crate::name::Name;

/// The error of a job whose worker's process ended, or whose lease ran out.
pub const WORKER_DIED: &str = "The worker died without answering";
/// The error of a job whose object ended without an answer.
pub const WORKER_LET_GO: &str = "The worker let go of the job without answering";
/// The error of a job whose ttl passed.
pub const WORKER_STALLED: &str = "The worker reported no progress within its ttl";

pub trait QueueProvider {
    fn raw_queue(self: Rc<Self>, spec: QueueSpec) -> Result<Rc<dyn RawQueue>>;
}

/// Delivery from one named queue. It notices forks and `destroy` by itself, and then goes on as if
/// newly opened.
pub trait RawQueue: QueueAdmin + QueueExtensions + Any {
    /// Equal for queues of one back end, however their DSNs were spelled.
    fn namespace(&self) -> &str;

    /// With [`JobLookup`], it changes nothing when the id is known, in whatever state.
    fn push(&self, job: &NewJob) -> Result<()>;

    /// With a `ttl`, the delivery ends once that long passes without `progress`.
    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult>;

    /// Starts listening for a job in this queue or in `others`, which have the same namespace.
    /// Called only after a `take` found nothing, and followed by another before the first sleep.
    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>>;
}

/// What concerns the whole queue.
pub trait QueueAdmin {
    fn counts(&self) -> Result<JobCounts>;

    /// Removes every job, running ones too. Gives how many were ready, delayed or running.
    fn clear(&self) -> Result<u64>;

    /// As `clear`, and leaves nothing of the queue in the back end.
    fn destroy(&self) -> Result<()>;
}

/// The way to each optional trait. A type that implements them all gets this for free.
pub trait QueueExtensions {
    fn job_lookup(self: Rc<Self>) -> Option<Rc<dyn JobLookup>> {
        None
    }

    fn dead_letters(self: Rc<Self>) -> Option<Rc<dyn DeadLetters>> {
        None
    }
}

impl<T: JobLookup + DeadLetters + 'static> QueueExtensions for T {
    fn job_lookup(self: Rc<Self>) -> Option<Rc<dyn JobLookup>> {
        Some(self)
    }

    fn dead_letters(self: Rc<Self>) -> Option<Rc<dyn DeadLetters>> {
        Some(self)
    }
}

/// Finding a job by its id, which a broker cannot do.
pub trait JobLookup {
    fn status(&self, id: &JobId) -> Result<Option<JobStatus>>;

    /// Starts listening for the job to become done, failed or unknown. `status` is called again
    /// before the first sleep.
    fn watch_for_end(self: Rc<Self>, id: &JobId) -> Result<Box<dyn QueueWatch>>;

    /// False when the job is running or unknown.
    fn forget(&self, id: &JobId) -> Result<bool>;
}

/// The jobs that have failed for good.
pub trait DeadLetters {
    /// Visits the first to fail first, and reads a page at a time to bound its memory. `visit` may
    /// run the user's code, so hold no borrow or lock across it.
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()>;

    /// False unless the job had failed.
    fn requeue(&self, id: &JobId) -> Result<bool>;
}

/// A worker's right to one job, from `take` to its answer. The right ends early when the job's ttl or
/// the back end's lease passes, or the queue is cleared: `answer` then gives false and changes nothing.
///
/// It is dropped after `answer` gives `Ok`, and also when the last try to answer fails: the job must
/// then come back by itself, though this process lives on. A forked child calls no method, and its
/// drop must touch nothing.
///
/// No method runs the user's code, not even while it waits. That could fork, or end the request with
/// this object in use.
pub trait JobLease: LeaseExtensions {
    /// Never fails because the queue is full. After an error it may be repeated, and gives true if
    /// the earlier call took effect.
    fn answer(&mut self, answer: Answer) -> Result<bool>;

    /// Whether the back end has been out of reach for so long that it gives the job to another.
    fn has_lapsed(&self) -> bool {
        false
    }
}

/// As [`QueueExtensions`], for one delivery.
pub trait LeaseExtensions {
    fn progress_report(&mut self) -> Option<&mut dyn ProgressReport> {
        None
    }
}

impl<T: ProgressReport> LeaseExtensions for T {
    fn progress_report(&mut self) -> Option<&mut dyn ProgressReport> {
        Some(self)
    }
}

/// Reporting progress, under the same rules as [`JobLease::answer`].
pub trait ProgressReport {
    /// Restarts the ttl. The message replaces the previous one, also with `None`.
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool>;
}

/// A subscription, which ends when it is dropped. A forked child only drops it.
pub trait QueueWatch {
    /// Sleeps until another attempt is worth making: not at all if that became so since the watch
    /// began or last woke. Returns early on a signal, and may for any other reason.
    fn sleep(&mut self, at_most: Duration) -> Result<()>;
}

/// What `new RsQueue` tells the back end.
pub struct QueueSpec {
    pub name: Name,
    /// Bytes of shared memory.
    pub size: usize,
}

pub struct NewJob<'a> {
    pub id: &'a JobId,
    pub payload: &'a [u8],
    pub delay: Duration,
    /// At least 1. `None` for no limit.
    pub max_attempts: Option<u32>,
    /// How long the job is remembered once done: zero for not at all, `None` for ever.
    pub keep: Option<Duration>,
}

pub enum TakeResult {
    Job(Delivery),
    /// `retry_in` is when a delayed job falls due or a delivery may end, which no event announces.
    Nothing {
        retry_in: Option<Duration>,
    },
}

pub struct Delivery {
    pub id: JobId,
    pub payload: Vec<u8>,
    /// 1 on the first delivery.
    pub attempts: u32,
    pub lease: Box<dyn JobLease>,
}

/// A job that would return, but has used up its attempts, is failed instead.
#[derive(Clone, Copy, Debug)]
pub enum Answer<'a> {
    /// Sets progress to 1, and drops the payload and the error. An empty result needs no room.
    Done {
        result: &'a [u8],
    },
    /// Ready after `delay`, behind the jobs that are ready by then.
    Retry {
        delay: Duration,
        error: &'a [u8],
    },
    /// The same, but takes the attempt back, so it never fails the job. The error stays.
    Release {
        delay: Duration,
    },
    Fail {
        reason: &'a [u8],
    },
    /// The worker ended without an answer. Counts a loss: after the first, the job is ready at
    /// once and ahead of those that never ran; after more, it waits [`super::retry::after_loss`].
    Lost {
        reason: &'a [u8],
    },
}
