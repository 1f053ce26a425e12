//! Who holds and who waits.

use std::collections::BTreeMap;
use std::time::Duration;

use redis::{FromRedisValue, Value};

use super::keys::LockKeys;
use super::scripts::{self, EXCLUSIVE_WEIGHT};
use super::waiter;
use crate::Result;
use crate::backend::redis::client::{Call, decode};
use crate::backend::redis::handle::Redis;
use crate::inventory::WaiterReport;
use crate::sync::Holder;

/// The id, owner, weight, lease, age, ttl and process of a hold.
type HolderRow = (Vec<u8>, Vec<u8>, u64, u64, Option<u64>, Option<u64>, Vec<u8>);

/// The oldest comes first.
pub fn holders(redis: &Redis, keys: &LockKeys) -> Result<Vec<Holder>> {
    all_pages(redis, &keys.call(&scripts::HOLDERS)).map(in_order)
}

/// The same from the script's first reply, unless more is to come.
pub fn holders_if_whole(reply: Value) -> Option<Vec<Holder>> {
    decode(reply).ok().and_then(|(next, rows): (u64, _)| (next == 0).then(|| in_order(rows)))
}

pub fn waiters(redis: &Redis, keys: &LockKeys) -> Result<Vec<WaiterReport>> {
    let rows: Vec<(Vec<u8>, Option<u64>)> = all_pages(redis, &keys.call(&scripts::WAITERS))?;
    let describe = |(channel, age): (Vec<u8>, Option<u64>)| {
        let (pid, host) = waiter::process_in(redis, &channel).unzip();
        WaiterReport { pid, host, age: age.map(Duration::from_micros) }
    };
    Ok(BTreeMap::from_iter(rows).into_iter().map(describe).collect())
}

fn in_order(rows: Vec<HolderRow>) -> Vec<Holder> {
    let by_id: BTreeMap<_, _> = rows.into_iter().map(holder).collect();
    let mut holders: Vec<_> = by_id.into_values().collect();
    holders.sort_by_key(|holder| std::cmp::Reverse(holder.age));
    holders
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
