//! Changing a table, which one process does at a time. Each change commits with one store.

use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Duration;

use super::arena::{Arena, Checked, check};
use super::chain::Place;
use super::entry::{Cursor, Stored};
use super::layout::{GROUP, NEVER, NO_BLOCK, blocks_for};
use crate::backend::shm::segment::latch::LatchGuard;
use crate::os::clock::Moment;
use crate::os::shared::fence;

/// What the index grows towards, as far as the pages allow.
const BUCKETS_PER_ENTRY: u32 = 2;

/// How long those who can do without the latch wait for it.
pub const SHORT_WAIT: Duration = Duration::from_millis(5);

/// The latch of a table that is live, mapped in full, and has no write half done.
pub struct Writer<'a> {
    pub arena: &'a Arena,
    latch: LatchGuard<'a>,
}

/// Where a key's entry is or would be. Any change to the table puts it out of date.
pub struct Slot<'a, 'k> {
    pub key: &'k [u8],
    pub hash: u32,
    pub place: Place<'a>,
    /// It may have expired.
    pub entry: Option<Stored<'a>>,
}

impl<'a> Slot<'a, '_> {
    #[inline]
    pub fn live(&self) -> Option<Stored<'a>> {
        self.entry.filter(|entry| entry.expiry() == NEVER || entry.is_live(Moment::roughly()))
    }
}

impl<'a> Writer<'a> {
    /// `None` when the segment must be opened again.
    #[inline]
    pub fn begin(arena: &'a Arena, latch: LatchGuard<'a>) -> Checked<Option<Self>> {
        let is_ready =
            !latch.is_inherited && arena.segment.is_unchanged() && arena.shape().buckets() != 0;
        if is_ready { Ok(Some(Self { arena, latch })) } else { Self::repair(arena, latch) }
    }

    /// For those who can do without the latch, and so need not know why they did not get it.
    /// Runs none of the user's code.
    #[cold]
    pub fn try_begin(arena: &'a Arena) -> Option<Self> {
        let latch = arena.root.desk.latch.lock_quietly(&arena.segment, SHORT_WAIT).ok()??;
        Self::begin(arena, latch).ok()?
    }

    /// Each step may be repeated, so this process too may die anywhere.
    #[cold]
    fn repair(arena: &'a Arena, latch: LatchGuard<'a>) -> Checked<Option<Self>> {
        let repaired = arena.segment.is_unchanged().then(|| match arena.shape().buckets() {
            0 => arena.start_afresh(),
            _ => arena.settle_ledger().and_then(|()| arena.finish_split()),
        });
        if let Some(Ok(())) = repaired {
            return Ok(Some(Self { arena, latch }));
        }
        latch.leave_unrepaired();
        repaired.transpose().map(|_| None)
    }

    pub fn give_way(self) {
        self.latch.give_way();
    }

