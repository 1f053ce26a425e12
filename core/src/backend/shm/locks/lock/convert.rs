//! Upgrading, downgrading, fencing and forcing a lock on shared memory.

use std::sync::atomic::Ordering::SeqCst;

use super::{AttachedLock, ShmLock, grant};
use crate::Result;
use crate::backend::shm::locks::holders::Admission;
use crate::backend::shm::locks::record::{RecordInit, RecordSnapshot, Role};
use crate::backend::shm::locks::slot::SlotHead;
use crate::os::clock::Moment;
use crate::runtime::wait::WaitMode;
use crate::sync::{Convertible, Fenced, Forcible, LockMode, LockSpec, UpgradeResult};

impl AttachedLock {
    /// Keeps newcomers out with a second hold, which counts as exclusive. That one is bound, so it
    /// ends with this process even if the shared hold is detached. `Some` settles the upgrade without it.
    fn announce_upgrade(
        &mut self,
        spec: &LockSpec,
        hold: &RecordSnapshot,
        wait_mode: WaitMode,
    ) -> Result<Option<UpgradeResult>> {
        let table = &*self.table;
        let slot = table.storage.slot(hold.slot.index)?;
        while self.upgrade.is_none() {
            let word = slot.head.load(SeqCst);
            let holds = table.holders().live(hold.slot)?;
            if !holds.iter().any(|other| other.at == hold.at) {
                return Ok(Some(UpgradeResult::Lost));
            }
            if holds.iter().any(|other| other.role.kind() == Role::UPGRADE) {
                return Ok(Some(UpgradeResult::Rival));
            }
            if holds.len() > 1 && wait_mode == WaitMode::Try {
                return Ok(Some(UpgradeResult::Blocked));
            }
            if !SlotHead::from_word(word).is_named() {
                return Err(table.segment().damaged("a hold has no slot"));
            }
            let init = RecordInit {
                role: Role::UPGRADE,
                mode: LockMode::Exclusive,
                slot: hold.slot,
                owner: &spec.owner,
                since: Moment::roughly(),
                ttl: None,
                upgrades: Some(hold.at),
            };
            self.upgrade = grant(table, slot, word, Admission::BesideOthers, &init)?;
        }
        Ok(None)
    }
}

impl Convertible for ShmLock {
    /// The change of the shared record's role commits.
    fn try_upgrade(&mut self, spec: &LockSpec, wait_mode: WaitMode) -> Result<UpgradeResult> {
        let Some((lock, hold)) = self.live_hold(spec)? else { return Ok(UpgradeResult::Lost) };
        if hold.mode == LockMode::Exclusive {
            return Ok(UpgradeResult::Done);
        }
        if let Some(outcome) = lock.announce_upgrade(spec, &hold, wait_mode)? {
            return Ok(outcome);
        }
        if wait_mode != WaitMode::Try {
            lock.enqueue(spec, Role::UPGRADE, LockMode::Exclusive, hold.slot, wait_mode)?;
        }
        let table = &*lock.table;
        let holds = table.holders().live(hold.slot)?;
        // The hold that was announced may have ended, and this be another of the same owner's.
        if !holds.iter().any(|other| other.upgrades == Some(hold.at)) {
            return Ok(UpgradeResult::Lost);
        }
        if holds.iter().any(|other| other.at != hold.at && other.upgrades.is_none()) {
            return Ok(UpgradeResult::Blocked);
        }
        let slot = table.storage.slot(hold.slot.index)?;
        let abandonment = slot.abandonment();
        if !table.storage.record(hold.at.index())?.convert(hold.at, Role::EXCLUSIVE) {
            return Ok(UpgradeResult::Lost);
        }
        slot.clear_abandonment(abandonment);
        Ok(UpgradeResult::Done)
    }

    fn downgrade(&mut self, spec: &LockSpec) -> Result<bool> {
        let Some((lock, hold)) = self.live_hold(spec)? else { return Ok(false) };
        lock.fast = None;
        let table = &*lock.table;
        let is_converted = table.storage.record(hold.at.index())?.convert(hold.at, Role::SHARED);
        table.wait_queue(hold.slot.index)?.notify();
        Ok(is_converted)
    }
}

impl Fenced for ShmLock {
    fn fence(&mut self, spec: &LockSpec) -> Result<Option<u64>> {
        let Some((lock, hold)) =
            self.live_hold(spec)?.filter(|(_, hold)| hold.mode == LockMode::Exclusive)
        else {
            return Ok(None);
        };
        let storage = &lock.table.storage;
        let token = storage.record(hold.at.index())?.fence(hold.at, || storage.next_fence());
        // A token from a deleted segment could be higher than that of a holder in its successor.
        let is_valid = storage.segment.is_still_in_place();
        if !is_valid {
            self.reattach(spec)?;
        }
        Ok(token.filter(|_| is_valid))
    }
}

impl Forcible for ShmLock {
    fn force_release(&mut self, spec: &LockSpec) -> Result<bool> {
        let Some(lock) = self.current(spec, Moment::roughly())? else { return Ok(false) };
        let table = &*lock.table;
        let Some(slot) = table.index().find(spec, lock.hint)? else { return Ok(false) };
        let mut ended_any = false;
        while !ended_any {
            let holds = table.holders().live(slot)?;
            if holds.is_empty() {
                break;
            }
            // An upgrade's second hold must outlast the shared one, and ends by itself after it.
            for hold in holds.iter().filter(|hold| hold.upgrades.is_none()) {
                ended_any |= table.storage.record(hold.at.index())?.end(hold.at);
            }
        }
        table.wait_queue(slot.index)?.notify();
        Ok(ended_any)
    }
}
