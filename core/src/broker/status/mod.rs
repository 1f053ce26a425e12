//! The option `status`: what a broker cannot tell of a job is kept in a table on another back end.
//! docs/formats/status.md has the format.
//!
//! The broker has the jobs, and the table has one [`record::Record`] for each id. No step can write to
//! both, so the table never decides whether a job exists:
//!
//! - An id becomes known only once its message is published: see `record.rs`.
//! - A job is running only while its worker holds a lock: see `presence.rs`.
//! - A message that the table has never heard of still runs.

mod encoding;
mod failed;
mod lease;
mod message_id;
mod presence;
mod queue;
mod record;
mod store;
mod take;

use std::rc::Rc;

use self::presence::Presences;
use self::queue::StatusQueue;
use self::store::Store;
use super::{Broker, BrokerQueue};
use crate::Result;
use crate::inventory::{InspectQuery, Inspector, Inventory};
use crate::name::Name;
use crate::queue::QueueOptions;
use crate::sync::LockProvider;
use crate::table::TableProvider;

pub struct WithStatus {
    pub broker: Rc<dyn Broker>,
    pub tables: Rc<dyn TableProvider>,
    pub locks: Rc<dyn LockProvider>,
}

impl Broker for WithStatus {
    fn queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn BrokerQueue>> {
        // The table counts attempts. It would not hear of a job that the broker failed by itself.
        let unlimited = QueueOptions { max_attempts: None, ..options.clone() };
        let inner = self.broker.clone().queue(&unlimited)?;
        Ok(Rc::new(StatusQueue {
            namespace: format!("{}\0status", inner.namespace()),
            inner,
            store: Store::open(self.tables.clone(), &options.address.name)?,
            presences: Presences(self.locks.clone()),
            longest_id: self.broker.longest_id(),
            max_attempts: options.max_attempts,
            keep: options.keep,
        }))
    }

    fn longest_id(&self) -> usize {
        crate::queue::JobId::MAX
    }
}

impl Inspector for WithStatus {
    fn inspect(&self, query: &InspectQuery) -> Result<Inventory> {
        // Without its tables the broker is of no use.
        Store::open(self.tables.clone(), &Name::new(b"any")?)?.read(b"any")?;
        self.broker.inspect(query)
    }
}
