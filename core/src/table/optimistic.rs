//! Optimistic read-modify-write: read, compute, replace if unchanged, and start again after a conflict.
//!
//! Plain writes can overtake a slow computation every time. An update that keeps losing therefore
//! marks its intent, to which they yield for a moment. Not every back end has such marks, and the
//! computation may write the key itself, so the retries have an end.

use std::time::Duration;

use super::{Expiry, RawTable, Table};
use crate::name::Quoted;
use crate::os::clock::Moment;
use crate::runtime::host::CrashGuard;
use crate::runtime::wait::{self, Deadline};
use crate::sync::{LockMode, synchronized};
use crate::value::{self, Number};
use crate::{Error, ErrorKind, Result};

/// Tries that come at once, and before the timeout starts: so even a slow computation gets several.
const EAGER_TRIES: u32 = 4;
/// How many others that are as slow as itself an update waits for, beyond the timeout.
const TURNS_AWAITED: u32 = 100;
/// An intent lasts for twice the slowest try, and this much for a wait for the processor.
const INTENT_SLACK: Duration = Duration::from_millis(20);

/// To change a key. Its mark is cleared however an update ends.
pub struct Intent<'a>(&'a dyn RawTable, &'a [u8]);

impl Intent<'_> {
    /// As in [`super::ReadModifyWrite::mark_intent`].
    pub fn mark(&self, span: Duration) {
        self.0.mark_intent(self.1, span);
    }
}

impl Drop for Intent<'_> {
    fn drop(&mut self) {
        self.0.clear_intent(self.1);
    }
}

impl Table {
    /// Replaces a present value that `is_expected`, which may be asked again if others write
    /// meanwhile. Equal values need not be equal bytes: `0.0 === -0.0`. The expiry stays.
    pub fn compare_and_set(
        &self,
        key: &[u8],
        is_expected: impl FnMut(&[u8]) -> Result<bool>,
        value: &[u8],
    ) -> Result<bool> {
        self.compare_and(key, is_expected, |it| {
            self.raw.replace(key, Some(it), value, Expiry::Keep)
        })
    }

    /// The same, but deletes.
    pub fn compare_and_delete(
        &self,
        key: &[u8],
        is_expected: impl FnMut(&[u8]) -> Result<bool>,
    ) -> Result<bool> {
        self.compare_and(key, is_expected, |current| self.raw.delete_if_equal(key, current))
    }

    /// `change` gives false when the key no longer has the bytes that it is shown.
    fn compare_and(
        &self,
        key: &[u8],
        mut is_expected: impl FnMut(&[u8]) -> Result<bool>,
        change: impl Fn(&[u8]) -> Result<bool>,
    ) -> Result<bool> {
        let mut current = Vec::new();
        retry(key, self.timeout, || {
            if !(self.get(key, &mut current)? && is_expected(&current)?) {
                return Ok(Some(false));
            }
            Ok(change(&current)?.then_some(true))
        })
    }

    /// `change` gets the current value and an empty buffer for the next. It holds no lock at first, and
    /// runs again whenever another write came first.
    pub fn update<T>(
        &self,
        key: &[u8],
        expiry: Expiry,
        mut change: impl FnMut(Option<&[u8]>, &mut Vec<u8>) -> Result<T>,
    ) -> Result<T> {
        let (mut current, mut next) = (Vec::new(), Vec::new());
        let mut attempt = || {
            let found = self.get(key, &mut current)?.then_some(&current[..]);
            next.clear();
            let outcome = change(found, &mut next)?;
            Ok(self.raw.replace(key, found, &next, expiry)?.then_some(outcome))
        };
        match attempt()? {
            Some(outcome) => Ok(outcome),
            None => self.update_in_turn(key, &mut attempt),
        }
    }

    /// Updates that keep conflicting queue on a lock, so that they stop spoiling each other's work.
    /// Safety rests on `replace` alone, so one that cannot have the lock goes on without it.
    #[cold]
    fn update_in_turn<T>(
        &self,
        key: &[u8],
        attempt: &mut dyn FnMut() -> Result<Option<T>>,
    ) -> Result<T> {
        let start = Moment::now();
        for _ in 0..EAGER_TRIES {
            if let Some(outcome) = attempt()? {
                return Ok(outcome);
            }
        }
        let (one_try, timeout) = (Moment::now().since(start) / EAGER_TRIES, self.timeout);
        // With a ttl, the lock is in no deadlock, and a holder that is stopped keeps nobody for long.
        let ttl = timeout + one_try * EAGER_TRIES;
        let longest_wait = timeout + one_try * TURNS_AWAITED;
        let mut was_admitted = false;
        let outcome = self.lock_for_key("update", key, Some(ttl)).and_then(|lock| {
            let _guard = CrashGuard(&lock);
            synchronized(&lock, LockMode::Exclusive, Some(longest_wait), || {
                was_admitted = true;
                self.insist(key, one_try, attempt)
            })
        });
        match outcome {
            Err(error) if !was_admitted && error.kind() != ErrorKind::Interrupted => {
                self.insist(key, one_try, attempt)
            }
            outcome => outcome.map(|scoped| scoped.value),
        }
    }

    pub fn intent<'a>(&'a self, key: &'a [u8]) -> Intent<'a> {
        Intent(&*self.raw, key)
    }

    /// The mark stays from one try to the next, so that only writes which were under way when it was
    /// set can spoil one.
    fn insist<T>(
        &self,
        key: &[u8],
        mut slowest: Duration,
        attempt: &mut dyn FnMut() -> Result<Option<T>>,
    ) -> Result<T> {
        let intent = self.intent(key);
        retry(key, self.timeout, || {
            let start = Moment::now();
            intent.mark(2 * slowest + INTENT_SLACK);
            attempt().inspect(|_| slowest = slowest.max(Moment::now().since(start)))
        })
    }
}

/// [`super::ReadModifyWrite::increment`] by reading and replacing, for up to `timeout`.
pub fn increment_by_replacing(
    raw: &impl RawTable,
    key: &[u8],
    by: Number,
    field: Option<&[u8]>,
    ttl: Option<Duration>,
    timeout: Duration,
) -> Result<Number> {
    let (mut current, mut next) = (Vec::new(), Vec::new());
    retry(key, timeout, || {
        let found = raw.get(key, &mut current)?.then_some(&current[..]);
        let sum = value::add(found, field, by, &mut next)?;
        let expiry = if found.is_some() { Expiry::Keep } else { Expiry::Restart(ttl) };
        Ok(raw.replace(key, found, &next, expiry)?.then_some(sum))
    })
}

/// Repeats `attempt`, which gives `None` after a conflict.
#[inline]
fn retry<T>(
    key: &[u8],
    timeout: Duration,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    for _ in 0..EAGER_TRIES {
        if let Some(outcome) = attempt()? {
            return Ok(outcome);
        }
    }
    let outcome = wait::until(Deadline::after(Some(timeout)), |_| attempt(), wait::backing_off())?;
    outcome.ok_or_else(|| {
        let message = format!(
            "Timed out changing the key {}: each time, another write came between reading and \
             replacing it. Nothing was changed. Have its writers share an RsLock, or raise the DSN's \
             timeout",
            Quoted(key)
        );
        Error::new(ErrorKind::Timeout, message)
    })
}
