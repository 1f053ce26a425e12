//! One lock or semaphore object on shared memory: acquiring and releasing.
//!
//! A free lock is taken by the compare-and-swap in `fast.rs`, once `try_acquire` has found its slot.
//! Any other acquire goes through `acquire_slow` to the one in `grant`.

mod convert;
mod fast;
mod waiting;

use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use self::fast::FastPath;
use super::holders::Admission;
use super::index::NameHint;
use super::open::LockTables;
use super::record::{RecordInit, RecordRef, RecordSnapshot, Role};
use super::report::describe_holders;
use super::slot::{LockSlot, SlotHead, SlotRef};
use super::storage::PoolKind;
use super::table::LockTable;
use super::wait_queue::{WaitQueue, Waiter};
use crate::Result;
use crate::backend::shm::handover::{self, Hazard};
use crate::os::clock::Moment;
use crate::runtime::wait::WaitMode;
use crate::sync::{
    Detachable, Expiring, Holder, LockMode, LockSpec, LockStatus, RawLock, ReleaseKind,
};

pub struct ShmLock {
    tables: Rc<LockTables>,
    /// `None` while the namespace has no lock table. Only an acquire creates one.
    attached: Option<AttachedLock>,
    hazard: Hazard,
    was_abandoned: Option<bool>,
}

/// The object's state in one lock table.
struct AttachedLock {
    table: Rc<LockTable>,
    hint: NameHint,
    /// Where the name was last seen.
    slot: Option<SlotRef>,
    /// The hold that this object took, which may have ended since.
    hold: Option<HoldRef>,
    /// Dropped by a slow acquire, a refresh and a downgrade. So while it is there, the object is not
    /// waiting, and any hold is as the fast path granted it.
    fast: Option<FastPath>,
    /// What the hold found when it was granted.
    was_abandoned: Option<bool>,
    /// The second hold of an upgrade that is under way.
    upgrade: Option<HoldRef>,
    waiter: Option<Box<Waiter>>,
    next_deadlock_check: Moment,
}

#[derive(Clone, Copy)]
struct HoldRef {
    at: RecordRef,
    slot: u32,
    /// This process owns the record of a bound hold, and must free it.
    is_owned: bool,
}

impl ShmLock {
    #[inline]
    pub fn new(tables: Rc<LockTables>, spec: &LockSpec) -> Result<Self> {
        let attached = tables.existing()?.map(|table| AttachedLock::new(table, spec));
        Ok(Self { tables, attached, hazard: Hazard::new(spec), was_abandoned: Some(false) })
    }

    /// Starts each operation. `None` when there is no lock table.
    #[inline(always)]
    fn current(&mut self, spec: &LockSpec, now: Moment) -> Result<Option<&mut AttachedLock>> {
        if !self.attached.as_ref().is_some_and(|lock| lock.table.segment().is_current(now)) {
            self.reattach(spec)?;
        }
        Ok(self.attached.as_mut())
    }

    /// Moves to the namespace's present table, where this object holds nothing.
    #[cold]
    fn reattach(&mut self, spec: &LockSpec) -> Result<()> {
        // Processes that have not noticed yet may still wait in the old table. The hold is left
        // active for them, since its work may go on until the release.
        self.cancel_wait(spec);
        self.attached = None;
        self.attached = self.tables.existing()?.map(|table| AttachedLock::new(table, spec));
        Ok(())
    }

    #[cold]
    fn create_table(&mut self, spec: &LockSpec) -> Result<()> {
        let table = self.tables.existing_or_new()?;
        self.attached = Some(AttachedLock::new(table, spec));
        Ok(())
    }

    /// "The hold" of [`RawLock`], if it is live.
    fn live_hold(
        &mut self,
        spec: &LockSpec,
    ) -> Result<Option<(&mut AttachedLock, RecordSnapshot)>> {
        let Some(lock) = self.current(spec, Moment::roughly())? else { return Ok(None) };
        Ok(lock.live_hold(spec)?.map(|hold| (lock, hold)))
    }
}

impl AttachedLock {
    #[inline]
    fn new(table: Rc<LockTable>, spec: &LockSpec) -> Self {
        Self {
            hint: table.index().prepare(spec),
            table,
            slot: None,
            hold: None,
            fast: None,
            was_abandoned: Some(false),
            upgrade: None,
            waiter: None,
            next_deadlock_check: Moment::default(),
        }
    }

    #[inline(always)]
    fn locate(&mut self, spec: &LockSpec) -> Result<SlotRef> {
        match self.slot {
            Some(at) => Ok(at),
            None => Ok(*self.slot.insert(self.table.index().find_or_add(spec, self.hint)?)),
        }
    }

    #[inline(never)]
    fn acquire_slow(
        &mut self,
        spec: &LockSpec,
        mode: LockMode,
        wait_mode: WaitMode,
        now: Moment,
    ) -> Result<bool> {
        self.fast = None;
        loop {
            if wait_mode != WaitMode::Try {
                let slot = *self.slot.insert(self.table.index().find_or_add(spec, self.hint)?);
                self.enqueue(spec, Role::of(mode), mode, slot, wait_mode)?;
            }
            if let Some(is_granted) = self.try_grant(spec, mode, now)? {
                return Ok(is_granted);
            }
        }
    }

