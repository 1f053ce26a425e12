//! Atomic integers: what is the same on every back end, and what a back end supplies.

use std::rc::Rc;
use std::time::Duration;

use crate::backend::Backend;
use crate::name::Name;
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

/// One object's side of a back end. Whenever the integer does not exist, at the start or after a
/// `destroy`, it is created with this object's initial value. A write that changes it wakes sleepers.
pub trait RawAtomic {
    fn get(&self) -> Result<i64>;

    /// Gives the old value.
    fn exchange(&self, value: i64) -> Result<i64>;

    /// Gives the new value. `None`, with nothing changed, when that would overflow.
    fn add(&self, amount: i64) -> Result<Option<i64>>;

    /// As `add`, which cannot stand in for it: `i64::MIN` has no negative.
    fn sub(&self, amount: i64) -> Result<Option<i64>>;

    fn compare_and_set(&self, expected: i64, value: i64) -> Result<bool>;

    /// Sleeps while the value is `current`. May return early, and must on a signal.
    /// True when the value was seen to differ, even if it has been changed back since.
    fn sleep(&self, current: i64, at_most: Duration) -> Result<bool>;

    /// Called after every wait, whatever came of it.
    fn stop_waiting(&self) {}

    fn destroy(&self) -> Result<()>;
}

/// The state of one atomic object.
pub struct Atomic {
    raw: Box<dyn RawAtomic>,
    name: Name,
}

impl Atomic {
    pub fn open(backend: Rc<Backend>, name: Name, initial: i64) -> Result<Self> {
        Ok(Self { raw: backend.atomic(&name, initial)?, name })
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    #[inline]
    pub fn get(&self) -> Result<i64> {
        self.raw.get()
    }

    #[inline]
    pub fn set(&self, value: i64) -> Result<()> {
        self.exchange(value).map(drop)
    }

    /// Gives the old value.
    #[inline]
    pub fn exchange(&self, value: i64) -> Result<i64> {
        self.raw.exchange(value)
    }

    /// Gives the new value.
    #[inline]
    pub fn add(&self, amount: i64) -> Result<i64> {
        self.raw.add(amount)?.ok_or_else(|| self.overflow("Adding", amount, "to"))
    }

    /// Gives the new value.
    #[inline]
    pub fn sub(&self, amount: i64) -> Result<i64> {
        self.raw.sub(amount)?.ok_or_else(|| self.overflow("Subtracting", amount, "from"))
    }

    #[inline]
    pub fn compare_and_set(&self, expected: i64, value: i64) -> Result<bool> {
        self.raw.compare_and_set(expected, value)
    }

    /// Sleeps while the value equals `current`. False on timeout.
    pub fn wait(&self, current: i64, timeout: Option<Duration>) -> Result<bool> {
        let has_changed = std::cell::Cell::new(false);
        let attempt = |_| Ok((has_changed.get() || self.get()? != current).then_some(()));
        let sleep = |at_most| self.raw.sleep(current, at_most).map(|it| has_changed.set(it));
        let outcome = wait::until(Deadline::after(timeout), attempt, sleep);
        self.raw.stop_waiting();
        Ok(outcome?.is_some())
    }

    pub fn destroy(&self) -> Result<()> {
        self.raw.destroy()
    }

    #[cold]
    fn overflow(&self, verb: &str, amount: i64, preposition: &str) -> Error {
        let message =
            format!("{verb} {amount} {preposition} the atomic {} would overflow", self.name);
        Error::new(ErrorKind::Overflow, message)
    }
}
