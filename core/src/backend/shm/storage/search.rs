//! Finding a hole, by ever dearer means: the current chunk, the next few, growth, and then eviction
//! or a search of the whole heap. A chunk that another process has locked is passed over.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::chunk::{Chunk, Wanted, chunk_count, lap};
use super::growth::{self, Limit};
use super::heap::Extent;
use super::layout::{GRANULE, Pool, granules_for};
use super::sweep::{self, HOPELESS_SWEEPS, with_lock};
use super::writer::{BlobRequest, Demand, HeapWriter};
use super::{Ceiling, WriteError, WriteResult};
use crate::backend::shm::segment::ProcessId;
use crate::os::clock::{self, Moment};

/// Descriptors that are looked at before the heap grows. The hand goes on from there next time, so
/// the heap grows by a small share at most before any free room is found.
const WINDOW: usize = 64;
/// Chunks that may be walked in vain in one window.
const FUTILE_WALKS: u32 = 3;
/// While the heap can grow, a chunk is worth a walk once this share of it is free.
const WORTHWHILE_SHARE: u32 = 8;
/// How long a refusal to grow is believed by those who have other means.
const REFUSAL_LIFETIME: Duration = Duration::from_millis(100);
/// Chunks that are evicted from in the hope of a large hole, before small ones will do.
const SWEEPS_FOR_A_LARGE_HOLE: u32 = 2;
/// Searches of the whole heap that are repeated because a chunk was locked then, though none is now.
const REPEATED_SEARCHES: u32 = 8;
const NAP: Duration = Duration::from_micros(200);

/// A hole, in a chunk that the writer has locked.
type Hole<'a> = (Chunk<'a>, Extent<'a>);

#[derive(Clone, Copy)]
pub struct Refusal {
    ceiling: Ceiling,
    limit: Limit,
    until: Moment,
}

/// Where room is short, settles for a hole with `contiguous` bytes of content.
#[inline]
pub fn find_hole<'a>(
    writer: &mut HeapWriter<'a>,
    request: &BlobRequest,
    wanted: Wanted,
    contiguous: usize,
) -> WriteResult<Hole<'a>> {
    let (heap, pool) = (writer.heap(), request.pool);
    let current = &heap.local.current[pool as usize];
    if current.get() != 0 {
        let chunk = Chunk::new(heap, current.get())?;
        let was_held = writer.holds(chunk);
        if was_held || writer.try_lock(chunk) {
            if chunk.pool() == Some(pool)
                && let Some(hole) = chunk.next_hole(wanted)?
            {
                return Ok((chunk, hole));
            }
            if !was_held {
                writer.unlock(chunk);
            }
        }
    }
    let modest = Wanted { least: granules_for(contiguous).min(wanted.least), ..wanted };
    let can_use_any_chunk = match request.demand {
        Demand::Evicting => true,
        Demand::Upkeep => writer.limit().has_reserve_for(request.length),
        _ => false,
    };
    let search = Search { can_use_any_chunk, ..Search::new(writer, pool, wanted, modest) };
    let (chunk, hole) = search.run(request.demand)?;
    current.set(chunk.number);
    heap.hints.current[pool as usize].store(chunk.number, Relaxed);
    Ok((chunk, hole))
}

struct Search<'w, 'a> {
    writer: &'w mut HeapWriter<'a>,
    pool: Pool,
    wanted: Wanted,
    /// What will do when the heap cannot grow.
    modest: Wanted,
    /// Even a full one: by evicting, or since its holder may have the reserve, and will give it back.
    can_use_any_chunk: bool,
    /// Whether a search of the whole heap had to pass over a chunk that might have served.
    has_passed_over: bool,
}

impl<'w, 'a> Search<'w, 'a> {
    fn new(writer: &'w mut HeapWriter<'a>, pool: Pool, wanted: Wanted, modest: Wanted) -> Self {
        Self { writer, pool, wanted, modest, can_use_any_chunk: false, has_passed_over: false }
    }

