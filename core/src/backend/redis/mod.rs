//! `redis://` and its kin: every primitive on a Redis server, a Sentinel group or a Cluster.
//!
//! Each decision is one command or script on keys of one slot, timed by the server's clock. The
//! primitives build a `Call` and hand it to [`Redis`]; `link/` gets it to the right server.

mod atomic;
mod call;
mod events;
mod holds;
mod keys;
mod link;
mod queue;
mod renewal;
mod scan;
mod settings;
mod survey;
mod table;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::{FromRedisValue, Value};

use self::call::Call;
use self::events::{Listener, Subscribers};
use self::keys::Keys;
use self::link::{Link, decode, unconfirmed};
use self::renewal::RedisLeaseServer;
use self::settings::Settings;
use super::{Driver, Providers};
use crate::Result;
use crate::atomic::{AtomicProvider, RawAtomic};
use crate::capability::{Capabilities, Capability};
use crate::dsn::Dsn;
use crate::inventory::{Inspector, Inventory};
use crate::name::Name;
use crate::os::fork::Epoch;
use crate::queue::{QueueProvider, QueueSpec, RawQueue};
use crate::runtime::host::host;
use crate::runtime::renewal::{Lease, log_failures, send_later};
use crate::sync::{LockKind, LockProvider, LockSpec, RawLock};
use crate::table::{RawTable, TableProvider, TableSpec};

pub const DRIVER: Driver = Driver {
    schemes: &["redis", "rediss", "redis+unix", "redis+sentinel", "redis+cluster"],
    is_alias: settings::has_scheme,
    capabilities: Capabilities::of(&[
        Capability::Locks,
        Capability::Semaphores,
        Capability::Ttl,
        Capability::Detached,
        Capability::Conversion,
        Capability::Fencing,
        Capability::ForcedRelease,
        Capability::Holders,
        Capability::Fairness,
        Capability::Tables,
        Capability::Atomics,
        Capability::Queues,
        Capability::JobLookup,
        Capability::DeadLetters,
        Capability::Progress,
    ]),
    open: |dsn| Ok(Providers::all(Rc::new(Redis::new(dsn)?))),
};

/// Bounds how long one pipeline keeps a server from others.
const CALLS_PER_BATCH: usize = 10_000;
/// Bounds the copies of large values, which PHP's memory limit does not see.
const BYTES_PER_BATCH: usize = 8 << 20;

pub struct Redis {
    settings: Arc<Settings>,
    leases: Arc<RedisLeaseServer>,
    namespace: String,
    lock_namespace: String,
    session: RefCell<Session>,
}

/// This process's connections. They are made on first use, and last across requests.
struct Session {
    epoch: Epoch,
    process: Vec<u8>,
    link: Link,
    subscribers: Subscribers,
}

impl Session {
    fn new(settings: &Arc<Settings>) -> Self {
        let link = Link::new(settings.clone());
        let process = holds::this_process();
        Self { epoch: Epoch::current(), process, link, subscribers: Subscribers::default() }
    }
}

impl Redis {
    pub fn new(dsn: &mut Dsn) -> Result<Self> {
        let settings = Arc::new(Settings::take_from(dsn)?);
        let namespace = format!("{}/{}", settings.location(), settings.keys.root);
        Ok(Self {
            lock_namespace: format!("{namespace}/{}", settings.keys.lock_prefix),
            namespace,
            leases: Arc::new(RedisLeaseServer(settings.clone())),
            session: Session::new(&settings).into(),
            settings,
        })
    }

    fn keys(&self) -> &Keys {
        &self.settings.keys
    }

    /// Equal for DSNs with the same servers, database and prefix.
    fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The same, for DSNs that also have the same `lock_prefix`.
    fn lock_namespace(&self) -> &str {
        &self.lock_namespace
    }

    fn lease_time(&self) -> Duration {
        self.settings.lease
    }

