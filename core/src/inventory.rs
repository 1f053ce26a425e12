//! What an operator sees of a namespace.

use crate::hold::Holder;
use crate::queue::Counts;
use crate::table::TableStats;

#[derive(Debug, Default)]
pub struct Inventory {
    pub locks: Vec<HoldsReport>,
    pub semaphores: Vec<HoldsReport>,
    pub atomics: Vec<AtomicReport>,
    pub tables: Vec<TableReport>,
    pub queues: Vec<QueueReport>,
    /// Empty where the back end has no server.
    pub servers: Vec<ServerReport>,
}

/// A server that holds part of the namespace. `None` is what it would not tell.
#[derive(Debug)]
pub struct ServerReport {
    pub address: String,
    pub version: String,
    pub eviction_policy: Option<String>,
    /// In bytes. 0 is no limit.
    pub max_memory: Option<u64>,
}

/// A lock or a semaphore that someone holds or awaits.
#[derive(Debug)]
pub struct HoldsReport {
    /// Ends in [`crate::name::CUT_MARK`] where the back end keeps only the start.
    pub name: Vec<u8>,
    pub holders: Vec<Holder>,
    pub waiters: usize,
}

#[derive(Debug)]
pub struct QueueReport {
    pub name: Vec<u8>,
    pub counts: Counts,
}

#[derive(Debug)]
pub struct AtomicReport {
    /// As in [`HoldsReport`].
    pub name: Vec<u8>,
    pub value: i64,
}

#[derive(Debug)]
pub struct TableReport {
    /// As in [`HoldsReport`].
    pub name: Vec<u8>,
    pub stats: TableStats,
}
