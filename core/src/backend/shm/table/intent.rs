//! Intent marks: a read-modify-write that keeps being overtaken asks the key's other writers to wait.
//!
//! A mark is one word, and only a hint. It ends by itself, so a process that dies or is stopped with
//! one delays the writers of that key for [`LONGEST`] at most. Readers never look at it.

use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::file::TableFile;
use crate::os::clock::{self, Moment};
use crate::os::shared::Word64;

/// Of a mark, and of one write's wait for any number of them.
const LONGEST: Duration = Duration::from_secs(1);
const FIRST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(1);

thread_local! {
    /// The marks that this thread has set. With one it yields to none: the callback of an update may
    /// write too, and would wait for itself or for another that waits for it.
    static OWN: RefCell<Vec<Mark>> = const { RefCell::new(Vec::new()) };
}

/// The key's hash, above the low 32 bits of the millisecond in which the mark ends. 0 is none.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Mark(u64);

impl Mark {
    fn new(hash: u32, end: Moment) -> Self {
        Self(u64::from(hash) << 32 | u64::from(millisecond(end)))
    }

    fn is_for(self, hash: u32) -> bool {
        (self.0 >> 32) as u32 == hash
    }

    /// Read the clock after the mark. An end that is too far off has passed, or is damage.
    fn is_live(self, now: Moment) -> bool {
        let left = (self.0 as u32).wrapping_sub(millisecond(now));
        self.0 != 0 && u128::from(left) <= LONGEST.as_millis()
    }
}

fn millisecond(moment: Moment) -> u32 {
    (moment.0 / 1_000_000) as u32
}

#[inline(always)]
fn word_of(file: &TableFile, hash: u32) -> &Word64 {
    &file.root.intents[hash as usize % file.root.intents.len()]
}

/// Sets or renews the mark, unless another process has a live one in its place.
#[cold]
pub fn mark(file: &TableFile, hash: u32, span: Duration) {
    let word = word_of(file, hash);
    let (found, now) = (Mark(word.load(Relaxed)), Moment::now());
    let new = Mark::new(hash, now + span.min(LONGEST));
    OWN.with_borrow_mut(|own| {
        if (!found.is_live(now) || own.contains(&found)) && word.cas(found.0, new.0) {
            own.retain(|&mark| mark != found && mark.is_live(now));
            own.push(new);
        }
    });
}

#[cold]
pub fn clear(file: &TableFile, hash: u32) {
    OWN.with_borrow_mut(|own| {
        for mark in own.extract_if(.., |mark| mark.is_for(hash)) {
            word_of(file, hash).cas(mark.0, 0);
        }
    });
}

/// False for nearly every write, at the cost of one load.
#[inline(always)]
pub fn may_be_marked(file: &TableFile, hash: u32) -> bool {
    word_of(file, hash).load(Relaxed) != 0
}

/// Call this before a write, with no chunk locked.
#[inline(always)]
pub fn yield_to_mark(file: &TableFile, hash: u32) {
    if may_be_marked(file, hash) {
        wait(file, hash);
    }
}

#[cold]
fn wait(file: &TableFile, hash: u32) {
    let (word, start, mut nap) = (word_of(file, hash), Moment::now(), FIRST_NAP);
    if OWN.with_borrow(|own| own.iter().any(|mark| mark.is_live(start))) {
        return;
    }
    loop {
        let (found, now) = (Mark(word.load(Relaxed)), Moment::now());
        if found.0 != 0 && !found.is_live(now) {
            word.cas(found.0, 0);
        }
        let is_over = now.since(start) >= LONGEST.min(file.heap.segment.timeout());
        if is_over || !found.is_live(now) || !found.is_for(hash) {
            return;
        }
        clock::nap(nap);
        nap = LONGEST_NAP.min(2 * nap);
    }
}