    /// `None` when another process got in the way.
    fn try_grant(&mut self, spec: &LockSpec, mode: LockMode, now: Moment) -> Result<Option<bool>> {
        let at = self.locate(spec)?;
        let table = &*self.table;
        let slot = table.storage.slot(at.index)?;
        let word = slot.head.load(SeqCst);
        let head = SlotHead::from_word(word);
        if !head.is_named() || slot.incarnation.load(SeqCst) != at.incarnation {
            self.slot = None;
            return Ok(None);
        }
        let (queue, waiter) = (WaitQueue::new(&table.storage, slot), self.waiter.as_deref());
        if queue.is_reserved_for_another(waiter)? {
            return Ok(Some(false));
        }
        let Some(admission) = table.holders().room_for(mode, at.index, head)? else {
            // Co-holders that changed while they were read may never have been that many at once.
            let is_certain = !matches!(head, SlotHead::Joined(_)) || slot.head() == head;
            return Ok(is_certain.then_some(false));
        };
        let abandonment = slot.abandonment();
        // A process that both held the lock and was blocked on it would look like part of a deadlock.
        waiter.map(|waiter| queue.set_blocked(waiter, false)).transpose()?;
        self.hold = grant(table, slot, word, admission, &RecordInit::of_hold(spec, mode, at, now))?;
        if self.hold.is_none() {
            waiter.map(|waiter| queue.set_blocked(waiter, true)).transpose()?;
            return Ok(None);
        }
        self.was_abandoned = abandonment.answer();
        if mode == LockMode::Exclusive && self.was_abandoned != Some(false) {
            slot.clear_abandonment(abandonment);
        }
        Ok(Some(true))
    }

    /// Of the hold that was just granted. Reading its record is cheaper than reading the clock.
    #[inline(always)]
    fn expiry(&self, spec: &LockSpec) -> Option<Moment> {
        let hold = spec.ttl.and(self.hold)?;
        self.table.storage.mapped_record(hold.at.index())?.expires_by(hold.at)
    }

    fn live_hold(&self, spec: &LockSpec) -> Result<Option<RecordSnapshot>> {
        if let Some(hold) = self.hold
            && let Some(hold) = self.table.storage.record(hold.at.index())?.snapshot(hold.at)
            && self.table.holders().is_live_or_reap(&hold)?
        {
            return Ok(Some(hold));
        }
        if spec.detached { self.hold_of_owner(spec) } else { Ok(None) }
    }

    /// A live detached hold with this name and owner.
    fn hold_of_owner(&self, spec: &LockSpec) -> Result<Option<RecordSnapshot>> {
        let table = &*self.table;
        let Some(slot) = table.index().find(spec, self.hint)? else { return Ok(None) };
        let owner = spec.owner.text();
        for hold in table.holders().live(slot)? {
            let holder = table.storage.record(hold.at.index())?.describe(&hold);
            if holder.is_some_and(|it| it.detached && it.owner.as_deref() == Some(&owner)) {
                return Ok(Some(hold));
            }
        }
        Ok(None)
    }

    /// False when the hold had ended or expired.
    #[inline(always)]
    fn release(&self, spec: &LockSpec, hold: HoldRef) -> Result<bool> {
        let was_live = end_hold(&self.table, hold)?;
        if spec.detached {
            // The release has committed, so a failure to tidy up is left for the next call to meet.
            let _ = self.table.index().evict_from_overflow(spec, self.hint);
        }
        Ok(was_live)
    }
}

/// Puts a new record in a head that is still `word`. `None` when the head has changed.
///
/// The compare-and-swap commits the acquire. A process that dies before it leaves a record that no
/// slot refers to, which the pool takes back.
#[inline(always)]
fn grant(
    table: &LockTable,
    slot: &LockSlot,
    word: u64,
    admission: Admission,
    init: &RecordInit,
) -> Result<Option<HoldRef>> {
    if admission == Admission::BesideOthers {
        table.holders().register_co_holder(init.slot.index, SlotHead::from_word(word))?;
    }
    let pool = PoolKind::of(init.role);
    let index = table.pool().allocate(pool)?;
    let record = table.storage.record(index)?;
    let at = record.fill(index, init);
    let head =
        if admission == Admission::Alone { SlotHead::Alone(at) } else { SlotHead::Joined(at) };
    if !slot.head.cas(word, head.word()) {
        record.end_own(at);
        table.pool().free(pool, index, record);
        return Ok(None);
    }
    let is_owned = !init.role.has(Role::DETACHED);
    if !is_owned {
        table.pool().disown(pool, index, record);
    }
    Ok(Some(HoldRef { at, slot: init.slot.index, is_owned }))
}

