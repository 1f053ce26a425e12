//! Giving chunks memory, within the heap's limit and the namespace's, and taking it back.
//!
//! A chunk's state is `Changing` meanwhile. Whoever inherits its lock then makes it unused.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::chunk::{Chunk, PAGE_GRANULES, Wanted, chunk_count, descriptor_offset, lap};
use super::heap::Heap;
use super::layout::{
    CHUNK, CHUNK_PAGES, ChunkState, DESCRIPTORS, GRANULE, GROUP, MAX_CHUNKS, PAGE, Pool,
};
use super::writer::{Demand, HeapWriter};
use super::{Ceiling, Checked, Corrupt, WriteError, WriteResult};
use crate::backend::shm::segment::Priority;
use crate::os::shared::fence;

/// Data leaves this share of the limit to the index, which small entries may need later.
const INDEX_SHARE: u64 = 8;
/// New data leaves this share, so that a full table can still be overwritten.
const UPKEEP_SHARE: u64 = 32;
/// A blob up to this share fits there, with the headers of its extents.
const OVERWRITABLE_SHARE: u64 = 36;
/// Each process maps the file anew when it gets longer, so it does that seldom.
const LENGTH_FACTOR: usize = 4;

/// The most bytes of memory that a heap may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Limit(pub u64);

impl Limit {
    fn pages(self) -> u64 {
        self.0 / PAGE as u64
    }

    /// The pages that may go to the pool's chunks, beside that many of the other kind.
    fn pages_for(self, pool: Pool, demand: Demand, others: u64) -> u64 {
        let (pages, upkeep) = (self.pages(), self.pages().div_ceil(UPKEEP_SHARE));
        // The root, the descriptors, and the last page of each length that the file has had.
        let roots = 2 + (pages / 64).min(8) + pages / 512;
        // One more page lets a leaf be rebuilt.
        let others =
            if pool.is_index() { others + 1 } else { (others + 1).max(pages / INDEX_SHARE) };
        match demand {
            Demand::Essential => u64::MAX,
            Demand::Upkeep | Demand::Evicting => pages.saturating_sub(roots + others),
            Demand::NewData | Demand::Optional => pages.saturating_sub(roots + others + upkeep),
        }
    }

    /// Whether a blob of that many bytes fits in the room that new data must leave.
    pub fn has_reserve_for(self, length: usize) -> bool {
        length as u64 <= self.0 / OVERWRITABLE_SHARE
    }

    /// The bytes of extents that new data can fill.
    pub fn capacity(self) -> u64 {
        self.pages_for(Pool::Data, Demand::NewData, 0) * PAGE as u64
    }

    /// Bytes of extents with their share of all else, so that a full heap has used its limit.
    pub fn with_overhead(self, bytes: u64) -> u64 {
        let capacity = self.capacity().max(1);
        (u128::from(self.0) * u128::from(bytes.min(capacity)) / u128::from(capacity)) as u64
    }
}

/// What the chunks add up to.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    data_pages: u64,
    index_pages: u64,
    /// Of the chunks for data.
    pub used_bytes: u64,
    pub free_bytes: u64,
}

impl Heap {
    /// Reads every descriptor.
    pub fn usage(&self) -> Checked<Usage> {
        let mut usage = Usage::default();
        for chunk in lap(self, 0)? {
            match chunk.state() {
                ChunkState::Unused => {}
                ChunkState::Changing(pages) => usage.data_pages += u64::from(pages),
                ChunkState::Ready(pool, pages) if pool.is_index() => {
                    usage.index_pages += u64::from(pages);
                }
                ChunkState::Ready(_, pages) => {
                    usage.data_pages += u64::from(pages);
                    usage.used_bytes += u64::from(chunk.used_granules()) * GRANULE as u64;
                    usage.free_bytes += u64::from(chunk.free_granules()) * GRANULE as u64;
                }
            }
        }
        Ok(usage)
    }

    /// That of the writer which grew it last, of those that record theirs.
    pub fn last_limit(&self) -> Limit {
        Limit(self.hints.limit.load(Relaxed))
    }

    /// Among the writers with [`HeapWriter::shares_limit`] that have tried to grow it.
    fn largest_limit(&self) -> Limit {
        Limit(self.hints.largest_limit.load(SeqCst))
    }

