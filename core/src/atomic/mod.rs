//! Atomic integers: what is the same on every back end.

mod raw;

use std::rc::Rc;
use std::time::Duration;

pub use raw::{AtomicProvider, RawAtomic, overflow};

use crate::name::Name;
use crate::os::tagged_box::TaggedBox;
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

/// The state of one atomic object.
pub struct Atomic {
    raw: TaggedBox<dyn RawAtomic>,
    name: Name,
}

impl Atomic {
    pub(crate) fn open(provider: Rc<dyn AtomicProvider>, name: Name, initial: i64) -> Result<Self> {
        Ok(Self { raw: TaggedBox::new(provider.raw_atomic(&name, initial)?), name })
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
        self.raw.add(amount).map_err(|error| self.explain(error, "Adding", amount, "to"))
    }

    /// The first step of `add`, with no virtual call: the host says which `RawAtomic` it expects.
    #[inline(always)]
    pub fn add_fast<A: RawAtomic>(&self, amount: i64) -> Option<Result<i64>> {
        self.raw.downcast_ref::<A>()?.add_fast(amount)
    }

    /// Gives the new value.
    #[inline]
    pub fn sub(&self, amount: i64) -> Result<i64> {
        self.raw.sub(amount).map_err(|error| self.explain(error, "Subtracting", amount, "from"))
    }

    #[inline]
    pub fn compare_and_set(&self, expected: i64, value: i64) -> Result<bool> {
        self.raw.compare_and_set(expected, value)
    }

    /// Sleeps while the value equals `current`. False on timeout.
    pub fn wait(&self, current: i64, timeout: Option<Duration>) -> Result<bool> {
        let (has_changed, mut is_watching) = (std::cell::Cell::new(false), false);
        let attempt = |mode| {
            if has_changed.get() || self.get()? != current {
                return Ok(Some(()));
            }
            // A sleep starts the watch for changes. A signal handler may run before the first real one.
            let starts =
                mode == wait::WaitMode::Block && !std::mem::replace(&mut is_watching, true);
            Ok((starts && self.raw.sleep(current, Duration::ZERO)?).then_some(()))
        };
        let sleep = |at_most| self.raw.sleep(current, at_most).map(|it| has_changed.set(it));
        let outcome = wait::until(Deadline::after(timeout), attempt, sleep);
        self.raw.stop_waiting();
        Ok(outcome?.is_some())
    }

    pub fn destroy(&self) -> Result<()> {
        self.raw.destroy()
    }

    #[cold]
    #[inline(never)]
    fn explain(&self, error: Error, verb: &str, amount: i64, preposition: &str) -> Error {
        if error.kind() != ErrorKind::Overflow {
            return error;
        }
        let message =
            format!("{verb} {amount} {preposition} the atomic {} would overflow", self.name);
        Error::new(ErrorKind::Overflow, message)
    }
}
