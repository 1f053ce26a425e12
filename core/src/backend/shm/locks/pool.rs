//! Allocating records. There is no free list, which a killed process could leave broken: a process
//! probes at random for a record that nobody owns, and caches two for its next holds.
//!
//! The swap of the record's `process` commits an allocation. Whatever a dead process left in a
//! record is cleaned up by the next process that wants it.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::holders::Holders;
use super::record::{Record, Role};
use super::storage::LockStorage;
use crate::Result;
use crate::os::random;

/// Used records to try before an unused one. Using few keeps every scan of them short.
const RANDOM_TRIES: usize = 8;

/// This process's own part of the allocator.
#[derive(Default)]
pub struct RecordCache {
    /// Records that it owns and is not using: one for a hold and one for a wait.
    spares: [Cell<Option<u32>>; 2],
    /// Likely to be free again, as after a detached hold.
    last_disowned: Cell<u32>,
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

    /// Whether `allocate` will need no search.
    #[inline]
    pub fn has_spare(self) -> bool {
        self.cache.spares[0].get().is_some()
    }

    /// Gives the index of a record that has ended, and that this process now owns.
    #[inline(always)]
    pub fn allocate(self) -> Result<u32> {
        match self.cache.spares.iter().find_map(Cell::take) {
            Some(index) => Ok(index),
            None => self.search(),
        }
    }

    /// For a record that this process owns, and that has ended.
    #[inline(always)]
    pub fn free(self, index: u32, record: &Record) {
        match self.cache.spares.iter().find(|spare| spare.get().is_none()) {
            Some(spare) if record.has_host() => spare.set(Some(index)),
            _ => self.disown(index, record),
        }
    }

    /// Anyone may allocate the record from now on, or once the detached hold in it has ended.
    #[inline(never)]
    pub fn disown(self, index: u32, record: &Record) {
        record.process.store(0, SeqCst);
        self.cache.last_disowned.set(index);
    }

    #[cold]
    fn search(self) -> Result<u32> {
        let (used, count) = (self.storage.records_used(), self.storage.record_count());
        let random =
            std::iter::repeat_with(|| random::token()[0] as u32 % used.max(1)).take(RANDOM_TRIES);
        let likely = [self.cache.last_disowned.get()].into_iter().chain(random);
        for index in likely.chain(used..count).chain(0..used) {
            if self.try_own(index)? {
                if index >= used {
                    self.storage.note_record_used(index);
                }
                let uname = rustix::system::uname();
                self.storage
                    .record(index)?
                    .set_origin(std::process::id(), uname.nodename().to_bytes());
                return Ok(index);
            }
        }
        Err(self.storage.full())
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
