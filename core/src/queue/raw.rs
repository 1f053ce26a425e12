//! What a back end implements for queues: [`RawQueue`] delivers jobs, and each optional capability
//! has a small trait of its own, in `extensions.rs`.
//!
//! Each method is one atomic step, never waits for a job and never runs the user's code while it
//! holds anything: [`super::Queue`] does the waiting, and [`super::Job`] tracks forks and the end
//! of the object or the request. Only a push or a pause creates a queue. To every other call, one
//! that does not exist is empty.
//!
//! A broker keeps these rules as far as its capabilities say: see [`crate::broker`].
//!
//! # A job's life
//!
//! | From | Event | To |
//! |---|---|---|
//! | | `push` | ready, delayed until its time, or held back by its group |
//! | held back | it becomes the head of its group | ready, or delayed until its time |
//! | ready | `take`, which counts an attempt and clears progress and message | running |
//! | running | an [`Answer`] | see there |
//! | running | its worker dies, or its ttl passes | as for [`Answer::Lost`] |
//! | any but done and failed | `cancel` | failed |
//! | done | its `keep` passes, and never sooner | unknown |
//! | failed | `requeue`, which zeroes attempts and losses and clears the error | as if pushed now |
//!
//! A job that is held back is `Delayed` to `status`, `counts` and `jobs`. With no daemon, it is the
//! next caller that notices a due job or a dead worker, and every call must notice as `take` does.
//!
//! # Order
//!
//! `take` gives the ready job of the highest priority. Among equals it gives the one with the
//! earliest *ready time*, and among those the first pushed. A job keeps its priority for life.
//!
//! | After | The ready time is |
//! |---|---|
//! | a push, a retry or a release | now plus the delay |
//! | a requeue | now |
//! | becoming the head of a group | now, or the time of its push plus its delay if that is later |
//! | a first loss | what it was, which puts the job first among its equals |
//!
//! # Groups
//!
//! A group is a FIFO of the jobs with its name that are neither done nor failed. It exists only while
//! it has one. Its first job, the *head*, lives as any job does. The others are held back, whatever
//! their priorities and delays.
//!
//! - The head stays the head through retries, releases and losses.
//! - A job leaves its group when it is done, fails, or is cancelled or forgotten. If it was the head,
//!   the next job becomes the head in the same atomic step.
//! - But a head that is cancelled while it runs stays the head until its worker lets go: see
//!   [`super::Cancellation`].
//! - `requeue` appends the job to its group, behind those that were pushed meanwhile.
//! - `clear` removes the groups with their jobs.
//!
//! # Room
//!
//! Ids and results that are still kept take up room, and are never dropped to make some. A push that
//! would take a queue past its limit is refused with `ErrorKind::Full`, unless its id is known.
//! Nothing else is refused, and results, messages and errors may take the queue past
//! [`QueueSpec::size`]. Only where the back end itself has no more memory is a text cut or a result
//! dropped.

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use super::retry::Backoff;
use super::{
    Group, JobCounts, JobId, LeaseExtensions, Priority, QueueExtensions, QueueOptions, WorkerSign,
};
use crate::Result;
use crate::name::Name;
use crate::runtime::wait;

/// The error of a job whose worker's process ended, or whose lease ran out.
pub const WORKER_DIED: &str = "The worker died without answering";
/// The error of a job whose object ended without an answer.
pub const WORKER_LET_GO: &str = "The worker let go of the job without answering";
/// The error of a job whose ttl passed.
pub const WORKER_STALLED: &str = "The worker reported no progress within its ttl";

pub trait QueueProvider {
    fn raw_queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn RawQueue>>;
}

/// Delivery from one named queue. It notices forks and `destroy` by itself, and then goes on as if
/// newly opened.
pub trait RawQueue: QueueAdmin + QueueExtensions + Any {
    /// Equal for queues of one back end, however their DSNs were spelled.
    fn namespace(&self) -> &str;

    /// With [`super::JobLookup`], it gives false and changes nothing when the id is known, in
    /// whatever state. Without, it always gives true.
    fn push(&self, job: &NewJob) -> Result<bool>;

    /// With a `ttl`, the delivery ends once that long passes without `progress`.
    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult>;

    /// Starts listening for a job in this queue or in `others`, which have the same namespace.
    /// Called only after a `take` found nothing, and followed by another before the first sleep.
    /// A group's new head and a `resume` are news too.
    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>>;

