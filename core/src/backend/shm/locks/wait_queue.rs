//! The waiters of one slot: a queue by age, with barging and eventual fairness as in parking_lot.
//!
//! There is no list. Each waiter has a record with the time at which it began, and the oldest puts
//! its own in `first_waiter`. The first waiter sleeps on `wake_seq`, a futex that a release
//! increments, and watches for the holders' deaths. The others sleep on `queue_seq` and check
//! seldom: one of them is woken each time the first waiter leaves. Newcomers may barge, which is
//! fast, until the first waiter has lost to them for a while and *reserves* the slot.
//!
//! None of this decides who holds the lock. So a waiter may die or stop anywhere in here, and the
//! worst that follows is a delay: its heartbeat lapses, and the next waiter becomes the first.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::death_watch::DeathWatch;
use super::pool::RecordPool;
use super::record::{RecordInit, RecordRef, RecordSnapshot, Role};
use super::slot::{LockSlot, SlotRef};
use super::storage::{LockStorage, PoolKind};
use crate::Result;
use crate::backend::shm::segment::WaitKey;
use crate::os::clock::Moment;
use crate::os::shared::fence;

/// In `first_waiter`, above the record.
const RESERVED: u64 = 1 << 63;

/// How long the first waiter lets newcomers barge.
const BARGING: Duration = Duration::from_micros(500);
/// When the first waiter starts its [`DeathWatch`]. Most waits are over sooner, and start no thread.
const WATCH_AFTER: Duration = Duration::from_millis(2);
/// How often it looks for what wakes nobody, such as an expiry. More often costs over 1% of a core.
const LIVENESS_INTERVAL: Duration = Duration::from_millis(10);
/// A waiter whose last heartbeat is older than this is stopped or busy elsewhere, and is passed over.
const FIRST_WAITER_TIMEOUT: Duration = Duration::from_millis(100);
const OTHER_WAITER_TIMEOUT: Duration = Duration::from_millis(500);

/// A waiter's private state.
pub struct Waiter {
    pub at: RecordRef,
    pub slot: SlotRef,
    pub role: Role,
    pub since: Moment,
    /// Set when keeping to the queue's order could deadlock.
    pub may_barge: bool,
    first_since: Option<Moment>,
    futex: SleepOn,
    deaths: DeathWatch,
}

/// With the value that the futex had before the last attempt.
#[derive(Clone, Copy)]
enum SleepOn {
    WakeSeq(WaitKey),
    QueueSeq(u32),
}

#[derive(Clone, Copy)]
pub struct WaitQueue<'a> {
    storage: &'a LockStorage,
    slot: &'a LockSlot,
}

impl<'a> WaitQueue<'a> {
    #[inline(always)]
    pub fn new(storage: &'a LockStorage, slot: &'a LockSlot) -> Self {
        Self { storage, slot }
    }

    pub fn join(self, pool: RecordPool, init: &RecordInit) -> Result<Waiter> {
        let index = pool.allocate(PoolKind::Bound)?;
        let init = RecordInit { ttl: Some(OTHER_WAITER_TIMEOUT), ..*init };
        Ok(Waiter {
            at: self.storage.record(index)?.fill(index, &init),
            slot: init.slot,
            role: init.role,
            since: init.since,
            may_barge: false,
            first_since: None,
            futex: SleepOn::QueueSeq(0),
            deaths: DeathWatch::default(),
        })
    }

    pub fn leave(self, pool: RecordPool, waiter: Waiter) -> Result<()> {
        let first = self.slot.first_waiter.load(SeqCst);
        // A waiter that was woken to become the first, and leaves instead, wakes another.
        if first == 0 || first & !RESERVED == waiter.at.0 {
            self.remove_first(first);
        }
        let record = self.storage.record(waiter.at.index())?;
        record.end(waiter.at);
        pool.free(PoolKind::Bound, waiter.at.index(), record);
        Ok(())
    }

    /// Deadlock detection passes over a waiter that is not blocked.
    #[cold]
    pub fn set_blocked(self, waiter: &Waiter, is_blocked: bool) -> Result<()> {
        let role =
            if is_blocked { waiter.role } else { waiter.role.kind().with(Role::WAITER, true) };
        self.storage.record(waiter.at.index())?.set_role(waiter.at, role);
        Ok(())
    }

    /// Comes before each attempt, so that a release after the attempt ends the sleep that follows.
    pub fn prepare_to_sleep(self, waiter: &mut Waiter) -> Result<()> {
        let record = self.storage.record(waiter.at.index())?;
        waiter.futex = SleepOn::QueueSeq(self.slot.queue_seq.load(SeqCst));
        // An upgrade goes before everyone, since they all wait for its shared hold.
        if waiter.role.kind() == Role::UPGRADE || self.try_become_first(waiter)? {
            record.heartbeat(waiter.at, FIRST_WAITER_TIMEOUT);
            waiter.futex = SleepOn::WakeSeq(self.slot.wake_seq.prepare_wait());
            fence(SeqCst);
        } else {
            record.heartbeat(waiter.at, OTHER_WAITER_TIMEOUT);
        }
        Ok(())
    }

