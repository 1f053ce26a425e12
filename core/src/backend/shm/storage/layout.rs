//! The bytes of the heap, as docs/formats/storage.md describes them.

use crate::os::shared::{Word32, Word64, shared_struct};

/// Memory is taken and counted in these.
pub const PAGE: usize = 4096;
/// Extents are measured in these, and addressed by them from the start of the file.
pub const GRANULE: usize = 32;
/// A chunk's span in the file. It may have memory for only its first pages.
pub const CHUNK: usize = 64 << 10;
pub const CHUNK_PAGES: u32 = (CHUNK / PAGE) as u32;
pub const CHUNK_GRANULES: u32 = (CHUNK / GRANULE) as u32;
/// An address has 31 bits.
pub const MAX_CHUNKS: u32 = (1 << 31) / CHUNK_GRANULES;

pub const MAX_LENGTH: usize = MAX_CHUNKS as usize * CHUNK;

/// The first of every this many chunks holds no extents, but the descriptors of them all.
pub const GROUP: u32 = 512;
/// Where in that chunk they start.
pub const DESCRIPTORS: usize = 16 << 10;
/// From here to [`DESCRIPTORS`], the very first chunk is the client's.
pub const CLIENT_ROOT: usize = 512;
/// Of a new file, which is sparse.
pub const FIRST_LENGTH: usize = 4 << 20;

/// The expiry of what has none.
pub const NEVER: u64 = u64::MAX;

/// A chunk serves one pool, so that entries cannot cut up the room that the index needs in one piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    Data,
    Leaves,
    /// Never freed, so kept apart from what is.
    Nodes,
    /// A queue's jobs, which outlive their payloads.
    Records,
}

impl Pool {
    pub const ALL: [Self; 4] = [Self::Data, Self::Leaves, Self::Nodes, Self::Records];

    pub fn is_index(self) -> bool {
        matches!(self, Self::Leaves | Self::Nodes)
    }
}

shared_struct! {
    /// What every call reads, and few write.
    #[repr(align(64))]
    pub struct HeapRoot: 64 bytes {
        /// Of the hash, so that nobody can choose keys that collide. It also tells a file from its
        /// successors.
        pub seed: Word64,
        /// The root of the index.
        pub index: Word64,
        /// Granules that were added for overwrites, which new data must leave free.
        pub reserved: Word32,
        /// Chunks below this number have a descriptor. It only grows.
        pub chunks: Word32,
        /// Raised whenever extents may have leaked.
        pub audit_epoch: Word32,
        /// Not 0 when room was added for rebuilding leaves, into which no leaf may grow.
        pub is_index_at_limit: Word32,
    }
}

shared_struct! {
    /// Where searches go on. Any values are safe.
    #[repr(align(64))]
    pub struct Hints: 256 bytes {
        /// Chunks that fell empty last, which keep their memory for the next write.
        pub emptied: [Word32; 16],
        pub next_emptied: Word32,
        /// No chunk below this one is without memory.
        pub first_unused: Word32,
        /// For each pool, the chunk that had room last.
        pub current: [Word32; 4],
        /// For each pool, where the search for room goes on.
        pub search_hand: [Word32; 4],
        pub upkeep_hand: Word32,
        pub eviction_hand: Word32,
        /// Whether this lap of the eviction hand takes a use from each entry that it spares.
        pub is_aging: Word32,
        /// Granules that this lap has spared and evicted.
        pub spared: Word32,
        pub evicted: Word32,
        /// The limit of whoever grew the heap last, for inspection.
        pub limit: Word64,
        /// Locks that guard nothing: see [`super::HeapWriter::mark`].
        pub markers: [Word32; 16],
        /// Of the writers that have grown a queue's heap. It only rises.
        pub largest_limit: Word64,
    }
}

shared_struct! {
    /// Only the holder of `lock` changes the other fields, except `freed`.
    pub struct Descriptor: 64 bytes {
        /// 0, or the process that may cut and join this chunk's free extents.
        pub lock: Word32,
        /// A [`ChunkState`].
        pub state: Word32,
        /// Running totals of granules. They differ by what is in use, or by less.
        pub allocated: Word32,
        pub freed: Word32,
        /// The start of an extent, in granules: where the search for a free one goes on.
        pub cursor: Word32,
        /// The `audit_epoch` at the start of its last audit.
        pub audited: Word32,
        /// No blob that starts here expires sooner.
        pub earliest_expiry: Word64,
        _rest_of_cache_line: [Word64; 4],
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChunkState {
    /// It has no memory.
    Unused,
    /// That many pages are being added or given back. They count against the limit.
    Changing(u32),
    /// That many pages are extents.
    Ready(Pool, u32),
}

impl ChunkState {
    const CHANGING: u32 = 0xff;

    #[inline]
    pub fn from_word(word: u32) -> Self {
        let pages = (word & 0xff).min(CHUNK_PAGES);
        match Pool::ALL.get((word >> 8) as usize) {
            _ if pages == 0 => Self::Unused,
            Some(&pool) => Self::Ready(pool, pages),
            None => Self::Changing(pages),
        }
    }

    pub fn word(self) -> u32 {
        match self {
            Self::Unused => 0,
            Self::Changing(pages) => Self::CHANGING << 8 | pages,
            Self::Ready(pool, pages) => (pool as u32) << 8 | pages,
        }
    }
}

shared_struct! {
    pub struct ExtentHeader: 16 bytes {
        /// A [`Tag`].
        pub tag: Word64,
        /// The hash by which an audit finds what refers to the blob.
        pub hash: Word32,
        /// The blob's next extent, or 0.
        pub next: Word32,
    }
}

/// An extent's state (2 bits), its granules (12) and its blob's *stamp* (50).
///
/// No two blobs have the same stamp, so a tag works as a seqlock and is safe to compare-and-swap
/// however long a process was stopped. Freeing keeps the stamp, and reuse changes it first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub u64);

impl Tag {
    pub const STAMP_BITS: u32 = 50;
    const STATE: u64 = 3;
    const HEAD: u64 = 1;
    const CONTINUATION: u64 = 2;

    #[inline]
    pub fn hole(granules: u32) -> Self {
        Self(u64::from(granules) << 2)
    }

    #[inline]
    pub fn in_use(stamp: u64, granules: u32, is_head: bool) -> Self {
        let state = if is_head { Self::HEAD } else { Self::CONTINUATION };
        Self(stamp << 14 | Self::hole(granules).0 | state)
    }

    #[inline]
    pub fn freed(self) -> Self {
        Self(self.0 & !Self::STATE)
    }

    #[inline]
    pub fn is_free(self) -> bool {
        self.0 & Self::STATE == 0
    }

    #[inline]
    pub fn is_head(self) -> bool {
        self.0 & Self::STATE == Self::HEAD
    }

    #[inline]
    pub fn granules(self) -> u32 {
        (self.0 >> 2) as u32 & 0xfff
    }

    #[inline]
    pub fn stamp(self) -> u64 {
        self.0 >> 14
    }
}

/// The size of an extent with that much content.
#[inline]
pub fn granules_for(content: usize) -> u32 {
    (content + size_of::<ExtentHeader>()).div_ceil(GRANULE) as u32
}

/// The same in bytes.
#[inline]
pub fn extent_size(content: usize) -> usize {
    granules_for(content) as usize * GRANULE
}
