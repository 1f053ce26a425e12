//! How long a queue's idle workers sleep: the leader/followers pattern.
//!
//! Nothing notifies when a worker dies, so somebody has to look. One sleeper at a time makes a
//! [`Promise`] to, and wakes another when it leaves. The rest wake only in case that one is killed or
//! stopped, and the more *peers* one has, the more seldom it does. Peers wait for the same queues, so any
//! of them can take over for the rest. They also sleep on a futex of their own, where the kernel counts
//! them. Each that leaves or dies wakes another there, so that none sleeps long on a count that is too high.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use crate::Result;
use crate::os::clock::Moment;
use crate::os::exit_wake::ExitWake;
use crate::os::mapping::View;
use crate::os::random;
use crate::os::shared::{Word32, Word64};
use crate::runtime::wait::LONGEST_SLEEP;

/// How often the watching sleeper looks for dead workers, and for wake-ups that were lost.
pub const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// After this long without a sign of the watching sleeper, the next to wake takes over.
const PROMISE: Duration = Duration::from_millis(50);

/// Each peer lengthens the others' longest sleep by this, so together they look about 65 times a second.
const SLEEP_PER_PEER: Duration = Duration::from_millis(30);
const MOST_COUNTED: u32 = 100;
pub const LONGEST_IDLE_SLEEP: Duration = SLEEP_PER_PEER.saturating_mul(MOST_COUNTED);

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
    /// Stays for the whole wait: a worker that was woken for a peer may be the next to go.
    peers: Option<ExitWake>,
}

impl IdlePace {
    /// How long to sleep, and the peers' futex if the sleep is to be on that too. Only a worker whose
    /// last sleep ran its full length looks for peers, since that takes system calls.
    pub fn next_sleep(
        &mut self,
        is_watching: bool,
        peer_word: impl FnOnce() -> Result<View<Word32>>,
    ) -> (Duration, Option<&Word32>) {
        let now = Moment::now();
        let is_settled = !is_watching && self.due.is_some_and(|due| due <= now);
        if is_settled && self.peers.is_none() {
            self.peers = peer_word().ok().and_then(ExitWake::new);
        }
        let peers =
            self.peers.as_ref().filter(|peers| is_settled && peers.arm()).map(ExitWake::word);
        let span = match peers {
            Some(peers) => {
                let longest = SLEEP_PER_PEER * peers.sleepers(MOST_COUNTED);
                // At random, or workers that started together would all look together.
                LONGEST_SLEEP + longest.saturating_sub(LONGEST_SLEEP).mul_f64(random::fraction())
            }
            None if is_watching => WATCH_INTERVAL,
            None => LONGEST_SLEEP,
        };
        self.due = Some(now + span);
        (span, peers)
    }
}

impl Drop for IdlePace {
    fn drop(&mut self) {
        if let Some(peers) = &self.peers {
            peers.word().wake_one();
        }
    }
}
