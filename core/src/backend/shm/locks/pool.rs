//! Allocating records. There is no free list, which a killed process could leave broken: a process
//! probes at random for a record that nobody owns, and caches two for its next holds.
//!
//! The swap of the record's `process` commits an allocation. Whatever a dead process left in a
//! record is cleaned up by the next process that wants it.

use std::cell::{Cell, OnceCell};
use std::iter::repeat_with;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::holders::Holders;
use super::record::{Record, Role};
use super::storage::{Chunks, LockStorage, PoolKind};
use crate::Result;
use crate::os::random;

/// Used records to try before an unused one. Using few keeps every scan of them short.
const RANDOM_TRIES: usize = 8;
/// And before the pool grows, which it thus does only when nearly all of it is in use.
const TRIES_BEFORE_GROWTH: usize = 64;

/// This process's own part of the allocator.
#[derive(Default)]
pub struct RecordCache {
    /// Two bound records that it owns and is not using, or 0 for none: a stack with its top in the low
    /// half. Last in, first out, so that two nested locks each get the record that they had before.
    spares: Cell<u64>,
    /// For each pool, the index of a record that is likely to be free again, or 0.
    last_disowned: [Cell<u32>; 3],
    /// For each pool, the position after the last that was allocated. Holds tend to end in order.
    next_position: [Cell<u32>; 3],
    /// The PID and the host's name.
    origin: OnceCell<(u32, Vec<u8>)>,
}

#[derive(Clone, Copy)]
pub struct RecordPool<'a> {
    storage: &'a LockStorage,
    cache: &'a RecordCache,
}

impl<'a> RecordPool<'a> {
    #[inline(always)]
    pub fn new(storage: &'a LockStorage, cache: &'a RecordCache) -> Self {
        Self { storage, cache }
    }

    /// The bound record that the next allocation gives, if that needs no search.
    #[inline(always)]
    pub fn next_spare(self) -> Option<u32> {
        Some(self.cache.spares.get() as u32).filter(|&index| index != 0)
    }

    #[inline(always)]
    pub fn is_next_spare(self, index: u32) -> bool {
        self.cache.spares.get() as u32 == index
    }

    /// Allocates [`Self::next_spare`].
    #[inline(always)]
    pub fn take_spare(self) {
        self.cache.spares.update(|spares| spares >> 32);
    }

    #[inline(always)]
    pub fn has_room_for_spare(self) -> bool {
        self.cache.spares.get() >> 32 == 0
    }

    /// Frees a bound record that still has this process's host in it. There must be room.
    #[inline(always)]
    pub fn add_spare(self, index: u32) {
        self.cache.spares.update(|spares| spares << 32 | u64::from(index));
    }

    /// Gives the index of a record that has ended, and that this process now owns.
    #[inline(always)]
    pub fn allocate(self, pool: PoolKind) -> Result<u32> {
        if pool == PoolKind::Bound
            && let Some(index) = self.next_spare()
        {
            self.take_spare();
            return Ok(index);
        }
        self.allocate_slowly(pool)
    }

    /// For a record that this process owns, and that has ended.
    #[inline(always)]
    pub fn free(self, pool: PoolKind, index: u32, record: &Record) {
        if pool == PoolKind::Bound && self.has_room_for_spare() && record.has_host() {
            self.add_spare(index);
        } else {
            self.disown(pool, index, record);
        }
    }

    /// Anyone may allocate the record from now on, or once the detached hold in it has ended.
    #[inline(never)]
    pub fn disown(self, pool: PoolKind, index: u32, record: &Record) {
        record.process.store(0, SeqCst);
        self.cache.last_disowned[pool as usize].set(index);
    }

    #[cold]
    fn allocate_slowly(self, pool: PoolKind) -> Result<u32> {
        let last = self.cache.last_disowned[pool as usize].take();
        let index = if last != 0 && self.try_own(last)? { last } else { self.search(pool)? };
        let (pid, host) = self.cache.origin.get_or_init(|| {
            (std::process::id(), rustix::system::uname().nodename().to_bytes().to_vec())
        });
        self.storage.record(index)?.set_origin(*pid, host);
        Ok(index)
    }

    fn search(self, pool: PoolKind) -> Result<u32> {
        let chunks = self.storage.chunks(pool)?;
        loop {
            let unused = chunks.unused();
            let (used, capacity) = (unused.start, unused.end);
            let random = |tries: usize| {
                repeat_with(move || random::token()[0] as u32 % used).take(tries.min(used as usize))
            };
            let next = Some(self.cache.next_position[pool as usize].get()).filter(|&it| it < used);
            let likely = next.into_iter().chain(random(RANDOM_TRIES)).chain(unused);
            let positions = likely.chain(random(TRIES_BEFORE_GROWTH));
            if let Some(index) = self.own_first_of(pool, chunks, positions)? {
                return Ok(index);
            }
            if !chunks.grow(capacity)? {
                let found = self.own_first_of(pool, chunks, 0..capacity)?;
                return found.ok_or_else(|| self.storage.full(pool.priority()));
            }
        }
    }

    fn own_first_of(
        self,
        pool: PoolKind,
        chunks: Chunks,
        positions: impl Iterator<Item = u32>,
    ) -> Result<Option<u32>> {
        for position in positions {
            let index = chunks.index_at(position)?;
            if self.try_own(index)? {
                if position >= chunks.used() {
                    chunks.note_used(position);
                }
                self.cache.next_position[pool as usize].set(position + 1);
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn try_own(self, index: u32) -> Result<bool> {
        let (record, segment) = (self.storage.record(index)?, &self.storage.segment);
        let process = record.process.load(SeqCst);
        if process != 0 && segment.is_alive(process)? || !self.end_if_over(index, process)? {
            return Ok(false);
        }
        if !record.process.cas(process, segment.me()) {
            return Ok(false);
        }
        // ABA: another process may have allocated it for a detached hold, and disowned it meanwhile.
        let is_free = record.role(record.latest(index)).is_none();
        if !is_free {
            record.process.store(0, SeqCst);
        }
        Ok(is_free)
    }

    /// For a record whose `process` is nobody, or dead. False when it is still in use.
    fn end_if_over(self, index: u32, process: u32) -> Result<bool> {
        let (record, holders) = (self.storage.record(index)?, Holders::new(self.storage));
        let Some(found) = record.snapshot(record.latest(index)) else { return Ok(true) };
        if record.process.load(Relaxed) != process {
            return Ok(false);
        }
        // The process may have died after it filled the record, and before it swapped the head.
        let slot = found.slot.index;
        let was_granted = process == 0
            || !found.role.has(Role::WAITER)
                && holders
                    .active(slot, self.storage.slot(slot)?.head())?
                    .iter()
                    .any(|hold| hold.at == found.at);
        if was_granted {
            return Ok(!holders.is_live_or_reap(&found)?);
        }
        record.end(found.at);
        Ok(true)
    }
}
