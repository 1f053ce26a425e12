//! Counting a queue's workers. Each subscribes to a channel on which nothing is published, so the
//! server forgets it with its connection, and an idle one costs no command.

use std::time::Duration;

use super::keys::QueueKeys;
use crate::Result;
use crate::backend::redis::client::{Call, Subscription, decode};
use crate::backend::redis::handle::Redis;
use crate::name::Name;
use crate::queue::WorkerSign;

impl WorkerSign for Subscription {
    fn renew(&mut self) {
        let _ = self.sleep(Duration::ZERO);
    }
}

pub fn announce(redis: &Redis, name: &Name, keys: &QueueKeys) -> Option<Box<dyn WorkerSign>> {
    Some(Box::new(redis.subscribe(&[(keys.any(), &channel(redis, name))]).ok()?))
}

/// `None` when the server would not tell.
pub fn count(redis: &Redis, name: &Name, keys: &QueueKeys) -> Result<Option<u64>> {
    let ask = Call::keyless("PUBSUB").arg("NUMSUB").arg(channel(redis, name));
    let server = redis.client().server_of(keys.any())?;
    let reply = redis.client().ask_each(&server, [ask])?.pop().unwrap_or_default();
    Ok(decode(reply).ok().map(|(_, count): (Vec<u8>, u64)| count))
}

/// All databases of a server share its channels.
fn channel(redis: &Redis, name: &Name) -> Vec<u8> {
    let database = format!(":{}", redis.client().options().database);
    [redis.keys().stem("workers", name), database.into_bytes()].concat()
}
