//! The retry policy: how long a job that went wrong waits for its next delivery.
//!
//! It is exponential back-off. A server that must apply it by itself gets [`loss_schedule`].

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(300);

/// After the handler threw on this attempt: [`FIRST`], doubled each time, up to [`LONGEST`].
pub fn after_error(attempts: u32) -> Duration {
    LONGEST.min(FIRST.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1))))
}

/// After this many *losses*: deliveries that ended without an answer. One is likely bad luck, so it
/// costs no wait.
pub fn after_loss(losses: u32) -> Duration {
    if losses <= 1 { Duration::ZERO } else { after_error(losses - 1) }
}

/// [`after_loss`] for one loss, two, and so on. The last entry repeats.
pub fn loss_schedule() -> Vec<Duration> {
    (1..).map(after_loss).take_while(|delay| *delay < LONGEST).chain([LONGEST]).collect()
}
