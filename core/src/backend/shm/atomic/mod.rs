//! Atomic integers, each in a segment of its own. Every write is one compare-and-swap.
//!
//! A waiter must see even a change that was undone before it woke (the ABA problem). So it draws a
//! ticket, and each writer records the last ticket that was drawn before its change.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::Shm;
use super::segment::cache::Cached;
use super::segment::{BODY, Format, Segment, SegmentDir, Stamp};
use super::survey::Survey;
use crate::Result;
use crate::atomic::{RawAtomic, overflow};
use crate::backend::file_name;
use crate::inventory::AtomicReport;
use crate::name::Name;
use crate::os::clock::WallSecond;
use crate::os::mapping::{Mapping, View};
use crate::os::shared::{Word32, Word64, shared_struct};

const FORMAT: Format = Format { content: *b"atomic  ", version: 1, upgrade: None };
const SUFFIX: &str = ".atomic";

shared_struct! {
    #[repr(align(64))]
    struct Body: 64 bytes {
        value: Word64,
        /// The last ticket that a waiter drew.
        tickets: Word64,
        /// The value has changed since every ticket up to this one was drawn. While it equals
        /// `tickets` nobody needs waking, so a waiter that left or died costs one wake-up in all.
        served: Word64,
        /// The futex that waiters sleep on. Each wake-up increments it.
        wake_seq: Word32,
    }
}

pub struct AtomicSegment {
    body: View<Body>,
    segment: Segment,
}

impl Cached for AtomicSegment {
    fn segment(&self) -> &Segment {
        &self.segment
    }
}

impl AtomicSegment {
    fn open(dir: &Rc<SegmentDir>, name: &Name, initial: i64) -> Result<Self> {
        let initialise = |mapping: &Rc<Mapping>| {
            let body: View<Body> = mapping.view(BODY).expect("the segment was sized for it");
            body.value.store(initial as u64, Relaxed);
        };
        let (file, length) = (file_name::encode(name, SUFFIX), BODY + size_of::<Body>());
        Self::over(Segment::open(dir, &file, &FORMAT, length, initialise)?)
    }

    fn over(segment: Segment) -> Result<Self> {
        Ok(Self { body: segment.view(BODY)?, segment: segment.without_liveness() })
    }

    fn at_hand(&self) -> (View<Body>, Stamp) {
        (self.body.clone(), self.segment.stamp())
    }
}

impl Body {
    #[inline]
    fn get(&self) -> i64 {
        self.value.load(SeqCst) as i64
    }

    /// Gives the old value and the new, or `None` where `change` does. The swap commits. If this
    /// process dies before its wake-up, sleepers see the value when their sleep runs out.
    #[inline]
    fn change(&self, change: impl Fn(i64) -> Option<i64>) -> Option<(i64, i64)> {
        let drawn_before = self.tickets.load(SeqCst);
        loop {
            let old = self.get();
            let new = change(old)?;
            if self.swap(old, new) {
                if self.has_sleepers() && old != new {
                    self.serve(drawn_before);
                }
                return Some((old, new));
            }
        }
    }

    #[inline(always)]
    fn swap(&self, old: i64, new: i64) -> bool {
        self.value.cas(old as u64, new as u64)
    }

    #[inline(always)]
    fn has_sleepers(&self) -> bool {
        self.tickets.load(SeqCst) > self.served.load(SeqCst)
    }

    #[cold]
    fn serve(&self, ticket: u64) {
        self.served.fetch_max(ticket);
        self.wake_seq.fetch_add(1);
        self.wake_seq.wake_all();
    }
}

pub struct ShmAtomic {
    shared: RefCell<Rc<AtomicSegment>>,
    /// What `add` needs of that.
    at_hand: RefCell<(View<Body>, Stamp)>,
    /// The value that this object is waiting on, and its ticket.
    waiting: Cell<Option<(i64, u64)>>,
    initial: i64,
    name: Name,
    shm: Rc<Shm>,
}

impl ShmAtomic {
    pub fn open(shm: Rc<Shm>, name: &Name, initial: i64) -> Result<Self> {
        let shared = match shm.atomics.get(name) {
            Some(shared) => shared,
            None => shm.atomics.insert(name, AtomicSegment::open(&shm.dir, name, initial)?),
        };
        let at_hand = RefCell::new(shared.at_hand());
        let (shared, waiting) = (RefCell::new(shared), Cell::new(None));
        Ok(Self { shared, at_hand, waiting, initial, name: name.clone(), shm })
    }

    #[inline]
    fn with<T>(&self, operation: impl FnOnce(&Body) -> T) -> Result<T> {
        if !self.shared.borrow().segment.is_current_this_second() {
            self.reopen()?;
        }
        let AtomicSegment { body, segment } = &**self.shared.borrow();
        let outcome = operation(body);
        segment.confirm().map(|()| outcome)
    }

