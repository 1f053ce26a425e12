//! One chunk: an implicit free list, searched by next fit.
//!
//! Each extent's tag gives its length, and so the start of the next. The holder of the chunk's lock
//! cuts and joins free extents, each time with one store that keeps the chunk walkable. Others only
//! turn a tag from in use to free.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::heap::{Extent, Heap};
use super::layout::{
    CHUNK, CHUNK_GRANULES, ChunkState, DESCRIPTORS, Descriptor, GRANULE, GROUP, MAX_CHUNKS, NEVER,
    PAGE, Pool, Tag,
};
use super::{Checked, check};
use crate::os::clock::Moment;
use crate::os::shared::fence;

pub const PAGE_GRANULES: u32 = (PAGE / GRANULE) as u32;

#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    heap: &'a Heap,
    pub number: u32,
    pub descriptor: &'a Descriptor,
}

/// The size of hole that an allocation is looking for, in granules.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub least: u32,
    pub most: u32,
}

pub fn descriptor_offset(number: u32) -> usize {
    let (group, place) = (number - number % GROUP, number % GROUP);
    group as usize * CHUNK + DESCRIPTORS + place as usize * size_of::<Descriptor>()
}

/// How many chunks have a descriptor.
pub fn chunk_count(heap: &Heap) -> Checked<u32> {
    let count = heap.root.chunks.load(Acquire);
    check(count <= MAX_CHUNKS && count as usize * CHUNK <= heap.segment.length()).map(|()| count)
}

/// Once round all chunks, from `first` on.
pub fn lap(heap: &Heap, first: u32) -> Checked<impl Iterator<Item = Chunk<'_>>> {
    let count = chunk_count(heap)?;
    let first = if first < count { first } else { 0 };
    Ok((first..count).chain(0..first).flat_map(|number| Chunk::new(heap, number)))
}

/// Needs no lock.
impl<'a> Chunk<'a> {
    #[inline]
    pub fn new(heap: &'a Heap, number: u32) -> Checked<Self> {
        Ok(Self { heap, number, descriptor: heap.at_offset(descriptor_offset(number))? })
    }

    #[inline]
    pub fn around(heap: &'a Heap, address: u32) -> Checked<Self> {
        Self::new(heap, address / CHUNK_GRANULES)
    }

    #[inline]
    pub fn state(self) -> ChunkState {
        ChunkState::from_word(self.descriptor.state.load(Acquire))
    }

    #[inline]
    pub fn pool(self) -> Option<Pool> {
        if let ChunkState::Ready(pool, _) = self.state() { Some(pool) } else { None }
    }

    #[inline]
    pub fn granules(self) -> u32 {
        if let ChunkState::Ready(_, pages) = self.state() { pages * PAGE_GRANULES } else { 0 }
    }

    /// Too low rather than too high, unless the chunk awaits an audit.
    #[inline]
    pub fn used_granules(self) -> u32 {
        let freed = self.descriptor.freed.load(Acquire);
        (self.descriptor.allocated.load(Relaxed).wrapping_sub(freed) as i32).max(0) as u32
    }

    pub fn free_granules(self) -> u32 {
        self.granules().saturating_sub(self.used_granules())
    }

    pub fn is_empty(self) -> bool {
        self.pool().is_some() && self.used_granules() == 0
    }

    #[inline]
    pub fn may_hold_expired(self, now: Moment) -> bool {
        self.descriptor.earliest_expiry.load(Relaxed) <= now.0
    }

    pub fn awaits_audit(self) -> bool {
        self.descriptor.audited.load(Relaxed) != self.heap.root.audit_epoch.load(Acquire)
    }

    /// The swap commits. False when another process has freed it.
    #[inline]
    pub fn free(self, extent: Extent<'a>) -> bool {
        let is_freed =
            !extent.tag.is_free() && extent.header.tag.cas(extent.tag.0, extent.tag.freed().0);
        if is_freed {
            self.descriptor.freed.fetch_add(extent.tag.granules());
        }
        is_freed
    }
}

/// Needs the chunk's lock.
impl<'a> Chunk<'a> {
    /// Makes one hole of fresh memory. The state commits.
    pub fn format(self, pool: Pool, pages: u32) -> Checked<()> {
        let (descriptor, first) = (self.descriptor, self.heap.extent(self.start())?);
        first.header.tag.store(Tag::hole(pages * PAGE_GRANULES).0, Relaxed);
        descriptor.allocated.store(descriptor.freed.load(Acquire), Relaxed);
        descriptor.cursor.store(0, Relaxed);
        descriptor.audited.store(self.heap.root.audit_epoch.load(Acquire), Relaxed);
        descriptor.earliest_expiry.store(NEVER, Relaxed);
        self.set_state(ChunkState::Ready(pool, pages));
        Ok(())
    }

