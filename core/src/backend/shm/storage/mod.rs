//! The storage layer under tables and queues: a heap that grows and shrinks, and a hash index in it.
//!
//! Any process may die between two stores. One waits for another only when the heap cannot grow, and the
//! other has locked the last of its room.
//!
//! - The file is cut into *chunks*, which get memory when needed and give it back when empty
//!   ([`growth`]). A chunk is a sequence of *extents*, each free or in use ([`chunk`]).
//! - A *blob* is a string of bytes in one extent or a few ([`blob`]).
//! - A [`HeapWriter`] allocates in chunks that it has try-locked, and keeps them until its blobs are
//!   linked. Anyone frees an extent with one compare-and-swap.
//! - What the client can reach is the truth. A writer that dies leaves a lock behind, and whoever
//!   finds it has every chunk audited for extents that nothing refers to ([`sweep`]).
//! - The [`Index`] maps hashes to blobs, and commits each change with one compare-and-swap.

mod blob;
mod chunk;
mod growth;
mod heap;
mod index;
mod layout;
mod search;
mod short_list;
mod spare;
mod sweep;
mod writer;

pub use self::blob::BlobCursor;
pub use self::growth::Limit;
pub use self::heap::{Extent, Heap};
pub use self::index::{Index, IndexLookup, Occupied, Traversal};
pub use self::layout::{CLIENT_ROOT, FIRST_LENGTH, MAX_LENGTH, NEVER, PAGE, Pool, extent_size};
pub use self::sweep::{Collector, Eviction, Verdict, order_audit};
pub use self::writer::{BlobRequest, Demand, HeapWriter, Pending, Waiting};
use crate::Error;

/// Something that was read makes no sense. Usually a write overtook the reader, or the segment was
/// retired or has outgrown this mapping, and the caller starts again. Otherwise it is damage.
#[derive(Clone, Copy, Debug)]
pub struct Corrupt;

pub type Checked<T> = Result<T, Corrupt>;

#[inline]
pub fn check(makes_sense: bool) -> Checked<()> {
    if makes_sense { Ok(()) } else { Err(Corrupt) }
}

/// Why a write did not happen.
pub enum WriteError {
    /// As [`Corrupt`].
    Corrupt,
    Full(Ceiling),
    /// The room that is left is in chunks that another process has kept locked for too long.
    Stalled,
    Failed(Error),
}

/// What keeps the heap from growing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ceiling {
    /// The [`Limit`].
    Own,
    /// `max_size`, or the file system.
    Namespace,
}

pub type WriteResult<T> = Result<T, WriteError>;

impl From<Corrupt> for WriteError {
    fn from(_: Corrupt) -> Self {
        Self::Corrupt
    }
}

impl From<Error> for WriteError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
