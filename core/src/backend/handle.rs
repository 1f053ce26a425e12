//! An open back end, as its users see it.

use std::rc::Rc;

use super::Providers;
use crate::Result;
use crate::atomic::Atomic;
use crate::broker::{BrokerQueue, PayloadFormat};
use crate::capability::{Capabilities, Capability, Support};
use crate::dsn::Dsn;
use crate::inventory::{InspectQuery, Inventory};
use crate::limiter::{Limiter, Rate};
use crate::name::Name;
use crate::queue::{Queue, QueueOptions};
use crate::sync::{LockFactory, LockHandle, LockSpec};
use crate::table::{Table, TableSpec};

/// One namespace. It makes the primitives, and refuses those that its driver does not declare.
pub struct Backend {
    pub(crate) providers: Providers,
    locks: LockFactory,
    support: Support,
    /// As given.
    dsn: Dsn,
}

impl Backend {
    pub(crate) fn new(providers: Providers, support: Support, dsn: Dsn) -> Self {
        Self { locks: LockFactory::new(providers.locks.clone(), support), providers, support, dsn }
    }

    pub fn scheme(&self) -> &'static str {
        self.support.scheme
    }

    /// The DSN without its passwords.
    pub fn name(&self) -> String {
        self.dsn.redacted()
    }

    /// Equal for the DSNs of one namespace.
    pub fn location(&self) -> String {
        let Dsn { authority, path, .. } = &self.dsn;
        let by_dsn = || format!("{}://{authority}{path}", self.scheme());
        self.providers.inspector.location().unwrap_or_else(by_dsn)
    }

    pub fn capabilities(&self) -> Capabilities {
        self.support.capabilities
    }

    /// `None` where payloads and results are stored as [`crate::value`] has it.
    #[inline]
    pub fn payload_format(&self) -> Option<PayloadFormat> {
        self.providers.broker.as_ref().map(|open| open.payload)
    }

    /// A lock or a semaphore.
    #[inline]
    pub fn lock(&self, spec: LockSpec) -> Result<Rc<LockHandle>> {
        self.locks.open(spec)
    }

    pub fn table(&self, name: Name, size: Option<u64>, evict: bool) -> Result<Table> {
        let spec = TableSpec { name, size, evict };
        let provider = self.support.grant(Capability::Tables, self.providers.tables.clone())?;
        Table::open(provider, self.locks.clone(), spec)
    }

    pub fn atomic(&self, name: Name, initial: i64) -> Result<Atomic> {
        let provider = self.support.grant(Capability::Atomics, self.providers.atomics.clone())?;
        Atomic::open(provider, name, initial)
    }

    pub fn limiter(&self, name: Name, rate: Rate) -> Result<Limiter> {
        let provider =
            self.support.grant(Capability::RateLimits, self.providers.limiters.clone())?;
        Limiter::open(provider, name, rate)
    }

    pub fn queue(&self, options: QueueOptions) -> Result<Queue> {
        let provider = self.support.grant(Capability::Queues, self.providers.queues.clone())?;
        Queue::open(provider, self.support, options)
    }

    /// `None` unless this is a broker.
    pub(crate) fn broker_queue(
        &self,
        options: &QueueOptions,
    ) -> Result<Option<Rc<dyn BrokerQueue>>> {
        self.providers.broker.as_ref().map(|open| open.broker.clone().queue(options)).transpose()
    }

    /// As in [`crate::broker::Broker::longest_id`].
    pub(crate) fn longest_id(&self) -> Option<usize> {
        self.providers.broker.as_ref().map(|open| open.broker.longest_id())
    }

    pub fn inspect(&self, query: &InspectQuery) -> Result<Inventory> {
        Ok(self.providers.inspector.inspect(query)?.narrowed_to(query))
    }

    pub fn remove_damaged(&self, kind: &str, name: &Name) -> Result<bool> {
        self.providers.inspector.remove_damaged(kind, name)
    }
}