    /// Has operators count this process among the queue's workers. `None` when that failed, or is
    /// not needed.
    fn announce_worker(&self) -> Option<Box<dyn WorkerSign>> {
        None
    }
}

/// What concerns the whole queue.
pub trait QueueAdmin {
    fn counts(&self) -> Result<JobCounts>;

    /// Removes every job, running ones too, and zeroes the totals. A pause stays. Gives how many
    /// jobs were ready, delayed or running.
    fn clear(&self) -> Result<u64>;

    /// As `clear`, and leaves nothing of the queue in the back end, not even a pause.
    fn destroy(&self) -> Result<()>;

    /// As `destroy`, in one step with finding that it has no job but done ones. False when it has.
    /// Only a back end that shares its names with another needs it.
    fn destroy_if_empty(&self) -> Result<bool> {
        Ok(false)
    }
}

/// A worker's right to one job, from `take` to its answer. The right ends early when the job's ttl or
/// the back end's lease passes, the job is cancelled, or the queue is cleared: `answer` then gives
/// false and changes nothing, except that a cancelled job's group moves on.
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

    /// Why `answer` or `progress` gave false, where the back end has a reason of its own.
    fn loss_reason(&self) -> Option<String> {
        None
    }

    /// False where nobody can ever read a result, so that none is encoded.
    fn wants_result(&self) -> bool {
        true
    }

    /// From a back end that cannot list its jobs, so that a move can keep them.
    fn terms(&self) -> Option<JobTerms> {
        None
    }
}

/// As in [`NewJob`].
#[derive(Clone, Copy, Debug)]
pub struct JobTerms {
    pub priority: Priority,
    pub max_attempts: Option<u32>,
}

/// A subscription, which ends when it is dropped. A forked child only drops it.
pub trait QueueWatch {
    /// Sleeps until another attempt is worth making: not at all if that became so since the watch
    /// began or last woke. Returns early on a signal, and may for any other reason.
    fn sleep(&mut self, at_most: Duration) -> Result<()>;

    /// The most that `sleep` is given. See [`wait::until_with_long_sleeps`] before raising it.
    fn longest_sleep(&self) -> Duration {
        wait::LONGEST_SLEEP
    }

    /// Each further `take` of the wait, on one of the watched queues. Where a look is costly, the
    /// watch may skip it if it knows that there is nothing.
    fn take(&mut self, queue: Rc<dyn RawQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
        queue.take(ttl)
    }
}

/// What `new RsQueue` tells the back end.
#[derive(Clone)]
pub struct QueueSpec {
    pub name: Name,
    /// The bytes in use past which this object's pushes are refused. It is not stored, so it binds no
    /// other object. `None` leaves only the back end's own limit.
    pub size: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct NewJob<'a> {
    pub id: &'a JobId,
    pub payload: &'a [u8],
    pub delay: Duration,
    /// The default, unless the back end declares `Capability::Priorities`.
    pub priority: Priority,
    /// `None`, unless the back end declares `Capability::Groups`.
    pub group: Option<&'a Group>,
    /// At least 1. `None` for no limit.
    pub max_attempts: Option<u32>,
    /// How long the job is remembered once done: zero for not at all, `None` for ever.
    pub keep: Option<Duration>,
    /// A back end only stores its bytes, and hands them back with each [`Delivery`].
    pub backoff: &'a Backoff,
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
    pub backoff: Backoff,
    pub lease: Box<dyn JobLease>,
}

/// A job that would return, but has used up its attempts, is failed instead.
///
/// A `trace` says where an exception was thrown, and is empty for none. It belongs to the error:
/// whatever replaces or drops that does the same to the trace.
#[derive(Clone, Copy, Debug)]
pub enum Answer<'a> {
    /// Sets progress to 1, and drops the payload and the error. An empty result needs no room.
    Done {
        result: &'a [u8],
    },
    /// Ready after `delay`, behind the jobs of its priority that are ready by then.
    Retry {
        delay: Duration,
        error: &'a [u8],
        trace: &'a [u8],
    },
    /// The same, but takes the attempt back, so it never fails the job. The error stays.
    Release {
        delay: Duration,
    },
    Fail {
        reason: &'a [u8],
    },
    /// The worker ended without an answer. Counts a loss: after the first, the job is ready at
    /// once with its old ready time; after more, it waits [`super::retry::after_loss`].
    Lost {
        reason: &'a [u8],
    },
}
