//! One queue's keys, and running a script on them.

use std::time::Duration;

use crate::backend::redis::client::{Call, Script};
use crate::backend::redis::handle::Redis;
use crate::name::Name;
use crate::queue::JobId;

pub const KIND: &str = "queue";

/// Stands for a time that never ends. Lua's numbers hold the present plus this exactly.
const FOR_EVER: Duration = Duration::from_secs(150 * 365 * 86_400);

/// In the order in which `lua/prelude.lua` takes them.
pub struct QueueKeys([Vec<u8>; 7]);

impl QueueKeys {
    pub fn new(redis: &Redis, name: &Name) -> Self {
        let stem = redis.keys().stem(KIND, name);
        let parts = ["jobs", "waiting", "running", "failed", "done", "kept", "clock"];
        Self(parts.map(|part| [&stem, &b":"[..], part.as_bytes()].concat()))
    }

    pub fn all(&self) -> &[Vec<u8>] {
        &self.0
    }

    pub fn call(&self, script: &'static Script) -> Call {
        Call::script(script, &self.0)
    }

    /// Also the channel that tells of a new head of the queue.
    pub fn waiting(&self) -> &[u8] {
        &self.0[1]
    }

    /// Also the channel that tells of the end of all jobs.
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