    /// The bytes in use at which such a writer, with that limit, is refused new data.
    pub fn shared_capacity(&self, own: Limit) -> u64 {
        own.0.min(Limit(own.0.max(self.largest_limit().0)).capacity())
    }

    /// Frees a retired segment's memory, which idle processes would otherwise keep mapped. Calls
    /// that are under way read zeros, and find out from [`Self::confirm`].
    pub fn discard(&self) {
        self.segment.release_memory(DESCRIPTORS);
    }
}

/// Gives a locked chunk that is one hole of at least `wanted.least`.
#[cold]
pub fn grow<'a>(
    writer: &mut HeapWriter<'a>,
    pool: Pool,
    demand: Demand,
    wanted: Wanted,
) -> WriteResult<Chunk<'a>> {
    let heap = writer.heap();
    heap.confirm()?;
    let limit = limit_to_grow_to(writer);
    // Far from the limit, the file's size spares reading the descriptors.
    let is_far = heap.segment.allocated_bytes()? + 2 * CHUNK as u64 <= limit.capacity();
    let room = || -> Checked<i64> {
        let Usage { data_pages: data, index_pages: index, .. } = heap.usage()?;
        let (own, others) = if pool.is_index() { (index, data) } else { (data, index) };
        Ok(limit.pages_for(pool, demand, others).min(u32::MAX.into()) as i64 - own as i64)
    };
    let least = wanted.least.div_ceil(PAGE_GRANULES);
    let most = if is_far { CHUNK_PAGES } else { room()?.clamp(0, CHUNK_PAGES.into()) as u32 };
    if most < least {
        return Err(WriteError::Full(Ceiling::Own));
    }

    let chunk = lock_unused_chunk(writer)?;
    let mut pages = pages_to_add(chunk, pool, limit, wanted).clamp(least, most);
    chunk.set_state(ChunkState::Changing(pages));
    // Two that grow at once each count the other's claim, so together they cannot pass the limit.
    fence(SeqCst);
    let is_upkeep = matches!(demand, Demand::Upkeep | Demand::Essential);
    let priority = if is_upkeep { Priority::Upkeep } else { Priority::NewData };
    let start = chunk.number as usize * CHUNK;
    let commit = |pages| heap.segment.commit(start..start + pages as usize * PAGE, priority);
    let outcome = (|| {
        if !is_far && room()? < 0 {
            return Err(WriteError::Full(Ceiling::Own));
        }
        if !commit(pages)? {
            pages = commit(least)?.then_some(least).ok_or(WriteError::Full(Ceiling::Namespace))?;
        }
        Ok(chunk.format(pool, pages)?)
    })();
    if let Err(error) = outcome {
        make_unused(heap, chunk);
        writer.unlock(chunk);
        return Err(error);
    }

    if writer.records_limit || heap.last_limit() == Limit(0) {
        heap.hints.limit.store(writer.limit().0, Relaxed);
    }
    if pool.is_index() && is_upkeep {
        heap.local.may_have_passed_limit.set(true);
    }
    if pool.is_index() || !is_upkeep {
        heap.root.is_index_at_limit.store(is_upkeep.into(), Relaxed);
    }
    if !pool.is_index() {
        let reserved = heap.root.reserved.load(Relaxed).saturating_add(pages * PAGE_GRANULES);
        heap.root.reserved.store(if is_upkeep { reserved } else { 0 }, Relaxed);
    }
    Ok(chunk)
}

/// A larger limit is published before it is used, so whoever finds its chunks in the way, and tries
/// again, has it too.
fn limit_to_grow_to(writer: &HeapWriter<'_>) -> Limit {
    let (heap, own) = (writer.heap(), writer.limit());
    if !writer.shares_limit {
        return own;
    }
    if own.0 > heap.largest_limit().0 {
        heap.hints.largest_limit.fetch_max(own.0);
    }
    Limit(own.0.max(heap.largest_limit().0))
}

/// Whether only another writer's larger limit lets this one grow the heap.
pub fn is_past_own_limit(writer: &HeapWriter<'_>) -> WriteResult<bool> {
    let (heap, own) = (writer.heap(), writer.limit());
    Ok(writer.shares_limit
        && heap.largest_limit().0 > own.0
        && heap.segment.allocated_bytes()? >= own.capacity())
}

