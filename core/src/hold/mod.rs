//! Locks and semaphores: the life cycle of a hold, the same on every back end.

mod claim;
mod lock;
mod registry;
mod scope;
mod seat;

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;
use std::time::Duration;

pub use claim::{Claim, Holder, Kind, Mode};
pub use registry::{end_request, is_held_by_this_thread};
pub use scope::{Scoped, synchronized, synchronized_all};
pub use seat::{AdvancedSeat, Ending, Seat, Upgrade};

use crate::host::host;
use crate::os::fork::Epoch;
use crate::wait::{self, Deadline, Patience};
use crate::{Error, ErrorKind, Result};

const HOLDERS_IN_A_MESSAGE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    Idle,
    /// Taken and not given back, though the back end may have ended it.
    Held,
    /// Idle, because the last hold was found to have ended.
    Lost,
}

/// The state of one lock or semaphore object. Methods take `&self`, because signal handlers and
/// other fibers can call the object while it waits.
pub struct Hold {
    /// Never borrowed while the user's code runs.
    parts: RefCell<Parts>,
    phase: Cell<Phase>,
    is_waiting: Cell<bool>,
    /// Whether the present hold has an expiry.
    expires: Cell<bool>,
    /// Inside `synchronized`, even a detached hold ends with the request.
    is_scoped: Cell<bool>,
    epoch: Cell<Epoch>,
    registration: Cell<usize>,
}

struct Parts {
    claim: Claim,
    seat: Box<dyn Seat>,
}

impl Hold {
    pub fn new(claim: Claim, seat: impl Seat + 'static) -> Rc<Self> {
        let hold = Rc::new(Hold {
            parts: RefCell::new(Parts { claim, seat: Box::new(seat) }),
            phase: Cell::new(Phase::Idle),
            is_waiting: Cell::new(false),
            expires: Cell::new(false),
            is_scoped: Cell::new(false),
            epoch: Cell::new(Epoch::current()),
            registration: Cell::new(0),
        });
        hold.registration.set(registry::add(&hold));
        hold
    }

    /// Makes an object that was closed as good as a new one, which is cheaper. Gives the claim back
    /// where the back end cannot.
    #[inline(always)]
    pub fn reopen(&self, claim: Claim) -> Option<Claim> {
        if self.phase.get() == Phase::Held || !self.ask(|seat, _| seat.reassign(&claim)) {
            return Some(claim);
        }
        self.parts.borrow_mut().claim = claim;
        self.phase.set(Phase::Idle);
        self.is_scoped.set(false);
        None
    }

