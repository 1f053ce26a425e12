//! How long a queue's idle workers sleep: the leader/followers pattern.
//!
//! Nothing notifies when a worker dies, so somebody has to look. One sleeper at a time makes a
//! [`Promise`] to, and wakes another when it leaves. The rest wake only in case that one is killed or
//! stopped, and the more they are, the more seldom each does: see [`IdlePace`].

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use crate::os::clock::Moment;
use crate::os::random;
use crate::os::shared::Word64;
use crate::runtime::wait::LONGEST_SLEEP;

/// How often the watching sleeper looks for dead workers, and for wake-ups that were lost.
pub const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// After this long without a sign of the watching sleeper, the next to wake takes over.
const PROMISE: Duration = Duration::from_millis(50);

/// Each sleeper lengthens the others' longest sleep by this, so together they look about 65 times a second.
const SLEEP_PER_SLEEPER: Duration = Duration::from_millis(30);
const MOST_COUNTED: u32 = 100;
pub const LONGEST_IDLE_SLEEP: Duration = SLEEP_PER_SLEEPER.saturating_mul(MOST_COUNTED);

/// What a sleeper last stored in a queue's `watched_until`.
#[derive(Default)]
pub struct Promise(u64);

impl Promise {
    /// Whether this sleeper is the one that watches.
    pub fn renew(&mut self, watched_until: &Word64) -> bool {
        let now = Moment::now();
        let (seen, promise) = (watched_until.load(Relaxed), (now + PROMISE).0);
        let is_mine = (seen == self.0 || seen <= now.0) && watched_until.cas(seen, promise);
        self.0 = if is_mine { promise } else { 0 };
        is_mine
    }

    /// Whether the sleeper must wake another as it leaves. One that was woken to take over may leave
    /// too, so whoever finds nobody watching passes it on.
    pub fn end(&self, watched_until: &Word64) -> bool {
        watched_until.cas(self.0, 0) || watched_until.load(SeqCst) <= Moment::now().0
    }
}

#[derive(Default)]
pub struct IdlePace {
    /// When the last sleep was to end.
    due: Option<Moment>,
}

impl IdlePace {
    /// `count` gives the number of other sleepers, up to its argument. That is a system call, which
    /// only a worker makes whose last sleep ran its full length.
    pub fn next_sleep(&mut self, is_watching: bool, count: impl FnOnce(u32) -> u32) -> Duration {
        let now = Moment::now();
        let span = if is_watching {
            WATCH_INTERVAL
        } else if self.due.is_some_and(|due| due <= now) {
            // At random, or workers that started together would all look together.
            let spread = (SLEEP_PER_SLEEPER * count(MOST_COUNTED)).saturating_sub(LONGEST_SLEEP);
            LONGEST_SLEEP + spread.mul_f64(random::fraction())
        } else {
            LONGEST_SLEEP
        };
        self.due = Some(now + span);
        span
    }
}
