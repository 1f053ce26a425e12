//! Getting a record to fill, and giving it back.
//!
//! A swap of the record's `keeper` commits taking it. Whatever a dead keeper left is sorted out by
//! the next process that wants the record.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::HoldTable;
use super::record::{Record, Role};
use crate::Result;
use crate::os::random;

/// Records looked at before a new one is broken in. Using few keeps every scan of them short.
const RANDOM_TRIES: usize = 8;

/// Records that this process keeps between uses: one for a hold and one for a ticket.
#[derive(Default)]
pub struct Spares {
    kept: [Cell<Option<u32>>; 2],
    /// Likely to be free again, as after a detached hold.
    last_given_up: Cell<u32>,
}

impl HoldTable {
    pub(super) fn records_used(&self) -> u32 {
        self.totals.records_used.load(SeqCst).min(self.records.len() as u32)
    }

    /// Whether `take_record` will need no search.
    #[inline]
    pub(super) fn has_spare(&self) -> bool {
        self.spares.kept[0].get().is_some()
    }

    /// Gives the index of a record that has ended, and that this process now keeps.
    #[inline(always)]
    pub(super) fn take_record(&self) -> Result<u32> {
        match self.spares.kept.iter().find_map(Cell::take) {
            Some(index) => Ok(index),
            None => self.find_record(),
        }
    }

    /// For a record that this process keeps, and that has ended.
    #[inline(always)]
    pub(super) fn put_back(&self, index: u32, record: &Record) {
        match self.spares.kept.iter().find(|spare| spare.get().is_none()) {
            Some(spare) if record.is_signed() => spare.set(Some(index)),
            _ => self.give_up(index),
        }
    }

    /// The record is free from now on, or from the end of the detached hold in it.
    #[inline(never)]
    pub(super) fn give_up(&self, index: u32) {
        self.records[index as usize].keeper.store(0, SeqCst);
        self.spares.last_given_up.set(index);
    }

    #[cold]
    fn find_record(&self) -> Result<u32> {
        let (used, count) = (self.records_used(), self.records.len() as u32);
        let random =
            std::iter::repeat_with(|| random::token()[0] as u32 % used.max(1)).take(RANDOM_TRIES);
        let likely = [self.spares.last_given_up.get()].into_iter().chain(random);
        for index in likely.chain(used..count).chain(0..used) {
            if self.try_keep(index)? {
                if index >= used {
                    self.totals.records_used.fetch_max(index + 1);
                }
                self.record(index)?
                    .sign(std::process::id(), rustix::system::uname().nodename().to_bytes());
                return Ok(index);
            }
        }
        Err(self.full())
    }

    fn try_keep(&self, index: u32) -> Result<bool> {
        let record = self.record(index)?;
        let keeper = record.keeper.load(SeqCst);
        if keeper != 0 && self.segment.is_alive(keeper)? || !self.end_if_over(index, keeper)? {
            return Ok(false);
        }
        if !record.keeper.cas(keeper, self.segment.me()) {
            return Ok(false);
        }
        // Another process may have taken it, made a detached hold of it and given it up meanwhile.
        let is_free = record.role(record.latest(index)).is_none();
        if !is_free {
            record.keeper.store(0, SeqCst);
        }
        Ok(is_free)
    }

    /// For a record whose keeper is nobody, or dead. False when it still stands.
    fn end_if_over(&self, index: u32, keeper: u32) -> Result<bool> {
        let record = self.record(index)?;
        let Some(standing) = record.standing(record.latest(index)) else { return Ok(true) };
        if record.keeper.load(Relaxed) != keeper {
            return Ok(false);
        }
        let cell = standing.cell.index;
        let was_granted = keeper == 0
            || !standing.role.has(Role::TICKET)
                && self
                    .holders_under(cell, self.cell(cell)?.head())?
                    .iter()
                    .any(|holder| holder.at == standing.at);
        if was_granted {
            return Ok(!self.survives(&standing)?);
        }
        record.end(standing.at);
        Ok(true)
    }
}
