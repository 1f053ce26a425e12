//! One call's changes to a heap: the chunks that it has locked, and the blobs that it has allocated.
//!
//! A blob that is allocated but not yet linked looks like garbage. It is safe because an audit needs
//! the chunk's lock, which the writer keeps to its end.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, Release};

use smallvec::SmallVec;

use super::chunk::{Chunk, Wanted};
use super::growth::{self, Limit};
use super::heap::{Extent, Heap};
use super::layout::{CHUNK_GRANULES, ExtentHeader, GRANULE, Pool, Tag, granules_for};
use super::search::{self, Refusal};
use super::short_list::ShortList;
use super::sweep::{self, Collector};
use super::{Checked, WriteResult};
use crate::backend::shm::segment::ProcessId;
use crate::os::shared::Word32;

/// While the heap can grow, a blob is not cut into pieces smaller than a quarter of it, within these
/// bounds in granules.
const SMALLEST_PIECE: (u32, u32) = (64, 512);
/// Allocations for each step of upkeep.
pub const UPKEEP_INTERVAL: u64 = 256;

/// How far an allocation goes to find room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Demand {
    /// Gives up when there is no room nearby and the heap cannot grow.
    Optional,
    /// Then searches everywhere, and takes holes of any size.
    NewData,
    /// Then evicts.
    Evicting,
    /// As `NewData`, and then uses the room that new data must leave. For what replaces as much.
    Upkeep,
    /// As `Upkeep`, and passes the [`Limit`] if it must.
    Essential,
}

#[derive(Clone, Copy)]
pub struct BlobRequest {
    pub pool: Pool,
    pub demand: Demand,
    /// Bytes of content.
    pub length: usize,
    /// How many of them, from the start, must lie in one piece. At most a page.
    pub contiguous: usize,
    /// What [`Collector::is_referenced`] will be given.
    pub hash: u32,
    /// When [`Collector::collect`] should look at it.
    pub expiry: u64,
}

/// A blob that its writer frees unless it is [kept](HeapWriter::keep).
#[derive(Clone, Copy)]
pub struct Pending<'a> {
    pub blob: Extent<'a>,
}

/// What this process remembers from one call to the next. Any values are safe.
#[derive(Default)]
pub struct LocalHints {
    /// For each pool, the address and tag of the extent that it freed last, which is still in its cache.
    pub spare: [Cell<(u32, u64)>; Pool::ALL.len()],
    /// For each pool, the chunk in which it allocated last.
    pub current: [Cell<u32>; Pool::ALL.len()],
    /// For data and for the index, when growth last failed.
    pub refusals: [Cell<Option<Refusal>>; 2],
    /// Bytes of new data that may be added before it looks at the reserve again.
    pub allowance: Cell<u64>,
    pub is_upkeep_due: Cell<bool>,
    /// Whether it added room for rebuilding a leaf, which the limit does not refuse.
    pub may_have_passed_limit: Cell<bool>,
}

pub struct HeapWriter<'a> {
    heap: &'a Heap,
    collector: &'a dyn Collector,
    limit: Limit,
    stamp_before: u64,
    locks: ShortList<&'a Word32>,
    pending: ShortList<Extent<'a>>,
    /// Set while a sweep has called the [`Collector`].
    pub(super) is_collecting: bool,
    pub waiting: Waiting,
    /// Whether operators are to measure the heap against this writer's limit.
    pub records_limit: bool,
    /// Whether the heap may grow up to the largest limit that any such writer has had.
    pub shares_limit: bool,
}

/// What a writer does that has locked some chunks, and needs room in those of another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    /// Keeps its locks and waits.
    Holds,
    /// Fails as `Stalled` at once if the other has a lower process id, so that two never wait for each
    /// other. That is the wait-die rule: its client drops the writer, and starts again.
    GivesWay,
    HasGivenWay,
}

impl<'a> HeapWriter<'a> {
    #[inline(always)]
    pub fn new(heap: &'a Heap, collector: &'a dyn Collector, limit: Limit) -> Self {
        let (locks, pending) = (ShortList::new(), ShortList::new());
        let (stamp_before, waiting) = (heap.last_stamp(), Waiting::Holds);
        Self {
            heap,
            collector,
            limit,
            stamp_before,
            locks,
            pending,
            is_collecting: false,
            waiting,
            records_limit: true,
            shares_limit: false,
        }
    }

