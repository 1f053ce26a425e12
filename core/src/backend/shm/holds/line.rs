//! The waiters of one cell.
//!
//! The oldest waiter is the *front*. It sleeps on the cell's bell, which a release rings, and checks
//! often that the holders are alive. The others sleep on the turnstile, one of them woken each time
//! the front leaves, and check seldom. Newcomers may barge, which is fast, until the front has lost
//! out for a while and *reserves* the cell.
//!
//! None of this decides who holds the lock. So a waiter may die or stop anywhere in here, and the
//! worst that follows is a delay: its ticket goes stale, and the next one takes the front.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::HoldTable;
use super::cell::{Cell, CellRef};
use super::record::{Filling, RecordRef, Role, Standing};
use crate::Result;
use crate::backend::shm::segment::WaitKey;
use crate::os::clock::Moment;
use crate::os::shared::fence;

/// In `front`, above the ticket.
const RESERVED: u64 = 1 << 63;

/// How long the front lets newcomers go first.
const BARGING: Duration = Duration::from_micros(500);
/// How long the front trusts the holders to be alive. Shorter naps cost over 1% of a core.
const FRONT_NAP: Duration = Duration::from_millis(10);
/// A ticket that was not renewed for this long belongs to a stopped or distracted process.
const FRONT_FRESHNESS: Duration = Duration::from_millis(100);
const BACK_FRESHNESS: Duration = Duration::from_millis(500);

/// A waiter's own view of its place.
pub struct Ticket {
    pub at: RecordRef,
    pub cell: CellRef,
    pub role: Role,
    pub since: Moment,
    /// Set when keeping to the order would deadlock.
    pub may_jump: bool,
    front_since: Option<Moment>,
    sleep: Sleep,
}

/// The value that the word had before the last attempt.
#[derive(Clone, Copy)]
enum Sleep {
    OnBell(WaitKey),
    OnTurnstile(u32),
}

impl HoldTable {
    pub(super) fn join_line(&self, filling: &Filling) -> Result<Ticket> {
        let index = self.take_record()?;
        let at =
            self.record(index)?.fill(index, &Filling { ttl: Some(BACK_FRESHNESS), ..*filling });
        let Filling { cell, role, since, .. } = *filling;
        Ok(Ticket {
            at,
            cell,
            role,
            since,
            may_jump: false,
            front_since: None,
            sleep: Sleep::OnTurnstile(0),
        })
    }

    #[cold]
    pub(super) fn set_blocked(&self, ticket: &Ticket, is_blocked: bool) {
        let role =
            if is_blocked { ticket.role } else { ticket.role.kind().with(Role::TICKET, true) };
        self.records[ticket.at.index() as usize].set_role(ticket.at, role);
    }

    /// Comes before each attempt, so that a release after the attempt ends the sleep that follows.
    pub(super) fn advance(&self, ticket: &mut Ticket) -> Result<()> {
        let cell = self.cell(ticket.cell.index)?;
        let record = self.record(ticket.at.index())?;
        ticket.sleep = Sleep::OnTurnstile(cell.turnstile.load(SeqCst));
        // An upgrade goes before everyone, since they all wait for its shared hold.
        if ticket.role.kind() == Role::UPGRADE || self.take_front(cell, ticket)? {
            record.keep_fresh(ticket.at, FRONT_FRESHNESS);
            ticket.sleep = Sleep::OnBell(cell.bell.prepare_wait());
            fence(SeqCst);
        } else {
            record.keep_fresh(ticket.at, BACK_FRESHNESS);
        }
        Ok(())
    }