/// False when the hold had ended or expired.
///
/// The change of the record's state commits the release. The wake-up may be lost, to this process's
/// death or to a stale read of `wake_seq`: the first waiter then finds out at its next liveness check.
#[inline(always)]
fn end_hold(table: &LockTable, hold: HoldRef) -> Result<bool> {
    let record = table.storage.record(hold.at.index())?;
    let had_expired = record.has_expired(hold.at);
    let was_active = if hold.is_owned { record.end_own(hold.at) } else { record.end(hold.at) };
    if hold.is_owned {
        table.pool().free(PoolKind::Bound, hold.at.index(), record);
    }
    table.wait_queue(hold.slot)?.notify();
    Ok(was_active && !had_expired)
}

impl RawLock for ShmLock {
    fn namespace(&self) -> &str {
        self.tables.namespace()
    }

    fn try_acquire(
        &mut self,
        spec: &LockSpec,
        mode: &LockMode,
        wait_mode: WaitMode,
    ) -> Result<bool> {
        loop {
            let now = Moment::roughly();
            self.current(spec, now)?;
            let Some(lock) = &mut self.attached else {
                self.create_table(spec)?;
                continue;
            };
            if !self.hazard.publish(&lock.table.handover, lock.table.segment())? {
                return Ok(false);
            }
            let is_granted = (wait_mode, mode) == (WaitMode::Try, &LockMode::Exclusive)
                && self.hazard.is_settled()
                && lock.acquire_first(spec, now);
            let attempt =
                if is_granted { Ok(true) } else { lock.acquire_slow(spec, *mode, wait_mode, now) };
            let outcome = match attempt {
                Ok(true) => match self.hazard.validate(lock.table.segment(), lock.expiry(spec)) {
                    Ok(true) => {
                        self.was_abandoned = lock.was_abandoned;
                        return Ok(true);
                    }
                    Ok(false) => None,
                    failed => Some(failed),
                },
                refused => Some(refused),
            };
            self.hazard.clear();
            if let Some(outcome) = outcome {
                return outcome;
            }
        }
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        self.attached.as_mut().map_or(Ok(()), |lock| lock.sleep(at_most))
    }

    fn cancel_wait(&mut self, _: &LockSpec) {
        self.attached.iter_mut().for_each(AttachedLock::stop_waiting);
    }

    fn release(&mut self, spec: &LockSpec, kind: ReleaseKind) -> Result<bool> {
        self.hazard.clear();
        let Some(lock) = &mut self.attached else { return Ok(false) };
        if !lock.table.segment().is_current_this_second() {
            // The hold went with the old table. If the new one cannot be opened, the next call says so.
            let _ = self.reattach(spec);
            return Ok(false);
        }
        let Some(hold) = lock.hold.take() else { return Ok(false) };
        if kind == ReleaseKind::Abandoned {
            lock.table.holders().mark_abandoned(hold.slot, hold.at)?;
        }
        lock.release(spec, hold)
    }

    fn reassign(&mut self, spec: &LockSpec) -> bool {
        if let Some(lock) = &mut self.attached {
            (lock.hint, lock.slot, lock.fast) = (lock.table.index().prepare(spec), None, None);
        }
        self.hazard.reassign(spec);
        self.was_abandoned = Some(false);
        true
    }

    fn disown(&mut self) {
        self.attached = None;
    }

    fn held_mode(&mut self, spec: &LockSpec) -> Result<Option<LockMode>> {
        Ok(self.live_hold(spec)?.map(|(_, hold)| hold.mode))
    }
}

impl LockStatus for ShmLock {
    fn holders(&mut self, spec: &LockSpec) -> Result<Vec<Holder>> {
        // A table that was deleted under its users may still have a holder.
        if self.current(spec, Moment::roughly())?.is_none()
            && handover::has_participants(self.tables.folder())?
        {
            self.create_table(spec)?;
        }
        let Some(AttachedLock { table, hint, .. }) = &self.attached else { return Ok(Vec::new()) };
        let earlier = self.hazard.earlier_holder(&table.handover, table.segment())?;
        let slot = table.index().find(spec, *hint)?;
        let holders = slot.map_or(Ok(Vec::new()), |slot| describe_holders(table, slot))?;
        Ok(earlier.into_iter().chain(holders).collect())
    }

    fn was_abandoned(&self) -> Option<bool> {
        self.was_abandoned
    }
}

impl Expiring for ShmLock {
    fn refresh(&mut self, spec: &LockSpec, ttl: Option<Duration>) -> Result<bool> {
        self.attached.iter_mut().for_each(|lock| lock.fast = None);
        let Some((lock, hold)) = self.live_hold(spec)? else { return Ok(false) };
        let table = lock.table.clone();
        let record = table.storage.record(hold.at.index())?;
        Ok(record.refresh(hold.at, ttl)
            && self.hazard.validate(table.segment(), record.expires_by(hold.at))?)
    }
}

impl Detachable for ShmLock {
    fn release_by_owner(&mut self, spec: &LockSpec) -> Result<bool> {
        let Some(lock) = self.current(spec, Moment::roughly())? else { return Ok(false) };
        while let Some(RecordSnapshot { at, slot, .. }) = lock.hold_of_owner(spec)? {
            if lock.release(spec, HoldRef { at, slot: slot.index, is_owned: false })? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
