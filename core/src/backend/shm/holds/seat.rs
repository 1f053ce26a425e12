//! One lock or semaphore object on shared memory: acquiring, waiting and releasing.

use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::HoldTable;
use super::cell::{Abandonment, Cell, CellRef, Head};
use super::holders::Company;
use super::line::Ticket;
use super::record::{Filling, RecordRef, Role, Standing};
use crate::Result;
use crate::backend::shm::Shm;
use crate::backend::shm::handover::Hazard;
use crate::os::clock::Moment;
use crate::runtime::wait::WaitMode;
use crate::sync::{
    Detachable, Expiring, Holder, LockMode, LockSpec, LockStatus, RawLock, ReleaseKind,
};

pub struct ShmLock {
    shm: Rc<Shm>,
    pub(super) table: Rc<HoldTable>,
    /// Where the search for the name starts.
    home: Option<u32>,
    /// Where the name was last seen.
    cell: Option<CellRef>,
    /// The hold that this raw lock took, which may have ended since.
    hold: Option<Granted>,
    hazard: Hazard,
    pub(super) upgrade: Option<Granted>,
    pub(super) ticket: Option<Box<Ticket>>,
    pub(super) next_deadlock_check: Moment,
    was_abandoned: Option<bool>,
}

#[derive(Clone, Copy)]
pub(super) struct Granted {
    pub at: RecordRef,
    cell: u32,
    /// This process keeps the record of a bound hold, and must put it back.
    is_kept: bool,
}

impl ShmLock {
    #[inline]
    pub fn new(shm: Rc<Shm>, spec: &LockSpec) -> Result<Self> {
        let table = shm.hold_table()?;
        Ok(Self {
            home: Some(table.home_of(spec)),
            table,
            shm,
            cell: None,
            hold: None,
            hazard: Hazard::new(spec),
            upgrade: None,
            ticket: None,
            next_deadlock_check: Moment::default(),
            was_abandoned: Some(false),
        })
    }

    /// Follows the namespace to a new segment, where this raw lock holds nothing. Gives the rough time.
    #[inline(always)]
    pub(super) fn catch_up(&mut self) -> Result<Moment> {
        let now = Moment::roughly();
        if !self.table.segment.is_current(now) {
            self.move_on()?;
        }
        Ok(now)
    }

    #[cold]
    pub(super) fn move_on(&mut self) -> Result<()> {
        // Processes that have not noticed yet may still wait in the old segment. The hold is left
        // standing for them, since its work may go on until the release.
        self.step_out();
        (self.hold, self.home, self.cell) = (None, None, None);
        self.table = self.shm.hold_table()?;
        Ok(())
    }

    #[inline(always)]
    fn locate(&mut self, spec: &LockSpec) -> Result<CellRef> {
        match self.cell {
            Some(at) => Ok(at),
            None => Ok(*self.cell.insert(self.table.find_or_add(spec, self.home)?)),
        }
    }

    #[inline(always)]
    fn attempt(
        &mut self,
        spec: &LockSpec,
        mode: &LockMode,
        wait_mode: WaitMode,
        now: Moment,
    ) -> Result<bool> {
        let is_usual = (wait_mode, mode) == (WaitMode::Try, &LockMode::Exclusive)
            && !spec.detached
            && spec.ttl.is_none()
            && self.ticket.is_none();
        if is_usual && self.admit_if_idle(spec, now)? {
            return Ok(true);
        }
        self.admit(spec, *mode, wait_mode, now)
    }

    /// The usual acquire. It decides nothing: in any doubt it leaves the answer to `admit`.
    #[inline(always)]
    fn admit_if_idle(&mut self, spec: &LockSpec, now: Moment) -> Result<bool> {
        let at = self.locate(spec)?;
        let table = &*self.table;
        let cell = table.cell(at.index)?;
        let word = cell.head.load(SeqCst);
        let is_idle = table.has_ended_alone(Head::from_word(word))?
            && cell.incarnation.load(SeqCst) == at.incarnation
            && !cell.is_reserved()
            && Abandonment(cell.abandonment.load(SeqCst)).answer() == Some(false);
        if !is_idle || !table.has_spare() {
            return Ok(false);
        }
        let filling = Filling::of_hold(spec, LockMode::Exclusive, at, now);
        let Some(hold) = grant(table, cell, word, Company::Nobody, &filling)? else {
            return Ok(false);
        };
        (self.hold, self.was_abandoned) = (Some(hold), Some(false));
        Ok(true)
    }

