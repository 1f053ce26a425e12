//! What the primitives of one DSN share: a client, the names of keys, and lease renewal.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use redis::{FromRedisValue, Value};

use super::census::RollingCensus;
use super::client::{Call, Client, ClientOptions, KeyScan, MemoryLimits, Subscription, decode};
use super::keys::KeySpace;
use super::renewal::RedisLeaseServer;
use crate::Result;
use crate::dsn::{Dsn, malformed};
use crate::runtime::host::host;
use crate::runtime::renewal::{Lease, log_failures, send_later};

const DEFAULT_LEASE: Duration = Duration::from_secs(10);
/// A shorter lease would be lost to an ordinary scheduling delay.
const SHORTEST_LEASE: Duration = Duration::from_millis(100);
/// A change to a server's set-up is noticed within this part of a lease.
const INFO_READS_PER_LEASE: u32 = 10;
const KEYS_PER_UNLINK: usize = 250;

pub struct Redis {
    client: Rc<Client>,
    keys: KeySpace,
    leases: Arc<RedisLeaseServer>,
    memory_limits: MemoryLimits,
    rolling_census: Cell<Option<RollingCensus>>,
    namespace: String,
    lock_namespace: String,
}

impl Redis {
    pub fn new(dsn: &mut Dsn) -> Result<Self> {
        let whole = dsn.clone();
        let lease = dsn.take_seconds("lease")?.unwrap_or(DEFAULT_LEASE);
        if lease < SHORTEST_LEASE {
            return Err(malformed("the option lease must be at least 0.1 seconds"));
        }
        let options = Arc::new(ClientOptions::take_from(dsn, lease / INFO_READS_PER_LEASE)?);
        let keys = KeySpace::take_from(dsn)?;
        if options.is_cluster() {
            keys.check_for_cluster()?;
        }
        let namespace = format!("{}/{}", options.location(), keys.root);
        Ok(Self {
            lock_namespace: format!("{namespace}/{}", keys.lock_prefix),
            namespace,
            keys,
            memory_limits: MemoryLimits::default(),
            rolling_census: Cell::default(),
            leases: RedisLeaseServer { options: options.clone(), lease }.shared_for(whole),
            client: Rc::new(Client::new(options)),
        })
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn keys(&self) -> &KeySpace {
        &self.keys
    }

    pub fn memory_limits(&self) -> &MemoryLimits {
        &self.memory_limits
    }

    pub fn rolling_census(&self) -> &Cell<Option<RollingCensus>> {
        &self.rolling_census
    }

    /// Equal for DSNs with the same servers, database and prefix.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The same, for DSNs that also have the same `lock_prefix`.
    pub fn lock_namespace(&self) -> &str {
        &self.lock_namespace
    }

    pub fn lease_time(&self) -> Duration {
        self.leases.lease
    }

    /// [`Client::call`], which is also the moment to log the renewals that have failed.
    pub fn call<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        log_failures();
        self.client.call(call)
    }

    /// Repeats a script for as long as it replies `again`, as it does when it has spent its whole
    /// batch on clearing away what has expired.
    pub fn run<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        loop {
            match self.call(call)? {
                Value::SimpleString(status) if status == "again" => {}
                reply => return decode(reply),
            }
        }
    }

    /// Sends `renewal` several times in each lease time, until it replies 0 or the lease is dropped.
    pub fn lease(&self, renewal: Call) -> Result<Lease> {
        Lease::start(self.leases.clone(), renewal)
    }

    /// Repeats a clean-up in the background, until it replies other than 0 or a lease time has passed.
    /// With `must_arrive`, it goes on past that for as long as the server is out of reach.
    pub fn send_later(&self, clean_up: Call, must_arrive: bool) {
        if let Err(error) = send_later(self.leases.clone(), clean_up, must_arrive) {
            host().log(&format!("a clean-up on Redis was dropped: {error}"));
        }
    }

    pub fn subscribe(&self, topics: &[(&[u8], &[u8])]) -> Result<Subscription> {
        Subscription::new(self.client.clone(), topics)
    }

    /// Deletes each key that starts with `start`, but not all at once.
    pub fn unlink_all(&self, start: &[u8]) -> Result<()> {
        // On a Cluster, the keys of one command must share a slot.
        let at_once = if self.client.options().is_cluster() { 1 } else { KEYS_PER_UNLINK };
        let mut scan = KeyScan::new(start);
        while let Some(keys) = scan.step(&self.client)? {
            let unlink = |keys: &[Vec<u8>]| Call::keyless("UNLINK").arg(keys);
            self.client.batches::<()>(keys.chunks(at_once).map(unlink))?;
        }
        Ok(())
    }

    /// Visits each key that starts with `start`, once.
    pub fn scan(&self, start: &str, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let mut scan = KeyScan::new(start);
        while let Some(keys) = scan.step(&self.client)? {
            keys.iter().for_each(|key| visit(key));
        }
        Ok(())
    }
}