    /// An error reply is an error. A call whose reply was lost is not repeated.
    fn call<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        log_failures();
        decode(self.session().link.call(call, self.deadline())?)
    }

    /// Repeats a script for as long as it uses up its batch on earlier work.
    fn run<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        loop {
            if let Some(reply) = self.run_once(call)? {
                return Ok(reply);
            }
        }
    }

    /// `None` when the script asks to be run again.
    fn run_once<T: FromRedisValue>(&self, call: &Call) -> Result<Option<T>> {
        match self.call(call)? {
            Value::SimpleString(status) if status == "again" => Ok(None),
            reply => decode(reply).map(Some),
        }
    }

    /// One reply for each call, and for each batch one round trip to each server. Not atomic.
    fn batches<T: FromRedisValue>(&self, calls: impl IntoIterator<Item = Call>) -> Result<Vec<T>> {
        let (mut calls, mut replies) = (calls.into_iter().peekable(), Vec::new());
        while calls.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while batch.len() < CALLS_PER_BATCH && bytes < BYTES_PER_BATCH {
                let Some(call) = calls.next() else { break };
                bytes += call.size();
                batch.push(call);
            }
            let done = replies.len();
            replies.resize(done + batch.len(), Value::Nil);
            let sent = self.session().link.deliver(&batch, &mut replies[done..], self.deadline());
            sent.map_err(|error| if done == 0 { error } else { unconfirmed(error) })?;
        }
        replies.into_iter().map(decode).collect()
    }

    /// Fails unless enough replicas have what the last call wrote. `key` is that call's.
    fn await_replicas(&self, key: &[u8]) -> Result<()> {
        self.session().link.await_replicas(key, self.deadline())
    }

    /// Sends `renewal` several times in each lease time, until it replies 0 or the lease is dropped.
    fn lease(&self, renewal: Call) -> Result<Lease> {
        Lease::start(self.leases.clone(), renewal)
    }

    /// Repeats a clean-up in the background, until it replies other than 0 or a lease time has passed.
    /// With `must_arrive`, it goes on past that for as long as the server is out of reach.
    fn send_later(&self, clean_up: Call, must_arrive: bool) {
        if let Err(error) = send_later(self.leases.clone(), clean_up, must_arrive) {
            host().log(&format!("a clean-up on Redis was dropped: {error}"));
        }
    }

    /// Subscribes to each `(key, channel)` on the key's server, where scripts can count the subscriber.
    fn listen(self: &Rc<Self>, topics: &[(&[u8], &[u8])]) -> Result<Listener> {
        Listener::new(self.clone(), topics)
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.settings.timeout
    }

    fn session(&self) -> RefMut<'_, Session> {
        let mut session = self.session.borrow_mut();
        if !session.epoch.is_current() {
            *session = Session::new(&self.settings);
        }
        session
    }
}

impl LockProvider for Redis {
    fn raw_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>> {
        Ok(Box::new(holds::RedisLock::new(self, spec)?))
    }

    fn best_effort_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>> {
        Ok(Box::new(holds::RedisLock::new(self, spec)?.best_effort()))
    }
}

impl TableProvider for Redis {
    fn raw_table(self: Rc<Self>, spec: TableSpec) -> Result<Rc<dyn RawTable>> {
        Ok(Rc::new(table::RedisTable::new(self, &spec.name)))
    }

    fn timeout(&self) -> Duration {
        self.settings.timeout
    }
}

impl AtomicProvider for Redis {
    fn raw_atomic(self: Rc<Self>, name: &Name, initial: i64) -> Result<Box<dyn RawAtomic>> {
        Ok(Box::new(atomic::RedisAtomic::open(self, name, initial)?))
    }
}

impl QueueProvider for Redis {
    fn raw_queue(self: Rc<Self>, spec: QueueSpec) -> Result<Rc<dyn RawQueue>> {
        Ok(Rc::new(queue::RedisQueue::new(self, spec.name)))
    }
}

impl Inspector for Redis {
    fn inspect(&self) -> Result<Inventory> {
        let mut unreadable = self.newer_keys()?;
        Ok(Inventory {
            locks: holds::inspect(self, LockKind::Lock, &mut unreadable)?,
            semaphores: holds::inspect(self, LockKind::Semaphore, &mut unreadable)?,
            atomics: atomic::inspect(self, &mut unreadable)?,
            tables: table::inspect(self)?,
            queues: queue::inspect(self, &mut unreadable)?,
            servers: self.servers()?,
            unreadable,
        })
    }

    fn remove_damaged(&self, kind: &str, name: &Name) -> Result<bool> {
        self.remove_damaged_keys(kind, name)
    }
}
