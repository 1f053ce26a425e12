//! `redis://` and its kin: every primitive on a Redis server, a Sentinel group or a Cluster.
//!
//! Each decision is one command or script on keys of one slot, timed by the server's clock. The
//! primitives in `locks/`, `queue/`, `table/`, `atomic/` and `limiter/` build a `Call` and hand it to
//! [`Redis`]; `client/` gets it to the right server. docs/formats/redis.md has the keys.

mod atomic;
mod census;
mod client;
mod damage;
mod handle;
mod inspect;
mod keys;
mod limiter;
mod locks;
mod queue;
mod renewal;
mod storage;
mod table;

use std::rc::Rc;
use std::time::Duration;

use self::handle::Redis;
use super::{Driver, Providers};
use crate::Result;
use crate::atomic::{AtomicProvider, RawAtomic};
use crate::capability::{Capabilities, Capability};
use crate::limiter::{LimiterProvider, RawLimiter};
use crate::name::Name;
use crate::queue::{QueueOptions, QueueProvider, RawQueue};
use crate::sync::{LockProvider, LockSpec, RawLock};
use crate::table::{RawTable, TableProvider, TableSpec};

pub const DRIVER: Driver = Driver {
    schemes: &["redis", "rediss", "redis+unix", "redis+sentinel", "redis+cluster"],
    is_alias: client::has_scheme,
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
        Capability::RateLimits,
    ])
    .and(Capabilities::OF_QUEUES),
    open: |dsn| Ok(Providers::all(Rc::new(Redis::new(dsn)?))),
};

impl LockProvider for Redis {
    fn raw_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>> {
        Ok(Box::new(locks::RedisLock::new(self, spec)?))
    }

    fn best_effort_lock(self: Rc<Self>, spec: &LockSpec) -> Result<Box<dyn RawLock>> {
        Ok(Box::new(locks::RedisLock::new(self, spec)?.best_effort()))
    }
}

impl TableProvider for Redis {
    fn raw_table(self: Rc<Self>, spec: TableSpec) -> Result<Rc<dyn RawTable>> {
        Ok(Rc::new(table::RedisTable::new(self, &spec)))
    }

    fn timeout(&self) -> Duration {
        self.client().options().timeout
    }
}

impl LimiterProvider for Redis {
    fn raw_limiter(self: Rc<Self>, name: &Name) -> Result<Box<dyn RawLimiter>> {
        Ok(Box::new(limiter::RedisLimiter::new(self, name)))
    }
}

impl AtomicProvider for Redis {
    fn raw_atomic(self: Rc<Self>, name: &Name, initial: i64) -> Result<Box<dyn RawAtomic>> {
        Ok(Box::new(atomic::RedisAtomic::open(self, name, initial)?))
    }
}

impl QueueProvider for Redis {
    fn raw_queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn RawQueue>> {
        let spec = options.address.clone();
        Ok(Rc::new(queue::RedisQueue::new(self, spec)))
    }
}
