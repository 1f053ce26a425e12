//! One lock or semaphore object: the life cycle of its hold, the same on every back end.

mod deadlock;
mod lock;
mod scope;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;
use std::time::Duration;

pub use self::deadlock::is_held_by_this_thread;
pub use self::scope::{ScopedResult, synchronized, synchronized_all};
use super::{Holder, LockMode, LockSpec, RawLock, ReleaseKind};
use crate::capability::{Capability, Support};
use crate::os::fork::Epoch;
use crate::os::tagged_box::TaggedBox;
use crate::runtime::host::{FiberId, host};
use crate::runtime::request::{CleanupOrder, RegistryEntry, RequestScoped};
use crate::runtime::wait::{self, Deadline, WaitMode};
use crate::{Error, ErrorKind, Result};

const HOLDERS_IN_A_MESSAGE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum HoldState {
    Idle,
    /// Acquired and not released, though the back end may have ended it.
    Held,
    /// Idle, because the last hold was found to have ended.
    Lost,
}

/// The state of one lock or semaphore object. Methods take `&self`, because signal handlers and
/// other fibers can call the object while it waits.
pub struct LockHandle {
    /// Never borrowed while the user's code runs.
    inner: RefCell<Inner>,
    state: Cell<HoldState>,
    is_waiting: Cell<bool>,
    /// Whether the present hold has an expiry.
    expires: Cell<bool>,
    /// Inside `synchronized`, even a detached hold ends with the request.
    is_scoped: Cell<bool>,
    /// The one that took the present hold.
    fiber: Cell<FiberId>,
    epoch: Cell<Epoch>,
    support: Support,
    _entry: RegistryEntry,
}

struct Inner {
    spec: LockSpec,
    raw: TaggedBox<dyn RawLock>,
}

impl LockHandle {
    pub(super) fn new(spec: LockSpec, raw: Box<dyn RawLock>, support: Support) -> Rc<Self> {
        Rc::new_cyclic(|handle| Self {
            inner: RefCell::new(Inner { spec, raw: TaggedBox::new(raw) }),
            state: Cell::new(HoldState::Idle),
            is_waiting: Cell::new(false),
            expires: Cell::new(false),
            is_scoped: Cell::new(false),
            fiber: Cell::new(FiberId::MAIN),
            epoch: Cell::new(Epoch::current()),
            support,
            _entry: RegistryEntry::new(handle),
        })
    }

    /// False for a closed object that has left a detached hold behind.
    #[inline(always)]
    pub fn can_reopen(&self) -> bool {
        self.state.get() != HoldState::Held
    }

    /// Reuses a closed object for another spec, which is cheaper than making one. Gives the spec
    /// back where the back end cannot.
    #[inline(always)]
    pub fn reopen(&self, spec: LockSpec) -> Option<LockSpec> {
        if !self.can_reopen()
            || spec.check(&self.support).is_err()
            || !self.with_raw(|raw, _| raw.reassign(&spec))
        {
            return Some(spec);
        }
        self.inner.borrow_mut().spec = spec;
        self.state.set(HoldState::Idle);
        self.is_scoped.set(false);
        None
    }

