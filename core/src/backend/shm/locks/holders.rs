//! Who holds a slot, and reaping the holds of the dead and the expired.
//!
//! A slot's holders are the record in its head and its *co-holders*, for as long as each is active.
//! An acquire that replaces an active hold in the head first registers that hold as a co-holder: it
//! writes the slot into the record's co-holder entry. So a holder is only ever added by a swap of the
//! head, and an acquire that swaps the head which it read has missed none.

use std::sync::atomic::Ordering::SeqCst;

use smallvec::SmallVec;

use super::predecessor::Predecessor;
use super::record::{RecordRef, RecordSnapshot, Role};
use super::slot::{Abandonment, SlotHead, SlotRef};
use super::storage::{LockStorage, PoolKind};
use super::version1::HoldFate;
use crate::Result;
use crate::sync::LockMode;

pub type HoldList = SmallVec<[RecordSnapshot; 2]>;

/// How a new hold is let in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Alone,
    BesideOthers,
}

#[derive(Clone, Copy)]
pub struct Holders<'a> {
    storage: &'a LockStorage,
}

impl<'a> Holders<'a> {
    #[inline(always)]
    pub fn new(storage: &'a LockStorage) -> Self {
        Self { storage }
    }

    /// `None` when the live holders under this head leave no room.
    pub fn room_for(self, mode: LockMode, slot: u32, head: SlotHead) -> Result<Option<Admission>> {
        if self.has_ended_alone(head)? {
            return Ok(Some(Admission::Alone));
        }
        self.room_among_holders(mode, slot, head)
    }

    /// Whether the latest hold has ended, and had no co-holder.
    #[inline(always)]
    fn has_ended_alone(self, head: SlotHead) -> Result<bool> {
        let SlotHead::Alone(latest) = head else { return Ok(false) };
        Ok(self.storage.record(latest.index())?.role(latest).is_none())
    }

    /// Each liveness check is a system call, so this makes only those that the answer needs.
    fn room_among_holders(
        self,
        mode: LockMode,
        slot: u32,
        head: SlotHead,
    ) -> Result<Option<Admission>> {
        let room_beside = |holds: &HoldList| {
            let admission =
                if holds.is_empty() { Admission::Alone } else { Admission::BesideOthers };
            mode.fits_beside(holds.iter().map(|hold| hold.mode.weight())).then_some(admission)
        };
        let holds = self.active(slot, head)?;
        if let Some(admission) = room_beside(&holds) {
            return Ok(Some(admission));
        }
        let mut load = 0u64;
        for hold in &holds {
            if self.is_live_or_reap(hold)? {
                load = load.saturating_add(hold.mode.weight());
                if !mode.fits_beside([load]) {
                    return Ok(None);
                }
            }
        }
        // A record that ended meanwhile may have been an upgrade, which left its shared hold exclusive.
        // An upgrade is always in the head and so is read first: a second read sees it or its result.
        Ok(room_beside(&self.active(slot, head)?))
    }

    /// The holds under this head that have not ended. Some may be dead or expired, and not yet reaped.
    pub fn active(self, slot: u32, head: SlotHead) -> Result<HoldList> {
        let mut holds = HoldList::new();
        let Some(latest) = head.latest_hold() else { return Ok(holds) };
        holds.extend(self.storage.record(latest.index())?.snapshot(latest));
        if let SlotHead::Joined(_) = head {
            for (pool, groups) in
                PoolKind::ALL.into_iter().zip(&self.storage.slot(slot)?.co_holder_groups)
            {
                let groups = groups.load(SeqCst);
                if groups == 0 {
                    continue;
                }
                self.storage.chunks(pool)?.for_each_entry(groups, |index, entry| {
                    let entry = RecordRef(entry.load(SeqCst));
                    if entry.index() == slot && index != latest.index() {
                        let at = RecordRef::new(index, entry.generation());
                        holds.extend(self.storage.record(index)?.snapshot(at));
                    }
                    Ok(())
                })?;
            }
        }
        // A generation wraps around in the end, and may then be another name's hold or a wait.
        holds.retain(|hold| hold.slot.index == slot && !hold.role.has(Role::WAITER));
        Ok(holds)
    }