    /// `None` when another process got in the way.
    fn try_admit(&mut self, spec: &LockSpec, mode: LockMode, now: Moment) -> Result<Option<bool>> {
        let at = self.locate(spec)?;
        let table = &*self.table;
        let cell = table.cell(at.index)?;
        let word = cell.head.load(SeqCst);
        let head = Head::from_word(word);
        if !head.is_named() || cell.incarnation.load(SeqCst) != at.incarnation {
            self.cell = None;
            return Ok(None);
        }
        if table.must_defer(cell, self.ticket.as_deref())? {
            return Ok(Some(false));
        }
        let Some(company) = table.room_for(mode, at.index, head)? else {
            // A crowd that changed while it was read may never have been that large.
            let is_certain = !matches!(head, Head::Crowded(_)) || cell.head() == head;
            return Ok(is_certain.then_some(false));
        };
        let abandonment = Abandonment(cell.abandonment.load(SeqCst));
        // A ticket that outlived its wait would look like part of a cycle.
        self.ticket.iter().for_each(|ticket| table.set_blocked(ticket, false));
        self.hold = grant(table, cell, word, company, &Filling::of_hold(spec, mode, at, now))?;
        if self.hold.is_none() {
            self.ticket.iter().for_each(|ticket| table.set_blocked(ticket, true));
            return Ok(None);
        }
        self.was_abandoned = abandonment.answer();
        if mode == LockMode::Exclusive && self.was_abandoned != Some(false) {
            cell.abandonment.cas(abandonment.0, abandonment.cleared());
        }
        Ok(Some(true))
    }

    #[inline(never)]
    fn admit(
        &mut self,
        spec: &LockSpec,
        mode: LockMode,
        wait_mode: WaitMode,
        now: Moment,
    ) -> Result<bool> {
        loop {
            if wait_mode != WaitMode::Try {
                let cell = *self.cell.insert(self.table.find_or_add(spec, self.home)?);
                self.wait_in_line(spec, Role::of(mode), mode, cell, wait_mode)?;
            }
            if let Some(admitted) = self.try_admit(spec, mode, now)? {
                return Ok(admitted);
            }
        }
    }

    /// The change of the record's state commits. If this process dies before it rings, or reads the
    /// bell before that change is visible, the front finds out at its next check. False when the
    /// hold had ended or expired.
    #[inline(always)]
    pub(super) fn end(&self, hold: Granted) -> bool {
        let table = &*self.table;
        let record = &table.records[hold.at.index() as usize];
        let had_expired = record.has_expired(hold.at);
        let stood = if hold.is_kept { record.end_as_keeper(hold.at) } else { record.end(hold.at) };
        if hold.is_kept {
            table.put_back(hold.at.index(), record);
        }
        table.ring(&table.cells[hold.cell as usize]);
        stood && !had_expired
    }

    #[cold]
    fn note_abandoned(&self) -> Result<()> {
        let Some(hold) = self.hold else { return Ok(()) };
        self.table.note_abandoned(self.table.cell(hold.cell)?, hold.at)
    }

    /// "The hold" of [`RawLock`], if it stands.
    pub(super) fn standing_hold(&mut self, spec: &LockSpec) -> Result<Option<Standing>> {
        self.catch_up()?;
        if let Some(hold) = self.hold
            && let Some(standing) = self.table.record(hold.at.index())?.standing(hold.at)
            && self.table.survives(&standing)?
        {
            return Ok(Some(standing));
        }
        if spec.detached { self.hold_of_owner(spec) } else { Ok(None) }
    }

    fn hold_of_owner(&self, spec: &LockSpec) -> Result<Option<Standing>> {
        let Some(cell) = self.table.find(spec)? else { return Ok(None) };
        let owner = spec.owner.text();
        Ok(self.table.live_holders(cell)?.into_iter().find(|standing| {
            let holder = self.table.records[standing.at.index() as usize].holder(standing);
            holder.is_some_and(|holder| holder.detached && holder.owner.as_deref() == Some(&owner))
        }))
    }
}

