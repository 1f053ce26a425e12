//! Rate limiters: a table file of their own kind, with an entry for each key that has a backlog.
//!
//! The entry's expiry is the theoretical arrival time, so an idle key is swept like any entry that
//! has expired. A charge commits as every write to a table does, by the index's compare-and-swap,
//! which fails if another charge came after the look-up. Nothing is ever evicted.

use std::rc::Rc;

use super::segment::cache::Cache;
use super::segment::{Format, SegmentDir};
use super::storage::Corrupt;
use super::survey::Survey;
use super::table::{self, IfMissing, Role, ShmTable, TableFile};
use crate::Result;
use crate::inventory::{LimiterReport, TableReport};
use crate::limiter::{Charge, PICOS_PER_NANO, Picos, RawLimiter};
use crate::name::Name;
use crate::os::clock::Moment;
use crate::table::{RawTable, TableAdmin, TableSpec};

/// The version is that of the table's layout.
static LIMITER: Role = Role {
    suffix: ".limiter",
    format: Format { content: *b"limiter ", version: 2, upgrade: None },
    noun: "rate limiter",
    or_else: "",
};

/// An entry's value: the picoseconds by which the arrival time was rounded up to give the expiry.
type Rounding = [u8; 2];

pub struct ShmLimiter(ShmTable);

impl ShmLimiter {
    pub fn open(dir: Rc<SegmentDir>, cache: Rc<Cache<TableFile>>, name: &Name) -> Result<Self> {
        let spec = TableSpec { name: name.clone(), size: None, evict: false };
        ShmTable::open(dir, cache, spec, &LIMITER).map(Self)
    }
}

impl RawLimiter for ShmLimiter {
    fn charge(&self, key: &[u8], Charge { amount, tolerance }: Charge) -> Result<Picos> {
        let if_missing = if amount == 0 { IfMissing::Skip } else { IfMissing::Create };
        let [mut value, spare] = self.0.scratch.take();
        let backlog = self.0.write(if_missing, key, size_of::<Rounding>(), |writer, key| {
            writer.retry(|writer| {
                let current = writer.look_up(key, |entry| {
                    entry.read_value(&mut value)?;
                    let rounding = Rounding::try_from(&value[..]).map_err(|_| Corrupt)?;
                    Ok(Picos::from(u16::from_ne_bytes(rounding)))
                })?;
                // After the look-up, so that the decision is right at this instant if the swap succeeds.
                let now = in_picos(Moment::now().0);
                let backlog = current.live.map_or(0, |(expiry, rounding)| {
                    in_picos(expiry).saturating_sub(now + rounding)
                });
                if amount == 0 || backlog > tolerance {
                    return Ok(Some(backlog));
                }
                let arrival = now + backlog + amount;
                let expiry = arrival.div_ceil(PICOS_PER_NANO) as u64;
                let rounding = ((in_picos(expiry) - arrival) as u16).to_ne_bytes();
                Ok(writer.put(&current, key, &rounding, expiry)?.then_some(backlog))
            })
        });
        self.0.scratch.set([value, spare]);
        Ok(backlog?.unwrap_or(0))
    }

    fn reset(&self, key: &[u8]) -> Result<()> {
        self.0.delete(key).map(drop)
    }

    fn destroy(&self) -> Result<()> {
        self.0.destroy()
    }
}

#[inline]
fn in_picos(nanos: u64) -> Picos {
    Picos::from(nanos) * PICOS_PER_NANO
}

pub fn report(survey: &mut Survey) -> Result<Vec<LimiterReport>> {
    let describe =
        |TableReport { name, stats }| LimiterReport { name, keys: stats.entries, size: stats.size };
    Ok(table::report(survey, &LIMITER)?.into_iter().map(describe).collect())
}
