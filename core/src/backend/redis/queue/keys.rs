//! One queue's keys, and running a script on them.

use std::time::Duration;

use crate::backend::redis::client::{Call, Script};
use crate::backend::redis::handle::Redis;
use crate::name::Name;
use crate::queue::JobId;

pub const KIND: &str = "queue";
/// A kind of its own, so that waiting on a queue does not make it exist.
const IDLE_KIND: &str = "idle";

/// Stands for a time that never ends. Lua's numbers hold the present plus this exactly.
const FOR_EVER: Duration = Duration::from_secs(150 * 365 * 86_400);

/// These and [`IDLE_PARTS`] are in the order in which `lua/prelude.lua` takes them.
const PARTS: [&str; 12] = [
    "jobs",
    "waiting",
    "running",
    "failed",
    "done",
    "kept",
    "clock",
    "totals",
    "ranked",
    "held",
    "leased",
    "cancelling",
];
const IDLE_PARTS: [&str; 2] = ["leader", "followers"];

pub struct QueueKeys(Vec<Vec<u8>>);

impl QueueKeys {
    pub fn new(redis: &Redis, name: &Name) -> Self {
        let keys_of = |(kind, parts): (_, &'static [&str])| {
            let stem = redis.keys().stem(kind, name);
            parts.iter().map(move |part| [&stem, &b":"[..], part.as_bytes()].concat())
        };
        Self([(KIND, &PARTS[..]), (IDLE_KIND, &IDLE_PARTS)].into_iter().flat_map(keys_of).collect())
    }

    pub fn all(&self) -> &[Vec<u8>] {
        &self.0
    }

    pub fn call(&self, script: &'static Script) -> Call {
        Call::script(script, &self.0)
    }

    /// Finds the queue's server.
    pub fn any(&self) -> &[u8] {
        &self.0[0]
    }

    /// The sorted sets of running jobs, plain and extended.
    pub fn running(&self) -> [&[u8]; 2] {
        [&self.0[2], &self.0[10]]
    }

    /// Also the channel that announces the end of all jobs.
    pub fn done(&self) -> &[u8] {
        &self.0[4]
    }

    pub fn channel_for_end_of(&self, id: &JobId) -> Vec<u8> {
        [self.done(), b":", id.as_bytes()].concat()
    }
}

/// Rounded up, so that nothing comes or ends early.
pub fn micros(span: Option<Duration>) -> u64 {
    span.unwrap_or(FOR_EVER).min(FOR_EVER).as_nanos().div_ceil(1000) as u64
}