    #[inline]
    pub fn heap(&self) -> &'a Heap {
        self.heap
    }

    pub(super) fn collector(&self) -> &'a dyn Collector {
        self.collector
    }

    #[inline]
    pub fn limit(&self) -> Limit {
        self.limit
    }

    /// The blob's content is left as it was found. May collect what has expired, and evict.
    #[inline(always)]
    pub fn allocate(&mut self, request: &BlobRequest) -> WriteResult<Pending<'a>> {
        let heap = self.heap;
        if request.demand == Demand::NewData && heap.root.reserved.load(Relaxed) != 0 {
            search::leave_reserve(self, request)?;
        }
        let stamp = heap.next_stamp();
        if stamp.is_multiple_of(UPKEEP_INTERVAL) {
            heap.local.is_upkeep_due.set(true);
        }
        let whole = granules_for(request.length);
        let piece = (whole / 4).clamp(SMALLEST_PIECE.0, SMALLEST_PIECE.1);
        let least = piece.max(granules_for(request.contiguous)).min(whole);
        let wanted = Wanted { least, most: whole.min(CHUNK_GRANULES) };
        let (chunk, hole) = match self.take_spare(request.pool, wanted)? {
            Some(found) => found,
            None => search::find_hole(self, request, wanted, request.contiguous)?,
        };
        chunk.expect_expiry(request.expiry);
        let blob = occupy(chunk, hole, Tag::in_use(stamp, whole.min(hole.tag.granules()), true))?;
        blob.header.hash.store(request.hash, Relaxed);
        self.pending.push(blob);
        if blob.tag.granules() < whole {
            // What it got before it failed may serve a smaller blob.
            self.allocate_rest(request, blob, piece)
                .inspect_err(|_| self.discard(Pending { blob }))?;
        }
        Ok(Pending { blob })
    }

    #[cold]
    fn allocate_rest(
        &mut self,
        request: &BlobRequest,
        blob: Extent<'a>,
        piece: u32,
    ) -> WriteResult<()> {
        let content = |extent: Extent<'_>| extent.size() - size_of::<ExtentHeader>();
        let (mut last, mut left) = (blob, request.length - content(blob));
        while left > 0 {
            let most = granules_for(left).min(CHUNK_GRANULES);
            let wanted = Wanted { least: piece.min(most), most };
            let (chunk, hole) = search::find_hole(self, request, wanted, left.min(GRANULE))?;
            let tag = Tag::in_use(blob.stamp(), most.min(hole.tag.granules()), false);
            let extent = occupy(chunk, hole, tag)?;
            extent.header.hash.store(request.hash, Relaxed);
            last.header.next.store(extent.address, Relaxed);
            (last, left) = (extent, left.saturating_sub(content(extent)));
        }
        Ok(())
    }

    /// A much larger hole is left for a blob that needs it.
    #[inline(always)]
    fn take_spare(
        &mut self,
        pool: Pool,
        wanted: Wanted,
    ) -> Checked<Option<(Chunk<'a>, Extent<'a>)>> {
        let spare = &self.heap.local.spare[pool as usize];
        let (address, tag) = spare.get();
        if !(wanted.least..=2 * wanted.most).contains(&Tag(tag).granules()) {
            return Ok(None);
        }
        spare.take();
        let chunk = Chunk::around(self.heap, address)?;
        if !self.enter(chunk) || chunk.pool() != Some(pool) {
            return Ok(None);
        }
        let hole = self.heap.extent(address)?;
        Ok((hole.tag.0 == tag).then_some((chunk, hole)))
    }

    /// Call this once the blob is linked.
    #[inline(always)]
    pub fn keep(&mut self, pending: Pending<'a>) {
        self.pending.remove(|blob| blob.address == pending.blob.address);
    }

    /// Frees it now, and not at the writer's end.
    pub fn discard(&mut self, pending: Pending<'a>) {
        self.keep(pending);
        self.free(pending.blob);
    }

    /// Whether this writer allocated it.
    pub(super) fn is_own(&self, extent: Extent<'a>) -> bool {
        self.heap.has_issued_since(self.stamp_before, extent.stamp())
    }

    /// Call this before unlinking a blob. It makes sure that the writer holds some lock, by which a
    /// survivor learns that the blob may have leaked if the writer dies before it has freed it.
    #[inline]
    pub fn mark(&mut self, blob: Extent<'a>) {
        let heap = self.heap;
        if self.locks.is_empty()
            && !Chunk::around(heap, blob.address).is_ok_and(|chunk| self.try_lock(chunk))
        {
            self.take_marker();
        }
    }

    /// As [`Self::mark`], before letting go of any number of blobs.
    #[cold]
    pub fn take_marker(&mut self) {
        let _ = self.heap.hints.markers.iter().any(|marker| self.try_lock_word(marker));
    }

    /// False while another writer that lives has the lock, and so may be about to link the blob.
    pub fn lock_chunk_of(&mut self, blob: Extent<'a>) -> WriteResult<bool> {
        sweep::enter_or_inherit(self, Chunk::around(self.heap, blob.address)?)
    }

    pub fn pool_of(&self, extent: Extent<'a>) -> Checked<Option<Pool>> {
        Chunk::around(self.heap, extent.address).map(Chunk::pool)
    }

    /// For a blob that nothing refers to any more. It cannot fail, since a commit came before it:
    /// what it cannot free is left to an audit.
    #[inline(always)]
    pub fn free(&mut self, blob: Extent<'a>) {
        let freed = match blob.next(self.heap) {
            Ok(None) => self.free_extent(blob),
            _ => self.free_extents(blob),
        };
        if freed.is_err() {
            sweep::order_audit(self.heap);
        }
    }

    /// The list is read first, since a freed extent may be reused at once.
    #[cold]
    fn free_extents(&mut self, blob: Extent<'a>) -> Checked<()> {
        let mut extents = SmallVec::<[_; 8]>::new();
        let listed = blob.for_each_extent(self.heap, |extent| extents.push(extent));
        extents.into_iter().rev().try_for_each(|extent| self.free_extent(extent)).and(listed)
    }

    #[inline(always)]
    pub(super) fn free_extent(&mut self, extent: Extent<'a>) -> Checked<()> {
        let chunk = Chunk::around(self.heap, extent.address)?;
        if chunk.free(extent)
            && let Some(pool) = chunk.pool()
        {
            self.heap.local.spare[pool as usize].set((extent.address, extent.tag.freed().0));
            if chunk.used_granules() == 0 {
                growth::note_empty(self, chunk)?;
            }
        }
        Ok(())
    }

    /// Keeps a blob from being overwritten even if it is freed, as far as its chunks can be locked.
    /// For a reader that writes keep overtaking.
    #[cold]
    pub fn pin(&mut self, blob: Extent<'a>) -> Checked<()> {
        let heap = self.heap;
        blob.for_each_extent(heap, |extent| {
            let _ = Chunk::around(heap, extent.address).map(|chunk| self.try_lock(chunk));
        })
    }

    /// Call this now and then with nothing pending, where a few microseconds do no harm. It does in
    /// small steps what a daemon would: see [`sweep::step`].
    #[inline]
    pub fn do_upkeep(&mut self) -> WriteResult<()> {
        if self.heap.local.is_upkeep_due.get() {
            self.heap.local.is_upkeep_due.set(false);
            sweep::step(self)?;
        }
        Ok(())
    }

    /// For a client that evicts: pays with data for what the index has taken beyond the limit.
    #[inline]
    pub fn return_to_limit(&mut self) -> WriteResult<()> {
        if self.heap.local.may_have_passed_limit.take() { sweep::shed(self) } else { Ok(()) }
    }

    /// Adds a chunk, if new data may have one.
    #[cold]
    pub(super) fn can_grow(&mut self, pool: Pool) -> WriteResult<bool> {
        search::try_to_grow(self, pool)
    }

    /// Collects all that has expired or leaked, except in chunks that others have locked.
    pub fn tidy(&mut self) -> WriteResult<()> {
        sweep::everything(self)
    }

    /// False when it is locked, even by this writer.
    #[inline]
    pub(super) fn try_lock(&mut self, chunk: Chunk<'a>) -> bool {
        self.try_lock_word(&chunk.descriptor.lock)
    }

    /// Whether this writer has the lock, from before or from now on.
    #[inline]
    pub(super) fn enter(&mut self, chunk: Chunk<'a>) -> bool {
        self.holds(chunk) || self.try_lock(chunk)
    }

    #[inline]
    pub(super) fn holds(&self, chunk: Chunk<'a>) -> bool {
        let lock = &chunk.descriptor.lock;
        !self.locks.is_empty()
            && lock.load(Relaxed) == self.heap.segment.me()
            && self.locks.any(|held| std::ptr::eq(held, lock))
    }

    /// Whether it must fail, and not wait for that process.
    pub(super) fn gives_way_to(&mut self, holder: ProcessId) -> bool {
        let is_junior = holder < self.heap.segment.me();
        if self.waiting == Waiting::GivesWay && is_junior && !self.locks.is_empty() {
            self.waiting = Waiting::HasGivenWay;
        }
        self.waiting == Waiting::HasGivenWay
    }

    #[inline]
    fn try_lock_word(&mut self, lock: &'a Word32) -> bool {
        self.take_lock_from(lock, 0)
    }

    #[inline]
    pub(super) fn take_lock_from(&mut self, lock: &'a Word32, holder: u32) -> bool {
        let is_taken = lock.cas(holder, self.heap.segment.me());
        if is_taken {
            self.locks.push(lock);
        }
        is_taken
    }

    /// For a chunk in which this writer has nothing pending.
    pub(super) fn unlock(&mut self, chunk: Chunk<'a>) {
        if let Some(lock) = self.locks.remove(|held| std::ptr::eq(held, &chunk.descriptor.lock)) {
            lock.store(0, Release);
        }
    }

    /// After a panic, what is pending may have been linked: only an audit can tell.
    #[cold]
    fn abandon_pending(&mut self) {
        if std::thread::panicking() {
            return sweep::order_audit(self.heap);
        }
        while let Some(blob) = self.pending.pop() {
            self.free(blob);
        }
    }
}

#[inline(always)]
fn occupy<'a>(chunk: Chunk<'a>, hole: Extent<'a>, tag: Tag) -> Checked<Extent<'a>> {
    let extent = chunk.occupy(hole, tag)?;
    extent.header.next.store(0, Relaxed);
    Ok(extent)
}

impl Drop for HeapWriter<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // A forked child must leave its parent's locks alone.
        if !self.heap.segment.is_mine() {
            return;
        }
        if !self.pending.is_empty() {
            self.abandon_pending();
        }
        while let Some(lock) = self.locks.pop() {
            lock.store(0, Release);
        }
    }
}
