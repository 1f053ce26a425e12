//! Noticing that a thread would wait for itself. Cycles between processes are the back end's to find.

use super::{HoldState, LockHandle};
use crate::runtime::request;
use crate::sync::{LockMode, LockSpec};
use crate::{Error, ErrorKind, Result};

/// Whether another object of this thread has a bound hold on the name. Such a thread must not queue
/// behind waiters that may be waiting for it.
pub fn is_held_by_this_thread(spec: &LockSpec, namespace: &str) -> bool {
    let holds = request::find(|other: &LockHandle| {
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
    let lasting = request::find(|other: &LockHandle| {
        other.state.get() == HoldState::Held
            && other.inner.try_borrow().is_ok_and(|other| !other.spec.detached)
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
