//! How a back end declares itself.

use std::rc::Rc;

use crate::Result;
use crate::atomic::AtomicProvider;
use crate::broker::OpenBroker;
use crate::capability::Capabilities;
use crate::dsn::Dsn;
use crate::inventory::Inspector;
use crate::limiter::LimiterProvider;
use crate::queue::QueueProvider;
use crate::sync::LockProvider;
use crate::table::TableProvider;

/// One kind of back end.
pub struct Driver {
    /// The first names the back end in messages and docs.
    pub schemes: &'static [&'static str],
    /// Whether a scheme is another client's name for one of those.
    pub is_alias: fn(&str) -> bool,
    pub capabilities: Capabilities,
    /// Takes the options that it knows from the DSN. It creates nothing and connects to nothing.
    pub open: fn(&mut Dsn) -> Result<Providers>,
}

impl Driver {
    pub fn name(&self) -> &'static str {
        self.schemes[0]
    }

    pub fn serves(&self, scheme: &str) -> bool {
        self.schemes.contains(&scheme) || (self.is_alias)(scheme)
    }
}

/// What makes each primitive in one namespace. They last across requests, and notice forks by
/// themselves.
pub struct Providers {
    /// Semaphores too.
    pub locks: Option<Rc<dyn LockProvider>>,
    pub tables: Option<Rc<dyn TableProvider>>,
    pub atomics: Option<Rc<dyn AtomicProvider>>,
    pub limiters: Option<Rc<dyn LimiterProvider>>,
    pub queues: Option<Rc<dyn QueueProvider>>,
    /// Where the queues are a broker's.
    pub broker: Option<Rc<OpenBroker>>,
    pub inspector: Rc<dyn Inspector>,
}

impl Providers {
    /// No primitive yet.
    pub fn new(inspector: Rc<dyn Inspector>) -> Self {
        Self {
            locks: None,
            tables: None,
            atomics: None,
            limiters: None,
            queues: None,
            broker: None,
            inspector,
        }
    }

    pub fn all<T>(namespace: Rc<T>) -> Self
    where
        T: LockProvider + TableProvider + AtomicProvider + QueueProvider + Inspector + 'static,
        T: LimiterProvider,
    {
        Self {
            locks: Some(namespace.clone()),
            tables: Some(namespace.clone()),
            atomics: Some(namespace.clone()),
            limiters: Some(namespace.clone()),
            queues: Some(namespace.clone()),
            broker: None,
            inspector: namespace,
        }
    }

    pub fn of_broker(open: OpenBroker) -> Self {
        let (inspector, open) = (open.broker.clone(), Rc::new(open));
        Self { queues: Some(open.clone()), broker: Some(open), ..Self::new(inspector) }
    }
}
