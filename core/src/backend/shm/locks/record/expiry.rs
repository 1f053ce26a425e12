//! When a hold runs out. Finding it expired and refreshing it are each a compare-and-swap of
//! `expires`, so of two that race only one succeeds.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::{NONE, Record, RecordRef};
use crate::os::clock::Moment;

const EXPIRY_TAG_MASK: u64 = 0xffff;

impl Record {
    /// Once this has been true for anyone it stays true, whatever refresh was under way.
    #[inline]
    pub fn has_expired(&self, at: RecordRef) -> bool {
        self.expires.load(SeqCst) & NONE == 0 && self.has_run_out(at)
    }

    #[inline(never)]
    fn has_run_out(&self, at: RecordRef) -> bool {
        loop {
            let Some((expires, _)) = self.read(at, || self.expires.load(SeqCst)) else {
                return true;
            };
            if expires > Moment::now().0 {
                return false;
            }
            if self.expires.cas(expires, at.generation() & EXPIRY_TAG_MASK) {
                return true;
            }
        }
    }

    /// When the hold is over at the latest, unless it is refreshed. `None` when it does not expire.
    pub fn expires_by(&self, at: RecordRef) -> Option<Moment> {
        let expires = self.read(at, || self.expires.load(SeqCst)).map_or(0, |(expires, _)| expires);
        (expires & NONE == 0).then_some(Moment(expires))
    }

    /// False when the hold has ended or expired.
    pub fn refresh(&self, at: RecordRef, ttl: Option<Duration>) -> bool {
        loop {
            let Some((expires, _)) = self.read(at, || self.expires.load(SeqCst)) else {
                return false;
            };
            if expires <= Moment::now().0 {
                if self.has_run_out(at) {
                    return false;
                }
            } else if self.expires.cas(expires, expiry(at.generation(), ttl)) {
                return true;
            }
        }
    }

    /// For a hold that is being copied from version 1: its stored expiry, and what goes in `fence`.
    pub fn restore(&self, at: RecordRef, expires: Option<Moment>, fence: Option<u64>) {
        let tagged = |end: Moment| end.0 & !EXPIRY_TAG_MASK | at.generation() & EXPIRY_TAG_MASK;
        self.expires.store(expires.map_or(NONE | at.generation(), tagged), Relaxed);
        self.fence.store(fence.unwrap_or(NONE | at.generation()), Relaxed);
    }

    /// For a waiter's own record: shows that it is running, for `span` from now.
    pub fn heartbeat(&self, at: RecordRef, span: Duration) {
        self.expires.store(expiry(at.generation(), Some(span)), Relaxed);
    }
}

/// Rounded up, so that no hold expires early.
#[inline]
pub(super) fn expiry(generation: u64, ttl: Option<Duration>) -> u64 {
    match ttl {
        None => NONE | generation,
        Some(ttl) => rounded_end_of(ttl) + (generation & EXPIRY_TAG_MASK),
    }
}

#[inline(never)]
fn rounded_end_of(ttl: Duration) -> u64 {
    ((Moment::now() + ttl).0 | EXPIRY_TAG_MASK) + 1
}

/// No later than the moment that [`expiry`] rounded.
pub fn unrounded(expires: Moment) -> Moment {
    Moment((expires.0 & !EXPIRY_TAG_MASK).saturating_sub(EXPIRY_TAG_MASK + 1))
}
