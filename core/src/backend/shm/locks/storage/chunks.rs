//! The arrays of records. There are three pools, so that a pile of detached holds neither takes the
//! records of bound ones, nor lengthens the scans for waiters and co-holders.
//!
//! A pool grows by *chunks*. A chunk has the size of 64 records, and the first two hold its header
//! in their place. Addresses are reserved in *extents* of 1, 2, 4 and so on chunks.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{LockStorage, POOLS};
use crate::Result;
use crate::backend::shm::locks::record::{Record, Role};
use crate::backend::shm::segment::Priority;
use crate::os::mapping::{Mapping, View};
use crate::os::shared::{Word32, Word64, shared_struct};

const CHUNK_SPAN: u32 = 64;
const HEADER_SPAN: u32 = 2;
const RECORDS_PER_CHUNK: u32 = CHUNK_SPAN - HEADER_SPAN;
const CHUNK_BYTES: usize = CHUNK_SPAN as usize * size_of::<Record>();
/// A pool grows by an eighth, but by no more chunks at once than this.
const LARGEST_STEP: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolKind {
    /// Waiters too.
    Bound,
    DetachedExclusive,
    /// Permits too.
    DetachedShared,
}

impl PoolKind {
    pub const ALL: [Self; 3] = [Self::Bound, Self::DetachedExclusive, Self::DetachedShared];

    /// For a new record. One that is converted stays in its pool.
    #[inline(always)]
    pub fn of(role: Role) -> Self {
        match (role.has(Role::DETACHED), role.kind()) {
            (false, _) => Self::Bound,
            (true, Role::EXCLUSIVE) => Self::DetachedExclusive,
            (true, _) => Self::DetachedShared,
        }
    }

    pub fn priority(self) -> Priority {
        if self == Self::Bound { Priority::BoundHold } else { Priority::DetachedHold }
    }

    /// Whole extents.
    fn first_chunks(self) -> u32 {
        if self == Self::Bound { 3 } else { 1 }
    }
}

shared_struct! {
    #[repr(align(64))]
    pub struct PoolHeader: 128 bytes {
        /// The high-water mark: no record from this position on was ever used.
        used: Word32,
        /// How many chunks are ready. It only rises.
        chunks: Word32,
        /// Where each extent starts, in chunks, or 0 until its addresses are reserved.
        extents: [Word32; 30],
    }
}

shared_struct! {
    #[repr(align(64))]
    struct ChunkHeader: 512 bytes {
        pool: Word32,
        /// Its place in the pool.
        ordinal: Word32,
        _unused: Word64,
        /// One for each record: see `holders.rs`.
        co_holder_entries: [Word64; 62],
    }
}

impl ChunkHeader {
    fn initialise(&self, pool: PoolKind, ordinal: u32) {
        self.pool.store(pool as u32, Relaxed);
        self.ordinal.store(ordinal, Relaxed);
    }
}

/// In a new file, each pool's first chunks follow offset `start`, up to the offset that this gives.
pub fn first_end(start: usize) -> usize {
    let chunks: u32 = PoolKind::ALL.map(PoolKind::first_chunks).iter().sum();
    start.next_multiple_of(CHUNK_BYTES) + chunks as usize * CHUNK_BYTES
}

pub fn initialise(mapping: &Rc<Mapping>, start: usize) {
    let headers: View<[PoolHeader; 3]> = mapping.view(POOLS).expect("the file has room for them");
    let mut chunk = start.div_ceil(CHUNK_BYTES);
    for (pool, header) in PoolKind::ALL.into_iter().zip(headers.iter()) {
        for ordinal in 0..pool.first_chunks() {
            if let (extent, 0) = extent_of(ordinal) {
                header.extents[extent].store(chunk as u32, Relaxed);
            }
            let chunk_header = mapping.view::<ChunkHeader>(chunk * CHUNK_BYTES);
            chunk_header.expect("the file has room for it").initialise(pool, ordinal);
            chunk += 1;
        }
        header.chunks.store(pool.first_chunks(), Relaxed);
    }
}

/// The extent that a chunk is in, and how far into it.
fn extent_of(ordinal: u32) -> (usize, u32) {
    let extent = (ordinal + 1).ilog2();
    (extent as usize, ordinal + 1 - (1 << extent))
}

/// The records of one pool. A *position* counts them, and an *index* is where one is in the file.
#[derive(Clone, Copy)]
pub struct Chunks<'a> {
    storage: &'a LockStorage,
    pool: PoolKind,
    header: &'a PoolHeader,
}

