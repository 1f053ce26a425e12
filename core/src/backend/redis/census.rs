//! One pass over a namespace's keys, which finds the names of every kind.
//!
//! Redis has no index of them. A pass takes about a second for each million keys of the database, and
//! reading a hundred thousand locks takes longer. So where a query may estimate:
//!
//! - it takes the first few hundred locks, and has the server leave out the keys of the rest;
//! - a process that looks again and again uses the names of its last pass, while each look takes the
//!   next pass a little further.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use percent_encoding::percent_decode;

use super::client::{KeyScan, pattern_for};
use super::handle::Redis;
use super::keys::KeySpace;
use super::locks::{FoundLocks, awaited_stems};
use super::table::KeySample;
use crate::Result;
use crate::inventory::InspectQuery;
use crate::name::Name;
use crate::sync::LockKind;

const SMALLEST_SAMPLE: usize = 500;
/// Follows the start of any version. Of all kinds, only `lock` has an `o` for its second letter.
const ALL_BUT_LOCKS: &[u8] = b"?:?[^o]*";
/// Of about a thousand keys each.
const STEPS_PER_LOOK: u32 = 40;
/// After this long without a look, the last pass is too old.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Clone, Default)]
pub struct Census {
    pub locks: FoundLocks,
    pub semaphores: FoundLocks,
    pub atomics: BTreeSet<Vec<u8>>,
    pub queues: BTreeSet<Vec<u8>>,
    pub tables: BTreeMap<Vec<u8>, KeySample>,
    /// With the number of their keys.
    pub limiters: BTreeMap<Vec<u8>, u64>,
    pub newer_versions: BTreeSet<u32>,
}

/// What a process keeps between two looks at a large database.
pub struct RollingCensus {
    last: Census,
    next: Pass,
    looked_at: Instant,
}

struct Pass {
    query: InspectQuery,
    most_locks: usize,
    scan: KeyScan,
    found: Census,
    /// Each covers about as many keys, whichever of them match.
    steps: u32,
    steps_with_locks: u32,
}

impl Pass {
    fn new(keys: &KeySpace, query: InspectQuery, most_locks: usize) -> Self {
        let any_version = pattern_for(keys.start_of_any_version().as_bytes());
        let scan = KeyScan::matching(match longest_plain_run(&query.filter) {
            [] => any_version,
            text => [&any_version, text, b"*"].concat(),
        });
        Self { query, most_locks, scan, found: Census::default(), steps: 0, steps_with_locks: 0 }
    }

    /// `None` while there is more to do.
    fn advance(&mut self, redis: &Redis, most_steps: u32) -> Result<Option<Census>> {
        let keys = redis.keys();
        let any_version = pattern_for(keys.start_of_any_version().as_bytes());
        let all_but_locks = [&any_version[..any_version.len() - 1], ALL_BUT_LOCKS].concat();
        for _ in 0..most_steps {
            let Some(step) = self.scan.step(redis.client())? else {
                if (1..self.steps).contains(&self.steps_with_locks) {
                    // The last step is half full, on average.
                    let share = f64::from(self.steps_with_locks) / (f64::from(self.steps) - 0.5);
                    self.found.locks.sampled_share = Some(share);
                }
                return Ok(Some(std::mem::take(&mut self.found)));
            };
            let takes_locks = self.found.locks.seen() < self.most_locks;
            self.steps += 1;
            self.steps_with_locks += u32::from(takes_locks);
            step.iter().for_each(|key| self.found.add(keys, &self.query, key, takes_locks));
            if self.found.locks.seen() >= self.most_locks {
                self.scan.match_from_now_on(&all_but_locks);
            }
        }
        Ok(None)
    }

    fn finish(&mut self, redis: &Redis) -> Result<Census> {
        Ok(self.advance(redis, u32::MAX)?.unwrap_or_default())
    }
}

