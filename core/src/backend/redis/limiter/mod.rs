//! Rate limiters on Redis: a string for each key that has a backlog, which expires with that
//! backlog. A decision is one script.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::Result;
use crate::backend::redis::client::{Call, Script};
use crate::backend::redis::handle::Redis;
use crate::inventory::LimiterReport;
use crate::limiter::{Charge, Picos, RawLimiter};
use crate::name::Name;

const KIND: &str = "limiter";
const PICOS_PER_MICRO: Picos = 1_000_000;

static CHARGE: Script = Script::new(include_str!("charge.lua"));

pub struct RedisLimiter {
    redis: Rc<Redis>,
    stem: String,
}

impl RedisLimiter {
    pub fn new(redis: Rc<Redis>, name: &Name) -> Self {
        Self { stem: redis.keys().untagged_stem(KIND, name), redis }
    }

    fn key(&self, key: &[u8]) -> Vec<u8> {
        [self.stem.as_bytes(), key].concat()
    }
}

impl RawLimiter for RedisLimiter {
    fn charge(&self, key: &[u8], charge: Charge) -> Result<Picos> {
        let with_span = |call: Call, span: Picos| {
            call.arg((span / PICOS_PER_MICRO) as u64).arg((span % PICOS_PER_MICRO) as u64)
        };
        // A server that evicts would forget a backlog, and let its callers through.
        let call = Call::script(&CHARGE, &[self.key(key)]).durable();
        let call = [charge.amount, charge.tolerance].into_iter().fold(call, with_span);
        let (micros, picos): (u64, u64) = self.redis.call(&call)?;
        Ok(Picos::from(micros) * PICOS_PER_MICRO + Picos::from(picos))
    }

    fn reset(&self, key: &[u8]) -> Result<()> {
        self.redis.call(&Call::new("UNLINK", &self.key(key)))
    }

    fn destroy(&self) -> Result<()> {
        self.redis.unlink_all(self.stem.as_bytes())
    }
}

/// A limiter whose keys are all idle has nothing stored, and is not listed.
pub fn inspect(found: BTreeMap<Vec<u8>, u64>) -> Vec<LimiterReport> {
    found.into_iter().map(|(name, keys)| LimiterReport { name, keys, size: None }).collect()
}
