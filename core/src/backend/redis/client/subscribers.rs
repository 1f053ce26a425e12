//! Subscribed connections. All subscriptions of a thread share one to each server.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use redis::Value;
use rustix::event::{PollFd, PollFlags, poll};

use super::call::Call;
use super::connection::Connection;
use super::options::ClientOptions;
use super::reply::{as_not_run, decode};
use crate::net::Address;
use crate::os::clock::timespec;
use crate::{Error, Result};

/// One subscription's interest in one channel.
pub struct Topic {
    /// The channel is subscribed to on this key's master.
    pub key: Vec<u8>,
    pub channel: Vec<u8>,
    pub is_notified: Cell<bool>,
}

/// A connection in subscribed mode.
struct Subscriber {
    connection: Connection,
    topics: HashMap<Vec<u8>, Vec<Rc<Topic>>>,
    /// Replies to `SUBSCRIBE` and `UNSUBSCRIBE` that have not been read.
    unread_confirmations: usize,
}

impl Subscriber {
    fn has(&self, topic: &Rc<Topic>) -> bool {
        self.topics
            .get(&topic.channel)
            .is_some_and(|topics| topics.iter().any(|own| Rc::ptr_eq(own, topic)))
    }

    fn add(&mut self, topic: &Rc<Topic>, deadline: Instant) -> Result<()> {
        self.topics.entry(topic.channel.clone()).or_default().push(topic.clone());
        self.send("SUBSCRIBE", &topic.channel, deadline)?;
        while self.unread_confirmations > 0 {
            let message = self.connection.receive(deadline)?;
            self.dispatch(message)?;
        }
        Ok(())
    }

    /// Does not wait for the server.
    fn remove(&mut self, topic: &Rc<Topic>) -> Result<()> {
        let Some(topics) = self.topics.get_mut(&topic.channel) else { return Ok(()) };
        topics.retain(|own| !Rc::ptr_eq(own, topic));
        if !topics.is_empty() {
            return Ok(());
        }
        self.topics.remove(&topic.channel);
        self.send("UNSUBSCRIBE", &topic.channel, Instant::now())
    }

    fn send(&mut self, command: &str, channel: &[u8], deadline: Instant) -> Result<()> {
        self.unread_confirmations += 1;
        self.connection.queue(&Call::keyless(command).arg(channel));
        self.connection.flush(deadline)
    }

    /// Reads what has arrived, up to a bound: after a flood it wakes everyone instead.
    fn drain(&mut self) -> Result<()> {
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
            self.topics
                .get(&channel)
                .into_iter()
                .flatten()
                .for_each(|topic| topic.is_notified.set(true));
        } else {
            self.unread_confirmations = self.unread_confirmations.saturating_sub(1);
        }
        Ok(())
    }

    fn wake_all(&self) {
        self.topics.values().flatten().for_each(|topic| topic.is_notified.set(true));
    }
}

#[derive(Default)]
pub struct Subscribers(Vec<Subscriber>);

impl Subscribers {
    /// Marks the topics whose messages have arrived.
    pub fn drain(&mut self) {
        self.on_each(Subscriber::drain);
    }

    pub fn remove(&mut self, topics: &[Rc<Topic>]) {
        self.on_each(|one| topics.iter().try_for_each(|topic| one.remove(topic)));
    }

    /// Drops each connection on which `step` fails. Its topics are subscribed to again at their next sleep.
    fn on_each(&mut self, mut step: impl FnMut(&mut Subscriber) -> Result<()>) {
        self.0.retain_mut(|one| step(one).inspect_err(|_| one.wake_all()).is_ok());
    }

    /// Moves a topic to this server. True when it was not there before.
    pub fn assign(
        &mut self,
        topic: &Rc<Topic>,
        server: &Address,
        options: &ClientOptions,
    ) -> Result<bool> {
        let is_there = |one: &Subscriber| one.connection.address == *server;
        if self.0.iter().any(|one| is_there(one) && one.has(topic)) {
            return Ok(false);
        }
        self.on_each(|one| one.remove(topic));
        let deadline = Instant::now() + options.timeout;
        let mut subscriber = match self.0.iter().position(is_there) {
            Some(position) => self.0.swap_remove(position),
            None => {
                let connection = Connection::to_master(server, options, deadline)?;
                Subscriber { connection, topics: HashMap::new(), unread_confirmations: 0 }
            }
        };
        subscriber.add(topic, deadline).map_err(as_not_run)?;
        self.0.push(subscriber);
        Ok(true)
    }

    /// False on a timeout or a signal.
    pub fn await_input(&self, at_most: Duration) -> bool {
        let mut sockets: Vec<_> =
            self.0.iter().map(|one| PollFd::new(&one.connection, PollFlags::IN)).collect();
        poll(&mut sockets, Some(&timespec(at_most))).is_ok_and(|ready| ready > 0)
    }
}
