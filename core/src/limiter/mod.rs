//! Rate limiters: the generic cell rate algorithm (GCRA), in its virtual scheduling form.
//!
//! Each unit of cost takes `per / limit` of time. A key's whole state is its theoretical arrival
//! time: when all that was let through will have been paid for. How far that lies ahead is the key's
//! *backlog*, and a call passes if it leaves no more backlog than a burst takes.

mod rate;
mod raw;

use std::borrow::Cow;
use std::rc::Rc;
use std::time::Duration;

use sha2::{Digest, Sha256};

pub use rate::Rate;
pub use raw::{Charge, LimiterProvider, PICOS_PER_NANO, Picos, RawLimiter};

use self::raw::{duration_of, picos_of};
use crate::name::{Name, Quoted};
use crate::os::clock;
use crate::runtime::wait::{self, Deadline};
use crate::time::LONGEST;
use crate::{Error, ErrorKind, Result};

/// The length of a SHA-256 in hexadecimal. Keys from this length on are stored as that, which bounds
/// the room that a key takes, and which no shorter key can equal.
const DIGEST_LENGTH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub is_allowed: bool,
    /// The cost that could pass right after this call.
    pub remaining: u64,
    /// Until the same call would pass, if no other comes first. Zero when it did.
    pub retry_after: Duration,
    /// Until the key has its whole burst again.
    pub reset_after: Duration,
}

/// The state of one limiter object.
pub struct Limiter {
    raw: Box<dyn RawLimiter>,
    name: Name,
    rate: Rate,
}

impl Limiter {
    pub(crate) fn open(provider: Rc<dyn LimiterProvider>, name: Name, rate: Rate) -> Result<Self> {
        Ok(Self { raw: provider.raw_limiter(&name)?, name, rate })
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn rate(&self) -> Rate {
        self.rate
    }

    /// A cost of 0 takes nothing, and is answered as a cost of 1 would be.
    #[inline]
    pub fn attempt(&self, key: &[u8], cost: i64) -> Result<Decision> {
        let charge = self.rate.charge_for(cost)?;
        let found = self.raw.charge(&stored(key), charge)?;
        let is_allowed = found <= charge.tolerance;
        let backlog = if is_allowed { found + charge.amount } else { found };
        Ok(Decision {
            is_allowed,
            remaining: self.rate.remaining(backlog),
            retry_after: duration_of(found.saturating_sub(charge.tolerance)),
            reset_after: duration_of(backlog),
        })
    }

    /// Books the next free turn and sleeps until it comes, so callers pass in the order of their
    /// calls. A turn whose caller is interrupted or killed goes unused.
    pub fn acquire(&self, key: &[u8], cost: i64, timeout: Option<Duration>) -> Result<()> {
        let charge = self.rate.charge_for(cost)?;
        let longest_wait = picos_of(timeout.unwrap_or(LONGEST));
        let booking = Charge { tolerance: charge.tolerance + longest_wait, ..charge };
        let wait = self.raw.charge(&stored(key), booking)?.saturating_sub(charge.tolerance);
        if wait > longest_wait {
            return Err(self.too_late(key, duration_of(wait)));
        }
        if wait > 0 {
            let nap = |at_most| {
                clock::nap(at_most);
                Ok(())
            };
            wait::until(Deadline::after(Some(duration_of(wait))), |_| Ok(None::<()>), nap)?;
        }
        Ok(())
    }

    pub fn reset(&self, key: &[u8]) -> Result<()> {
        self.raw.reset(&stored(key))
    }

    pub fn destroy(&self) -> Result<()> {
        self.raw.destroy()
    }

    #[cold]
    fn too_late(&self, key: &[u8], wait: Duration) -> Error {
        let (name, seconds) = (&self.name, wait.as_secs_f64());
        let whose = match key.len() {
            1..DIGEST_LENGTH => format!(" for the key {}", Quoted(key)),
            _ => String::new(),
        };
        let message = format!(
            "The next turn of the rate limiter {name}{whose} is in {seconds:.3} s, which is past \
             the timeout. Nothing was taken"
        );
        Error::new(ErrorKind::Timeout, message)
    }
}

#[inline]
fn stored(key: &[u8]) -> Cow<'_, [u8]> {
    if key.len() < DIGEST_LENGTH {
        return key.into();
    }
    let digest: [u8; 32] = Sha256::digest(key).into();
    let [high, low] = [0, 1].map(|half| u128::from_be_bytes(digest.as_chunks().0[half]));
    format!("{high:032x}{low:032x}").into_bytes().into()
}
