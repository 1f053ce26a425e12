//! What an operator sees of a namespace.

pub use crate::error::Defect;
use crate::name::Name;
use crate::queue::JobCounts;
use crate::sync::Holder;
use crate::table::TableStats;
use crate::{Error, ErrorKind, Result};

/// What every back end supplies for operators.
pub trait Inspector {
    /// Creates nothing, and blocks nobody. Fails only when the whole namespace is out of reach.
    fn inspect(&self, scope: InspectScope) -> Result<Inventory>;

    /// Deletes what [`Self::inspect`] finds damaged under this kind and name. False when it finds none.
    fn remove_damaged(&self, _kind: &str, _name: &Name) -> Result<bool> {
        Ok(false)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InspectScope {
    Everything,
    /// Leaves out locks and semaphores, of which there may be very many.
    WithoutHolds,
}

#[derive(Debug, Default)]
pub struct Inventory {
    pub locks: Vec<LockReport>,
    pub semaphores: Vec<LockReport>,
    pub atomics: Vec<AtomicReport>,
    pub tables: Vec<TableReport>,
    pub queues: Vec<QueueReport>,
    pub limiters: Vec<LimiterReport>,
    /// Empty where the back end has no server.
    pub servers: Vec<ServerReport>,
    pub unreadable: Vec<Unreadable>,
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

/// A lock or a semaphore that someone holds or awaits.
#[derive(Debug)]
pub struct LockReport {
    /// Ends in [`crate::name::CUT_MARK`] where the back end keeps only the start.
    pub name: Vec<u8>,
    pub holders: Vec<Holder>,
    pub waiters: usize,
}

#[derive(Debug)]
pub struct QueueReport {
    pub name: Vec<u8>,
    pub counts: JobCounts,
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
