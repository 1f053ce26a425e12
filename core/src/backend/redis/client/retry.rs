//! Trying again, or elsewhere, within one deadline.

use std::time::{Duration, Instant};

use super::reply::as_not_run;
use crate::Result;
use crate::net::Address;
use crate::os::deadline::{left_until, turn_of};

/// Between tries, while the servers recover.
pub const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// A last try with no time for its reply would hide the cause.
pub fn is_time_for_retry(deadline: Instant) -> bool {
    left_until(deadline) >= 5 * RETRY_PAUSE
}

/// Asks each server in turn, so that a silent one leaves time for the rest. The one that answers
/// is moved to the front.
pub fn first_answer<T>(
    servers: &mut [Address],
    deadline: Instant,
    mut ask: impl FnMut(&Address, Instant) -> Result<T>,
) -> Result<T> {
    let mut untried = servers.len();
    loop {
        let answer = ask(&servers[0], turn_of(deadline, untried));
        untried -= 1;
        if answer.is_ok() || untried == 0 {
            return answer.map_err(as_not_run);
        }
        servers.rotate_left(1);
    }
}