    fn take_front(&self, cell: &Cell, ticket: &mut Ticket) -> Result<bool> {
        let mut front = cell.front.load(SeqCst);
        while front & !RESERVED != ticket.at.0 {
            let other = self.active_ticket(cell, front)?;
            if other.is_some_and(|other| (other.since, other.at) < (ticket.since, ticket.at)) {
                ticket.front_since = None;
                return Ok(false);
            }
            // Whoever is displaced hands on its reservation, or the barging would start anew.
            let reserved = if other.is_some() { front & RESERVED } else { 0 };
            cell.front.cas(front, ticket.at.0 | reserved);
            front = cell.front.load(SeqCst);
        }
        let now = Moment::now();
        if front & RESERVED == 0 && now.since(*ticket.front_since.get_or_insert(now)) >= BARGING {
            cell.front.cas(front, front | RESERVED);
        }
        Ok(true)
    }

    /// The ticket in a `front` word, unless its waiter has left, died or gone quiet, or waits for
    /// a name that the cell no longer has.
    fn active_ticket(&self, cell: &Cell, front: u64) -> Result<Option<Standing>> {
        let at = RecordRef(front & RecordRef::MASK);
        let ticket = self.record(at.index())?.standing(at).filter(|ticket| {
            front != 0
                && is_fresh(ticket)
                && ticket.cell.incarnation == cell.incarnation.load(SeqCst)
        });
        match ticket {
            Some(ticket) if self.segment.is_alive(ticket.keeper)? => Ok(Some(ticket)),
            _ => Ok(None),
        }
    }

    /// Whether someone else's turn comes first.
    pub(super) fn must_defer(&self, cell: &Cell, ticket: Option<&Ticket>) -> Result<bool> {
        let front = cell.front.load(Relaxed);
        let is_mine = |ticket: &Ticket| ticket.may_jump || ticket.at.0 == front & !RESERVED;
        if front & RESERVED == 0 || ticket.is_some_and(is_mine) {
            return Ok(false);
        }
        let is_active = self.active_ticket(cell, front)?.is_some();
        if !is_active {
            vacate_front(cell, front);
        }
        Ok(is_active)
    }

    pub(super) fn sleep(&self, ticket: &Ticket, at_most: Duration) -> Result<()> {
        let cell = self.cell(ticket.cell.index)?;
        match ticket.sleep {
            Sleep::OnBell(value) => {
                let must_reserve = cell.front.load(Relaxed) == ticket.at.0;
                cell.bell.wait(value, at_most.min(if must_reserve { BARGING } else { FRONT_NAP }));
            }
            Sleep::OnTurnstile(value) => cell.turnstile.sleep_while(value, at_most),
        }
        Ok(())
    }

    /// Follows whatever may have made room.
    #[inline]
    pub(super) fn ring(&self, cell: &Cell) {
        if cell.bell.has_waiters() {
            self.wake_front(cell);
        }
    }

    #[cold]
    fn wake_front(&self, cell: &Cell) {
        if cell.bell.notify_all() == Some(0) {
            let front = cell.front.load(SeqCst);
            if front != 0 && matches!(self.active_ticket(cell, front), Ok(None)) {
                vacate_front(cell, front);
            }
        }
    }

    pub(super) fn cancel_wait(&self, ticket: Ticket) {
        let cell = &self.cells[ticket.cell.index as usize];
        let front = cell.front.load(SeqCst);
        // A waiter that was woken to take the front passes that on if it leaves instead.
        if front == 0 || front & !RESERVED == ticket.at.0 {
            vacate_front(cell, front);
        }
        let record = &self.records[ticket.at.index() as usize];
        record.end(ticket.at);
        self.put_back(ticket.at.index(), record);
    }
}

impl Cell {
    #[inline]
    pub(super) fn is_reserved(&self) -> bool {
        self.front.load(Relaxed) & RESERVED != 0
    }
}

fn vacate_front(cell: &Cell, front: u64) {
    if cell.front.cas(front, 0) {
        cell.turnstile.fetch_add(1);
        cell.turnstile.wake_one();
    }
}

pub fn is_fresh(ticket: &Standing) -> bool {
    ticket.role.has(Role::TICKET) && ticket.expires.is_some_and(|stale| Moment::now() < stale)
}
