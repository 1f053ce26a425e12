//! Finding expired entries without looking at the others.
//!
//! The groups of buckets form a tree, laid out as a heap, and each has a [`Hint`] of the earliest
//! expiry in it and below it. A hint may be too early but never too late, so hints are lowered
//! from the root down before a write commits, and raised from the leaves up after a sweep.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::time::Duration;

use super::arena::{Arena, Checked};
use super::chain::Place;
use super::entry::Stored;
use super::layout::{GROUP, Hint, NEVER};
use super::writer::Writer;
use crate::os::clock::Moment;

const CHILDREN: u32 = 8;

/// Groups that are swept before other writers get their turn.
const SWEEPS_AT_A_TIME: u32 = 32;

/// The rough clock is never this far behind.
const CLOCK_LAG: Duration = Duration::from_millis(100);

#[inline]
pub fn expiry_after(ttl: Option<Duration>) -> u64 {
    ttl.map_or(NEVER, |ttl| (Moment::now() + ttl).0)
}

/// Reads the precise clock only for what is about to expire.
#[inline]
fn has_passed(expiry: u64, roughly_now: Moment) -> bool {
    expiry <= (roughly_now + CLOCK_LAG).0 && expiry <= Moment::now().0
}

impl Stored<'_> {
    #[inline]
    pub fn is_live(self, roughly_now: Moment) -> bool {
        !has_passed(self.expiry(), roughly_now)
    }
}

impl Arena {
    pub fn may_hold_expired(&self) -> Checked<bool> {
        let earliest = self.earliest_expiry()?;
        Ok(earliest != NEVER && has_passed(earliest, Moment::roughly()))
    }

    fn earliest_expiry(&self) -> Checked<u64> {
        Ok(if self.shape().buckets() == 0 { NEVER } else { self.hint(0)?.subtree.load(Relaxed) })
    }

    /// Removes all that had expired when this began. False behind a writer that is stopped or slow.
    pub fn sweep_all(&self) -> Checked<bool> {
        let began = Moment::now();
        while self.earliest_expiry()? <= began.0 {
            let Some(writer) = Writer::try_begin(self) else { return Ok(false) };
            for _ in 0..SWEEPS_AT_A_TIME {
                if !writer.sweep()? {
                    return Ok(true);
                }
            }
            writer.give_way();
        }
        Ok(true)
    }

    /// Call this before an entry with that expiry enters the bucket. Needs the latch.
    #[inline]
    pub fn expect_expiry(&self, bucket: u32, expiry: u64) -> Checked<()> {
        if expiry == NEVER {
            return Ok(());
        }
        let hint = self.hint(bucket / GROUP)?;
        if expiry < hint.own.load(Relaxed) {
            self.lower_subtree(bucket / GROUP, expiry)?;
            hint.own.store(expiry, Release);
        }
        Ok(())
    }

    fn lower_subtree(&self, group: u32, expiry: u64) -> Checked<()> {
        let hint = self.hint(group)?;
        if expiry < hint.subtree.load(Relaxed) {
            parent(group).map_or(Ok(()), |parent| self.lower_subtree(parent, expiry))?;
            hint.subtree.store(expiry, Release);
        }
        Ok(())
    }

    /// For a group that is about to get its first bucket. Needs the latch.
    pub fn reset_hint(&self, group: u32) -> Checked<()> {
        let hint = self.hint(group)?;
        hint.own.store(NEVER, Relaxed);
        hint.subtree.store(NEVER, Relaxed);
        Ok(())
    }

    /// The child with the earliest hint, and that hint.
    fn earliest_child(&self, group: u32) -> Checked<(u32, u64)> {
        let groups = self.shape().buckets().div_ceil(GROUP);
        let mut earliest = (group, NEVER);
        for child in up_to(group * CHILDREN + 1, CHILDREN, groups) {
            let expiry = self.hint(child)?.subtree.load(Relaxed);
            if expiry < earliest.1 {
                earliest = (child, expiry);
            }
        }
        Ok(earliest)
    }
}

impl Writer<'_> {
    /// Removes what has expired from the one group that is most overdue, which may be nothing.
    /// False when no group was due, so that no entry has expired.
    pub fn sweep(&self) -> Checked<bool> {
        let arena = self.arena;
        if !arena.may_hold_expired()? {
            return Ok(false);
        }
        let mut group = 0;
        loop {
            let (own, (child, below)) = (&arena.hint(group)?.own, arena.earliest_child(group)?);
            if own.load(Relaxed) <= below {
                own.store(self.sweep_group(group)?, Release);
                break;
            }
            group = child;
        }
        for group in std::iter::successors(Some(group), |&group| parent(group)) {
            let Hint { own, subtree } = arena.hint(group)?;
            subtree.store(own.load(Relaxed).min(arena.earliest_child(group)?.1), Release);
        }
        Ok(true)
    }

    /// Gives the earliest expiry that is left.
    fn sweep_group(&self, group: u32) -> Checked<u64> {
        let (arena, now) = (self.arena, Moment::now());
        let mut earliest = NEVER;
        for bucket in up_to(group * GROUP, GROUP, arena.shape().buckets()) {
            let mut place = Place::start(arena, bucket)?;
            while let Some(entry) = place.entry(arena)? {
                if entry.expiry() <= now.0 {
                    self.remove(&place, entry)?;
                } else {
                    earliest = earliest.min(entry.expiry());
                    place.pass(entry)?;
                }
            }
        }
        Ok(earliest)
    }
}

fn parent(group: u32) -> Option<u32> {
    Some(group.checked_sub(1)? / CHILDREN)
}

fn up_to(first: u32, count: u32, end: u32) -> Range<u32> {
    first..end.min(first + count)
}