    /// The holds on a name that are neither dead nor expired.
    pub fn live(self, at: SlotRef) -> Result<HoldList> {
        let slot = self.storage.slot(at.index)?;
        loop {
            let head = slot.head();
            let mut live = HoldList::new();
            if slot.incarnation.load(SeqCst) != at.incarnation {
                return Ok(live);
            }
            for hold in self.active(at.index, head)? {
                if hold.slot == at && self.is_live_or_reap(&hold)? {
                    live.push(hold);
                }
            }
            // On a busy name an exact list may never be had, and would be stale at once. But an empty
            // one must mean that the name was free at some moment, which a new `Alone` head proves.
            let now = slot.head();
            if !live.is_empty() || now == head || !matches!(now, SlotHead::Joined(_)) {
                return Ok(live);
            }
        }
    }

    /// Keeps the hold in `head` findable after the head is swapped. Harmless if that swap fails.
    pub fn register_co_holder(self, slot: u32, head: SlotHead) -> Result<()> {
        let Some(hold) = head.latest_hold() else { return Ok(()) };
        let record = self.storage.record(hold.index())?;
        let entry = self.storage.co_holder_entry(hold.index())?;
        self.storage.slot(slot)?.co_holder_groups[entry.pool as usize].fetch_or(entry.group);
        // A reference, with the slot in place of the record's index.
        let wanted = RecordRef::new(slot, hold.generation()).0;
        loop {
            let found = entry.word.load(SeqCst);
            if found == wanted || record.role(hold).is_none() || entry.word.cas(found, wanted) {
                return Ok(());
            }
        }
    }

    /// Ends a hold whose process has died or whose time is up, and then gives false. Whoever reports
    /// a hold as over must have ended it, or its holder could go on to refresh it.
    pub fn is_live_or_reap(self, hold: &RecordSnapshot) -> Result<bool> {
        let record = self.storage.record(hold.at.index())?;
        let fate = if hold.role.has(Role::INHERITED) {
            let original = record.original(hold.at);
            original.map_or(Ok(HoldFate::Ended), |it| Predecessor::fate_of(self.storage, it))?
        } else if hold.is_bound() && !self.storage.segment.is_alive(hold.process)? {
            HoldFate::Abandoned
        } else if record.has_expired(hold.at) || self.is_orphaned_upgrade(hold)? {
            HoldFate::Ended
        } else {
            HoldFate::Live
        };
        match fate {
            HoldFate::Live => return Ok(record.role(hold.at).is_some()),
            HoldFate::Abandoned => self.mark_abandoned(hold.slot.index, hold.at)?,
            HoldFate::Ended => {}
        }
        record.end(hold.at);
        Ok(false)
    }

    /// An upgrade ends with the shared hold that it is for, even if its process is stopped.
    fn is_orphaned_upgrade(self, hold: &RecordSnapshot) -> Result<bool> {
        let Some(shared) = hold.upgrades else { return Ok(false) };
        match self.storage.record(shared.index())?.snapshot(shared) {
            Some(shared) if shared.upgrades.is_none() => Ok(!self.is_live_or_reap(&shared)?),
            _ => Ok(true),
        }
    }

    /// Call it before ending the hold, so that the next holder cannot miss the mark. Only an
    /// exclusive hold leaves one.
    pub fn mark_abandoned(self, slot: u32, hold: RecordRef) -> Result<()> {
        let (slot, record) = (self.storage.slot(slot)?, self.storage.record(hold.index())?);
        loop {
            let found = slot.abandonment.load(SeqCst);
            if record.role(hold).map(Role::kind) != Some(Role::EXCLUSIVE)
                || slot.abandonment.cas(found, Abandonment::YES | hold.0)
            {
                return Ok(());
            }
        }
    }
}
