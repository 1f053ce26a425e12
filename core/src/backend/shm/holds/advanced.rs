//! Converting, fencing and forcing a lock on shared memory.

use std::sync::atomic::Ordering::SeqCst;

use super::ShmLock;
use super::cell::{Abandonment, Head};
use super::holders::Company;
use super::record::{Filling, Role, Standing};
use super::seat::grant;
use crate::Result;
use crate::os::clock::{Moment, wall_micros};
use crate::runtime::wait::WaitMode;
use crate::sync::{Convertible, Fenced, Forcible, LockMode, LockSpec, UpgradeResult};

impl ShmLock {
    /// Keeps newcomers out with a second hold. That one is bound, so an upgrader that dies stops
    /// doing so even if its shared hold is detached. `Some` settles the upgrade without it.
    fn announce_upgrade(
        &mut self,
        spec: &LockSpec,
        hold: &Standing,
        wait_mode: WaitMode,
    ) -> Result<Option<UpgradeResult>> {
        let cell = self.table.cell(hold.cell.index)?;
        while self.upgrade.is_none() {
            let word = cell.head.load(SeqCst);
            let holders = self.table.live_holders(hold.cell)?;
            if !holders.iter().any(|holder| holder.at == hold.at) {
                return Ok(Some(UpgradeResult::Lost));
            }
            if holders.iter().any(|holder| holder.role.kind() == Role::UPGRADE) {
                return Ok(Some(UpgradeResult::Rival));
            }
            if holders.len() > 1 && wait_mode == WaitMode::Try {
                return Ok(Some(UpgradeResult::Blocked));
            }
            if !Head::from_word(word).is_named() {
                return Err(self.table.segment.damaged("a hold has no cell"));
            }
            let filling = Filling {
                role: Role::UPGRADE,
                mode: LockMode::Exclusive,
                cell: hold.cell,
                owner: &spec.owner,
                since: Moment::roughly(),
                ttl: None,
                upgrades: Some(hold.at),
            };
            self.upgrade = grant(&self.table, cell, word, Company::Others, &filling)?;
        }
        Ok(None)
    }
}

impl Convertible for ShmLock {
    /// The change of the shared record's role commits.
    fn try_upgrade(&mut self, spec: &LockSpec, wait_mode: WaitMode) -> Result<UpgradeResult> {
        let Some(hold) = self.standing_hold(spec)? else { return Ok(UpgradeResult::Lost) };
        if hold.mode == LockMode::Exclusive {
            return Ok(UpgradeResult::Done);
        }
        if let Some(outcome) = self.announce_upgrade(spec, &hold, wait_mode)? {
            return Ok(outcome);
        }
        if wait_mode != WaitMode::Try {
            self.wait_in_line(spec, Role::UPGRADE, LockMode::Exclusive, hold.cell, wait_mode)?;
        }
        let holders = self.table.live_holders(hold.cell)?;
        // The hold that the announcement was for may have ended, and this be another of the owner's.
        if !holders.iter().any(|holder| holder.upgrades == Some(hold.at)) {
            return Ok(UpgradeResult::Lost);
        }
        if holders.iter().any(|holder| holder.at != hold.at && holder.upgrades.is_none()) {
            return Ok(UpgradeResult::Blocked);
        }
        let cell = self.table.cell(hold.cell.index)?;
        let abandonment = Abandonment(cell.abandonment.load(SeqCst));
        if !self.table.record(hold.at.index())?.convert(hold.at, Role::EXCLUSIVE) {
            return Ok(UpgradeResult::Lost);
        }
        cell.abandonment.cas(abandonment.0, abandonment.cleared());
        Ok(UpgradeResult::Done)
    }

    fn downgrade(&mut self, spec: &LockSpec) -> Result<bool> {
        let Some(hold) = self.standing_hold(spec)? else { return Ok(false) };
        let converted = self.table.record(hold.at.index())?.convert(hold.at, Role::SHARED);
        self.table.ring(self.table.cell(hold.cell.index)?);
        Ok(converted)
    }
}

impl Fenced for ShmLock {
    fn fence(&mut self, spec: &LockSpec) -> Result<Option<u64>> {
        let Some(hold) = self.standing_hold(spec)?.filter(|hold| hold.mode == LockMode::Exclusive)
        else {
            return Ok(None);
        };
        let last = &self.table.totals.last_fence;
        // The wall clock carries the order over a reboot or a new segment.
        let token = self.table.record(hold.at.index())?.fence(hold.at, || {
            last.fetch_max(wall_micros());
            last.fetch_add(1).wrapping_add(1)
        });
        // A holder in a deleted segment must not outdraw one in its successor.
        let is_valid = self.table.segment.is_still_in_place();
        if !is_valid {
            self.move_on()?;
        }
        Ok(token.filter(|_| is_valid))
    }
}

impl Forcible for ShmLock {
    fn force_release(&mut self, spec: &LockSpec) -> Result<bool> {
        self.catch_up()?;
        let Some(cell) = self.table.find(spec)? else { return Ok(false) };
        let mut ended_any = false;
        while !ended_any {
            let holders = self.table.live_holders(cell)?;
            if holders.is_empty() {
                break;
            }
            // An upgrade must outlast its shared hold, and ends by itself after it.
            for holder in holders.iter().filter(|holder| holder.upgrades.is_none()) {
                ended_any |= self.table.record(holder.at.index())?.end(holder.at);
            }
        }
        self.table.ring(self.table.cell(cell.index)?);
        Ok(ended_any)
    }
}
