//! The optional parts of a queue, one small trait for each capability. `raw.rs` has the rules.

use std::rc::Rc;

use super::{FailedJob, JobId, JobState, JobStatus, ListedJob, NewJob, QueueStats, QueueWatch};
use crate::Result;

/// The error of a job that was cancelled.
pub const CANCELLED: &str = "cancelled";

macro_rules! queue_extensions {
    ($($method:ident: $part:ident),* $(,)?) => {
        /// The way to each optional trait. A type that implements them all gets this for free.
        pub trait QueueExtensions {
            $(fn $method(self: Rc<Self>) -> Option<Rc<dyn $part>> {
                None
            })*
        }

        impl<T: $($part +)* 'static> QueueExtensions for T {
            $(fn $method(self: Rc<Self>) -> Option<Rc<dyn $part>> {
                Some(self)
            })*
        }
    };
}

queue_extensions! {
    job_lookup: JobLookup,
    dead_letters: DeadLetters,
    batch_push: BatchPush,
    job_listing: JobListing,
    cancellation: Cancellation,
    pausing: Pausing,
    statistics: Statistics,
}

/// Finding a job by its id, which a broker cannot do.
pub trait JobLookup {
    fn status(&self, id: &JobId) -> Result<Option<JobStatus>>;

    /// Starts listening for the job to become done, failed or unknown. `status` is called again
    /// before the first sleep.
    fn watch_for_end(self: Rc<Self>, id: &JobId) -> Result<Box<dyn QueueWatch>>;

    /// False when the job is running or unknown, or is cancelled and still the head of its group.
    fn forget(&self, id: &JobId) -> Result<bool>;
}

/// The jobs that have failed for good.
pub trait DeadLetters {
    /// Visits the first to fail first, and reads a page at a time to bound its memory. `visit` may
    /// run the user's code, so hold no borrow or lock across it.
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()>;

    /// False unless the job had failed, and while it is cancelled and still the head of its group.
    fn requeue(&self, id: &JobId) -> Result<bool>;
}

pub trait BatchPush {
    /// As a `push` of each job in turn, but all or none: whether the process is killed or the queue
    /// is full, and to every other caller at any moment. Known ids are skipped.
    ///
    /// The jobs differ only in id and payload, and no id comes twice. There is at least one, and they
    /// are within [`super::MAX_BATCH_JOBS`] and [`super::MAX_BATCH_BYTES`].
    fn push_many(&self, jobs: &[NewJob]) -> Result<()>;
}

pub trait JobListing {
    /// The next jobs in `state` after the one whose cursor is `after`: at most `limit`, which is 1 or
    /// more. Give fewer to bound the work and the memory of one call, but none only at the end.
    ///
    /// | State | Order |
    /// |---|---|
    /// | ready | that of `take` |
    /// | delayed | by ready time; then those held back, each group's in its order |
    /// | running | any that neither progress nor a renewed lease changes |
    /// | done | the first to be forgotten first |
    /// | failed | the first to fail first |
    ///
    /// A cursor is a job's sort key, unique in its state and in any form. So it holds when that job has
    /// gone, and the pages show each job once that did not change meanwhile. One that cannot be read
    /// is refused with [`super::bad_cursor`].
    fn jobs(&self, state: JobState, after: Option<&[u8]>, limit: usize) -> Result<Vec<ListedJob>>;
}

pub trait Cancellation {
    /// Fails the job at once with this error, and keeps its payload. False when it is done, failed or
    /// unknown.
    ///
    /// A running job's `progress` and `answer` give false from then on. If it has a group, it stays
    /// the head, though it counts and is listed as failed only, until its worker *lets go*: calls
    /// `answer`, dies, or loses its lease or ttl. A refused `progress` is not letting go, because the
    /// handler is still at work. So the lease lives on, and an `answer` follows.
    fn cancel(&self, id: &JobId, error: &[u8]) -> Result<bool>;
}

pub trait Pausing {
    /// While paused, `take` gives nothing in any process. All else goes on, and no job's state
    /// changes: ready jobs are still ready. Resuming wakes the workers.
    fn set_paused(&self, is_paused: bool) -> Result<()>;
}

pub trait Statistics {
    fn stats(&self) -> Result<QueueStats>;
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

/// Reporting progress, under the same rules as [`super::JobLease::answer`].
pub trait ProgressReport {
    /// Restarts the ttl. The message replaces the previous one, also with `None`. When it gives false
    /// it has changed nothing, and `answer` is still called.
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool>;
}