/// A small heap, and one with a small limit, grows in small steps.
fn pages_to_add(chunk: Chunk<'_>, pool: Pool, limit: Limit, wanted: Wanted) -> u32 {
    let step = match pool {
        Pool::Nodes => 1,
        _ => u64::from(chunk.number / 2).min(limit.pages() / 64) as u32,
    };
    step.max(wanted.most.div_ceil(PAGE_GRANULES))
}

/// The lowest, so that the file stays short.
fn lock_unused_chunk<'a>(writer: &mut HeapWriter<'a>) -> WriteResult<Chunk<'a>> {
    let heap = writer.heap();
    let first = heap.hints.first_unused.load(Relaxed).min(chunk_count(heap)?);
    for number in (first..MAX_CHUNKS).filter(|number| number % GROUP != 0) {
        if number >= chunk_count(heap)? {
            add_descriptor(heap, number)?;
        }
        let chunk = Chunk::new(heap, number)?;
        if chunk.state() == ChunkState::Unused && writer.try_lock(chunk) {
            if chunk.state() == ChunkState::Unused {
                heap.hints.first_unused.store(number + 1, Relaxed);
                return Ok(chunk);
            }
            writer.unlock(chunk);
        }
    }
    Err(WriteError::Full(Ceiling::Own))
}

/// Each step may be repeated, by any number of processes.
fn add_descriptor(heap: &Heap, number: u32) -> WriteResult<()> {
    let length = heap.segment.length();
    if (number as usize + 1) * CHUNK > length {
        heap.segment.extend((length * LENGTH_FACTOR).min(MAX_CHUNKS as usize * CHUNK))?;
        // The caller maps it anew, as for any segment that has outgrown its mapping.
        return Err(Corrupt.into());
    }
    let offset = descriptor_offset(number);
    let page = offset - offset % PAGE;
    let is_new_page = offset == page || number % GROUP == 1;
    if is_new_page && !heap.segment.commit(page..page + PAGE, Priority::Upkeep)? {
        return Err(WriteError::Full(Ceiling::Namespace));
    }
    heap.root.chunks.fetch_max(number + 1);
    Ok(())
}

/// Follows the free of a chunk's last extent. The chunks that fell empty last keep their memory, or
/// a value that is overwritten again and again would cost system calls each time.
#[cold]
pub fn note_empty<'a>(writer: &mut HeapWriter<'a>, chunk: Chunk<'a>) -> Checked<()> {
    let heap = writer.heap();
    if is_recently_emptied(heap, chunk) {
        return Ok(());
    }
    let place = heap.hints.next_emptied.fetch_add(1) as usize % heap.hints.emptied.len();
    match heap.hints.emptied[place].swap(chunk.number) {
        oldest if oldest < chunk_count(heap)? => release(writer, Chunk::new(heap, oldest)?),
        _ => Ok(()),
    }
}

pub fn is_recently_emptied(heap: &Heap, chunk: Chunk<'_>) -> bool {
    heap.hints.emptied.iter().any(|number| number.load(Relaxed) == chunk.number)
}

/// Gives a chunk's memory back, unless it is in use or locked.
pub fn release<'a>(writer: &mut HeapWriter<'a>, chunk: Chunk<'a>) -> Checked<()> {
    let heap = writer.heap();
    if !chunk.is_empty() || !writer.try_lock(chunk) {
        return Ok(());
    }
    if let ChunkState::Ready(pool, pages) = chunk.state() {
        if chunk.vacate()? {
            chunk.set_state(ChunkState::Changing(pages));
            make_unused(heap, chunk);
            heap.root.is_index_at_limit.store(0, Relaxed);
            let reserved = heap.root.reserved.load(Relaxed);
            if !pool.is_index() && reserved != 0 {
                heap.root.reserved.store(reserved.saturating_sub(pages * PAGE_GRANULES), Relaxed);
            }
        } else {
            chunk.recount()?;
        }
    }
    writer.unlock(chunk);
    Ok(())
}

/// For a locked chunk that is `Changing`.
pub fn make_unused(heap: &Heap, chunk: Chunk<'_>) {
    let start = chunk.number as usize * CHUNK;
    heap.segment.decommit(start..start + CHUNK);
    chunk.set_state(ChunkState::Unused);
    note_unused(heap, chunk);
}

pub fn note_unused(heap: &Heap, chunk: Chunk<'_>) {
    if !chunk.number.is_multiple_of(GROUP) && chunk.number < heap.hints.first_unused.load(Relaxed) {
        heap.hints.first_unused.store(chunk.number, Relaxed);
    }
}
