//! Sweeping a chunk for extents to free: those that have expired, have leaked, or are to be evicted.
//!
//! There is no daemon, so writers do this, a chunk at a time. Eviction is CLOCK over the chunks,
//! which frees neighbouring extents together.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use super::chunk::{Chunk, lap};
use super::growth;
use super::heap::{Extent, Heap};
use super::layout::{CHUNK_PAGES, ChunkState, NEVER, Pool};
use super::writer::HeapWriter;
use super::{Checked, WriteResult};
use crate::os::clock::Moment;
use crate::os::shared::Word32;

/// Descriptors that one step of upkeep looks at.
const UPKEEP_WINDOW: usize = 32;
/// Sweeps in a row that evict nothing, before entries lose a use whatever the lap, and before uses
/// stop protecting them. That bounds the time of one write.
const FRUITLESS_SWEEPS: (u32, u32) = (4, 12);
/// Entries lose uses only after a lap that spared this many times what it evicted. So a flood of
/// entries that nobody reads again pushes out only its own kind.
const AGING_RATIO: u32 = 3;

/// The client's side of a sweep. It is shown extents in a chunk that the writer has locked, so they
/// may be freed meanwhile, but not reused.
pub trait Collector {
    /// Whether anything leads to the extent's blob. Once false, that must stay so.
    fn is_referenced<'a>(
        &self,
        heap: &'a Heap,
        pool: Pool,
        extent: Extent<'a>,
    ) -> WriteResult<bool>;

    /// Unlinks and frees the extent's blob if it has expired by `now`, or if `eviction` says so.
    fn collect<'a>(
        &self,
        writer: &mut HeapWriter<'a>,
        extent: Extent<'a>,
        now: Moment,
        eviction: Option<Eviction>,
    ) -> WriteResult<Verdict>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Eviction {
    /// Of what has no uses.
    Unused,
    /// The same, and the rest loses a use.
    Aging,
    Everything,
}

pub enum Verdict {
    Gone,
    /// With its expiry, or [`NEVER`] for an extent that does not start its blob.
    Stays(u64),
}

/// Has every chunk audited before the heap next counts as full.
#[cold]
pub fn order_audit(heap: &Heap) {
    heap.root.audit_epoch.fetch_add(1);
}

/// Whether the writer has the chunk's lock now, which may take inheriting it from the dead.
pub fn enter_or_inherit<'a>(writer: &mut HeapWriter<'a>, chunk: Chunk<'a>) -> WriteResult<bool> {
    if writer.enter(chunk) {
        return Ok(true);
    }
    if !inherit(writer, &chunk.descriptor.lock)? {
        return Ok(false);
    }
    match chunk.state() {
        ChunkState::Changing(_) => growth::make_unused(writer.heap(), chunk),
        _ => chunk.rewind(),
    }
    Ok(true)
}

/// Takes a lock unless its holder is alive.
fn inherit<'a>(writer: &mut HeapWriter<'a>, lock: &'a Word32) -> WriteResult<bool> {
    let (heap, holder) = (writer.heap(), lock.load(Acquire));
    if holder != 0 {
        if heap.segment.is_alive(holder)? {
            return Ok(false);
        }
        // The lock is the only sign of what its holder leaked, so this comes first.
        order_audit(heap);
    }
    Ok(writer.take_lock_from(lock, holder))
}

/// Runs `work` under the chunk's lock, and keeps that only if it had it before or `work` gives
/// something. `None` too when another process has the lock.
pub fn with_lock<'a, T>(
    writer: &mut HeapWriter<'a>,
    chunk: Chunk<'a>,
    work: impl FnOnce(&mut HeapWriter<'a>) -> WriteResult<Option<T>>,
) -> WriteResult<Option<T>> {
    let was_held = writer.holds(chunk);
    if !enter_or_inherit(writer, chunk)? {
        return Ok(None);
    }
    let outcome = work(writer)?;
    if outcome.is_none() && !was_held {
        writer.unlock(chunk);
    }
    Ok(outcome)
}

/// For a locked chunk. Gives the granules of what stays, and of what went.
pub fn sweep<'a>(
    writer: &mut HeapWriter<'a>,
    chunk: Chunk<'a>,
    eviction: Option<Eviction>,
) -> WriteResult<(u32, u32)> {
    let (heap, collector, now) = (writer.heap(), writer.collector(), Moment::now());
    // Collecting an entry may rebuild its leaf. The search for that room must not collect it again.
    let Some(pool) = chunk.pool().filter(|pool| pool.is_index() || !writer.is_collecting) else {
        return Ok((0, 0));
    };
    let epoch = heap.root.audit_epoch.load(Acquire);
    let is_audit = chunk.descriptor.audited.load(Relaxed) != epoch;
    let (mut offset, end) = (0, chunk.granules());
    let (mut stayed, mut went, mut earliest) = (0, 0, NEVER);
    while let Some(extent) = chunk.extent_at(offset, end)? {
        offset += extent.tag.granules();
        let verdict = match () {
            () if extent.tag.is_free() => continue,
            () if writer.is_own(extent) => {
                Verdict::Stays(chunk.descriptor.earliest_expiry.load(Relaxed))
            }
            () if is_audit && !collector.is_referenced(heap, pool, extent)? => {
                writer.free_extent(extent).map(|()| Verdict::Gone)?
            }
            () if pool.is_index() => Verdict::Stays(NEVER),
            () => {
                writer.is_collecting = true;
                let verdict = collector.collect(writer, extent, now, eviction);
                writer.is_collecting = false;
                verdict?
            }
        };
        match verdict {
            Verdict::Gone => went += extent.tag.granules(),
            Verdict::Stays(expiry) => {
                (stayed, earliest) = (stayed + extent.tag.granules(), earliest.min(expiry));
            }
        }
    }
    chunk.descriptor.earliest_expiry.store(earliest, Relaxed);
    if is_audit {
        chunk.recount()?;
        chunk.descriptor.audited.store(epoch, Relaxed);
    }
    Ok((stayed, went))
}

