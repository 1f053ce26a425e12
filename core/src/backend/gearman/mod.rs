//! `gearman://`: queues on one or more gearmand servers. docs/formats/gearman.md has what is sent.
//!
//! A queue is the Gearman function of its name. gearmand gives a job to one connection until that
//! answers or closes, and has no retries, no failed jobs and no ttl. So those are built here:
//!
//! | File | Job |
//! |---|---|
//! | `wire`, `connection`, `servers` | packets, one socket, and the DSN's list with its idle sockets |
//! | `functions`, `record` | the names and the bytes under which a job is stored |
//! | `queue`, `take`, `lease`, `watch` | push, pop, the answers, and sleeping |
//! | `marks`, `alarm` | counting the deliveries of a job, and giving one back at a set time |
//! | `delayed`, `failed`, `oversized` | jobs that are not due, that failed, and that are too large to run |
//! | `clear`, `inspect` | removing jobs, and the report |
//!
//! A job moves by a copy: that is confirmed before the original is finished, so a kill between any two
//! packets leaves one of them or both.

mod alarm;
mod clear;
mod connection;
mod delayed;
mod failed;
mod functions;
#[cfg(feature = "probe")]
pub mod fuzz;
mod inspect;
mod lease;
mod marks;
mod oversized;
mod queue;
mod record;
mod servers;
mod take;
mod watch;
mod wire;

use std::rc::Rc;

use self::alarm::Parked;
use self::functions::Functions;
use self::queue::GearmanQueue;
use self::servers::Servers;
use crate::Result;
use crate::broker::{Broker, BrokerQueue, PayloadFormat};
use crate::capability::{Capabilities, Capability};
use crate::dsn::{Dsn, malformed};
use crate::net::Address;
use crate::queue::{JobId, QueueOptions};

pub const SCHEMES: &[&str] = &["gearman"];

pub const CAPABILITIES: Capabilities = Capabilities::of(&[
    Capability::Queues,
    Capability::DeadLetters,
    Capability::Delays,
    Capability::JobTtl,
    Capability::CrashCount,
    Capability::SeveralQueues,
    Capability::Clearing,
    Capability::Priorities,
    Capability::Progress,
]);

const DEFAULT_PORT: u16 = 4730;

struct Gearman {
    servers: Servers,
    /// Comes before the name of each queue.
    prefix: String,
    payload: PayloadFormat,
    namespace: String,
    parked: Parked,
}

pub fn open(dsn: &mut Dsn, payload: PayloadFormat) -> Result<Rc<dyn Broker>> {
    dsn.refuse_credentials()?;
    if !dsn.path.is_empty() {
        return Err(malformed("gearman:// takes no path. To set queues apart, use prefix="));
    }
    let mut addresses = Address::parse_list(&dsn.authority, SCHEMES[0], DEFAULT_PORT)?;
    let prefix = dsn.take("prefix").unwrap_or_default();
    let servers = Servers::new(&addresses, dsn.take_timeout()?);
    addresses.sort();
    if addresses.windows(2).any(|pair| pair[0] == pair[1]) {
        return Err(malformed("it names a server twice"));
    }
    let hosts = Vec::from_iter(addresses.iter().map(Address::to_string)).join(",");
    let namespace = format!("gearman://{hosts}/{prefix}");
    Ok(Rc::new(Gearman { servers, prefix, payload, namespace, parked: Parked::default() }))
}

impl Gearman {
    /// Whether other programs may read the bodies, which must then be payloads and nothing more.
    fn has_plain_bodies(&self) -> bool {
        self.payload != PayloadFormat::Php
    }
}

impl Broker for Gearman {
    fn queue(self: Rc<Self>, options: &QueueOptions) -> Result<Rc<dyn BrokerQueue>> {
        let functions = Functions::new(&self.prefix, &options.address.name)?;
        Ok(Rc::new(GearmanQueue::new(self, functions, options)))
    }

    fn longest_id(&self) -> usize {
        if self.has_plain_bodies() { record::LONGEST_PLAIN_ID } else { JobId::MAX }
    }
}
