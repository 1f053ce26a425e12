//! Converting, fencing and forcing a lock on shared memory.

use std::sync::atomic::Ordering::SeqCst;

use super::ShmSeat;
use super::cell::{Abandonment, Head};
use super::holders::Company;
use super::record::{Filling, Role, Standing};
use super::seat::grant;
use crate::Result;
use crate::hold::{AdvancedSeat, Claim, Mode, Upgrade};
use crate::os::clock::{Moment, wall_micros};
use crate::wait::Patience;

impl ShmSeat {
    /// Keeps newcomers out with a second hold. That one is bound, so an upgrader that dies stops
    /// doing so even if its shared hold is detached. `Some` settles the upgrade without it.
    fn announce_upgrade(
        &mut self,
        claim: &Claim,
        hold: &Standing,
        patience: Patience,
    ) -> Result<Option<Upgrade>> {
        let cell = self.table.cell(hold.cell.index)?;
        while self.upgrade.is_none() {
            let word = cell.head.load(SeqCst);
            let holders = self.table.live_holders(hold.cell)?;
            if !holders.iter().any(|holder| holder.at == hold.at) {
                return Ok(Some(Upgrade::Lost));
            }
            if holders.iter().any(|holder| holder.role.kind() == Role::UPGRADE) {
                return Ok(Some(Upgrade::Rival));
            }
            if holders.len() > 1 && patience == Patience::GivesUp {
                return Ok(Some(Upgrade::Blocked));
            }
            if !Head::from_word(word).is_named() {
                return Err(self.table.segment.damaged("a hold has no cell"));
            }
            let filling = Filling {
                role: Role::UPGRADE,
                mode: Mode::Exclusive,
                cell: hold.cell,
                owner: &claim.owner,
                since: Moment::roughly(),
                ttl: None,
                upgrades: Some(hold.at),
            };
            self.upgrade = grant(&self.table, cell, word, Company::Others, &filling)?;
        }
        Ok(None)
    }
}

impl AdvancedSeat for ShmSeat {
    /// The change of the shared record's role commits.
    fn try_upgrade(&mut self, claim: &Claim, patience: Patience) -> Result<Upgrade> {
        let Some(hold) = self.standing_hold(claim)? else { return Ok(Upgrade::Lost) };
        if hold.mode == Mode::Exclusive {
            return Ok(Upgrade::Done);
        }
        if let Some(outcome) = self.announce_upgrade(claim, &hold, patience)? {
            return Ok(outcome);
        }
        if patience != Patience::GivesUp {
            self.wait_in_line(claim, Role::UPGRADE, Mode::Exclusive, hold.cell, patience)?;
        }
        let holders = self.table.live_holders(hold.cell)?;
        // The hold that the announcement was for may have ended, and this be another of the owner's.
        if !holders.iter().any(|holder| holder.upgrades == Some(hold.at)) {
            return Ok(Upgrade::Lost);
        }
        if holders.iter().any(|holder| holder.at != hold.at && holder.upgrades.is_none()) {
            return Ok(Upgrade::Blocked);
        }
        let cell = self.table.cell(hold.cell.index)?;
        let abandonment = Abandonment(cell.abandonment.load(SeqCst));
        if !self.table.record(hold.at.index())?.convert(hold.at, Role::EXCLUSIVE) {
            return Ok(Upgrade::Lost);
        }
        cell.abandonment.replace(abandonment.0, abandonment.cleared());
        Ok(Upgrade::Done)
    }

    fn downgrade(&mut self, claim: &Claim) -> Result<bool> {
        let Some(hold) = self.standing_hold(claim)? else { return Ok(false) };
        let converted = self.table.record(hold.at.index())?.convert(hold.at, Role::SHARED);
        self.table.ring(self.table.cell(hold.cell.index)?);
        Ok(converted)
    }

    fn fence(&mut self, claim: &Claim) -> Result<Option<u64>> {
        let Some(hold) = self.standing_hold(claim)?.filter(|hold| hold.mode == Mode::Exclusive)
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

    fn force_release(&mut self, claim: &Claim) -> Result<bool> {
        self.catch_up()?;
        let Some(cell) = self.table.find(claim)? else { return Ok(false) };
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
