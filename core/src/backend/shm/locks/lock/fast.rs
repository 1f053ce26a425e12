//! The fast path: an exclusive, bound hold with no ttl, on a lock that is free.
//!
//! It takes the same steps as the slow path, on addresses that the object has kept. It waits for
//! nothing and repairs nothing: wherever it gives false, the slow path has the answer. It does not read
//! the segment's header. The watcher thread tells it of a deletion, and a migration must seal each slot.

use std::hint::cold_path;
use std::sync::atomic::Ordering::SeqCst;

use super::{AttachedLock, HoldRef, ShmLock};
use crate::backend::shm::locks::record::{Record, RecordRef};
use crate::backend::shm::locks::slot::{LockSlot, SlotHead, SlotRef};
use crate::backend::shm::locks::storage::LockStorage;
use crate::backend::shm::locks::table::LockTable;
use crate::backend::shm::locks::wait_queue::WaitQueue;
use crate::name::Owner;
use crate::os::clock::{Clock, Moment};
use crate::os::mapping::View;
use crate::sync::{LockShortcuts, LockSpec};

/// The name's slot, and the record that was this process's next spare when the object last looked.
pub struct FastPath {
    slot: View<LockSlot>,
    slot_ref: SlotRef,
    record: View<Record>,
    record_index: u32,
    owner: [u64; 2],
    /// What the last grant here put in the slot's head.
    own_head: u64,
    clock: Clock,
}

impl LockShortcuts for ShmLock {
    /// For an object that has had the lock before.
    #[inline(always)]
    fn acquire_fast(&mut self) -> bool {
        let Some(AttachedLock { fast: Some(fast), table, hold, .. }) = &mut self.attached else {
            return false;
        };
        let now = fast.clock.roughly();
        let Some(hazard) = self.hazard.as_settled() else { return false };
        if !table.pool().is_next_spare(fast.record_index) {
            return false;
        }
        hazard.publish();
        if !fast.grant(table, now, hold) {
            hazard.clear();
            return false;
        }
        !hazard.is_deleted() || self.leave_deleted_table()
    }

    /// The change of the record's state commits, as in `end_hold`.
    #[inline(always)]
    fn release_fast(&mut self) -> bool {
        let Some(AttachedLock { fast: Some(fast), table, hold, .. }) = &mut self.attached else {
            return false;
        };
        let Some(hazard) = self.hazard.as_settled() else { return false };
        if hazard.is_deleted()
            || !table.pool().has_room_for_spare()
            || !fast.record.end_own_exclusive(RecordRef(fast.own_head & RecordRef::MASK))
        {
            return false;
        }
        hazard.clear();
        table.pool().add_spare(fast.record_index);
        *hold = None;
        WaitQueue::new(&table.storage, &fast.slot).notify();
        true
    }
}

impl ShmLock {
    /// Gives false: the grant does not count.
    #[cold]
    #[inline(never)]
    fn leave_deleted_table(&mut self) -> bool {
        self.attached.iter().for_each(|lock| lock.table.segment().note_deletion());
        self.hazard.clear();
        false
    }
}

impl AttachedLock {
    /// Sets up the fast path, and takes it. False when the object or the lock is not fit for it.
    #[inline(always)]
    pub(super) fn acquire_first(&mut self, spec: &LockSpec, now: Moment) -> bool {
        let Some(fast) = self.fast_path_for(spec) else { return false };
        self.was_abandoned = Some(false);
        self.fast.insert(fast).grant(&self.table, now, &mut self.hold)
    }

    #[inline(always)]
    fn fast_path_for(&mut self, spec: &LockSpec) -> Option<FastPath> {
        let LockSpec { owner: Owner::Random(owner), ttl: None, detached: false, .. } = *spec else {
            return None;
        };
        let record_index = self.table.pool().next_spare().filter(|_| self.waiter.is_none())?;
        let slot_ref = self.locate(spec).ok()?;
        let (slot, record) = self.table.storage.views(slot_ref.index, record_index)?;
        let (own_head, clock) = (SlotHead::Alone(RecordRef(0)).word(), Clock::new());
        Some(FastPath { slot, slot_ref, record, record_index, owner, own_head, clock })
    }
}

impl FastPath {
    /// The compare-and-swap commits the acquire. The record must be the next spare, which also shows
    /// that the object's own last hold has ended.
    #[inline(always)]
    fn grant(&mut self, table: &LockTable, now: Moment, hold: &mut Option<HoldRef>) -> bool {
        let slot = &*self.slot;
        let word = slot.head.load(SeqCst);
        let is_free = (word == self.own_head || self.was_left_free(&table.storage, word))
            && !WaitQueue::new(&table.storage, slot).is_reserved()
            && slot.abandonment().flags() == 0;
        if !is_free {
            return false;
        }
        let record = &*self.record;
        let at = record.fill_exclusive(self.record_index, now, &self.slot_ref, &self.owner);
        let head = SlotHead::Alone(at).word();
        if !slot.head.cas(word, head) {
            cold_path();
            record.end_own(record.latest(self.record_index));
            return false;
        }
        self.own_head = head;
        table.pool().take_spare();
        *hold = Some(HoldRef { at, slot: self.slot_ref.index, is_owned: true });
        true
    }

    /// Whether `head` is a hold that had no co-holder and has ended, in a slot that still has our name.
    #[inline(always)]
    fn was_left_free(&self, storage: &LockStorage, head: u64) -> bool {
        cold_path();
        let SlotHead::Alone(latest) = SlotHead::from_word(head) else { return false };
        storage.mapped_record(latest.index()).is_some_and(|record| record.role(latest).is_none())
            && self.slot.incarnation.load(SeqCst) == self.slot_ref.incarnation
    }
}
