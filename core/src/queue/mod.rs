//! Work queues: what is the same on every back end.

pub mod backoff;
mod id;
mod status;
mod store;

pub use id::JobId;
pub use status::{Counts, FailedJob, State, Status};
pub use store::{
    Address, Answer, Delivery, NewJob, Store, Taken, Ticket, WORKER_DIED, WORKER_STALLED, Watch,
};