    pub fn sleep(self, waiter: &mut Waiter, at_most: Duration) -> Result<()> {
        match waiter.futex {
            SleepOn::WakeSeq(value) => {
                let has_yet_to_reserve = self.slot.first_waiter.load(Relaxed) == waiter.at.0;
                let watch_at = waiter.first_since.unwrap_or(waiter.since) + WATCH_AFTER;
                let mut limit = watch_at.since(Moment::now());
                if has_yet_to_reserve {
                    limit = BARGING;
                } else if limit.is_zero() {
                    waiter.deaths.update(self.storage, waiter.slot.index)?;
                    limit = LIVENESS_INTERVAL;
                }
                if !waiter.deaths.has_fired() {
                    self.slot.wake_seq.wait(value, at_most.min(limit));
                }
            }
            SleepOn::QueueSeq(value) => {
                waiter.deaths = DeathWatch::default();
                self.slot.queue_seq.sleep_while(value, at_most);
            }
        }
        Ok(())
    }

    /// Wakes the first waiter. Call it after whatever may have made room.
    #[inline]
    pub fn notify(self) {
        if self.slot.wake_seq.has_waiters() {
            self.wake_first();
        }
    }

    #[inline]
    pub fn is_reserved(self) -> bool {
        self.slot.first_waiter.load(Relaxed) & RESERVED != 0
    }

    pub fn has_first_waiter(self) -> Result<bool> {
        Ok(self.live_waiter(self.slot.first_waiter.load(SeqCst))?.is_some())
    }

    /// Whether the slot is reserved for a waiter other than `me`.
    pub fn is_reserved_for_another(self, me: Option<&Waiter>) -> Result<bool> {
        let first = self.slot.first_waiter.load(Relaxed);
        let may_go = |me: &Waiter| me.may_barge || me.at.0 == first & !RESERVED;
        if first & RESERVED == 0 || me.is_some_and(may_go) {
            return Ok(false);
        }
        let is_live = self.live_waiter(first)?.is_some();
        if !is_live {
            self.remove_first(first);
        }
        Ok(is_live)
    }

    fn try_become_first(self, waiter: &mut Waiter) -> Result<bool> {
        let mut first = self.slot.first_waiter.load(SeqCst);
        while first & !RESERVED != waiter.at.0 {
            let other = self.live_waiter(first)?;
            if other.is_some_and(|other| (other.since, other.at) < (waiter.since, waiter.at)) {
                waiter.first_since = None;
                return Ok(false);
            }
            // A displaced waiter's reservation is kept, or the barging would start anew.
            let reserved = if other.is_some() { first & RESERVED } else { 0 };
            self.slot.first_waiter.cas(first, waiter.at.0 | reserved);
            first = self.slot.first_waiter.load(SeqCst);
        }
        let now = Moment::now();
        if first & RESERVED == 0 && now.since(*waiter.first_since.get_or_insert(now)) >= BARGING {
            self.slot.first_waiter.cas(first, first | RESERVED);
        }
        Ok(true)
    }

    /// The waiter in a `first_waiter` word, unless it has left, died or missed its heartbeat, or
    /// waits for a name that the slot no longer has.
    fn live_waiter(self, first: u64) -> Result<Option<RecordSnapshot>> {
        if first == 0 {
            return Ok(None);
        }
        let at = RecordRef(first & RecordRef::MASK);
        let waiter = self.storage.record(at.index())?.snapshot(at).filter(|waiter| {
            waiter.has_heartbeat() && waiter.slot.incarnation == self.slot.incarnation.load(SeqCst)
        });
        match waiter {
            Some(waiter) if self.storage.segment.is_alive(waiter.process)? => Ok(Some(waiter)),
            _ => Ok(None),
        }
    }

    #[cold]
    fn wake_first(self) {
        if self.slot.wake_seq.notify_all() == Some(0) {
            let first = self.slot.first_waiter.load(SeqCst);
            if first != 0 && matches!(self.live_waiter(first), Ok(None)) {
                self.remove_first(first);
            }
        }
    }

    fn remove_first(self, first: u64) {
        if self.slot.first_waiter.cas(first, 0) {
            self.slot.queue_seq.fetch_add(1);
            self.slot.queue_seq.wake_one();
        }
    }
}

/// The waiters of every slot, those of dead processes included.
pub fn all_waiters(storage: &LockStorage) -> Result<Vec<RecordSnapshot>> {
    let mut waiters = Vec::new();
    for found in storage.chunks(PoolKind::Bound)?.records() {
        let (index, record) = found?;
        waiters
            .extend(record.snapshot(record.latest(index)).filter(|it| it.role.has(Role::WAITER)));
    }
    Ok(waiters)
}
