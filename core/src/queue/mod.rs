//! Work queues with at-least-once delivery: what is the same on every back end.
//!
//! [`Queue`] pushes and waits. Each delivery is a [`Job`], which its worker *answers*: done, retry,
//! release or fail. `raw.rs` has the states of a job, and what a back end implements.

mod admin;
mod consume;
mod handle;
mod id;
mod job;
mod raw;
pub mod retry;
mod status;
mod waiting;

pub(crate) use consume::cut_to;
pub use consume::{ConsumeLimits, HandlerOutcome};
pub use handle::{Queue, QueueOptions};
pub use id::JobId;
pub use job::{Job, MAX_TEXT};
pub use raw::{
    Answer, DeadLetters, Delivery, JobLease, JobLookup, LeaseExtensions, NewJob, ProgressReport,
    QueueAdmin, QueueExtensions, QueueProvider, QueueSpec, QueueWatch, RawQueue, TakeResult,
    WORKER_DIED, WORKER_LET_GO, WORKER_STALLED,
};
pub use status::{FailedJob, JobCounts, JobState, JobStatus};
