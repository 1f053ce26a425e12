//! Shared memory as loom's atomics. The real segment stays as it was, so that every run starts alike.
//!
//! Loom must know its atomics before the threads start, and slows down with each. So only words that
//! two threads were seen to contend for are loom's, and finding another starts the search again.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, SeqCst};
use std::time::Duration;

use loom::sync::atomic::AtomicU64;
use rsipc_core::probe::{Access, Probe};

use crate::simulation;

/// Inode, offset and width. Words that overlap with different widths count as apart.
type Place = (u64, usize, usize);

struct LoomWord {
    atomic: AtomicU64,
    /// What a load gives unless it is stale.
    latest: Cell<u64>,
}

#[derive(Default)]
struct Word {
    value: u64,
    atomic: Option<Rc<LoomWord>>,
    /// A bit for each thread.
    users: u8,
    /// A bit for each thread, too.
    writers: u8,
    was_swapped: bool,
}

#[derive(Default)]
struct Memory {
    mappings: Vec<(Range<usize>, u64)>,
    words: HashMap<Place, Word>,
    /// Lasts from run to run, with what the real segment holds there.
    contended: BTreeMap<Place, u64>,
    has_found_more: bool,
}

thread_local! {
    // Loom's threads all run on one real thread.
    static MEMORY: RefCell<Memory> = RefCell::default();
    static THREAD: Cell<Option<usize>> = const { Cell::new(None) };
    /// How many more loads of this run may be stale.
    static STALE_LOADS: Cell<usize> = const { Cell::new(0) };
}

pub fn begin_scenario() {
    MEMORY.take();
}

pub fn begin_run(stale_loads: usize) {
    STALE_LOADS.set(stale_loads);
    THREAD.set(None);
    MEMORY.with_borrow_mut(|memory| memory.mappings.clear());
}

/// Hands the contended words to loom, just before the threads start.
pub fn share() {
    MEMORY.with_borrow_mut(|Memory { words, contended, .. }| {
        for (place, &value) in contended.iter() {
            let word = words.entry(*place).or_insert(Word { value, ..Word::default() });
            // Loom lets even a SeqCst load see a stale value, unless a SeqCst store put it there.
            let atomic = AtomicU64::new(0);
            atomic.store(word.value, SeqCst);
            word.atomic = Some(Rc::new(LoomWord { atomic, latest: word.value.into() }));
        }
    });
}

/// Words that are not loom's order nothing in its eyes.
pub fn is_complete() -> bool {
    MEMORY.with_borrow(|memory| !memory.has_found_more)
}

/// False when the run found more contended words.
pub fn end_run() -> bool {
    MEMORY.with_borrow_mut(|memory| {
        memory.words.clear();
        !std::mem::take(&mut memory.has_found_more)
    })
}

/// `None` is before the threads start, or after they have ended.
pub fn act_as(thread: Option<usize>) {
    THREAD.set(thread);
}

/// Other threads may run during `step`.
fn switching<T>(step: impl FnOnce() -> T) -> T {
    let thread = THREAD.get();
    let outcome = step();
    THREAD.set(thread);
    outcome
}

impl Memory {
    /// Gives the old value, or else the atomic that has it.
    fn access(&mut self, access: &Access) -> Result<u64, Rc<LoomWord>> {
        let mapping = self.mappings.iter().rfind(|(range, _)| range.contains(&access.address));
        let (range, inode) = mapping.expect("the word was mapped during this run");
        let place = (*inode, access.address - range.start, access.width);
        let word =
            self.words.entry(place).or_insert(Word { value: access.content, ..Word::default() });
        let (old, me) = (word.value, THREAD.get().map_or(0, |thread| 1 << thread));
        word.value = access.change.and_then(|change| change(old)).unwrap_or(old);
        // Whoever sees such a store could as well have seen the one before, with less ordering.
        let is_idle = !access.reads && access.order != SeqCst && word.value == old;
        if is_idle && word.writers & !me == 0 && !word.was_swapped {
            return Ok(old);
        }
        word.users |= me;
        word.writers |= if access.change.is_some() { me } else { 0 };
        word.was_swapped |= access.change.is_some() && access.reads;
        if let Some(atomic) = &word.atomic {
            return Err(atomic.clone());
        }
        if word.writers != 0 && word.users.count_ones() > 1 {
            self.contended.insert(place, access.content);
            self.has_found_more = true;
        }
        Ok(old)
    }
}

pub struct Loom;

impl Probe for Loom {
    fn access(&self, access: &Access) -> Option<u64> {
        // Loom is gone by the time that a failed run drops its objects.
        if std::thread::panicking() {
            return Some(access.content);
        }
        let on_loom = |word: Rc<LoomWord>| match access.change {
            None => word.load(access.order),
            Some(change) if access.reads => word.update(access.order, change),
            Some(change) => {
                word.store(change(0).expect("a plain store has a value"), access.order);
                0
            }
        };
        let found = MEMORY.with_borrow_mut(|memory| memory.access(access));
        Some(found.unwrap_or_else(|word| switching(|| on_loom(word))))
    }

    fn watches_copies(&self) -> bool {
        true
    }

    fn fence(&self, order: Ordering) {
        if THREAD.get().is_some() {
            loom::sync::atomic::fence(order);
        }
    }

    fn mapped(&self, addresses: Range<usize>, inode: u64) {
        MEMORY.with_borrow_mut(|memory| memory.mappings.push((addresses, inode)));
    }

    fn now(&self) -> Option<u64> {
        Some(simulation::now())
    }

    /// A sleeper is never woken: it looks again once the others have had their turn.
    fn sleep(&self, at_most: Duration) -> bool {
        simulation::pass(at_most);
        switching(loom::thread::yield_now);
        true
    }

    fn token(&self) -> Option<[u64; 2]> {
        Some(simulation::token())
    }
}

impl LoomWord {
    /// Loom's own bound leaves loads free, and each that may be stale multiplies the runs.
    fn load(&self, order: Ordering) -> u64 {
        if STALE_LOADS.get() == 0 {
            return self.load_latest(order);
        }
        let value = self.atomic.load(order);
        STALE_LOADS.set(STALE_LOADS.get().saturating_sub((value != self.latest.get()).into()));
        value
    }

    /// A swap that is bound to fail reads the latest value.
    fn load_latest(&self, order: Ordering) -> u64 {
        const NO_VALUE: u64 = 0x9e37_79b9_7f4a_7c15;
        self.atomic.compare_exchange(NO_VALUE, NO_VALUE, order, order).unwrap_or_else(|it| it)
    }

    fn store(&self, value: u64, order: Ordering) {
        self.atomic.store(value, order);
        self.latest.set(value);
    }

    /// Loom's `fetch_update` starts with a load that may be stale, which only multiplies the runs.
    fn update(&self, order: Ordering, change: &dyn Fn(u64) -> Option<u64>) -> u64 {
        let mut old = self.load_latest(order);
        while let Some(new) = change(old) {
            match self.atomic.compare_exchange(old, new, order, order) {
                Ok(_) => {
                    self.latest.set(new);
                    break;
                }
                Err(found) => old = found,
            }
        }
        old
    }
}
