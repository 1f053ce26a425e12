//! Times as users give them: seconds, where `None` means for ever.

use std::time::Duration;

use crate::{Error, Result};

/// Longer than this is for ever, which keeps every sum of times far from overflow.
const CENTURY: f64 = 100.0 * 365.25 * 86_400.0;

/// No span is longer.
pub const LONGEST: Duration = Duration::from_secs(CENTURY as u64);

/// A timeout or a delay: zero or more.
#[inline]
pub fn span(argument: &'static str, seconds: Option<f64>) -> Result<Option<Duration>> {
    match seconds {
        None => Ok(None),
        Some(0.0) => Ok(Some(Duration::ZERO)),
        Some(seconds) if seconds > 0.0 => Ok(positive(seconds)),
        Some(_) => Err(Error::invalid(argument, "must be 0 or more seconds")),
    }
}

/// A delay: zero or more, with an end.
#[inline]
pub fn delay(argument: &'static str, seconds: f64) -> Result<Duration> {
    span(argument, Some(seconds))?
        .ok_or_else(|| Error::invalid(argument, "must be under 100 years"))
}

/// A time to live: more than zero.
#[inline]
pub fn ttl(argument: &'static str, seconds: Option<f64>) -> Result<Option<Duration>> {
    match seconds {
        None => Ok(None),
        Some(seconds) if seconds > 0.0 => Ok(positive(seconds)),
        Some(_) => Err(Error::invalid(argument, "must be more than 0 seconds")),
    }
}

fn positive(seconds: f64) -> Option<Duration> {
    (seconds < CENTURY).then(|| Duration::from_nanos((seconds * 1e9).ceil() as u64))
}