    #[cold]
    fn run(mut self, demand: Demand) -> WriteResult<Hole<'a>> {
        if let Some(found) = self.nearby(self.wanted)? {
            return Ok(found);
        }
        // What killed writers have leaked is otherwise collected only at the larger limit.
        if growth::is_past_own_limit(self.writer)?
            && let Some(found) = self.everywhere()?
        {
            return Ok(found);
        }
        let ordinary = if demand == Demand::Evicting { demand } else { Demand::NewData };
        let ceiling = match self.grow_unless_refused(ordinary) {
            Err(WriteError::Full(ceiling)) => ceiling,
            outcome => return outcome,
        };
        if demand == Demand::Optional {
            return Err(WriteError::Full(ceiling));
        }
        let deadline = Moment::now() + self.writer.heap().segment.timeout();
        let mut repeats = 0..REPEATED_SEARCHES;
        loop {
            if demand == Demand::Evicting
                && let Some(found) = self.evict()?
            {
                return Ok(found);
            }
            if let Some(found) = self.everywhere()? {
                return Ok(found);
            }
            let ceiling = match self.grow(ordinary).or_else(|error| match error {
                WriteError::Full(_) if demand != ordinary => self.grow(demand),
                _ => Err(error),
            }) {
                Err(WriteError::Full(ceiling)) => ceiling,
                outcome => return outcome,
            };
            let (now, has_passed_over) = (Moment::now(), std::mem::take(&mut self.has_passed_over));
            match lap(self.writer.heap(), 0)?.filter_map(|it| self.blocker(it, now)).min() {
                Some(holder) if now >= deadline || self.writer.gives_way_to(holder) => {
                    return Err(WriteError::Stalled);
                }
                Some(_) => {}
                None if has_passed_over && repeats.next().is_some() => {}
                None => return Err(WriteError::Full(ceiling)),
            }
            clock::nap(NAP);
        }
    }

    /// The chunk that others use, those that fell empty, and the next window of the hand.
    fn nearby(&mut self, wanted: Wanted) -> WriteResult<Option<Hole<'a>>> {
        let (heap, pool, now) = (self.writer.heap(), self.pool, Moment::now());
        let is_worthwhile = |chunk: Chunk<'_>| {
            chunk.free_granules() >= wanted.least.max(chunk.granules() / WORTHWHILE_SHARE)
        };
        let mut futile = 0;
        let hints = &*heap.hints;
        for hint in [&hints.current[pool as usize]].into_iter().chain(&hints.emptied) {
            let number = hint.load(Relaxed);
            if number != 0 && number < chunk_count(heap)? && futile < FUTILE_WALKS {
                let chunk = Chunk::new(heap, number)?;
                if chunk.pool() == Some(pool) && is_worthwhile(chunk) {
                    match self.walk(chunk, wanted, |_| Ok(true))? {
                        None => futile += 1,
                        found => return Ok(found),
                    }
                }
            }
        }

        let (hand, mut futile) = (&hints.search_hand[pool as usize], 0);
        let (mut found, mut next) = (None, 0);
        for chunk in lap(heap, hand.load(Relaxed))?.take(WINDOW) {
            next = chunk.number + 1;
            if chunk.pool() == Some(pool) && (is_worthwhile(chunk) || chunk.may_hold_expired(now)) {
                found = self.walk(chunk, wanted, |writer| {
                    if chunk.may_hold_expired(now) {
                        sweep::sweep(writer, chunk, None)?;
                    }
                    Ok(is_worthwhile(chunk))
                })?;
                futile += 1;
                if found.is_some() || futile == FUTILE_WALKS {
                    break;
                }
            }
        }
        hand.store(next, Relaxed);
        Ok(found)
    }

    /// Locks the chunk, and searches all of it if `prepare` says so.
    fn walk(
        &mut self,
        chunk: Chunk<'a>,
        wanted: Wanted,
        prepare: impl FnOnce(&mut HeapWriter<'a>) -> WriteResult<bool>,
    ) -> WriteResult<Option<Hole<'a>>> {
        let pool = self.pool;
        with_lock(self.writer, chunk, |writer| {
            if chunk.pool() != Some(pool) || !prepare(writer)? {
                return Ok(None);
            }
            chunk.rewind();
            Ok(chunk.next_hole(wanted)?.map(|hole| (chunk, hole)))
        })
    }

    fn grow_unless_refused(&mut self, demand: Demand) -> WriteResult<Hole<'a>> {
        let (heap, limit, now) = (self.writer.heap(), self.writer.limit(), Moment::roughly());
        let refusal = &heap.local.refusals[usize::from(self.pool.is_index())];
        if let Some(refusal) = refusal.get().filter(|it| it.limit == limit && now < it.until) {
            return Err(WriteError::Full(refusal.ceiling));
        }
        self.grow(demand).inspect_err(|error| {
            if let &WriteError::Full(ceiling) = error {
                refusal.set(Some(Refusal { ceiling, limit, until: now + REFUSAL_LIFETIME }));
            }
        })
    }

    fn grow(&mut self, demand: Demand) -> WriteResult<Hole<'a>> {
        let chunk = growth::grow(self.writer, self.pool, demand, self.modest)?;
        self.writer.heap().local.refusals[usize::from(self.pool.is_index())].take();
        Ok((chunk, chunk.next_hole(self.modest)?.ok_or(WriteError::Corrupt)?))
    }

    /// `None` when nothing is left to evict in the chunks that can be locked.
    fn evict(&mut self) -> WriteResult<Option<Hole<'a>>> {
        let heap = self.writer.heap();
        let (mut sweeps, mut fruitless) = (0, 0);
        while fruitless <= HOPELESS_SWEEPS + chunk_count(heap)?
            && let Some(chunk) = sweep::advance_eviction_hand(heap)?
        {
            let wanted = if sweeps < SWEEPS_FOR_A_LARGE_HOLE { self.wanted } else { self.modest };
            let mut has_evicted = false;
            let found = self.walk(chunk, wanted, |writer| {
                has_evicted = sweep::evict(writer, chunk, fruitless)?;
                Ok(true)
            })?;
            if found.is_some() {
                return Ok(found);
            }
            (sweeps, fruitless) = (sweeps + 1, if has_evicted { 0 } else { fruitless + 1 });
        }
        Ok(None)
    }

    /// Also collects all that has expired or leaked on its way, and releases other pools' empty chunks.
    fn everywhere(&mut self) -> WriteResult<Option<Hole<'a>>> {
        let (heap, now, modest) = (self.writer.heap(), Moment::now(), self.modest);
        let hand = &heap.hints.search_hand[self.pool as usize];
        for is_thorough in [false, true] {
            if is_thorough {
                sweep::find_dead_writers(self.writer)?;
            }
            for chunk in lap(heap, hand.load(Relaxed))? {
                let is_mine = chunk.pool() == Some(self.pool);
                self.has_passed_over |= self.blocker(chunk, now).is_some();
                if sweep::is_due(chunk, now) && (is_mine || is_thorough) {
                    with_lock(self.writer, chunk, |writer| {
                        sweep::sweep(writer, chunk, None).map(|_| None::<()>)
                    })?;
                }
                if !is_mine {
                    growth::release(self.writer, chunk)?;
                } else if chunk.free_granules() >= modest.least
                    && let found @ Some(_) = self.walk(chunk, modest, |_| Ok(true))?
                {
                    hand.store(chunk.number, Relaxed);
                    return Ok(found);
                }
            }
        }
        Ok(None)
    }

    /// The other process that has locked this chunk, if the chunk could make the difference.
    fn blocker(&self, chunk: Chunk<'_>, now: Moment) -> Option<ProcessId> {
        let holder = chunk.descriptor.lock.load(Relaxed);
        let is_promising = || {
            self.can_use_any_chunk
                || chunk.free_granules() >= self.modest.least
                || sweep::is_due(chunk, now)
        };
        let is_theirs = holder != 0 && holder != self.writer.heap().segment.me();
        (is_theirs && chunk.pool().is_none_or(|pool| pool == self.pool && is_promising()))
            .then_some(holder)
    }
}

