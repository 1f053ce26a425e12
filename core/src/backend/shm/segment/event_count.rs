//! An event count on one futex word: a condition variable that needs no mutex.
//!
//! A waiter calls `prepare_wait`, checks its condition, and then calls `wait` with the key that it
//! got. A notification after `prepare_wait` changes the word, so the wait returns at once. With no
//! waiter, a notification costs one load.
//!
//! A notifier may die between its change and its wake-up, so every wait has a time limit.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crate::os::shared::{Waker, Word32, shared_struct};
use crate::runtime::wait;

const HAS_WAITERS: u32 = 1;
const ONE_EVENT: u32 = 2;

shared_struct! {
    pub struct EventCount: 4 bytes {
        /// | Bits | Meaning |
        /// |---|---|
        /// | 0 | Someone has prepared to wait since the last `notify_all` |
        /// | 1 to 31 | Counts notifications, and wraps |
        word: Word32,
    }
}

/// The word as a waiter saw it before it checked its condition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WaitKey(u32);

impl EventCount {
    pub fn prepare_wait(&self) -> WaitKey {
        WaitKey(self.word.fetch_or(HAS_WAITERS) | HAS_WAITERS)
    }

    /// May return early for any reason.
    pub fn wait(&self, key: WaitKey, at_most: Duration) {
        self.wait_beside(None, key, at_most);
    }

    /// As `wait`, and also asleep on `other`, a word that is 0.
    pub fn wait_beside(&self, other: Option<&Word32>, key: WaitKey, at_most: Duration) {
        wait::sleep_on(&self.word, key.0, other, at_most);
    }

    /// It is no notification: it reaches only those who are asleep already.
    pub fn waker(&self) -> Waker {
        self.word.waker()
    }

    /// Ask this first on a hot path: the notifications are not inlined.
    #[inline]
    pub fn has_waiters(&self) -> bool {
        self.word.load(SeqCst) & HAS_WAITERS != 0
    }

    /// For an event that only one waiter can use.
    #[cold]
    pub fn notify_one(&self) {
        self.word.fetch_add(ONE_EVENT);
        if !self.word.wake_one() {
            // Nobody is asleep, so clear the flag.
            self.notify_all();
        }
    }

    /// Gives how many were asleep. `None` when there was no waiter, or another notifier was first.
    #[cold]
    pub fn notify_all(&self) -> Option<usize> {
        loop {
            let word = self.word.load(SeqCst);
            if word & HAS_WAITERS == 0 {
                return None;
            }
            // Adding one clears the flag and carries into the count.
            if self.word.cas(word, word.wrapping_add(1)) {
                return Some(self.word.wake_all());
            }
        }
    }
}
