//! The retry policy: how long a job that went wrong waits for its next delivery.
//!
//! It is exponential back-off, unless the job brings a list of its own. A server that must apply it to
//! losses by itself gets [`loss_schedule`].

use std::time::Duration;

use crate::{Error, Result, time};

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(300);

/// The delays after a handler's first exception, its second, and so on. The last one repeats.
///
/// Stored as 64-bit little-endian microseconds. The default is empty, and stands for [`exponential`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Backoff(Vec<u8>);

impl Backoff {
    pub const MAX_DELAYS: usize = 100;

    pub fn new(seconds: &[f64]) -> Result<Self> {
        if !(1..=Self::MAX_DELAYS).contains(&seconds.len()) {
            let (most, given) = (Self::MAX_DELAYS, seconds.len());
            return Err(Error::invalid(
                "backoff",
                format!("must have 1 to {most} delays, not {given}"),
            ));
        }
        let mut bytes = Vec::new();
        for &delay in seconds {
            let micros = time::delay("backoff", delay)?.as_nanos().div_ceil(1000) as u64;
            bytes.extend(micros.to_le_bytes());
        }
        Ok(Self(bytes))
    }

    #[inline]
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// After the handler threw on this attempt.
    pub fn delay(&self, attempts: u32) -> Duration {
        let (delays, _) = self.0.as_chunks();
        match delays.get(attempts.saturating_sub(1) as usize).or(delays.last()) {
            Some(&micros) => Duration::from_micros(u64::from_le_bytes(micros)).min(time::LONGEST),
            None => exponential(attempts),
        }
    }
}

/// [`FIRST`], doubled each time, up to [`LONGEST`].
fn exponential(attempts: u32) -> Duration {
    LONGEST.min(FIRST.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1))))
}

/// After this many *losses*: deliveries that ended without an answer. One is likely bad luck, so it
/// costs no wait.
pub fn after_loss(losses: u32) -> Duration {
    if losses <= 1 { Duration::ZERO } else { exponential(losses - 1) }
}

/// [`after_loss`] for one loss, two, and so on. The last entry repeats.
pub fn loss_schedule() -> Vec<Duration> {
    (1..).map(after_loss).take_while(|delay| *delay < LONGEST).chain([LONGEST]).collect()
}
