//! `redis://` and its kin: every primitive on a Redis server, a Sentinel group or a Cluster.
//!
//! Each decision is one command or script on keys of one slot, timed by the server's clock. The
//! primitives build a `Call` and hand it to [`Redis`]; `link/` gets it to the right server.

mod call;
mod events;
mod keys;
mod link;
mod renewal;
mod settings;
mod survey;

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::{FromRedisValue, Value};

use self::call::{Call, millis};
use self::events::{Listener, Subscribers};
use self::keys::Keys;
use self::link::{Link, decode};
use self::renewal::Lease;
use self::settings::Settings;
use super::Backend;
use crate::dsn::Dsn;
use crate::hold::{Claim, Hold};
use crate::host::host;
use crate::inventory::Inventory;
use crate::os::fork::Epoch;
use crate::{Error, Result};

pub struct Redis {
    settings: Arc<Settings>,
    namespace: String,
    session: RefCell<Session>,
}

/// This process's connections. They are made on first use, and last across requests.
struct Session {
    epoch: Epoch,
    link: Link,
    subscribers: Subscribers,
}

impl Session {
    fn new(settings: &Arc<Settings>) -> Self {
        let link = Link::new(settings.clone());
        Self { epoch: Epoch::current(), link, subscribers: Subscribers::default() }
    }
}

impl Redis {
    pub fn new(dsn: &mut Dsn) -> Result<Self> {
        let settings = Arc::new(Settings::take_from(dsn)?);
        Ok(Self {
            namespace: format!("{}/{}", settings.location(), settings.keys.root),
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

    fn lease_time(&self) -> Duration {
        self.settings.lease
    }

    /// An error reply is an error. A call whose reply was lost is not repeated.
    fn call<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        decode(self.session().link.call(call, self.deadline())?)
    }

    /// One round trip for each server, and one reply for each call. Not atomic.
    fn pipeline<T: FromRedisValue>(&self, calls: &[Call]) -> Result<Vec<T>> {
        let mut replies = vec![Value::Nil; calls.len()];
        self.session().link.deliver(calls, &mut replies, self.deadline())?;
        replies.into_iter().map(decode).collect()
    }

    /// Fails unless the DSN's number of replicas has what the last call wrote.
    fn await_replicas(&self) -> Result<()> {
        let Settings { replicas: wanted, timeout, .. } = *self.settings;
        if wanted == 0 {
            return Ok(());
        }
        // The server ends a WAIT late, on one of its ticks.
        let wait = Call::keyless("WAIT").arg(wanted).arg(millis(timeout / 2));
        match self.session().link.follow_up::<u32>(&wait, self.deadline())? {
            confirmed if confirmed >= wanted => Ok(()),
            confirmed => Err(Error::backend(format!(
                "Only {confirmed} of the {wanted} Redis replicas that the DSN asks for confirmed in time"
            ))),
        }
    }

    /// Sends `renewal` several times in each lease time, until it replies 0 or the lease is dropped.
    fn lease(&self, renewal: Call) -> Result<Lease> {
        renewal::lease(&self.settings, renewal)
    }

    /// Repeats a clean-up in the background, until it replies other than 0 or a lease time has passed.
    fn send_later(&self, clean_up: Call) {
        if let Err(error) = renewal::send_later(&self.settings, clean_up) {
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

impl Backend for Redis {
    fn hold(self: Rc<Self>, _claim: Claim) -> Result<Rc<Hold>> {
        Err(Error::unsupported("redis", "locks", "shm://"))
    }

    fn inspect(&self) -> Result<Inventory> {
        let inventory = Inventory { servers: self.servers()?, ..Inventory::default() };
        Ok(inventory)
    }
}