impl Census {
    pub fn take(redis: &Redis, query: &InspectQuery) -> Result<Self> {
        // An estimate must miss no lock that is awaited.
        let awaited = if query.may_estimate { awaited_stems(redis)? } else { None };
        let Some(awaited) = awaited else {
            let most_locks = if query.skips_holds { 0 } else { usize::MAX };
            return Pass::new(redis.keys(), query.clone(), most_locks).finish(redis);
        };
        let mut census = Self::estimate(redis, query)?;
        if query.skips_holds {
            (census.locks, census.semaphores) = Default::default();
        } else {
            census.locks.add_awaited(redis.keys(), query, LockKind::Lock, &awaited);
            census.semaphores.add_awaited(redis.keys(), query, LockKind::Semaphore, &awaited);
        }
        Ok(census)
    }

    fn estimate(redis: &Redis, query: &InspectQuery) -> Result<Self> {
        let most_locks = query.limit.unwrap_or(0).max(SMALLEST_SAMPLE);
        let with_holds = InspectQuery { skips_holds: false, ..query.clone() };
        let mut pass = Pass::new(redis.keys(), with_holds, most_locks);
        if !query.filter.is_empty() {
            return pass.finish(redis);
        }
        let is_of_use = |RollingCensus { next, looked_at, .. }: &RollingCensus| {
            let has_the_locks =
                next.most_locks == most_locks && next.query.lock_prefixes == query.lock_prefixes;
            looked_at.elapsed() < LONGEST_PAUSE && (query.skips_holds || has_the_locks)
        };
        let (mut last, mut is_whole) = (Self::default(), true);
        if let Some(rolling) = redis.rolling_census().take().filter(is_of_use) {
            (last, pass, is_whole) = (rolling.last, rolling.next, false);
            last.locks.sampled_share.get_or_insert(1.0);
        }
        let most_steps = if is_whole { u32::MAX } else { STEPS_PER_LOOK };
        if let Some(new) = pass.advance(redis, most_steps)? {
            if pass.steps < STEPS_PER_LOOK {
                return Ok(new);
            }
            (last, pass) = (new, Pass::new(redis.keys(), pass.query, pass.most_locks));
        }
        let rolling = RollingCensus { last: last.clone(), next: pass, looked_at: Instant::now() };
        redis.rolling_census().set(Some(rolling));
        Ok(last)
    }

    fn add(&mut self, keys: &KeySpace, query: &InspectQuery, key: &[u8], takes_locks: bool) {
        let Some(rest) = key.strip_prefix(keys.root.as_bytes()) else {
            return self.newer_versions.extend(keys.newer_version_in(key));
        };
        let mut parts = rest.splitn(3, |&byte| byte == b':');
        let is_wanted = |name: &Vec<u8>| query.matches(name) && Name::new(name).is_ok();
        let tagged = |kind| keys.name_in(kind, key).filter(is_wanted);
        let untagged = |name| Some(Vec::from_iter(percent_decode(name))).filter(is_wanted);
        match (parts.next().unwrap_or_default(), parts.next().unwrap_or_default()) {
            (b"lock", _) if takes_locks => self.locks.add(keys, query, LockKind::Lock, key),
            (b"semaphore", _) if !query.skips_holds => {
                self.semaphores.add(keys, query, LockKind::Semaphore, key);
            }
            (b"atomic", _) => self.atomics.extend(tagged("atomic")),
            (b"queue", _) => self.queues.extend(tagged("queue")),
            (b"table", name) => {
                untagged(name)
                    .into_iter()
                    .for_each(|it| self.tables.entry(it).or_default().add(key));
            }
            (b"limiter", name) => {
                untagged(name)
                    .into_iter()
                    .for_each(|it| *self.limiters.entry(it).or_default() += 1);
            }
            _ => {}
        }
    }
}

/// The longest part that no key encodes, and that means nothing to `MATCH`.
fn longest_plain_run(filter: &[u8]) -> &[u8] {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./".contains(byte);
    filter.split(|byte| !is_plain(byte)).max_by_key(|run| run.len()).unwrap_or_default()
}
