//! Cycles of waiting processes. Only a waiter that has been blocked for a while looks for one.

use std::collections::HashSet;

use super::HoldTable;
use super::holders::Holders;
use super::line::{Ticket, is_fresh};
use super::record::{Role, Standing};
use crate::backend::shm::segment::ProcessId;
use crate::name::Quoted;
use crate::{Error, ErrorKind, Result};

/// A waiter, and the holds of one process that it waits for.
#[derive(Clone)]
struct Step {
    ticket: Standing,
    holds: Holders,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Search {
    /// Each waiter is kept out by the next one's lasting holds alone. To give the error to just
    /// one of them, the one that closed the cycle, the search passes older tickets only.
    Certain,
    /// Each waiter may also be kept out by its place in line, behind someone who waits for the next.
    Possible,
}

impl HoldTable {
    /// Fails on a true cycle. Lets the waiter jump the line where only the line's order may close one.
    pub(super) fn check_for_deadlock(&self, ticket: &mut Ticket) -> Result<()> {
        let mut blocked = self.tickets();
        blocked.retain(|other| other.role.has(Role::BLOCKING) && is_fresh(other));
        let Some(&mine) = blocked.iter().find(|other| other.at == ticket.at) else { return Ok(()) };
        ticket.may_jump = self.find_cycle(mine, &blocked, Search::Possible)?.is_some();
        if ticket.may_jump
            && let Some(cycle) = self.find_cycle(mine, &blocked, Search::Certain)?
            && self.still_stands(&cycle)?
        {
            return Err(self.deadlock(&cycle));
        }
        Ok(())
    }

    /// Includes those of dead processes.
    pub(super) fn tickets(&self) -> Vec<Standing> {
        let records = (0..self.records_used()).zip(self.records.iter());
        let standing = records.filter_map(|(index, record)| record.standing(record.latest(index)));
        standing.filter(|standing| standing.role.has(Role::TICKET)).collect()
    }

    fn find_cycle(
        &self,
        mine: Standing,
        blocked: &[Standing],
        search: Search,
    ) -> Result<Option<Vec<Step>>> {
        let may_pass = |other: &Standing| {
            search == Search::Possible || (other.since, other.at) < (mine.since, mine.at)
        };
        let mut visited = HashSet::<ProcessId>::new();
        let mut pending = vec![(Vec::new(), mine)];
        while let Some((path, ticket)) = pending.pop() {
            for holds in self.in_the_way_of(&ticket, search)? {
                let process = holds[0].keeper;
                let path = [&path[..], &[Step { ticket, holds }]].concat();
                if process == mine.keeper {
                    return Ok(Some(path));
                }
                if visited.insert(process) {
                    let onward =
                        blocked.iter().filter(|other| other.keeper == process && may_pass(other));
                    pending.extend(onward.map(|other| (path.clone(), *other)));
                }
            }
        }
        Ok(None)
    }

    /// The holds that `ticket` waits for, process by process.
    fn in_the_way_of(&self, ticket: &Standing, search: Search) -> Result<Vec<Holders>> {
        let mut holds =
            self.holders_under(ticket.cell.index, self.cell(ticket.cell.index)?.head())?;
        holds.retain(|hold| hold.cell == ticket.cell && hold.is_bound());
        if search == Search::Certain {
            // A process that waits on itself is refused before it sleeps.
            holds.retain(|hold| hold.expires.is_none() && hold.keeper != ticket.keeper);
        }
        holds.sort_by_key(|hold| hold.keeper);
        let by_process = holds.chunk_by(|one, other| one.keeper == other.keeper);
        let blocks = |holds: &[Standing]| {
            !ticket.mode.fits_beside(holds.iter().map(|hold| hold.mode.weight()))
        };
        Ok(by_process
            .filter(|holds| search == Search::Possible || blocks(holds))
            .map(Holders::from)
            .collect())
    }

    /// Whatever stood when it was first read and stands now, stood all at once in between.
    /// Tickets come last: one that is still blocked has not been granted any of these holds.
    fn still_stands(&self, cycle: &[Step]) -> Result<bool> {
        let holds = cycle.iter().flat_map(|step| &step.holds);
        for seen in holds.chain(cycle.iter().map(|step| &step.ticket)) {
            let now = self.record(seen.at.index())?.standing(seen.at);
            let is_same = now.is_some_and(|now| {
                now.role == seen.role && now.expires.is_none() == seen.expires.is_none()
            });
            if !is_same || !self.segment.is_alive(seen.keeper)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn deadlock(&self, cycle: &[Step]) -> Error {
        let mut message = format!("Deadlock: process {}", cycle[0].ticket.pid);
        for (position, Step { ticket, holds }) in cycle.iter().enumerate() {
            let which = if position == 0 { "" } else { ", which" };
            let named = self.cells[ticket.cell.index as usize].shown_name(ticket.cell.incarnation);
            let what =
                named.map_or("name".to_owned(), |(kind, name)| format!("{kind} {}", Quoted(&name)));
            message += &format!("{which} waits for the {what}, held by process {}", holds[0].pid);
        }
        Error::new(ErrorKind::Deadlock, message)
    }
}