    pub fn set_state(self, state: ChunkState) {
        self.descriptor.state.store(state.word(), Release);
    }

    #[inline]
    fn start(self) -> u32 {
        self.number * CHUNK_GRANULES
    }

    /// `None` at `end`.
    #[inline]
    pub fn extent_at(self, offset: u32, end: u32) -> Checked<Option<Extent<'a>>> {
        if offset >= end {
            return Ok(None);
        }
        let extent = self.heap.extent(self.start() + offset)?;
        check((1..=end - offset).contains(&extent.tag.granules())).map(|()| Some(extent))
    }

    pub fn rewind(self) {
        self.descriptor.cursor.store(0, Relaxed);
    }

    /// The next hole after the cursor that is large enough. Joins neighbouring holes on the way.
    #[inline]
    pub fn next_hole(self, wanted: Wanted) -> Checked<Option<Extent<'a>>> {
        let (mut offset, end) = (self.descriptor.cursor.load(Relaxed), self.granules());
        let found = loop {
            let Some(mut extent) = self.extent_at(offset, end)? else { break None };
            if extent.tag.is_free() {
                while extent.tag.granules() < wanted.most
                    && let Some(next) = self.extent_at(offset + extent.tag.granules(), end)?
                    && next.tag.is_free()
                {
                    extent = join(extent, next);
                }
                if extent.tag.granules() >= wanted.least {
                    break Some(extent);
                }
            }
            offset += extent.tag.granules();
        };
        self.descriptor.cursor.store(offset, Relaxed);
        Ok(found)
    }

    /// Takes the start of a hole. The new tag commits: before it the rest's tag is mere content.
    #[inline(always)]
    pub fn occupy(self, hole: Extent<'a>, tag: Tag) -> Checked<Extent<'a>> {
        let rest = hole.tag.granules() - tag.granules();
        if rest > 0 {
            turn_readers_back(hole);
            let remainder = self.heap.extent(hole.address + tag.granules())?;
            remainder.header.tag.store(Tag::hole(rest).0, Relaxed);
        }
        hole.header.tag.store(tag.0, Release);
        fence(Release);
        let allocated = &self.descriptor.allocated;
        allocated.store(allocated.load(Relaxed).wrapping_add(tag.granules()), Relaxed);
        Ok(Extent { tag, ..hole })
    }

    /// Call this before a blob that starts here is linked.
    #[inline]
    pub fn expect_expiry(self, expiry: u64) {
        if expiry < self.descriptor.earliest_expiry.load(Relaxed) {
            self.descriptor.earliest_expiry.store(expiry, Relaxed);
        }
    }

    /// Corrects the counters. A free that is under way is subtracted once or twice, but never missed.
    pub fn recount(self) -> Checked<()> {
        let (freed, end) = (self.descriptor.freed.load(Acquire), self.granules());
        let (mut offset, mut used) = (0, 0);
        while let Some(extent) = self.extent_at(offset, end)? {
            used += if extent.tag.is_free() { 0 } else { extent.tag.granules() };
            offset += extent.tag.granules();
        }
        self.descriptor.allocated.store(freed.wrapping_add(used), Relaxed);
        Ok(())
    }

    /// Whether the whole chunk is one hole, from which no reader will trust another byte.
    pub fn vacate(self) -> Checked<bool> {
        self.rewind();
        let hole = self.next_hole(Wanted { least: self.granules(), most: self.granules() })?;
        Ok(hole.map(turn_readers_back).is_some())
    }
}

/// The second store commits. The first keeps the absorbed tag from passing for an extent's later.
#[inline]
fn join<'a>(hole: Extent<'a>, next: Extent<'a>) -> Extent<'a> {
    next.header.tag.store(Tag::hole(next.tag.granules()).0, Relaxed);
    let tag = Tag::hole(hole.tag.granules() + next.tag.granules());
    hole.header.tag.store(tag.0, Release);
    Extent { tag, ..hole }
}

/// A late reader may still be copying a blob that was freed. No later store is seen before this one.
#[inline]
fn turn_readers_back(hole: Extent<'_>) {
    hole.header.tag.store(Tag::hole(hole.tag.granules()).0, Relaxed);
    fence(Release);
}
