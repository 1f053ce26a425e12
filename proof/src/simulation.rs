//! Time and chance as the product sees them under a checker: the same on every run, however busy
//! the machine is. A sleep moves the clock and returns at once.

use std::cell::{Cell, RefCell};
use std::time::Duration;

/// Of everything that expires. No wait comes near it.
pub const TTL: Duration = Duration::from_secs(3600);

const START: u64 = 1_000_000_000_000;
const TICK: Duration = Duration::from_micros(1);

thread_local! {
    static IS_ON: Cell<bool> = const { Cell::new(false) };
    static CLOCK: Cell<u64> = const { Cell::new(START) };
    static CHANCE: RefCell<fastrand::Rng> = const { RefCell::new(fastrand::Rng::with_seed(0)) };
}

pub fn restart(seed: u64) {
    IS_ON.set(true);
    set_clock(START);
    reseed(seed);
}

pub fn reseed(seed: u64) {
    CHANCE.with_borrow_mut(|chance| chance.seed(seed));
}

pub fn token() -> [u64; 2] {
    CHANCE.with_borrow_mut(|chance| [chance.u64(..), chance.u64(..)])
}

pub fn now() -> u64 {
    pass(TICK);
    CLOCK.get()
}

pub fn set_clock(now: u64) {
    CLOCK.set(now);
}

pub fn pass(span: Duration) {
    CLOCK.set(CLOCK.get() + span.as_nanos() as u64);
}

/// Lets every ttl and delay that is running run out.
pub fn lapse() {
    pass(TTL * 2);
}

/// For a subject's own polling. Really sleeps where time is not simulated.
pub fn sleep(span: Duration) {
    if IS_ON.get() { pass(span) } else { std::thread::sleep(span) }
}
