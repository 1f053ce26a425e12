//! The writers' lock inside a segment: a robust futex mutex that spins before it sleeps.
//!
//! The word names its holder. A waiter that finds the holder dead takes the latch over, and is told
//! that it has inherited a write that may be half done.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Segment;
use crate::os::clock::{self, Moment};
use crate::os::shared::{Word32, shared_struct};
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

const SLEEPERS: u32 = 1 << 31;
const ORPHANED: u32 = SLEEPERS;
/// Pauses before each look at the latch. A running holder is done sooner than a sleep could begin.
/// Each look takes the cache line from it, and one that is left alone gets many writes done.
const SPINS: [u32; 5] = [16, 32, 64, 128, 256];
/// How often a sleeper checks that the holder is alive.
const LIVENESS_INTERVAL: Duration = Duration::from_millis(2);
/// How long to wait before signal handlers and fibers may run. A holder that takes longer is not
/// merely preempted.
const UNINTERRUPTED_WAIT: Duration = Duration::from_millis(20);
/// Long enough for a sleeper to wake and take the latch.
const HEAD_START: Duration = Duration::from_micros(100);

shared_struct! {
    pub struct Latch: 4 bytes {
        /// | Value | Meaning |
        /// |---|---|
        /// | 0 | Free |
        /// | A process id | Held, and nobody sleeps on it |
        /// | A process id with `SLEEPERS` | Held, and the unlock must wake a sleeper |
        /// | `ORPHANED` | Free, but the last holder left a write to repair |
        word: Word32,
    }
}

pub struct LatchGuard<'a> {
    latch: &'a Latch,
    /// The previous holder died inside, so its write may be half done. Whoever does not repair it
    /// must end with [`Self::leave_unrepaired`].
    pub is_inherited: bool,
}

impl Latch {
    /// Behind a stopped holder this runs the user's code, as any wait does, and ends in a timeout.
    /// `None` when the segment stopped being current meanwhile: open it again. A guard does not
    /// prove the opposite, so look at the segment again under it.
    #[inline]
    pub fn lock(&self, segment: &Segment, timeout: Duration) -> Result<Option<LatchGuard<'_>>> {
        match self.try_lock(segment) {
            None => self.lock_contended(segment, timeout),
            guard => Ok(guard),
        }
    }

    /// `None` unless it is free.
    #[inline]
    pub fn try_lock(&self, segment: &Segment) -> Option<LatchGuard<'_>> {
        self.word.cas(0, segment.me()).then(|| LatchGuard { latch: self, is_inherited: false })
    }

    #[cold]
    fn lock_contended(
        &self,
        segment: &Segment,
        timeout: Duration,
    ) -> Result<Option<LatchGuard<'_>>> {
        let deadline = Deadline::after(Some(timeout));
        if let Some(guard) = self.lock_quietly(segment, UNINTERRUPTED_WAIT.min(timeout))? {
            return Ok(Some(guard));
        }
        let attempt = |_| match segment.is_current(Moment::roughly()) {
            true => Ok(self.try_lock_or_inherit(segment)?.map(Some)),
            false => Ok(Some(None)),
        };
        let sleep = |at_most| {
            self.sleep(at_most);
            Ok(())
        };
        wait::until(deadline, attempt, sleep)?.ok_or_else(|| timed_out(segment))
    }

    /// Runs none of the user's code, so the caller may hold other latches. `None` on timeout.
    pub fn lock_quietly(
        &self,
        segment: &Segment,
        timeout: Duration,
    ) -> Result<Option<LatchGuard<'_>>> {
        for pauses in SPINS {
            (0..pauses).for_each(|_| std::hint::spin_loop());
            if self.word.load(Relaxed) == 0 && self.word.cas(0, segment.me()) {
                return Ok(Some(LatchGuard { latch: self, is_inherited: false }));
            }
        }
        let deadline = Deadline::after(Some(timeout));
        loop {
            let guard = self.try_lock_or_inherit(segment)?;
            if guard.is_some() || deadline.has_passed() {
                return Ok(guard);
            }
            self.sleep(LIVENESS_INTERVAL);
        }
    }

    /// Takes a latch that is free or whose holder is dead. Others may be asleep on it, so this sets
    /// `SLEEPERS`, and the unlock wakes the next.
    fn try_lock_or_inherit(&self, segment: &Segment) -> Result<Option<LatchGuard<'_>>> {
        let word = self.word.load(Relaxed);
        let holder = word & !SLEEPERS;
        // No user's code runs under a latch, so one in this process's name was left by damage.
        let is_free = holder == 0 || holder == segment.me() || !segment.is_alive(holder)?;
        let won = is_free && self.word.cas(word, segment.me() | SLEEPERS);
        Ok(won.then(|| LatchGuard { latch: self, is_inherited: word != 0 }))
    }

    #[inline]
    fn unlock(&self, left: u32) {
        if self.word.swap(left) & SLEEPERS != 0 {
            self.word.wake_one();
        }
    }

    fn sleep(&self, at_most: Duration) {
        let word = self.word.load(Relaxed);
        if word != 0 && self.word.cas(word, word | SLEEPERS) {
            self.word.sleep_while(word | SLEEPERS, LIVENESS_INTERVAL.min(at_most));
        }
    }
}

impl LatchGuard<'_> {
    /// Unlocks between two steps of a long job, which would otherwise be back before a sleeper woke.
    #[cold]
    pub fn give_way(self) {
        let is_wanted = self.latch.word.load(Relaxed) & SLEEPERS != 0;
        drop(self);
        if is_wanted {
            clock::nap(HEAD_START);
        }
    }

    /// Unlocks, and has the next holder inherit the half-done write that this one could not repair.
    #[cold]
    pub fn leave_unrepaired(self) {
        std::mem::ManuallyDrop::new(self).latch.unlock(ORPHANED);
    }
}

impl Drop for LatchGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.latch.unlock(if std::thread::panicking() { ORPHANED } else { 0 });
    }
}

#[cold]
pub fn timed_out(segment: &Segment) -> Error {
    let path = segment.path();
    let message = format!(
        "Timed out behind a process that is stopped while writing to {path:?}. Nothing was changed"
    );
    Error::new(ErrorKind::Timeout, message)
}
