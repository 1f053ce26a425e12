//! This thread's lock and semaphore objects, for the questions that concern them all.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use slab::Slab;

use super::{HoldState, LockHandle, LockMode, LockSpec};
use crate::{Error, ErrorKind, Result};

thread_local! {
    static HOLDS: RefCell<Slab<Weak<LockHandle>>> = const { RefCell::new(Slab::new()) };
}

#[inline]
pub(super) fn add(hold: &Rc<LockHandle>) -> usize {
    HOLDS.with_borrow_mut(|holds| holds.insert(Rc::downgrade(hold)))
}

#[inline]
pub(super) fn remove(registration: usize) {
    let _ = HOLDS.try_with(|holds| holds.borrow_mut().try_remove(registration));
}

fn matching(wanted: impl Fn(&LockHandle) -> bool) -> Vec<Rc<LockHandle>> {
    HOLDS.with_borrow(|holds| {
        holds.iter().filter_map(|(_, hold)| hold.upgrade()).filter(|hold| wanted(hold)).collect()
    })
}

/// Ends the holds and waits of objects that were never dropped, as happens when a fatal error
/// jumps over the frames that own them.
pub fn end_request() {
    for hold in matching(|hold| hold.inner.try_borrow_mut().is_ok()) {
        hold.close();
    }
}

/// Whether another object of this thread has a bound hold on the name. For a raw lock to ask.
pub fn is_held_by_this_thread(spec: &LockSpec, namespace: &str) -> bool {
    let holds = matching(|other| {
        other.state.get() == HoldState::Held
            && other.epoch.get().is_current()
            && other.inner.try_borrow().is_ok_and(|other| {
                !other.spec.detached
                    && (other.spec.kind, &other.spec.name) == (spec.kind, &spec.name)
                    && other.raw.namespace() == namespace
            })
    });
    !holds.is_empty()
}

/// Refuses to block for something that only this thread could release.
pub(super) fn refuse_wait_on_itself(waiter: &LockHandle, mode: LockMode) -> Result<()> {
    let lasting = matching(|other| {
        other.state.get() == HoldState::Held
            && !other.spec().detached
            && !other.expires.get()
            && !std::ptr::addr_eq(other, waiter)
            && other.is_on_same_name_as(waiter)
    });
    let mut weights = Vec::new();
    for hold in lasting {
        weights.extend(hold.with_raw(|raw, spec| raw.held_mode(spec))?.map(LockMode::weight));
    }
    if mode.fits_beside(weights) {
        return Ok(());
    }
    let (pid, spec) = (std::process::id(), waiter.spec());
    let message =
        format!("Deadlock: process {pid} waits for the {spec}, held by process {pid} itself");
    Err(Error::new(ErrorKind::Deadlock, message))
}
