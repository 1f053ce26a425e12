//! Who holds a cell, and ending the holds of the dead and the expired.
//!
//! A cell's holders are the record in its head and those in its *crowd*, as long as they stand.
//! Whoever pushes a standing hold out of the head enters it in the crowd first. So holders are only
//! ever added by a swap of the head, and an acquire that swaps the head it read has missed none.

use std::sync::atomic::Ordering::SeqCst;

use smallvec::SmallVec;

use super::HoldTable;
use super::cell::{Abandonment, Cell, CellRef, Head};
use super::record::{RecordRef, Role, Standing};
use crate::Result;
use crate::sync::LockMode;

pub type Holders = SmallVec<[Standing; 2]>;

/// Whom a new hold would stand beside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Company {
    Nobody,
    Others,
}

impl HoldTable {
    /// `None` when live holders leave no room under this head.
    pub(super) fn room_for(
        &self,
        mode: LockMode,
        cell: u32,
        head: Head,
    ) -> Result<Option<Company>> {
        if self.has_ended_alone(head)? {
            return Ok(Some(Company::Nobody));
        }
        self.room_among_holders(mode, cell, head)
    }

    /// Whether the last hold has ended, and had no company.
    #[inline(always)]
    pub(super) fn has_ended_alone(&self, head: Head) -> Result<bool> {
        let Head::Alone(last) = head else { return Ok(false) };
        Ok(self.record(last.index())?.role(last).is_none())
    }

    /// Proof of life costs a system call, so this asks for no more of it than the answer needs.
    fn room_among_holders(&self, mode: LockMode, cell: u32, head: Head) -> Result<Option<Company>> {
        let room_beside = |holders: &Holders| {
            let company = if holders.is_empty() { Company::Nobody } else { Company::Others };
            mode.fits_beside(holders.iter().map(|holder| holder.mode.weight())).then_some(company)
        };
        let holders = self.holders_under(cell, head)?;
        if let Some(company) = room_beside(&holders) {
            return Ok(Some(company));
        }
        let mut load = 0u64;
        for holder in &holders {
            if self.survives(holder)? {
                load = load.saturating_add(holder.mode.weight());
                if !mode.fits_beside([load]) {
                    return Ok(None);
                }
            }
        }
        // What ended may have been an upgrade, which left its shared hold exclusive. An upgrade is
        // always the head and so read first: one fresh look sees either it or its result.
        Ok(room_beside(&self.holders_under(cell, head)?))
    }

    /// Includes the dead and the expired that nobody has ended yet.
    pub(super) fn holders_under(&self, cell: u32, head: Head) -> Result<Holders> {
        let mut holders = Holders::new();
        let Some(last) = head.last_hold() else { return Ok(holders) };
        holders.extend(self.record(last.index())?.standing(last));
        if let Head::Crowded(_) = head {
            let groups = self.cell(cell)?.crowd_groups.load(SeqCst);
            let (size, used) = (self.crowd_group_size(), self.records_used());
            for group in (0..u64::BITS).filter(|group| groups >> group & 1 != 0) {
                for index in group * size..used.min((group + 1) * size) {
                    let entry = RecordRef(self.crowd[index as usize].load(SeqCst));
                    if entry.index() == cell + 1 && index != last.index() {
                        holders.extend(
                            self.record(index)?.standing(RecordRef::new(index, entry.generation())),
                        );
                    }
                }
            }
        }
        // After 2⁴⁰ fillings a record's generation comes round again, under whatever name.
        holders.retain(|holder| holder.cell.index == cell && !holder.role.has(Role::TICKET));
        Ok(holders)
    }

    /// The live holders of a name at one moment.
    pub(super) fn live_holders(&self, at: CellRef) -> Result<Holders> {
        let cell = self.cell(at.index)?;
        loop {
            let head = cell.head();
            let mut live = Holders::new();
            if cell.incarnation.load(SeqCst) != at.incarnation {
                return Ok(live);
            }
            for holder in self.holders_under(at.index, head)? {
                if holder.cell == at && self.survives(&holder)? {
                    live.push(holder);
                }
            }
            // On a busy name an exact list may never be had, and is stale at once anyway. But an
            // empty one must mean that the name was free, as a new head that is alone proves.
            let now = cell.head();
            if !live.is_empty() || now == head || !matches!(now, Head::Crowded(_)) {
                return Ok(live);
            }
        }
    }

    /// Makes the hold in a head findable after the head is swapped. Harmless if the swap then fails.
    pub(super) fn enter_in_crowd(&self, cell: u32, head: Head) -> Result<()> {
        let Some(last) = head.last_hold() else { return Ok(()) };
        let record = self.record(last.index())?;
        self.cell(cell)?.crowd_groups.fetch_or(1 << (last.index() / self.crowd_group_size()));
        let (entry, wanted) =
            (&self.crowd[last.index() as usize], RecordRef::new(cell + 1, last.generation()));
        loop {
            let found = entry.load(SeqCst);
            if found == wanted.0 || record.role(last).is_none() || entry.cas(found, wanted.0) {
                return Ok(());
            }
        }
    }

    fn crowd_group_size(&self) -> u32 {
        (self.records.len() as u32).div_ceil(u64::BITS)
    }

    /// Ends a hold whose process has died or whose time is up. Whoever reports a hold as over must
    /// have ended it, or its holder could go on to refresh it.
    pub(super) fn survives(&self, holder: &Standing) -> Result<bool> {
        let record = self.record(holder.at.index())?;
        if holder.is_bound() && !self.segment.is_alive(holder.keeper)? {
            self.note_abandoned(self.cell(holder.cell.index)?, holder.at)?;
        } else if !record.has_expired(holder.at) && self.has_purpose(holder)? {
            return Ok(record.role(holder.at).is_some());
        }
        record.end(holder.at);
        Ok(false)
    }

    /// An upgrade ends with the hold that it is for, even if its process is stopped.
    fn has_purpose(&self, holder: &Standing) -> Result<bool> {
        let Some(shared) = holder.upgrades else { return Ok(true) };
        match self.record(shared.index())?.standing(shared) {
            Some(shared) if shared.upgrades.is_none() => self.survives(&shared),
            _ => Ok(false),
        }
    }

    /// Comes before the hold is ended, so that its successor cannot miss it.
    pub(super) fn note_abandoned(&self, cell: &Cell, hold: RecordRef) -> Result<()> {
        let record = self.record(hold.index())?;
        loop {
            let found = cell.abandonment.load(SeqCst);
            if record.role(hold).map(Role::kind) != Some(Role::EXCLUSIVE)
                || cell.abandonment.cas(found, Abandonment::YES | hold.0)
            {
                return Ok(());
            }
        }
    }
}
