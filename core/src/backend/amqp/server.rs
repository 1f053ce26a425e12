//! The connections of one DSN, and what the process has learnt of its queues.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::client::Link;
use super::options::{Options, QueueSettings};
use crate::os::fork::ProcessLocal;

/// Bounds the memory of a process that meets ever more queues.
const MOST_KNOWN: usize = 1024;

pub struct Server {
    pub location: String,
    pub settings: QueueSettings,
    /// In an alarm, the broker stops reading from a connection that publishes.
    pub publishing: Link,
    /// For all else, so that workers can go on emptying the queues then.
    pub consuming: Link,
    known: ProcessLocal<HashMap<String, Known>>,
}

/// Spares each request the declarations. It is forgotten when the broker misses a queue.
#[derive(Default)]
pub struct Known {
    /// The queue's priorities, as in [`QueueSettings`]. `None` until it is known to exist.
    pub priorities: Option<u8>,
    /// Whether it is a classic queue, as this back end declares them, and has all its companions.
    pub is_own_classic: bool,
    /// Whether a consumer can come and go without harm: it is classic, and not auto-delete.
    pub suits_consumers: bool,
    /// The connection on which the broker's starts were counted, and their number.
    pub stamp: Option<(u64, u32)>,
    /// Whether the failed queue and the index of delays have been offered.
    pub has_companions: bool,
    /// When each delay queue was last bound to a next one.
    pub hops: HashMap<(u8, Option<u8>), Instant>,
    /// The content of the index of delays.
    pub levels: Vec<u8>,
}

impl Server {
    pub fn new(options: Options) -> Self {
        let (location, client) = (options.location(), Arc::new(options.client));
        Self {
            location,
            settings: options.queues,
            publishing: Link::new(client.clone()),
            consuming: Link::new(client),
            known: ProcessLocal::new(),
        }
    }

    pub fn known<T>(&self, queue: &str, action: impl FnOnce(&mut Known) -> T) -> T {
        let mut all = self.known.lock();
        if let Some(known) = all.get_mut(queue) {
            return action(known);
        }
        if all.len() >= MOST_KNOWN {
            all.clear();
        }
        action(all.entry(queue.to_owned()).or_default())
    }
}
