//! What lies in a table's segment: a root, then pages. docs/formats/table.md describes it too.

use crate::backend::shm::segment::latch::Latch;
use crate::backend::shm::segment::{BODY, Format};
use crate::os::shared::{Byte, Word32, Word64, shared_struct};

pub const FORMAT: Format = Format { content: *b"table   ", version: 1, upgrade: None };
pub const FIRST_PAGE: usize = BODY + size_of::<Root>();

/// Of buckets, and of blocks.
pub const PER_PAGE: u32 = 256;
/// Buckets that share a [`Hint`].
pub const GROUP: u32 = 16;
/// Bytes of an entry's content, which is its key and then its value, in its first block.
pub const HEAD_CONTENT: usize = 136;
/// And in each further block.
pub const TAIL_CONTENT: usize = 160;

/// A block's number, counted through all pages.
pub type BlockId = u32;
pub const NO_BLOCK: BlockId = u32::MAX;

/// The expiry of an entry that has none.
pub const NEVER: u64 = u64::MAX;

shared_struct! {
    /// The first cache line is what readers need, and writes seldom touch it.
    pub struct Root: 192 bytes {
        /// A [`super::shape::Shape`].
        pub shape: Word64,
        /// Of the hash, so that nobody can choose keys that collide.
        pub seed: Word64,
        pub desk: Desk,
        /// The one in force is chosen by `turn`. The other is a write's draft: see [`super::ledger`].
        pub ledgers: [StoredLedger; 2],
    }
}

shared_struct! {
    #[repr(align(64))]
    pub struct Desk: 64 bytes {
        pub latch: Latch,
        /// Counts finished writes and repairs.
        pub turn: Word32,
        /// The bucket where the next search for an entry to evict begins.
        pub hand: Word32,
        pub evictions: Word64,
    }
}

shared_struct! {
    pub struct StoredLedger: 32 bytes {
        pub entries: Word32,
        pub used: Word32,
        pub touched: Word32,
        pub first_free: Word32,
        /// The write that led here made `target` follow `before` in `bucket`.
        pub bucket: Word32,
        pub before: Word32,
        pub target: Word32,
        /// Stored last: the turn at which this ledger comes into force.
        pub turn: Word32,
    }
}

shared_struct! {
    pub struct Bucket: 8 bytes {
        pub first: Word32,
        /// Changes after an entry has left the chain, and before its blocks are used again.
        pub version: Word32,
    }
}

shared_struct! {
    /// No entry expires sooner than these say.
    pub struct Hint: 16 bytes {
        /// In this group of buckets.
        pub own: Word64,
        /// In it and in every group below it: see [`super::expiry`].
        pub subtree: Word64,
    }
}

shared_struct! {
    /// The first block of an entry. Only `uses`, `next` and `expiry` change while it is in a chain.
    pub struct Head: 168 bytes {
        /// The entry's next block, or the next free one. Lists are counted, and have no end mark.
        pub link: Word32,
        /// Raised by reads and lowered by the eviction hand. Every block keeps this word free,
        /// since a late reader may store to it after the block has been used again.
        pub uses: Word32,
        /// The next entry of the bucket.
        pub next: Word32,
        pub hash: Word32,
        pub key_length: Word32,
        pub value_length: Word32,
        /// A moment, or [`NEVER`].
        pub expiry: Word64,
        pub content: [Byte; HEAD_CONTENT],
    }
}

shared_struct! {
    /// Any further block of an entry.
    pub struct Tail: 168 bytes {
        pub link: Word32,
        uses: Word32,
        pub content: [Byte; TAIL_CONTENT],
    }
}

shared_struct! {
    pub struct Index: 2304 bytes {
        pub buckets: [Bucket; PER_PAGE as usize],
        pub hints: [Hint; (PER_PAGE / GROUP) as usize],
    }
}

shared_struct! {
    /// Each page brings its share of the index, so a table grows by appending pages.
    pub struct Page: 45312 bytes {
        pub index: Index,
        pub heads: [Head; PER_PAGE as usize],
    }
}

shared_struct! {
    /// The same bytes, with every block seen as a further one.
    pub struct PageOfTails: 45312 bytes {
        index: Index,
        pub tails: [Tail; PER_PAGE as usize],
    }
}

/// How many blocks hold that much content.
#[inline]
pub fn blocks_for(content: usize) -> u32 {
    match content.checked_sub(HEAD_CONTENT + 1) {
        None => 1,
        Some(beyond) => 2 + (beyond / TAIL_CONTENT) as u32,
    }
}
