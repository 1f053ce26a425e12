//! One pass over a namespace's keys, which finds the names of every kind.
//!
//! Redis has no index of them, and reading a hundred thousand locks takes seconds. So a query that may
//! estimate reads the first few hundred, and has the server leave out the keys of the rest.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::percent_decode;

use super::client::{KeyScan, pattern_for};
use super::handle::Redis;
use super::keys::KeySpace;
use super::locks::FoundLocks;
use super::table::KeySample;
use crate::Result;
use crate::inventory::InspectQuery;
use crate::name::Name;
use crate::sync::LockKind;

const SMALLEST_SAMPLE: usize = 500;
/// Follows the start of any version. Of all kinds, only `lock` has an `o` for its second letter.
const ALL_BUT_LOCKS: &[u8] = b"?:?[^o]*";

#[derive(Default)]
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

impl Census {
    pub fn take(redis: &Redis, query: &InspectQuery) -> Result<Self> {
        let (keys, mut census) = (redis.keys(), Self::default());
        let any_version = pattern_for(keys.start_of_any_version().as_bytes());
        let all_but_locks = [&any_version[..any_version.len() - 1], ALL_BUT_LOCKS].concat();
        let mut scan = KeyScan::matching(match longest_plain_run(&query.filter) {
            [] => any_version,
            text => [&any_version, text, b"*"].concat(),
        });
        let most_locks = match query.skips_holds {
            true => 0,
            false if query.may_estimate && census.locks.add_awaited(redis, query)? => {
                query.limit.unwrap_or(0).max(SMALLEST_SAMPLE)
            }
            false => usize::MAX,
        };

        // Each step covers about as many keys, whichever of them match.
        let (mut steps, mut steps_with_locks) = (0, 0);
        while let Some(found) = scan.step(redis.client())? {
            steps += 1;
            let takes_locks = census.locks.seen() < most_locks;
            steps_with_locks += u32::from(takes_locks);
            found.iter().for_each(|key| census.add(keys, query, key, takes_locks));
            if census.locks.seen() >= most_locks {
                scan.match_from_now_on(&all_but_locks);
            }
        }
        if (1..steps).contains(&steps_with_locks) {
            census.locks.sampled_share = Some(f64::from(steps_with_locks) / f64::from(steps));
        }
        Ok(census)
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
