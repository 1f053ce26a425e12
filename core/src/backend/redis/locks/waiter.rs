//! The client's side of one entry in a wait queue: its subscription, its ticket, and when to poll.

use std::time::{Duration, Instant};

use super::keys::LockKeys;
use crate::Result;
use crate::backend::redis::client::{Call, Subscription, decode, pattern_for};
use crate::backend::redis::handle::Redis;
use crate::os::deadline::left_until;
use crate::os::random;
use crate::queue::worker_name;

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
    pub fn new(redis: &Redis, keys: &LockKeys, ticket: Option<i64>) -> Result<Self> {
        let [high, low] = random::token();
        let id = format!("{}{high:016x}{low:016x} ", start_of_channels(redis));
        let channel = [id.as_bytes(), &worker_name(), b" ", keys.stem()].concat();
        let subscription = redis.subscribe(&[(keys.main(), &channel)])?;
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

/// All databases of a server share its channels.
fn start_of_channels(redis: &Redis) -> String {
    format!("{}waiter:{}:", redis.keys().root, redis.client().options().database)
}

/// The `host:pid` and the lock's stem, which a channel's name has for operators.
fn parts_of<'a>(redis: &Redis, channel: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let rest = channel.strip_prefix(start_of_channels(redis).as_bytes())?;
    let mut parts = rest.splitn(3, |&byte| byte == b' ').skip(1);
    parts.next().zip(parts.next())
}

/// The pid and the host.
pub fn process_in(redis: &Redis, channel: &[u8]) -> Option<(u32, Vec<u8>)> {
    let (host, pid) = str::from_utf8(parts_of(redis, channel)?.0).ok()?.rsplit_once(':')?;
    Some((pid.parse().ok()?, host.into()))
}

/// One for each waiter. `None` when a server would not tell.
pub fn awaited_stems(redis: &Redis) -> Result<Option<Vec<Vec<u8>>>> {
    let (pattern, mut stems) = (pattern_for(start_of_channels(redis).as_bytes()), Vec::new());
    for server in redis.client().masters()? {
        let ask = Call::keyless("PUBSUB").arg("CHANNELS").arg(&pattern);
        let reply = redis.client().ask_each(&server, [ask])?.pop().unwrap_or_default();
        let Ok(channels) = decode::<Vec<Vec<u8>>>(reply) else { return Ok(None) };
        stems.extend(channels.iter().filter_map(|it| Some(parts_of(redis, it)?.1.to_vec())));
    }
    Ok(Some(stems))
}