pub fn try_to_grow(writer: &mut HeapWriter<'_>, pool: Pool) -> WriteResult<bool> {
    let wanted = Wanted { least: 1, most: 1 };
    match Search::new(writer, pool, wanted, wanted).grow_unless_refused(Demand::NewData) {
        Err(WriteError::Full(_)) => Ok(false),
        outcome => outcome.map(|_| true),
    }
}

/// Refuses new data that would take the room which was added for overwrites.
#[cold]
pub fn leave_reserve(writer: &mut HeapWriter<'_>, request: &BlobRequest) -> WriteResult<()> {
    let heap = writer.heap();
    let (allowance, granules) = (&heap.local.allowance, granules_for(request.length));
    let size = u64::from(granules) * GRANULE as u64;
    if request.pool.is_index() {
        return Ok(());
    }
    if let Some(left) = allowance.get().checked_sub(size) {
        allowance.set(left);
        return Ok(());
    }
    for is_tidy in [false, true] {
        if is_tidy {
            writer.tidy()?;
        }
        let reserved = u64::from(heap.root.reserved.load(Relaxed)) * GRANULE as u64;
        if let Some(spare) = heap.usage()?.free_bytes.checked_sub(reserved + size) {
            // Other processes draw on the same room.
            allowance.set(spare.min(reserved) / 8);
            return Ok(());
        }
    }
    // If the heap can grow, it can do so again for overwrites, and needs no reserve.
    let wanted = Wanted { least: 1, most: granules };
    growth::grow(writer, request.pool, Demand::NewData, wanted).map(|chunk| writer.unlock(chunk))
}
