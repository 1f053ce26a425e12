//! Work queues with at-least-once delivery: what is the same on every back end.
//!
//! [`Queue`] pushes and waits. Each delivery is a [`Job`], which its worker *answers*: done, retry,
//! release or fail. `raw.rs` has the states of a job, and what a back end implements.

mod admin;
mod consume;
mod extensions;
mod handle;
mod id;
mod job;
mod listing;
mod placement;
mod presence;
mod push;
mod raw;
pub mod retry;
mod status;
mod waiting;
mod worker;

pub(crate) use consume::cut_to;
pub use consume::{ConsumeLimits, Exception, HandlerOutcome};
pub use extensions::{
    BatchPush, CANCELLED, Cancellation, DeadLetters, JobListing, JobLookup, LeaseExtensions,
    Pausing, ProgressReport, QueueExtensions, Statistics,
};
pub use handle::{DEFAULT_KEEP, DEFAULT_MAX_ATTEMPTS, Queue, QueueOptions};
pub use id::JobId;
pub use job::{Job, MAX_TEXT};
pub use listing::bad_cursor;
pub use placement::{Group, Placement, Priority};
pub use presence::WorkerSign;
pub use push::{MAX_BATCH_BYTES, MAX_BATCH_JOBS, check_batch};
pub use raw::{
    Answer, Delivery, JobLease, JobTerms, NewJob, QueueAdmin, QueueProvider, QueueSpec, QueueWatch,
    RawQueue, TakeResult, WORKER_DIED, WORKER_LET_GO, WORKER_STALLED,
};
pub use retry::Backoff;
pub use status::{FailedJob, JobCounts, JobState, JobStatus, ListedJob, QueueStats, Totals};
pub use worker::worker_name;
