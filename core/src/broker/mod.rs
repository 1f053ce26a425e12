//! What the back ends on message brokers share. A broker has queues only, and cannot find a job by
//! its id.
//!
//! It implements [`RawQueue`] under the rules of `queue/raw.rs`, but for these:
//!
//! - A payload is the message's body, as it is, in the DSN's [`PayloadFormat`].
//! - A push always adds a job, and `keep` means nothing.
//! - Another program's message is a job too. It gets an id if it has none, and the options of the
//!   object that takes it.
//! - To return or fail a job is to publish a copy, and once that is confirmed to acknowledge the
//!   original. A kill between the two leaves both.

mod attempts;
mod payload;
mod status;

use std::rc::Rc;

pub use attempts::{Attempts, Verdict};
pub use payload::PayloadFormat;
pub(crate) use status::WithStatus;

use crate::Result;
use crate::inventory::Inspector;
use crate::queue::{DeadLetters, JobId, NewJob, QueueOptions, QueueProvider, RawQueue};

/// The servers of one DSN. It lasts across requests, and notices forks by itself.
pub trait Broker: Inspector {
    fn queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn BrokerQueue>>;

    /// Bytes of the longest id that comes back unchanged: at least 41. An id that is pushed is no
    /// longer, and is printable ASCII without spaces.
    fn longest_id(&self) -> usize;
}

pub trait BrokerQueue: RawQueue + DeadLetters {
    /// As `push`, but among the failed jobs.
    fn push_failed(&self, job: &NewJob, error: &[u8]) -> Result<()>;

    /// Deletes the first failed job with this id. False when there is none.
    fn discard_failed(&self, id: &JobId) -> Result<bool>;

    /// Whether the job with this id is sure to be the only one. Other programs may give many the same.
    fn has_unique_id(&self, _: &JobId) -> Result<bool> {
        Ok(false)
    }
}

/// A broker, with the options that all brokers have.
pub struct OpenBroker {
    pub broker: Rc<dyn Broker>,
    pub payload: PayloadFormat,
    pub has_status: bool,
}

impl QueueProvider for OpenBroker {
    fn raw_queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn RawQueue>> {
        Ok(self.broker.clone().queue(options)?)
    }
}
