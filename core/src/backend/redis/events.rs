//! Waking by pub/sub. All waits of a thread share one subscribed connection to each server.
//!
//! Messages can be lost, so whoever sleeps here also retries on a timer.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use redis::Value;
use rustix::event::{PollFd, PollFlags, poll};

use super::Redis;
use super::call::Call;
use super::link::{Connection, decode, harmless, left_until};
use super::settings::{Address, Settings};
use crate::os::clock::timespec;
use crate::os::fork::Epoch;
use crate::{Error, Result};

/// One listener's interest in one channel.
struct Ear {
    key: Vec<u8>,
    channel: Vec<u8>,
    has_heard: Cell<bool>,
}

struct Subscriber {
    connection: Connection,
    ears: HashMap<Vec<u8>, Vec<Rc<Ear>>>,
    /// Replies to `SUBSCRIBE` and `UNSUBSCRIBE` that have not been read.
    unconfirmed: usize,
}

impl Subscriber {
    fn has(&self, ear: &Rc<Ear>) -> bool {
        self.ears.get(&ear.channel).is_some_and(|ears| ears.iter().any(|own| Rc::ptr_eq(own, ear)))
    }

    fn add(&mut self, ear: &Rc<Ear>, deadline: Instant) -> Result<()> {
        self.ears.entry(ear.channel.clone()).or_default().push(ear.clone());
        self.send("SUBSCRIBE", &ear.channel, deadline)?;
        while self.unconfirmed > 0 {
            let message = self.connection.receive(deadline)?;
            self.dispatch(message)?;
        }
        Ok(())
    }

    /// Does not wait for the server.
    fn remove(&mut self, ear: &Rc<Ear>) -> Result<()> {
        let Some(ears) = self.ears.get_mut(&ear.channel) else { return Ok(()) };
        ears.retain(|own| !Rc::ptr_eq(own, ear));
        if !ears.is_empty() {
            return Ok(());
        }
        self.ears.remove(&ear.channel);
        self.send("UNSUBSCRIBE", &ear.channel, Instant::now())
    }

    fn send(&mut self, command: &str, channel: &[u8], deadline: Instant) -> Result<()> {
        self.unconfirmed += 1;
        self.connection.queue(&Call::keyless(command).arg(channel));
        self.connection.flush(deadline)
    }

    /// Reads what has arrived, but is not kept here by a flood.
    fn catch_up(&mut self) -> Result<()> {
        const MOST_AT_ONCE: usize = 10_000;
        let now = Instant::now();
        for _ in 0..MOST_AT_ONCE {
            let Some(message) = self.connection.try_receive(now)? else { return Ok(()) };
            self.dispatch(message)?;
        }
        self.wake_all();
        Ok(())
    }

    fn dispatch(&mut self, message: Value) -> Result<()> {
        if let Value::ServerError(error) = &message {
            let (server, code) = (&self.connection.address, error.code());
            return Err(Error::backend(format!(
                "Redis at {server} refused SUBSCRIBE ({code:?}): waiting needs the prefix's channels"
            )));
        }
        let (kind, channel, _): (String, Vec<u8>, Value) = decode(message)?;
        if kind == "message" {
            self.ears.get(&channel).into_iter().flatten().for_each(|ear| ear.has_heard.set(true));
        } else {
            self.unconfirmed = self.unconfirmed.saturating_sub(1);
        }
        Ok(())
    }

    fn wake_all(&self) {
        self.ears.values().flatten().for_each(|ear| ear.has_heard.set(true));
    }
}

#[derive(Default)]
pub struct Subscribers(Vec<Subscriber>);

impl Subscribers {
    /// Drops each connection on which `step` fails. Its listeners subscribe again when they next sleep.
    fn on_each(&mut self, mut step: impl FnMut(&mut Subscriber) -> Result<()>) {
        self.0.retain_mut(|one| step(one).inspect_err(|_| one.wake_all()).is_ok());
    }

    /// True when the ear was not on this server before.
    fn place(&mut self, ear: &Rc<Ear>, server: &Address, settings: &Settings) -> Result<bool> {
        let is_there = |one: &Subscriber| one.connection.address == *server;
        if self.0.iter().any(|one| is_there(one) && one.has(ear)) {
            return Ok(false);
        }
        self.on_each(|one| one.remove(ear));
        let deadline = Instant::now() + settings.timeout;
        let mut subscriber = match self.0.iter().position(is_there) {
            Some(position) => self.0.swap_remove(position),
            None => {
                let connection = Connection::to_master(server, settings, deadline)?;
                Subscriber { connection, ears: HashMap::new(), unconfirmed: 0 }
            }
        };
        subscriber.add(ear, deadline).map_err(harmless)?;
        self.0.push(subscriber);
        Ok(true)
    }

    /// False on a timeout or a signal.
    fn await_input(&self, at_most: Duration) -> bool {
        let mut sockets: Vec<_> =
            self.0.iter().map(|one| PollFd::new(&one.connection, PollFlags::IN)).collect();
        poll(&mut sockets, Some(&timespec(at_most))).is_ok_and(|ready| ready > 0)
    }
}

/// A subscription, which ends when it is dropped. A forked child that sleeps gets its own.
pub struct Listener {
    redis: Rc<Redis>,
    ears: Vec<Rc<Ear>>,
    epoch: Epoch,
}

impl Listener {
    pub(super) fn new(redis: Rc<Redis>, topics: &[(&[u8], &[u8])]) -> Result<Self> {
        let ear = |&(key, channel): &(&[u8], &[u8])| {
            Rc::new(Ear { key: key.to_vec(), channel: channel.to_vec(), has_heard: false.into() })
        };
        let mut listener =
            Self { redis, ears: topics.iter().map(ear).collect(), epoch: Epoch::current() };
        listener.subscribe()?;
        Ok(listener)
    }

    /// True when a message came since the last sleep, or may have been missed. Returns on a signal.
    pub fn sleep(&mut self, at_most: Duration) -> Result<bool> {
        let deadline = Instant::now() + at_most;
        let mut is_woken = self.subscribe()?;
        let subscribers = &mut self.redis.session().subscribers;
        loop {
            self.ears.iter().for_each(|ear| is_woken |= ear.has_heard.take());
            if is_woken || !subscribers.await_input(left_until(deadline)) {
                return Ok(is_woken);
            }
            subscribers.on_each(Subscriber::catch_up);
            if left_until(deadline).is_zero() && !self.ears.iter().any(|ear| ear.has_heard.get()) {
                return Ok(false);
            }
        }
    }

    /// Follows each key to its present server. True when that took a new subscription.
    fn subscribe(&mut self) -> Result<bool> {
        let settings = &*self.redis.settings;
        let session = &mut *self.redis.session();
        self.epoch = Epoch::current();
        session.subscribers.on_each(Subscriber::catch_up);
        let mut has_moved = false;
        for ear in &self.ears {
            let server = session.link.master_of(&ear.key, self.redis.deadline())?;
            has_moved |= session.subscribers.place(ear, server, settings)?;
        }
        if has_moved {
            // The parser may have read on past the confirmation, where `poll` does not look.
            session.subscribers.on_each(Subscriber::catch_up);
        }
        Ok(has_moved)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.epoch.is_current() {
            let subscribers = &mut self.redis.session().subscribers;
            subscribers.on_each(|one| self.ears.iter().try_for_each(|ear| one.remove(ear)));
        }
    }
}
