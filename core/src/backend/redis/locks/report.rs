//! Who holds and who waits.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use redis::{FromRedisValue, Value};

use super::keys::{LockKeys, key_kind, name_in};
use super::scripts::{self, EXCLUSIVE_WEIGHT};
use crate::Result;
use crate::backend::redis::client::{Call, decode};
use crate::backend::redis::damage::unless_damaged;
use crate::backend::redis::handle::Redis;
use crate::inventory::{LockReport, Unreadable};
use crate::sync::{Holder, LockKind};

/// The id, owner, weight, lease, age, ttl and process of a hold.
type HolderRow = (Vec<u8>, Vec<u8>, u64, u64, Option<u64>, Option<u64>, Vec<u8>);

/// The oldest comes first.
pub fn holders(redis: &Redis, keys: &LockKeys) -> Result<Vec<Holder>> {
    let rows: Vec<HolderRow> = all_pages(redis, &keys.call(&scripts::HOLDERS))?;
    let by_id: BTreeMap<_, _> = rows.into_iter().map(holder).collect();
    let mut holders: Vec<_> = by_id.into_values().collect();
    holders.sort_by_key(|holder| std::cmp::Reverse(holder.age));
    Ok(holders)
}

pub fn inspect(
    redis: &Redis,
    kind: LockKind,
    unreadable: &mut Vec<Unreadable>,
) -> Result<Vec<LockReport>> {
    let (mut names, mut reports) = (BTreeSet::new(), Vec::new());
    let start = redis.keys().start_of(key_kind(kind));
    redis.scan(&start, |key| names.extend(name_in(redis.keys(), kind, key)))?;
    for name in names {
        let Ok(keys) = LockKeys::new(redis.keys(), kind, &name) else { continue };
        let read = holders(redis, &keys).and_then(|holders| {
            Ok((holders, all_pages::<Vec<u8>>(redis, &keys.call(&scripts::WAITERS))?))
        });
        let subject = (key_kind(kind), name.as_bytes(), keys.stem());
        let Some((holders, waiters)) = unless_damaged(read, subject, unreadable)? else { continue };
        let waiters = BTreeSet::from_iter(waiters).len();
        if !holders.is_empty() || waiters > 0 {
            reports.push(LockReport { name: name.as_bytes().to_vec(), holders, waiters });
        }
    }
    Ok(reports)
}

fn holder((id, owner, weight, lease, age, ttl, process): HolderRow) -> (Vec<u8>, Holder) {
    let process = process.split_first_chunk();
    let holder = Holder {
        owner: Some(owner),
        pid: process.map(|(pid, _)| u32::from_le_bytes(*pid)),
        host: process.map(|(_, host)| host.to_vec()),
        shared: weight < EXCLUSIVE_WEIGHT,
        detached: lease == 0,
        age: age.map(Duration::from_millis),
        ttl: ttl.map(Duration::from_millis),
        permits: weight.try_into().unwrap_or(1),
    };
    (id, holder)
}

/// An item may come more than once.
fn all_pages<T: FromRedisValue>(redis: &Redis, call: &Call) -> Result<Vec<T>> {
    let (mut items, mut cursor) = (Vec::new(), 0);
    loop {
        let (next, page): (u64, Vec<Value>) = redis.run(&call.clone().arg(cursor))?;
        for item in page {
            items.push(decode(item)?);
        }
        if next == 0 {
            return Ok(items);
        }
        cursor = next;
    }
}
