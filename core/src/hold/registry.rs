//! This thread's lock and semaphore objects, for the questions that concern them all.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use slab::Slab;

use super::{Claim, Hold, Mode, Phase};
use crate::{Error, ErrorKind, Result};

thread_local! {
    static HOLDS: RefCell<Slab<Weak<Hold>>> = const { RefCell::new(Slab::new()) };
}

#[inline]
pub(super) fn add(hold: &Rc<Hold>) -> usize {
    HOLDS.with_borrow_mut(|holds| holds.insert(Rc::downgrade(hold)))
}

#[inline]
pub(super) fn remove(registration: usize) {
    let _ = HOLDS.try_with(|holds| holds.borrow_mut().try_remove(registration));
}

fn matching(wanted: impl Fn(&Hold) -> bool) -> Vec<Rc<Hold>> {
    HOLDS.with_borrow(|holds| {
        holds.iter().filter_map(|(_, hold)| hold.upgrade()).filter(|hold| wanted(hold)).collect()
    })
}

/// Ends the holds and waits of objects that were never dropped, as happens when a fatal error
/// jumps over the frames that own them.
pub fn end_request() {
    for hold in matching(|hold| hold.parts.try_borrow_mut().is_ok()) {
        hold.close();
    }
}

/// Whether another object of this thread has a bound hold on the name. For a seat to ask.
pub fn is_held_by_this_thread(claim: &Claim, namespace: &str) -> bool {
    let holds = matching(|other| {
        other.phase.get() == Phase::Held
            && other.epoch.get().is_current()
            && other.parts.try_borrow().is_ok_and(|other| {
                !other.claim.detached
                    && (other.claim.kind, &other.claim.name) == (claim.kind, &claim.name)
                    && other.seat.namespace() == namespace
            })
    });
    !holds.is_empty()
}

/// Refuses to block for something that only this thread could release.
pub(super) fn refuse_wait_on_itself(waiter: &Hold, mode: Mode) -> Result<()> {
    let lasting = matching(|other| {
        other.phase.get() == Phase::Held
            && !other.claim().detached
            && !other.expires.get()
            && !std::ptr::addr_eq(other, waiter)
            && other.is_on_same_name_as(waiter)
    });
    let mut weights = Vec::new();
    for hold in lasting {
        weights.extend(hold.ask(|seat, claim| seat.held_mode(claim))?.map(Mode::weight));
    }
    if mode.fits_beside(weights) {
        return Ok(());
    }
    let (pid, claim) = (std::process::id(), waiter.claim());
    let message =
        format!("Deadlock: process {pid} waits for the {claim}, held by process {pid} itself");
    Err(Error::new(ErrorKind::Deadlock, message))
}
