//! What a back end implements for atomic integers.

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use crate::name::Name;
use crate::{Error, ErrorKind, Result};

/// [`super::Atomic`] says what was added to what.
#[cold]
pub fn overflow() -> Error {
    Error::new(ErrorKind::Overflow, "The sum would overflow")
}

pub trait AtomicProvider {
    /// Creates the integer if it does not exist.
    fn raw_atomic(self: Rc<Self>, name: &Name, initial: i64) -> Result<Box<dyn RawAtomic>>;
}

/// The back end's side of one atomic object. Whenever the integer does not exist, at the start or
/// after a `destroy`, it is created with this object's initial value. A change wakes sleepers.
pub trait RawAtomic: Any {
    fn get(&self) -> Result<i64>;

    /// Gives the old value.
    fn exchange(&self, value: i64) -> Result<i64>;

    /// Gives the new value. [`overflow`], with nothing changed, when that would not fit.
    fn add(&self, amount: i64) -> Result<i64>;

    /// A shortcut that calls nothing in the host. `None`, with nothing changed, leaves it to `add`.
    fn add_fast(&self, _amount: i64) -> Option<Result<i64>> {
        None
    }

    /// As `add`, which cannot stand in for it: `i64::MIN` has no negative.
    fn sub(&self, amount: i64) -> Result<i64>;

    fn compare_and_set(&self, expected: i64, value: i64) -> Result<bool>;

    /// Sleeps while the value is `current`. May return early, and must on a signal.
    /// True when the value was seen to differ, even if it has been changed back since.
    fn sleep(&self, current: i64, at_most: Duration) -> Result<bool>;

    /// Called after every wait, whatever came of it.
    fn stop_waiting(&self) {}

    fn destroy(&self) -> Result<()>;
}