impl<'a> Chunks<'a> {
    pub(super) fn new(storage: &'a LockStorage, pool: PoolKind, header: &'a PoolHeader) -> Self {
        Self { storage, pool, header }
    }

    /// The positions that are ready, and were never used.
    pub fn unused(self) -> Range<u32> {
        let used = self.header.used.load(SeqCst);
        let capacity = self.header.chunks.load(SeqCst).saturating_mul(RECORDS_PER_CHUNK);
        used.min(capacity)..capacity
    }

    pub fn used(self) -> u32 {
        self.unused().start
    }

    pub fn note_used(self, position: u32) {
        self.header.used.fetch_max(position + 1);
    }

    pub fn index_at(self, position: u32) -> Result<u32> {
        let (extent, within) = extent_of(position / RECORDS_PER_CHUNK);
        let start = Some(self.header.extents[extent].load(SeqCst)).filter(|&start| start != 0);
        let first = start.and_then(|start| start.checked_add(within)?.checked_mul(CHUNK_SPAN));
        let first = first.ok_or_else(|| self.storage.segment.damaged("a pool lacks an extent"))?;
        Ok(first + HEADER_SPAN + position % RECORDS_PER_CHUNK)
    }

    /// Each record that was ever used, with its index.
    pub fn records(self) -> impl Iterator<Item = Result<(u32, &'a Record)>> {
        (0..self.used()).map(move |position| {
            let index = self.index_at(position)?;
            Ok((index, self.storage.record(index)?))
        })
    }

    /// Makes sure that there are more than `capacity` records. False when there is no room for that.
    #[cold]
    pub fn grow(self, capacity: u32) -> Result<bool> {
        let ready = capacity / RECORDS_PER_CHUNK;
        let (extent, within) = extent_of(ready);
        let (storage, place) = (self.storage, &self.header.extents[extent]);
        let Some(start) = storage.reserve(place, CHUNK_BYTES << extent, CHUNK_BYTES) else {
            return Ok(false);
        };
        let start = start + within as usize * CHUNK_BYTES;
        let step = (ready / 8).clamp(1, LARGEST_STEP).min((1 << extent) - within);
        for count in [step].into_iter().chain((step > 1).then_some(1)) {
            if storage.commit(start, count as usize * CHUNK_BYTES, self.pool.priority())? {
                for chunk in 0..count {
                    let header: &ChunkHeader = storage.at(start + chunk as usize * CHUNK_BYTES)?;
                    header.initialise(self.pool, ready + chunk);
                }
                self.header.chunks.fetch_max(ready + count);
                break;
            }
        }
        Ok(self.unused().end > capacity)
    }

    /// The co-holder entries of the used records in these groups, each with its record's index.
    /// A chunk's group is its ordinal modulo 32.
    pub fn for_each_entry(
        self,
        groups: u32,
        mut visit: impl FnMut(u32, &Word64) -> Result<()>,
    ) -> Result<()> {
        let used = self.used();
        for group in (0..u32::BITS).filter(|group| groups >> group & 1 != 0) {
            let every = (u32::BITS * RECORDS_PER_CHUNK) as usize;
            for position in (group * RECORDS_PER_CHUNK..used).step_by(every) {
                let first = self.index_at(position)?;
                let entries = self.storage.chunk_header(first)?.co_holder_entries.iter();
                let mut entries = (first..).zip(entries.take((used - position) as usize));
                entries.try_for_each(|(index, entry)| visit(index, entry))?;
            }
        }
        Ok(())
    }
}

/// A record's co-holder entry, and where a scan finds it.
pub struct CoHolderEntry<'a> {
    pub word: &'a Word64,
    pub pool: PoolKind,
    /// One bit.
    pub group: u32,
}

impl LockStorage {
    fn chunk_header(&self, record: u32) -> Result<&ChunkHeader> {
        self.at((record / CHUNK_SPAN) as usize * CHUNK_BYTES)
    }

    pub fn co_holder_entry(&self, record: u32) -> Result<CoHolderEntry<'_>> {
        let header = self.chunk_header(record)?;
        let word =
            header.co_holder_entries.get((record % CHUNK_SPAN).wrapping_sub(HEADER_SPAN) as usize);
        match (word, PoolKind::ALL.get(header.pool.load(Relaxed) as usize)) {
            (Some(word), Some(&pool)) => Ok(CoHolderEntry {
                word,
                pool,
                group: 1 << (header.ordinal.load(Relaxed) % u32::BITS),
            }),
            _ => Err(self.segment.damaged("a record is outside every pool")),
        }
    }
}
