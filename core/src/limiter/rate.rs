//! A limit, turned from counts into time.

use super::raw::{Charge, Picos, picos_of};
use crate::time::{self, LONGEST};
use crate::{Error, Result};

/// Rounding an interval up to a whole picosecond then costs under 1% of the rate.
const SHORTEST_INTERVAL: Picos = 100;

#[derive(Clone, Copy, Debug)]
pub struct Rate {
    /// The time that one unit of cost takes. Rounded up, so that the limit is never passed.
    interval: Picos,
    burst: u64,
}

impl Rate {
    pub fn new(limit: i64, per: f64, burst: Option<i64>) -> Result<Self> {
        let positive = |argument, count: i64| {
            let count = u64::try_from(count).ok().filter(|&count| count > 0);
            count.ok_or_else(|| Error::invalid(argument, "must be 1 or more"))
        };
        let limit = positive("limit", limit)?;
        let per = time::ttl("per", Some(per))?
            .ok_or_else(|| Error::invalid("per", "must be under 100 years"))?;
        let burst = burst.map_or(Ok(limit), |burst| positive("burst", burst))?;
        let interval = picos_of(per).div_ceil(limit.into());
        if interval < SHORTEST_INTERVAL {
            let rule = "must come to at most 10,000,000,000 a second: count in larger units";
            return Err(Error::invalid("limit", rule));
        }
        if interval.saturating_mul(burst.into()) > picos_of(LONGEST) {
            return Err(Error::invalid("burst", "must take under 100 years at this rate"));
        }
        Ok(Self { interval, burst })
    }

    #[inline]
    pub(super) fn charge_for(self, cost: i64) -> Result<Charge> {
        let Some(cost) = u64::try_from(cost).ok().filter(|&cost| cost <= self.burst) else {
            let burst = self.burst;
            return Err(Error::invalid("cost", format!("must be from 0 to the burst of {burst}")));
        };
        Ok(Charge { amount: self.time_of(cost), tolerance: self.time_of(self.burst - cost.max(1)) })
    }

    #[inline]
    pub(super) fn remaining(self, backlog: Picos) -> u64 {
        (self.time_of(self.burst).saturating_sub(backlog) / self.interval) as u64
    }

    #[inline]
    fn time_of(self, cost: u64) -> Picos {
        self.interval * Picos::from(cost)
    }
}
