//! Work queues: what is the same on every back end.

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
pub use job::{Job, MAX_TEXT, end_request};
pub use raw::{
    Answer, Delivery, JobLease, NewJob, QueueSpec, QueueWatch, RawQueue, TakeResult, WORKER_DIED,
    WORKER_LET_GO, WORKER_STALLED,
};
pub use status::{FailedJob, JobCounts, JobState, JobStatus};
