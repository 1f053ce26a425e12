//! The client's side of one entry in a wait queue: its subscription, its ticket, and when to poll.

use std::time::{Duration, Instant};

use crate::Result;
use crate::backend::redis::client::Subscription;
use crate::backend::redis::handle::Redis;
use crate::os::deadline::left_until;
use crate::os::random;

/// Ahead of the server's tickets, which are times, and of an upgrader's 0.
pub const FIRST_TICKET: i64 = -1;

pub struct LockWaiter {
    /// Names the waiter in the queue. Nobody listening on it means that the waiter has died.
    pub channel: Vec<u8>,
    /// `None` until the server has given one.
    pub ticket: Option<i64>,
    subscription: Subscription,
    next_poll: Instant,
}

impl LockWaiter {
    pub fn new(redis: &Redis, key: &[u8], ticket: Option<i64>) -> Result<Self> {
        let [high, low] = random::token();
        let channel = format!("{}waiter:{high:016x}{low:016x}", redis.keys().root).into_bytes();
        let subscription = redis.subscribe(&[(key, &channel)])?;
        Ok(Self { channel, ticket, subscription, next_poll: Instant::now() })
    }

    pub fn schedule_poll(&mut self, ticket: i64, pause: Duration) {
        (self.ticket, self.next_poll) = (Some(ticket), Instant::now() + pause);
    }

    pub fn sleep(&mut self, at_most: Duration) -> Result<()> {
        if self.subscription.sleep(at_most.min(left_until(self.next_poll)))? {
            self.next_poll = Instant::now();
        }
        Ok(())
    }

    /// False while the waiter has not been woken and its next poll is not due, which spares the server.
    pub fn should_poll(&mut self) -> Result<bool> {
        Ok(self.next_poll <= Instant::now() || self.subscription.sleep(Duration::ZERO)?)
    }
}
