//! What an operator sees of a namespace.

mod holds;
mod query;

pub use self::holds::{HoldTotals, Holds, LockReport, WaiterReport};
pub use self::query::InspectQuery;
pub use crate::error::Defect;
use crate::name::Name;
use crate::queue::{JobCounts, QueueStats};
use crate::sync::LockKind;
use crate::table::TableStats;
use crate::{Error, ErrorKind, Result};

/// What every back end supplies for operators.
pub trait Inspector {
    /// Creates nothing, and blocks nobody. Fails only when the whole namespace is out of reach.
    /// It may list what the query does not ask for, in any order.
    fn inspect(&self, query: &InspectQuery) -> Result<Inventory>;

    /// Equal for the DSNs of one namespace, however they are spelled. `None` leaves it to the DSN.
    fn location(&self) -> Option<String> {
        None
    }

    /// Deletes what [`Self::inspect`] finds damaged under this kind and name. False when it finds none.
    fn remove_damaged(&self, _kind: &str, _name: &Name) -> Result<bool> {
        Ok(false)
    }
}

#[derive(Debug, Default)]
pub struct Inventory {
    pub locks: Holds,
    pub semaphores: Holds,
    pub atomics: Vec<AtomicReport>,
    pub tables: Vec<TableReport>,
    pub queues: Vec<QueueReport>,
    pub limiters: Vec<LimiterReport>,
    /// Empty where the back end has no server.
    pub servers: Vec<ServerReport>,
    pub storage: Vec<StorageReport>,
    pub unreadable: Vec<Unreadable>,
}

impl Inventory {
    pub fn add_hold(&mut self, query: &InspectQuery, kind: LockKind, report: LockReport) {
        let holds = if kind == LockKind::Lock { &mut self.locks } else { &mut self.semaphores };
        holds.add(query, kind, report);
    }

    /// What the query asks for, in order.
    pub(crate) fn narrowed_to(mut self, query: &InspectQuery) -> Self {
        self.locks.finish(query);
        self.semaphores.finish(query);
        self.atomics.retain(|it| query.matches(&it.name));
        self.tables.retain(|it| query.matches(&it.name));
        self.queues.retain(|it| query.matches(&it.name));
        self.queues.sort_by(|a, b| a.name.cmp(&b.name));
        self.limiters.retain(|it| query.matches(&it.name));
        self.unreadable.retain(|it| it.kind == SHARED_FILE || query.matches(&it.name));
        self
    }
}

/// Something that a namespace can fill. Sizes are in bytes, and `None` is no known limit.
#[derive(Debug)]
pub struct StorageReport {
    /// `memory`, `disk` or `redis`.
    pub kind: &'static str,
    /// A folder or an address.
    pub location: String,
    pub used: u64,
    pub limit: Option<u64>,
    /// What new data may still take, which is less than the rest where some is kept in reserve.
    pub free: Option<u64>,
}

/// A file, a set or the keys of a name, which the other lists leave out.
#[derive(Debug)]
pub struct Unreadable {
    /// A primitive, such as `table`, or [`SHARED_FILE`].
    pub kind: &'static str,
    /// As in [`LockReport`].
    pub name: Vec<u8>,
    /// A path, a pattern of keys, or a set's id.
    pub location: Vec<u8>,
    /// It has no [`Defect`] where the data could not be reached.
    pub error: Error,
}

/// The kind of a file that serves many names.
pub const SHARED_FILE: &str = "file";

impl Unreadable {
    /// Fails with an error that must end the whole call.
    pub fn new(
        kind: &'static str,
        name: &[u8],
        location: impl Into<Vec<u8>>,
        error: Error,
    ) -> Result<Self> {
        if error.kind() == ErrorKind::Interrupted {
            return Err(error);
        }
        Ok(Self { kind, name: name.to_vec(), location: location.into(), error })
    }

    pub fn is_damaged(&self) -> bool {
        self.error.defect() == Some(Defect::Damaged)
    }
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

/// `None` is what the back end cannot tell.
#[derive(Debug)]
pub struct QueueReport {
    pub name: Vec<u8>,
    pub counts: JobCounts,
    /// Its limit is the one that the latest pushes were under.
    pub stats: Option<QueueStats>,
    /// The share of its own limit that it has used. Pushes are refused at 1.
    pub fill: Option<f64>,
    /// Live processes that take its jobs, idle or busy.
    pub workers: Option<u64>,
    /// Whether its jobs outlast a restart of the machine or server.
    pub is_durable: Option<bool>,
}

impl QueueReport {
    pub fn of_counts(name: Vec<u8>, counts: JobCounts) -> Self {
        Self { name, counts, stats: None, fill: None, workers: None, is_durable: None }
    }

    pub fn of_stats(name: Vec<u8>, stats: QueueStats) -> Self {
        let fill = stats.limit.map(|limit| stats.used as f64 / limit.max(1) as f64);
        Self { stats: Some(stats), fill, ..Self::of_counts(name, stats.counts) }
    }
}

#[derive(Debug)]
pub struct AtomicReport {
    /// As in [`LockReport`].
    pub name: Vec<u8>,
    pub value: i64,
}

#[derive(Debug)]
pub struct TableReport {
    /// As in [`LockReport`].
    pub name: Vec<u8>,
    pub stats: TableStats,
}

#[derive(Debug)]
pub struct LimiterReport {
    /// As in [`LockReport`].
    pub name: Vec<u8>,
    /// Those that lack some of their burst.
    pub keys: u64,
    /// Bytes that are allocated now, where the back end knows.
    pub size: Option<u64>,
}