    #[inline(always)]
    pub fn slot<'k>(&self, key: &'k [u8]) -> Checked<Slot<'a, 'k>> {
        let (hash, shape) = (self.arena.hash(key), self.arena.shape());
        check(shape.buckets() != 0)?;
        let mut place = Place::start(self.arena, shape.bucket_of(hash))?;
        let entry = place.seek(self.arena, hash, key)?;
        Ok(Slot { key, hash, place, entry })
    }

    /// The entry is built in free blocks, so until the commit a survivor finds the old one, and
    /// those blocks still free. There must be room.
    #[inline(always)]
    pub fn put(&self, slot: &Slot<'a, '_>, value: &[u8], expiry: u64) -> Checked<()> {
        let arena = self.arena;
        let mut ledger = arena.ledger()?;
        let new = ledger.allocate(arena, blocks_for(slot.key.len() + value.len()))?;
        let (next, uses) = match slot.entry {
            Some(old) => (old.head.next.load(Relaxed), old.head.uses.load(Relaxed).max(1)),
            None => (slot.place.link.load(Relaxed), 1),
        };
        new.head.uses.store(uses, Relaxed);
        new.head.next.store(next, Relaxed);
        new.head.hash.store(slot.hash, Relaxed);
        new.head.key_length.store(slot.key.len() as u32, Relaxed);
        new.head.value_length.store(value.len() as u32, Relaxed);
        new.head.expiry.store(expiry, Relaxed);
        let mut content = Cursor::new(arena, new.head);
        content.write(slot.key)?;
        content.write(value)?;
        if let Some(old) = slot.entry {
            ledger.free(arena, old)?;
        }
        arena.expect_expiry(slot.place.number, expiry)?;
        arena.commit(&slot.place, new.block, ledger);
        if slot.entry.is_none() { self.extend_index(ledger.entries) } else { Ok(()) }
    }

    /// `place` leads to `entry`, and afterwards to the one that followed it.
    pub fn remove(&self, place: &Place<'a>, entry: Stored<'a>) -> Checked<()> {
        let mut ledger = self.arena.ledger()?;
        ledger.free(self.arena, entry)?;
        self.arena.commit(place, entry.head.next.load(Relaxed), ledger);
        Ok(())
    }

    pub fn set_expiry(&self, place: &Place<'a>, entry: Stored<'a>, expiry: u64) -> Checked<()> {
        self.arena.expect_expiry(place.number, expiry)?;
        entry.head.expiry.store(expiry, Release);
        Ok(())
    }

    fn extend_index(&self, entries: u32) -> Checked<()> {
        let wanted = (entries * BUCKETS_PER_ENTRY).min(self.arena.capacity);
        // An index that is behind, as after growth, catches up a little with each new entry.
        let missing = wanted.saturating_sub(self.arena.shape().buckets());
        (0..missing.min(2 * BUCKETS_PER_ENTRY)).try_for_each(|_| self.arena.split())
    }
}

/// All of these need the latch.
impl Arena {
    /// One store empties a table of any size. The next writer starts afresh.
    pub fn forget_everything(&self) {
        self.root.shape.store(self.shape().cleared().0, Release);
        fence(Release);
    }

    /// The shape commits. Before that the table has no buckets, and is empty.
    fn start_afresh(&self) -> Checked<()> {
        self.reset_ledger();
        self.bucket(0)?.first.store(NO_BLOCK, Relaxed);
        self.reset_hint(0)?;
        self.root.shape.store(self.shape().with_another_bucket().0, Release);
        Ok(())
    }

    /// A new bucket takes over the end of a chain. The shape commits: before it nobody looks at the
    /// new bucket, and after it the old chain merely runs on into entries that are not its own.
    fn split(&self) -> Checked<()> {
        let shape = self.shape().with_another_bucket();
        let Some((new, old)) = shape.last_split() else { return Ok(()) };
        if new.is_multiple_of(GROUP) {
            self.reset_hint(new / GROUP)?;
        }
        let cut = self.start_of_share(old, new)?;
        let mut earliest = NEVER;
        cut.each(self, |_, entry| {
            earliest = earliest.min(entry.expiry());
            Ok(())
        })?;
        self.expect_expiry(new, earliest)?;
        self.bucket(new)?.first.store(cut.link.load(Relaxed), Relaxed);
        self.root.shape.store(shape.0, Release);
        cut.end_chain();
        Ok(())
    }

    fn finish_split(&self) -> Checked<()> {
        if let Some((new, old)) = self.shape().last_split() {
            self.start_of_share(old, new)?.end_chain();
        }
        Ok(())
    }

    /// The link in the bucket `old` from which the entries belong to `new`.
    fn start_of_share(&self, old: u32, new: u32) -> Checked<Place<'_>> {
        let mut place = Place::start(self, old)?;
        while let Some(entry) = place.entry(self)?.filter(|entry| entry.hash() & (old ^ new) == 0) {
            place.pass(entry)?;
        }
        Ok(place)
    }
}

impl Place<'_> {
    fn end_chain(&self) {
        self.link.store(NO_BLOCK, Release);
        self.bucket.turn_readers_back();
    }
}
