//! Work queues: what is the same on every back end.

pub mod backoff;
mod consume;
mod handle;
mod id;
mod job;
mod status;
mod store;
mod waiting;

pub(crate) use consume::cut_to;
pub use consume::{Handled, Shift};
pub use handle::{Queue, QueueOptions};
pub use id::JobId;
pub use job::{Job, MAX_TEXT, end_request};
pub use status::{Counts, FailedJob, State, Status};
pub use store::{
    Address, Answer, Delivery, NewJob, Store, Taken, Ticket, WORKER_DIED, WORKER_LET_GO,
    WORKER_STALLED, Watch,
};