/// Swaps a new record into a head that is still `word`. `None` when it has changed. The swap
/// commits: a process that dies before leaves a record that no cell knows of, and after, a hold.
#[inline(always)]
pub(super) fn grant(
    table: &HoldTable,
    cell: &Cell,
    word: u64,
    company: Company,
    filling: &Filling,
) -> Result<Option<Granted>> {
    if company == Company::Others {
        table.enter_in_crowd(filling.cell.index, Head::from_word(word))?;
    }
    let index = table.take_record()?;
    let record = table.record(index)?;
    let at = record.fill(index, filling);
    let head = if company == Company::Others { Head::Crowded(at) } else { Head::Alone(at) };
    if !cell.head.cas(word, head.word()) {
        record.end_as_keeper(at);
        table.put_back(index, record);
        return Ok(None);
    }
    let is_kept = !filling.role.has(Role::DETACHED);
    if !is_kept {
        table.give_up(index);
    }
    Ok(Some(Granted { at, cell: filling.cell.index, is_kept }))
}

impl RawLock for ShmLock {
    fn namespace(&self) -> &str {
        &self.shm.namespace
    }

    fn try_acquire(
        &mut self,
        spec: &LockSpec,
        mode: &LockMode,
        wait_mode: WaitMode,
    ) -> Result<bool> {
        loop {
            let now = self.catch_up()?;
            if !self.hazard.publish(&self.table.handover, &self.table.segment)? {
                return Ok(false);
            }
            let outcome = match self.attempt(spec, mode, wait_mode, now) {
                Ok(true) => match self.hazard.validate(&self.table.segment, spec.ttl) {
                    Ok(true) => return Ok(true),
                    Ok(false) => None,
                    failed => Some(failed),
                },
                refused => Some(refused),
            };
            self.hazard.clear();
            if let Some(outcome) = outcome {
                return outcome;
            }
        }
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        self.sleep_in_line(at_most)
    }

    fn cancel_wait(&mut self, _: &LockSpec) {
        self.step_out();
    }

    fn release(&mut self, _: &LockSpec, ending: ReleaseKind) -> Result<bool> {
        self.hazard.clear();
        if !self.table.segment.is_current_this_second() {
            // The hold went with the old segment. If the new one cannot be opened, the next call says so.
            let _ = self.move_on();
        }
        if ending == ReleaseKind::Abandoned {
            self.note_abandoned()?;
        }
        Ok(self.hold.take().is_some_and(|hold| self.end(hold)))
    }

    fn reassign(&mut self, spec: &LockSpec) -> bool {
        (self.home, self.cell) = (Some(self.table.home_of(spec)), None);
        self.hazard.reassign(spec);
        self.was_abandoned = Some(false);
        true
    }

    fn disown(&mut self) {
        (self.hold, self.upgrade, self.ticket) = (None, None, None);
    }

    fn held_mode(&mut self, spec: &LockSpec) -> Result<Option<LockMode>> {
        Ok(self.standing_hold(spec)?.map(|hold| hold.mode))
    }
}

impl LockStatus for ShmLock {
    fn holders(&mut self, spec: &LockSpec) -> Result<Vec<Holder>> {
        self.catch_up()?;
        let table = &*self.table;
        let earlier = self.hazard.earlier_holder(&table.handover, &table.segment)?;
        let holders =
            table.find(spec)?.map_or(Ok(Vec::new()), |cell| table.describe_holders(cell))?;
        Ok(earlier.into_iter().chain(holders).collect())
    }

    fn was_abandoned(&self) -> Option<bool> {
        self.was_abandoned
    }
}

impl Expiring for ShmLock {
    fn refresh(&mut self, spec: &LockSpec, ttl: Option<Duration>) -> Result<bool> {
        let Some(hold) = self.standing_hold(spec)? else { return Ok(false) };
        Ok(self.table.record(hold.at.index())?.refresh(hold.at, ttl)
            && self.hazard.validate(&self.table.segment, ttl)?)
    }
}

impl Detachable for ShmLock {
    fn release_by_owner(&mut self, spec: &LockSpec) -> Result<bool> {
        self.catch_up()?;
        while let Some(Standing { at, cell, .. }) = self.hold_of_owner(spec)? {
            if self.end(Granted { at, cell: cell.index, is_kept: false }) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
