//! How long a job that went wrong waits for its next delivery.

use std::time::Duration;

pub const FIRST: Duration = Duration::from_millis(500);
pub const LONGEST: Duration = Duration::from_secs(300);

/// After the handler threw on this attempt: [`FIRST`], doubled each time, up to [`LONGEST`].
pub fn after_error(attempts: u32) -> Duration {
    LONGEST.min(FIRST.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1))))
}

/// After this many workers ended without an answer. One is likely bad luck, so it costs no wait.
pub fn after_loss(losses: u32) -> Duration {
    if losses <= 1 { Duration::ZERO } else { after_error(losses - 1) }
}