    #[inline]
    pub fn spec(&self) -> Ref<'_, LockSpec> {
        Ref::map(self.inner.borrow(), |inner| &inner.spec)
    }

    fn namespace(&self) -> Ref<'_, str> {
        Ref::map(self.inner.borrow(), |inner| inner.raw.namespace())
    }

    #[inline(never)]
    pub fn acquire(&self, mode: LockMode, timeout: Option<Duration>) -> Result<()> {
        if self.lock(&mode, timeout)? { Ok(()) } else { Err(self.timed_out()) }
    }

    #[inline(never)]
    pub fn try_acquire(&self, mode: LockMode, timeout: Option<Duration>) -> Result<bool> {
        match self.lock(&mode, timeout) {
            Err(error) if error.kind() == ErrorKind::Deadlock => Ok(false),
            outcome => outcome,
        }
    }

    /// The first step of an exclusive `acquire`, with no virtual call: the host says which `RawLock`
    /// it expects, and which fiber is running. False leaves the answer to `acquire`.
    #[inline(always)]
    pub fn acquire_fast<L: RawLock>(&self, fiber: impl FnOnce() -> FiberId) -> bool {
        if let Some(mut raw) = self.raw_unless_forked()
            && let Some(raw) = raw.downcast_mut::<L>()
            && raw.acquire_fast()
        {
            self.note_hold(fiber());
            return true;
        }
        false
    }

    /// The same for `release`.
    #[inline(always)]
    pub fn release_fast<L: RawLock>(&self) -> bool {
        if let Some(mut raw) = self.raw_unless_forked()
            && let Some(raw) = raw.downcast_mut::<L>()
            && raw.release_fast()
        {
            self.state.set(HoldState::Idle);
            return true;
        }
        false
    }

    /// One attempt, and a wait only if that fails. False on timeout.
    #[inline(always)]
    fn lock(&self, mode: &LockMode, timeout: Option<Duration>) -> Result<bool> {
        if *mode == LockMode::Exclusive && self.with_raw(|raw, _| raw.acquire_fast()) {
            self.note_hold(host().fiber());
            return Ok(true);
        }
        if self.state.get() == HoldState::Held || self.is_waiting.get() {
            self.refuse_reentry()?;
        }
        Ok(self.attempt(mode, WaitMode::Try)? || self.acquire_slow(mode, timeout)?)
    }

    #[inline(always)]
    fn attempt(&self, mode: &LockMode, wait_mode: WaitMode) -> Result<bool> {
        let taken = self.with_raw(|raw, spec| {
            self.expires.set(spec.ttl.is_some());
            raw.try_acquire(spec, mode, wait_mode)
        })?;
        if taken {
            self.note_hold(host().fiber());
        }
        Ok(taken)
    }

    #[inline(always)]
    fn note_hold(&self, fiber: FiberId) {
        self.fiber.set(fiber);
        self.state.set(HoldState::Held);
    }

    #[cold]
    fn acquire_slow(&self, mode: &LockMode, timeout: Option<Duration>) -> Result<bool> {
        if timeout == Some(Duration::ZERO) {
            return Ok(false);
        }
        let attempt = |wait_mode| Ok(self.attempt(mode, wait_mode)?.then_some(()));
        Ok(self.wait(*mode, timeout, attempt)?.is_some())
    }

    fn wait<T>(
        &self,
        mode: LockMode,
        timeout: Option<Duration>,
        attempt: impl FnMut(WaitMode) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut may_wait_on_itself = true;
        let sleep = |left: Duration| {
            if std::mem::take(&mut may_wait_on_itself) {
                deadlock::refuse_wait_on_itself(self, mode)?;
            }
            self.with_raw(|raw, _| raw.sleep(left.min(raw.longest_sleep())))
        };
        self.is_waiting.set(true);
        let outcome = wait::until_with_long_sleeps(Deadline::after(timeout), attempt, sleep);
        self.is_waiting.set(false);
        self.with_raw(|raw, spec| raw.cancel_wait(spec));
        outcome
    }

    #[cold]
    fn refuse_reentry(&self) -> Result<()> {
        self.refuse_second_wait()?;
        if self.is_held()? && self.state.get() == HoldState::Held {
            let message =
                format!("This object already holds the {}: it is not re-entrant", self.spec());
            return Err(Error::new(ErrorKind::Misuse, message));
        }
        // The back end ended the hold, but the raw lock may still keep resources for it.
        self.release_taken(ReleaseKind::Normal).map(drop)
    }

    fn refuse_second_wait(&self) -> Result<()> {
        if !self.is_waiting.get() {
            return Ok(());
        }
        let message = format!("This object is already waiting for the {}", self.spec());
        Err(Error::new(ErrorKind::Misuse, message))
    }

    #[inline(never)]
    pub fn release(&self) -> Result<bool> {
        Ok(self.release_taken(ReleaseKind::Normal)?
            || self.spec().detached && self.release_by_owner()?)
    }

    fn release_by_owner(&self) -> Result<bool> {
        self.with_raw(|raw, spec| {
            self.support.grant(Capability::Detached, raw.detachable())?.release_by_owner(spec)
        })
    }

    /// Restarts the expiry. `None` removes it.
    pub fn refresh(&self, ttl: Option<Duration>) -> Result<bool> {
        let stands = self.with_raw(|raw, spec| match raw.expiring() {
            None if ttl.is_none() => Ok(raw.held_mode(spec)?.is_some()),
            expiring => self.support.grant(Capability::Ttl, expiring)?.refresh(spec, ttl),
        })?;
        self.expires.set(ttl.is_some());
        Ok(stands)
    }

    pub fn is_held(&self) -> Result<bool> {
        Ok(self.with_raw(|raw, spec| raw.held_mode(spec))?.is_some())
    }

    pub fn holders(&self) -> Result<Vec<Holder>> {
        self.with_raw(|raw, spec| raw.holders(spec))
    }

    pub fn available(&self, limit: u32) -> Result<u32> {
        self.with_raw(|raw, spec| raw.available(spec, limit))
    }

    fn is_on_same_name_as(&self, other: &Self) -> bool {
        (self.spec().kind, &self.spec().name) == (other.spec().kind, &other.spec().name)
            && *self.namespace() == *other.namespace()
    }

    #[cold]
    fn timed_out(&self) -> Error {
        let holders = self.holders().unwrap_or_default();
        let mut message = format!("Timed out waiting for the {}", self.spec());
        for (position, holder) in holders.iter().take(HOLDERS_IN_A_MESSAGE).enumerate() {
            message += &format!(", {} {holder}", if position == 0 { "held by" } else { "and" });
        }
        if holders.len() > HOLDERS_IN_A_MESSAGE {
            message += &format!(", and {} more", holders.len() - HOLDERS_IN_A_MESSAGE);
        }
        Error::new(ErrorKind::Timeout, message)
    }

    #[cold]
    fn lost(&self) -> Error {
        let why = match self.state.get() {
            HoldState::Idle => "it has not acquired it, or has released it",
            HoldState::Held | HoldState::Lost => {
                "the hold expired, was forced, or was lost by the back end"
            }
        };
        Error::new(ErrorKind::Lost, format!("This object does not hold the {}: {why}", self.spec()))
    }

    /// `None` in a forked child, until `with_raw` has run there.
    #[inline(always)]
    fn raw_unless_forked(&self) -> Option<RefMut<'_, TaggedBox<dyn RawLock>>> {
        if !self.epoch.get().is_current() {
            return None;
        }
        Some(RefMut::map(self.inner.try_borrow_mut().ok()?, |inner| &mut inner.raw))
    }

    /// Every other use of the raw lock starts here, so that a forked child never acts on its parent's hold.
    #[inline(always)]
    fn with_raw<T>(&self, step: impl FnOnce(&mut dyn RawLock, &LockSpec) -> T) -> T {
        if !self.epoch.get().is_current() {
            self.disown();
        }
        let Inner { spec, raw } = &mut *self.inner.borrow_mut();
        step(&mut **raw, spec)
    }

    #[cold]
    fn disown(&self) {
        self.epoch.set(Epoch::current());
        self.inner.borrow_mut().raw.disown();
        if self.state.get() == HoldState::Held {
            self.state.set(HoldState::Lost);
        }
    }

    /// Releases only a hold that this very object took in this process.
    #[inline(always)]
    fn release_taken(&self, kind: ReleaseKind) -> Result<bool> {
        self.with_raw(|raw, spec| {
            if self.state.get() != HoldState::Held {
                return Ok(false);
            }
            self.state.set(HoldState::Lost);
            let stood =
                kind == ReleaseKind::Normal && raw.release_fast() || raw.release(spec, kind)?;
            if stood {
                self.state.set(HoldState::Idle);
            }
            Ok(stood)
        })
    }

    /// Ends a wait or a bound hold, because the object or its request is over.
    #[inline(always)]
    pub fn close(&self) {
        if self.is_waiting.get() || self.state.get() == HoldState::Held {
            self.release_on_close();
        }
    }

    fn release_on_close(&self) {
        if self.is_waiting.take() {
            self.with_raw(|raw, spec| raw.cancel_wait(spec));
        }
        if !self.spec().detached || self.is_scoped.get() {
            let kind =
                if host().has_crashed() { ReleaseKind::Abandoned } else { ReleaseKind::Normal };
            if let Err(error) = self.release_taken(kind) {
                host().log(&format!("the {} was not released: {error}", self.spec()));
            }
        }
    }
}

impl RequestScoped for LockHandle {
    fn order(&self) -> CleanupOrder {
        CleanupOrder::Locks
    }

    fn holder(&self) -> Option<FiberId> {
        let is_in_a_call = self.is_scoped.get() || self.is_waiting.get();
        let is_bound = self.inner.try_borrow().is_ok_and(|inner| !inner.spec.detached);
        (self.state.get() == HoldState::Held && is_bound && !is_in_a_call).then(|| self.fiber.get())
    }

    fn end_request(&self) {
        if self.inner.try_borrow_mut().is_ok() {
            self.close();
        }
    }
}

impl Drop for LockHandle {
    fn drop(&mut self) {
        self.close();
    }
}
