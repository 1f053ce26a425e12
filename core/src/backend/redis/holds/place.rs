//! A waiter's side of the line: its subscription, its ticket, and when to look again.

use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::Result;
use crate::backend::redis::Redis;
use crate::backend::redis::events::Listener;
use crate::backend::redis::link::left_until;
use crate::os::random;

/// Ahead of the server's tickets, which are times, and of an upgrader's 0.
pub const FIRST_TICKET: i64 = -1;

pub struct Place {
    /// Names the waiter in the line. Nobody listening on it means that the waiter has died.
    pub channel: Vec<u8>,
    /// `None` until the server has given one.
    pub ticket: Option<i64>,
    listener: Listener,
    next_look: Instant,
}

impl Place {
    pub fn new(redis: &Rc<Redis>, key: &[u8], ticket: Option<i64>) -> Result<Self> {
        let [high, low] = random::token();
        let channel = format!("{}waiter:{high:016x}{low:016x}", redis.keys().root).into_bytes();
        let listener = redis.listen(&[(key, &channel)])?;
        Ok(Self { channel, ticket, listener, next_look: Instant::now() })
    }

    pub fn note(&mut self, ticket: i64, pause: Duration) {
        (self.ticket, self.next_look) = (Some(ticket), Instant::now() + pause);
    }

    pub fn sleep(&mut self, at_most: Duration) -> Result<()> {
        if self.listener.sleep(at_most.min(left_until(self.next_look)))? {
            self.next_look = Instant::now();
        }
        Ok(())
    }

    /// Spares the server the attempts of a waiter that has not been called.
    pub fn is_worth_a_look(&mut self) -> Result<bool> {
        Ok(self.next_look <= Instant::now() || self.listener.sleep(Duration::ZERO)?)
    }
}
