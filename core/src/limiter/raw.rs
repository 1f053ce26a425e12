//! What a back end implements for rate limiters.

use std::rc::Rc;
use std::time::Duration;

use crate::Result;
use crate::name::Name;

/// A span in picoseconds. Nanoseconds would be too coarse for a limit on bytes.
pub type Picos = u128;

pub const PICOS_PER_NANO: Picos = 1000;

pub trait LimiterProvider {
    /// Creates nothing.
    fn raw_limiter(self: Rc<Self>, name: &Name) -> Result<Box<dyn RawLimiter>>;
}

/// The two come to 200 years at most.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    /// What it adds to the backlog.
    pub amount: Picos,
    /// The most backlog that it may find.
    pub tolerance: Picos,
}

/// The back end's side of one limiter object. Each key has a backlog, which shrinks as time passes.
/// A key without one takes no room. Keys have up to 64 bytes.
pub trait RawLimiter {
    /// Gives the backlog that it found, and in the same atomic step adds the amount if that backlog
    /// is within the tolerance. Where there is no room to record that, it fails. An amount of 0
    /// writes nothing.
    fn charge(&self, key: &[u8], charge: Charge) -> Result<Picos>;

    fn reset(&self, key: &[u8]) -> Result<()>;

    /// Resets every key. Open objects go on.
    fn destroy(&self) -> Result<()>;
}

#[inline]
pub(super) fn picos_of(span: Duration) -> Picos {
    span.as_nanos() * PICOS_PER_NANO
}

/// Rounded up, so that whoever waits this long has waited enough.
#[inline]
pub(super) fn duration_of(span: Picos) -> Duration {
    Duration::from_nanos(span.div_ceil(PICOS_PER_NANO).try_into().unwrap_or(u64::MAX))
}
