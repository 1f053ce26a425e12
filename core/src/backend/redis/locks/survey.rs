//! Reading many locks or semaphores, for operators.

use std::collections::BTreeMap;

use redis::Value;

use super::keys::{LockKeys, key_kind, name_in};
use super::{report, scripts};
use crate::Result;
use crate::backend::redis::damage::unless_damaged;
use crate::backend::redis::handle::Redis;
use crate::backend::redis::keys::KeySpace;
use crate::inventory::{HoldTotals, Holds, InspectQuery, LockReport, Unreadable};
use crate::name::Name;
use crate::sync::LockKind;

/// Keeps the server from others for a millisecond or two.
const NAMES_PER_BATCH: usize = 100;

/// The names that a scan has met.
#[derive(Clone, Default)]
pub struct FoundLocks {
    /// With whether each may have waiters.
    names: BTreeMap<Vec<u8>, bool>,
    /// Those that the scan found held, and how many of them have another prefix.
    held: usize,
    others: usize,
    /// Of the keys, where not all were looked at.
    pub sampled_share: Option<f64>,
}

impl FoundLocks {
    pub fn seen(&self) -> usize {
        self.held - self.others
    }

    pub fn add(&mut self, keys: &KeySpace, query: &InspectQuery, kind: LockKind, key: &[u8]) {
        let name = name_in(keys, kind, key);
        if !query.matches(name.as_ref().map_or(key, Name::as_bytes)) {
            return;
        }
        let is_held = key.ends_with(b":holder") || key.ends_with(b":shares");
        self.held += usize::from(is_held);
        match name.filter(|name| query.has_prefix_of(kind, name.as_bytes())) {
            Some(name) => {
                let is_awaited = key.ends_with(b":places") || key.ends_with(b":line");
                *self.names.entry(name.as_bytes().to_vec()).or_default() |= is_awaited;
            }
            None => self.others += usize::from(is_held),
        }
    }

    pub fn add_awaited(
        &mut self,
        keys: &KeySpace,
        query: &InspectQuery,
        kind: LockKind,
        stems: &[Vec<u8>],
    ) {
        let start = keys.start_of(key_kind(kind));
        for stem in stems.iter().filter(|stem| stem.starts_with(start.as_bytes())) {
            self.add(keys, query, kind, &[stem, &b":places"[..]].concat());
        }
    }

    pub fn read(
        self,
        redis: &Redis,
        query: &InspectQuery,
        kind: LockKind,
        unreadable: &mut Vec<Unreadable>,
    ) -> Result<Holds> {
        let keys_of = |name: &[u8]| LockKeys::new(redis.keys(), kind, &Name::new(name).ok()?).ok();
        let mut names = (self.names.into_iter())
            .filter_map(|(name, is_awaited)| Some((keys_of(&name)?, name, is_awaited)));
        let mut holds = Holds::default();
        loop {
            let batch = Vec::from_iter(names.by_ref().take(NAMES_PER_BATCH));
            if batch.is_empty() {
                break;
            }
            // A batch fails as a whole. Single calls then tell which key is to blame.
            let calls = batch.iter().map(|(keys, ..)| keys.call(&scripts::HOLDERS).arg(0));
            let mut pages = redis.client().batches::<Value>(calls).unwrap_or_default().into_iter();
            for (keys, name, is_awaited) in batch {
                let holders = pages.next().and_then(report::holders_if_whole);
                let read =
                    holders.map_or_else(|| report::holders(redis, &keys), Ok).and_then(|it| {
                        Ok((
                            it,
                            if is_awaited { report::waiters(redis, &keys)? } else { Vec::new() },
                        ))
                    });
                let subject = (key_kind(kind), &name[..], keys.stem());
                if let Some((holders, waiters)) = unless_damaged(read, subject, unreadable)? {
                    holds.add(query, kind, LockReport { name, holders, waiters });
                }
            }
        }
        holds.totals.others = self.others as u64;
        if let Some(share) = self.sampled_share {
            extrapolate(&mut holds.totals, (self.held - self.others) as f64, share);
        }
        Ok(holds)
    }
}

/// The totals are of the awaited names, and of the `sampled` ones in that `share` of the keys.
fn extrapolate(totals: &mut HoldTotals, sampled: f64, share: f64) {
    let factor = (sampled / share / totals.names.max(1) as f64).max(1.0);
    let HoldTotals { names, holders, detached, without_ttl, others, .. } = totals;
    for count in [names, holders, detached, without_ttl] {
        *count = (*count as f64 * factor) as u64;
    }
    *others = (*others as f64 / share) as u64;
    totals.is_estimate = true;
}