    #[cold]
    fn reopen(&self) -> Result<()> {
        self.waiting.set(None);
        loop {
            let stale = self.shared.borrow().clone();
            if stale.segment.is_current_this_second() {
                self.at_hand.replace(stale.at_hand());
                return Ok(());
            }
            let open = || AtomicSegment::open(&self.shm.dir, &self.name, self.initial);
            self.shared.replace(self.shm.atomics.renew(&self.name, &stale, open)?);
        }
    }

    #[inline]
    fn change(&self, change: impl Fn(i64) -> Option<i64>) -> Result<Option<(i64, i64)>> {
        self.with(|body| body.change(change))
    }

    #[inline(never)]
    fn add_slowly(&self, amount: i64) -> Result<i64> {
        let outcome = self.change(|old| old.checked_add(amount));
        self.at_hand.replace(self.shared.borrow().at_hand());
        Ok(outcome?.ok_or_else(overflow)?.1)
    }

    /// The steps of `change` and `with` that follow the swap.
    #[cold]
    #[inline(never)]
    fn finish_add(&self, amount: i64, sum: i64, drawn_before: u64) -> Result<i64> {
        let AtomicSegment { body, segment } = &**self.shared.borrow();
        if body.has_sleepers() && amount != 0 {
            body.serve(drawn_before);
        }
        segment.confirm().map(|()| sum)
    }
}

impl RawAtomic for ShmAtomic {
    fn get(&self) -> Result<i64> {
        self.with(Body::get)
    }

    fn exchange(&self, value: i64) -> Result<i64> {
        Ok(self.change(|_| Some(value))?.map_or(value, |(old, _)| old))
    }

    fn add(&self, amount: i64) -> Result<i64> {
        self.add_fast(amount).unwrap_or_else(|| self.add_slowly(amount))
    }

    /// One round of `change`. All else is left to other functions, so that it has few registers to save.
    #[inline(always)]
    fn add_fast(&self, amount: i64) -> Option<Result<i64>> {
        let second = WallSecond::now();
        let at_hand = self.at_hand.try_borrow_mut().ok()?;
        let (body, stamp) = (&*at_hand.0, &at_hand.1);
        if !stamp.is_current_in(second) {
            return None;
        }
        let (drawn_before, old) = (body.tickets.load(SeqCst), body.get());
        let sum = old.checked_add(amount)?;
        if !body.swap(old, sum) {
            return None;
        }
        let is_done = !body.has_sleepers() && !stamp.has_faulted();
        drop(at_hand);
        Some(if is_done { Ok(sum) } else { self.finish_add(amount, sum, drawn_before) })
    }

    fn sub(&self, amount: i64) -> Result<i64> {
        match amount.checked_neg() {
            Some(negative) => self.add(negative),
            None => Ok(self.change(|old| old.checked_sub(amount))?.ok_or_else(overflow)?.1),
        }
    }

    fn compare_and_set(&self, expected: i64, value: i64) -> Result<bool> {
        Ok(self.change(|old| (old == expected).then_some(value))?.is_some())
    }

    fn sleep(&self, current: i64, at_most: Duration) -> Result<bool> {
        let AtomicSegment { body, segment } = &**self.shared.borrow();
        let wake_seq = body.wake_seq.load(SeqCst);
        let ticket = match self.waiting.get() {
            Some((awaited, ticket)) if awaited == current => ticket,
            _ => body.tickets.fetch_add(1).wrapping_add(1),
        };
        self.waiting.set(Some((current, ticket)));
        let has_changed = || body.served.load(SeqCst) >= ticket || body.get() != current;
        if !has_changed() && segment.is_unchanged() {
            body.wake_seq.sleep_while(wake_seq, at_most);
        }
        let has_changed = has_changed();
        segment.confirm().map(|()| has_changed)
    }

    fn stop_waiting(&self) {
        self.waiting.set(None);
    }

    fn destroy(&self) -> Result<()> {
        let file = file_name::encode(&self.name, SUFFIX);
        if let Some(segment) = Segment::open_existing(&self.shm.dir, &file, &FORMAT)? {
            segment.retire()?;
            // Serves no ticket: each waiter starts again from its own initial value.
            segment.view::<Body>(BODY)?.serve(0);
        }
        Ok(())
    }
}

pub fn report(survey: &mut Survey) -> Result<Vec<AtomicReport>> {
    survey.each(SUFFIX, &FORMAT, |name, segment| {
        Ok(AtomicReport { name, value: AtomicSegment::over(segment)?.body.get() })
    })
}