    #[inline]
    pub fn claim(&self) -> Ref<'_, Claim> {
        Ref::map(self.parts.borrow(), |parts| &parts.claim)
    }

    fn namespace(&self) -> Ref<'_, str> {
        Ref::map(self.parts.borrow(), |parts| parts.seat.namespace())
    }

    #[inline(always)]
    pub fn acquire(&self, mode: Mode, timeout: Option<Duration>) -> Result<()> {
        if self.take(&mode, timeout)? { Ok(()) } else { Err(self.timed_out()) }
    }

    #[inline(always)]
    pub fn try_acquire(&self, mode: Mode, timeout: Option<Duration>) -> Result<bool> {
        match self.take(&mode, timeout) {
            Err(error) if error.kind() == ErrorKind::Deadlock => Ok(false),
            outcome => outcome,
        }
    }

    #[inline(always)]
    fn take(&self, mode: &Mode, timeout: Option<Duration>) -> Result<bool> {
        if self.phase.get() == Phase::Held || self.is_waiting.get() {
            self.refuse_reentry()?;
        }
        Ok(self.attempt(mode, Patience::GivesUp)? || self.wait_to_take(mode, timeout)?)
    }

    #[inline(always)]
    fn attempt(&self, mode: &Mode, patience: Patience) -> Result<bool> {
        let taken = self.ask(|seat, claim| {
            self.expires.set(claim.ttl.is_some());
            seat.try_take(claim, mode, patience)
        })?;
        if taken {
            self.phase.set(Phase::Held);
        }
        Ok(taken)
    }

    #[cold]
    fn wait_to_take(&self, mode: &Mode, timeout: Option<Duration>) -> Result<bool> {
        if timeout == Some(Duration::ZERO) {
            return Ok(false);
        }
        let attempt = |patience| Ok(self.attempt(mode, patience)?.then_some(()));
        Ok(self.wait(*mode, timeout, attempt)?.is_some())
    }

    fn wait<T>(
        &self,
        mode: Mode,
        timeout: Option<Duration>,
        attempt: impl FnMut(Patience) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut may_wait_on_itself = true;
        let sleep = |at_most| {
            if std::mem::take(&mut may_wait_on_itself) {
                registry::refuse_wait_on_itself(self, mode)?;
            }
            self.ask(|seat, _| seat.sleep(at_most))
        };
        self.is_waiting.set(true);
        let outcome = wait::until(Deadline::after(timeout), attempt, sleep);
        self.is_waiting.set(false);
        self.ask(|seat, claim| seat.leave_line(claim));
        outcome
    }

    #[cold]
    fn refuse_reentry(&self) -> Result<()> {
        self.refuse_second_wait()?;
        if self.is_held()? && self.phase.get() == Phase::Held {
            let message =
                format!("This object already holds the {}: it is not re-entrant", self.claim());
            return Err(Error::new(ErrorKind::Misuse, message));
        }
        // The back end ended the hold, but the seat may still keep resources for it.
        self.release_taken(Ending::Orderly).map(drop)
    }

    fn refuse_second_wait(&self) -> Result<()> {
        if !self.is_waiting.get() {
            return Ok(());
        }
        let message = format!("This object is already waiting for the {}", self.claim());
        Err(Error::new(ErrorKind::Misuse, message))
    }

    #[inline(always)]
    pub fn release(&self) -> Result<bool> {
        Ok(self.release_taken(Ending::Orderly)?
            || self.claim().detached && self.ask(|seat, claim| seat.release_by_owner(claim))?)
    }

    /// Restarts the expiry. `None` removes it.
    pub fn refresh(&self, ttl: Option<Duration>) -> Result<bool> {
        let stands = self.ask(|seat, claim| seat.refresh(claim, ttl))?;
        self.expires.set(ttl.is_some());
        Ok(stands)
    }

    pub fn is_held(&self) -> Result<bool> {
        Ok(self.ask(|seat, claim| seat.held_mode(claim))?.is_some())
    }

    pub fn holders(&self) -> Result<Vec<Holder>> {
        self.ask(|seat, claim| seat.holders(claim))
    }

    pub fn available(&self, limit: u32) -> Result<u32> {
        self.ask(|seat, claim| seat.available(claim, limit))
    }

    fn is_on_same_name_as(&self, other: &Self) -> bool {
        (self.claim().kind, &self.claim().name) == (other.claim().kind, &other.claim().name)
            && *self.namespace() == *other.namespace()
    }

    #[cold]
    fn timed_out(&self) -> Error {
        let holders = self.holders().unwrap_or_default();
        let mut message = format!("Timed out waiting for the {}", self.claim());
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
        let why = match self.phase.get() {
            Phase::Idle => "it has not acquired it, or has released it",
            Phase::Held | Phase::Lost => {
                "the hold expired, was forced, or was lost by the back end"
            }
        };
        Error::new(
            ErrorKind::Lost,
            format!("This object does not hold the {}: {why}", self.claim()),
        )
    }

    /// Every use of the seat starts here, so that a forked child never acts on its parent's hold.
    #[inline(always)]
    fn ask<T>(&self, question: impl FnOnce(&mut dyn Seat, &Claim) -> T) -> T {
        if !self.epoch.get().is_current() {
            self.disown();
        }
        let Parts { claim, seat } = &mut *self.parts.borrow_mut();
        question(&mut **seat, claim)
    }

    #[cold]
    fn disown(&self) {
        self.epoch.set(Epoch::current());
        self.parts.borrow_mut().seat.disown();
        if self.phase.get() == Phase::Held {
            self.phase.set(Phase::Lost);
        }
    }

    /// Releases only a hold that this very object took in this process.
    #[inline(always)]
    fn release_taken(&self, ending: Ending) -> Result<bool> {
        self.ask(|seat, claim| {
            if self.phase.get() != Phase::Held {
                return Ok(false);
            }
            self.phase.set(Phase::Lost);
            let stood = seat.release(claim, ending)?;
            if stood {
                self.phase.set(Phase::Idle);
            }
            Ok(stood)
        })
    }

    /// The object or its request is over.
    #[inline(always)]
    pub fn close(&self) {
        if self.is_waiting.get() || self.phase.get() == Phase::Held {
            self.let_go();
        }
    }

    fn let_go(&self) {
        if self.is_waiting.take() {
            self.ask(|seat, claim| seat.leave_line(claim));
        }
        if !self.claim().detached || self.is_scoped.get() {
            let ending = if host().has_crashed() { Ending::Abandoned } else { Ending::Orderly };
            if let Err(error) = self.release_taken(ending) {
                host().log(&format!("the {} was not released: {error}", self.claim()));
            }
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        registry::remove(self.registration.get());
        self.close();
    }
}
