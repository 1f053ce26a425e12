//! The one loop in which every primitive waits: attempts alternate with timed sleeps.
//!
//! Every sleep has a time limit. That heals a wake-up which a killed process never sent, and lets
//! signals through under `SA_RESTART`, where the kernel restarts an untimed wait.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crate::Result;
use crate::os::clock;
pub use crate::os::deadline::Deadline;
pub(crate) use crate::os::deadline::poll_until;
use crate::os::random;
use crate::os::shared::Word32;
use crate::runtime::host::host;

/// Bounds the harm of a lost wake-up, and of a signal that arrives just before a sleep.
pub const LONGEST_SLEEP: Duration = Duration::from_millis(100);
const FIRST_BACKOFF: Duration = Duration::from_micros(100);
const FIRST_YIELD: Duration = Duration::from_micros(500);
const LONGEST_YIELD: Duration = Duration::from_millis(10);

/// What the caller of an attempt does if it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitMode {
    Try,
    /// The thread sleeps, so nothing that it holds can be released meanwhile.
    Block,
    /// Other fibers run, and the back end's `sleep` is not called.
    Yield,
}

/// Alternates `attempt` and `sleep` until the first gives a value. `None` once the deadline has
/// passed and one more attempt has failed.
///
/// `sleep` may return early for any reason, and must when a signal arrives. The user's code runs
/// between the two: see [`crate::runtime::host::Host`].
pub fn until<T>(
    deadline: Deadline,
    attempt: impl FnMut(WaitMode) -> Result<Option<T>>,
    mut sleep: impl FnMut(Duration) -> Result<()>,
) -> Result<Option<T>> {
    until_with_long_sleeps(deadline, attempt, |left| sleep(LONGEST_SLEEP.min(left)))
}

/// As [`until`], but `sleep` is given all the time that is left. If it takes more than
/// [`LONGEST_SLEEP`] of that, it must see to signals and lost wake-ups by itself.
pub fn until_with_long_sleeps<T>(
    deadline: Deadline,
    mut attempt: impl FnMut(WaitMode) -> Result<Option<T>>,
    mut sleep: impl FnMut(Duration) -> Result<()>,
) -> Result<Option<T>> {
    let host = host();
    let mut next_yield = FIRST_YIELD;
    loop {
        let wait_mode = match () {
            () if deadline.has_passed() => WaitMode::Try,
            () if host.is_cooperative() => WaitMode::Yield,
            () => WaitMode::Block,
        };
        let outcome = attempt(wait_mode)?;
        if outcome.is_some() || wait_mode == WaitMode::Try {
            return Ok(outcome);
        }
        let remaining = deadline.remaining().unwrap_or(Duration::MAX);
        if wait_mode == WaitMode::Yield {
            host.yield_for(next_yield.min(remaining))?;
            next_yield = LONGEST_YIELD.min(next_yield * 2);
        } else if !host.has_interrupt() {
            sleep(remaining)?;
        }
        host.run_interrupts()?;
    }
}

/// Sleeps while a shared word is `expected`, and `other` is 0. However long `at_most` is, a signal that
/// came just before waits no longer than [`LONGEST_SLEEP`].
pub fn sleep_on(word: &Word32, expected: u32, other: Option<&Word32>, at_most: Duration) {
    let is_plain = other.is_none() && at_most <= LONGEST_SLEEP;
    if let Some(flag) = host().interrupt_word().filter(|_| !is_plain) {
        let clear = flag.load(SeqCst);
        if host().has_interrupt() || word.sleep_while_all(expected, (flag, clear), other, at_most) {
            return;
        }
    }
    word.sleep_while(expected, at_most.min(LONGEST_SLEEP));
}

/// A `sleep` for [`until`] where no event tells when to try again: exponential back-off with jitter.
pub fn backing_off() -> impl FnMut(Duration) -> Result<()> {
    let mut longest = FIRST_BACKOFF;
    move |at_most| {
        clock::nap(longest.min(at_most).mul_f64(random::fraction()));
        longest = LONGEST_SLEEP.min(longest * 2);
        Ok(())
    }
}
