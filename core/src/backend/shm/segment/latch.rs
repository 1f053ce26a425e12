//! The writers' lock inside a segment: a robust futex mutex that spins before it sleeps.
//!
//! The word names its holder. A waiter that finds the holder dead takes the latch over, and with it a
//! write that may be half done.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Segment;
use crate::os::shared::{Word32, shared_struct};
use crate::runtime::wait::Deadline;
use crate::{Error, ErrorKind, Result};

const SLEEPERS: u32 = 1 << 31;
/// Pauses before each look at the latch. A running holder is done sooner than a sleep could begin.
/// Each look takes the cache line from it, and one that is left alone gets many writes done.
const SPINS: [u32; 5] = [16, 32, 64, 128, 256];
/// How often a sleeper checks that the holder is alive.
const LIVENESS_INTERVAL: Duration = Duration::from_millis(2);

shared_struct! {
    pub struct Latch: 4 bytes {
        /// | Value | Meaning |
        /// |---|---|
        /// | 0 | Free |
        /// | A process id | Held, and nobody sleeps on it |
        /// | A process id with `SLEEPERS` | Held, and the unlock must wake a sleeper |
        /// | `SLEEPERS` alone | Free. Only in files of version 1. |
        word: Word32,
    }
}

pub struct LatchGuard<'a> {
    latch: &'a Latch,
}

impl Latch {
    /// `None` unless it is free.
    #[inline]
    pub fn try_lock(&self, segment: &Segment) -> Option<LatchGuard<'_>> {
        self.word.cas(0, segment.me()).then(|| LatchGuard { latch: self })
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
                return Ok(Some(LatchGuard { latch: self }));
            }
        }
        let deadline = Deadline::after(Some(timeout));
        loop {
            let guard = self.try_lock_or_inherit(segment)?;
            if guard.is_some() || deadline.has_passed() {
                return Ok(guard);
            }
            self.sleep();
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
        Ok(won.then(|| LatchGuard { latch: self }))
    }

    fn sleep(&self) {
        let word = self.word.load(Relaxed);
        if word != 0 && self.word.cas(word, word | SLEEPERS) {
            self.word.sleep_while(word | SLEEPERS, LIVENESS_INTERVAL);
        }
    }
}

impl Drop for LatchGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.latch.word.swap(0) & SLEEPERS != 0 {
            self.latch.word.wake_one();
        }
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
