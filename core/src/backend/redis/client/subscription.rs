//! Sleeping until a message is published.
//!
//! Messages can be lost, so whoever sleeps here also retries on a timer.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::handle::Client;
use super::subscribers::Topic;
use crate::Result;
use crate::os::deadline::left_until;
use crate::os::fork::Epoch;

/// A subscription, which ends when it is dropped. A forked child that sleeps gets its own.
pub struct Subscription {
    client: Rc<Client>,
    topics: Vec<Rc<Topic>>,
    epoch: Epoch,
}

impl Subscription {
    /// Subscribes to each `(key, channel)` on the key's master, where scripts can count the subscriber.
    pub fn new(client: Rc<Client>, topics: &[(&[u8], &[u8])]) -> Result<Self> {
        let topic = |&(key, channel): &(&[u8], &[u8])| {
            Rc::new(Topic {
                key: key.to_vec(),
                channel: channel.to_vec(),
                is_notified: false.into(),
            })
        };
        let mut subscription =
            Self { client, topics: topics.iter().map(topic).collect(), epoch: Epoch::current() };
        subscription.subscribe()?;
        Ok(subscription)
    }

    /// True when a message came since the last sleep, or may have been missed. Returns on a signal.
    pub fn sleep(&mut self, at_most: Duration) -> Result<bool> {
        let deadline = Instant::now() + at_most;
        let mut is_woken = self.subscribe()?;
        let subscribers = &mut self.client.session().subscribers;
        loop {
            self.topics.iter().for_each(|topic| is_woken |= topic.is_notified.take());
            if is_woken || !subscribers.await_input(left_until(deadline)) {
                return Ok(is_woken);
            }
            subscribers.drain();
            if left_until(deadline).is_zero()
                && !self.topics.iter().any(|topic| topic.is_notified.get())
            {
                return Ok(false);
            }
        }
    }

    /// Follows each key to its present server. True when that took a new subscription.
    fn subscribe(&mut self) -> Result<bool> {
        let options = self.client.options();
        let session = &mut *self.client.session();
        self.epoch = Epoch::current();
        session.subscribers.drain();
        let mut has_moved = false;
        for topic in &self.topics {
            let server = session.router.master_of(&topic.key, self.client.deadline())?;
            has_moved |= session.subscribers.assign(topic, server, options)?;
        }
        if has_moved {
            // The parser may have read on past the confirmation, where `poll` does not look.
            session.subscribers.drain();
        }
        Ok(has_moved)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if self.epoch.is_current() {
            self.client.session().subscribers.remove(&self.topics);
        }
    }
}