pub fn is_due(chunk: Chunk<'_>, now: Moment) -> bool {
    chunk.pool().is_some() && (chunk.may_hold_expired(now) || chunk.awaits_audit())
}

/// Looks at the next few chunks: sweeps one that is due, finds dead writers, and releases empty ones.
#[cold]
pub fn step(writer: &mut HeapWriter<'_>) -> WriteResult<()> {
    let (heap, now) = (writer.heap(), Moment::now());
    inherit_dead_markers(writer)?;
    for chunk in lap(heap, heap.hints.upkeep_hand.load(Relaxed))?.take(UPKEEP_WINDOW) {
        heap.hints.upkeep_hand.store(chunk.number + 1, Relaxed);
        if tidy(writer, chunk, now)? {
            break;
        }
    }
    Ok(())
}

pub fn everything(writer: &mut HeapWriter<'_>) -> WriteResult<()> {
    let (heap, now) = (writer.heap(), Moment::now());
    find_dead_writers(writer)?;
    lap(heap, 0)?.try_for_each(|chunk| tidy(writer, chunk, now).map(drop))
}

/// True when that took some work.
fn tidy<'a>(writer: &mut HeapWriter<'a>, chunk: Chunk<'a>, now: Moment) -> WriteResult<bool> {
    let (heap, is_due) = (writer.heap(), is_due(chunk, now));
    if is_due || chunk.descriptor.lock.load(Relaxed) != 0 {
        let work = |writer: &mut _| if is_due { sweep(writer, chunk, None) } else { Ok((0, 0)) };
        with_lock(writer, chunk, |writer| work(writer).map(|_| None::<()>))?;
    }
    let is_idle = chunk.is_empty() && !growth::is_recently_emptied(heap, chunk);
    if is_idle {
        growth::release(writer, chunk)?;
    } else if chunk.state() == ChunkState::Unused {
        growth::note_unused(heap, chunk);
    }
    Ok(is_due || is_idle)
}

/// Afterwards, every chunk in which a dead writer may have leaked something awaits an audit.
pub fn find_dead_writers(writer: &mut HeapWriter<'_>) -> WriteResult<()> {
    inherit_dead_markers(writer)?;
    for chunk in lap(writer.heap(), 0)?.filter(|chunk| chunk.descriptor.lock.load(Relaxed) != 0) {
        with_lock(writer, chunk, |_| Ok(None::<()>))?;
    }
    Ok(())
}

/// The writer's end frees them.
fn inherit_dead_markers(writer: &mut HeapWriter<'_>) -> WriteResult<()> {
    let mut taken = writer.heap().hints.markers.iter().filter(|marker| marker.load(Relaxed) != 0);
    taken.try_for_each(|marker| inherit(writer, marker).map(drop))
}

/// Moves the eviction hand on to the next chunk of data. `None` when there is none.
pub fn advance_eviction_hand(heap: &Heap) -> Checked<Option<Chunk<'_>>> {
    let hints = &*heap.hints;
    let hand = hints.eviction_hand.load(Relaxed);
    let Some(chunk) = lap(heap, hand)?.find(|chunk| chunk.pool() == Some(Pool::Data)) else {
        return Ok(None);
    };
    hints.eviction_hand.store(chunk.number + 1, Relaxed);
    if chunk.number < hand {
        let is_lean = hints.spared.swap(0) / AGING_RATIO > hints.evicted.swap(0);
        hints.is_aging.store(is_lean.into(), Relaxed);
    }
    Ok(Some(chunk))
}

/// For a locked chunk, after that many sweeps that evicted nothing. False when this one does not either.
pub fn evict<'a>(
    writer: &mut HeapWriter<'a>,
    chunk: Chunk<'a>,
    fruitless: u32,
) -> WriteResult<bool> {
    let hints = &*writer.heap().hints;
    let eviction = match () {
        () if fruitless >= FRUITLESS_SWEEPS.1 => Eviction::Everything,
        () if fruitless >= FRUITLESS_SWEEPS.0 => Eviction::Aging,
        () if hints.is_aging.load(Relaxed) != 0 => Eviction::Aging,
        () => Eviction::Unused,
    };
    let (spared, evicted) = sweep(writer, chunk, Some(eviction))?;
    hints.spared.fetch_add(spared);
    hints.evicted.fetch_add(evicted);
    Ok(evicted > 0)
}

/// Empties and releases chunks of data while the heap is over its limit, for one chunk's pages at most.
#[cold]
pub fn shed(writer: &mut HeapWriter<'_>) -> WriteResult<()> {
    let heap = writer.heap();
    for _ in 0..CHUNK_PAGES {
        if heap.segment.allocated_bytes()? <= writer.limit().0 {
            break;
        }
        let Some(chunk) = advance_eviction_hand(heap)? else { break };
        with_lock(writer, chunk, |writer| {
            sweep(writer, chunk, Some(Eviction::Everything)).map(|_| None::<()>)
        })?;
        growth::release(writer, chunk)?;
    }
    Ok(())
}

/// After this many sweeps in a row that evict nothing, on top of a lap, nothing can be evicted.
pub const HOPELESS_SWEEPS: u32 = FRUITLESS_SWEEPS.1;
