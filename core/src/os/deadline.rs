//! Deadlines, sharing one between steps, and polling until one.

use std::time::{Duration, Instant};

use super::clock::{self, Moment};
use crate::Result;

#[derive(Clone, Copy, Debug)]
pub struct Deadline(Option<Moment>);

impl Deadline {
    /// `None` never comes.
    pub fn after(timeout: Option<Duration>) -> Self {
        Self(timeout.map(|timeout| Moment::now() + timeout))
    }

    /// `None` for a deadline that never comes.
    pub fn remaining(self) -> Option<Duration> {
        self.0.map(|end| end.since(Moment::now()))
    }

    pub fn has_passed(self) -> bool {
        self.remaining() == Some(Duration::ZERO)
    }
}

/// Polls for another process to finish a short internal step, and runs none of the user's code.
pub fn poll_until<T>(
    timeout: Duration,
    mut attempt: impl FnMut() -> Result<Option<T>>,
) -> Result<Option<T>> {
    let deadline = Deadline::after(Some(timeout));
    let mut nap = Duration::from_micros(20);
    loop {
        let is_last = deadline.has_passed();
        let outcome = attempt()?;
        if outcome.is_some() || is_last {
            return Ok(outcome);
        }
        clock::nap(nap);
        nap = Duration::from_millis(2).min(nap * 2);
    }
}

pub fn left_until(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}

/// The deadline for the first of `steps` that have equal claim to the time left.
pub fn share_of(deadline: Instant, steps: usize) -> Instant {
    Instant::now() + left_until(deadline) / steps as u32
}

/// The deadline for the next of `servers`, any of which may be silent.
pub fn turn_of(deadline: Instant, servers: usize) -> Instant {
    /// However long the list, a healthy server gets a useful part of the time.
    const MOST_SHARES: usize = 3;
    share_of(deadline, servers.min(MOST_SHARES))
}
