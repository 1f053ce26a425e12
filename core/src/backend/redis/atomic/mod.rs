//! Atomic integers on Redis: one hash each, changed by one script or by `HINCRBY`. Its key is also
//! its channel.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use crate::Result;
use crate::atomic::{RawAtomic, overflow};
use crate::backend::redis::client::{Call, Script, Subscription, is_overflow};
use crate::backend::redis::damage::unless_damaged;
use crate::backend::redis::handle::Redis;
use crate::inventory::{AtomicReport, Unreadable};
use crate::name::Name;

const KIND: &str = "atomic";

static CHANGE: Script =
    Script::new(concat!(include_str!("../notify.lua"), include_str!("change.lua")));

pub struct RedisAtomic {
    redis: Rc<Redis>,
    key: Vec<u8>,
    initial: i64,
    watch: Cell<Option<ChangeWatch>>,
}

/// What lasts from one sleep of a wait to the next.
struct ChangeWatch {
    subscription: Subscription,
    current: i64,
    changes: u64,
}

impl RedisAtomic {
    pub fn open(redis: Rc<Redis>, name: &Name, initial: i64) -> Result<Self> {
        let key = redis.keys().stem(KIND, name);
        let atomic = Self { redis, key, initial, watch: Cell::new(None) };
        atomic.get()?;
        Ok(atomic)
    }

    fn change(&self, operation: &str) -> Call {
        Call::script(&CHANGE, &[&self.key]).arg(self.initial).arg(operation)
    }

    /// Whether `HINCRBY` can stand in for the script, which takes half as long again.
    ///
    /// It starts an absent integer at 0. It does not count as a change for sleepers, but only a change
    /// that does count can undo a rise. A Cluster would send its message to every node.
    fn can_add_plainly(&self, amount: i64) -> bool {
        amount > 0 && self.initial == 0 && !self.redis.client().options().is_cluster()
    }

    /// The value, and how often it has changed while someone waited.
    fn read(&self) -> Result<(i64, u64)> {
        let read = Call::new("HMGET", &self.key).arg("value").arg("changes");
        match self.redis.call::<(Option<i64>, Option<u64>)>(&read)? {
            (Some(value), changes) => Ok((value, changes.unwrap_or(0))),
            (None, _) => Ok((self.redis.call(&self.change("add").arg(0))?, 0)),
        }
    }
}

impl RawAtomic for RedisAtomic {
    fn get(&self) -> Result<i64> {
        Ok(self.read()?.0)
    }

    fn exchange(&self, value: i64) -> Result<i64> {
        self.redis.call(&self.change("exchange").arg(value))
    }

    fn add(&self, amount: i64) -> Result<i64> {
        if !self.can_add_plainly(amount) {
            let sum: Option<i64> = self.redis.call(&self.change("add").arg(amount))?;
            return sum.ok_or_else(overflow);
        }
        let add = Call::new("HINCRBY", &self.key).arg("value").arg(amount);
        match self.redis.call(&add.followed_by(Call::new("PUBLISH", &self.key).arg(""))) {
            Err(error) if is_overflow(&error) => Err(overflow()),
            outcome => outcome,
        }
    }

    fn sub(&self, amount: i64) -> Result<i64> {
        if let Some(negative) = amount.checked_neg() {
            return self.add(negative);
        }
        loop {
            let old = self.get()?;
            let new = old.checked_sub(amount).ok_or_else(overflow)?;
            if self.compare_and_set(old, new)? {
                return Ok(new);
            }
        }
    }

    fn compare_and_set(&self, expected: i64, value: i64) -> Result<bool> {
        let old: i64 = self.redis.call(&self.change("exchange").arg(value).arg(expected))?;
        Ok(old == expected)
    }

    fn sleep(&self, current: i64, at_most: Duration) -> Result<bool> {
        let mut watch = match self.watch.take().filter(|watch| watch.current == current) {
            Some(watch) => watch,
            None => {
                let subscription = self.redis.subscribe(&[(&self.key, &self.key)])?;
                let (value, changes) = self.read()?;
                if value != current {
                    return Ok(true);
                }
                ChangeWatch { subscription, current, changes }
            }
        };
        if watch.subscription.sleep(at_most)? {
            let (value, changes) = self.read()?;
            if value != current || changes > watch.changes {
                return Ok(true);
            }
            // After `destroy` the count starts again.
            watch.changes = changes;
        }
        self.watch.set(Some(watch));
        Ok(false)
    }

    fn stop_waiting(&self) {
        self.watch.take();
    }

    fn destroy(&self) -> Result<()> {
        self.redis.call(&self.change("destroy"))
    }
}

pub fn inspect(
    redis: &Redis,
    names: BTreeSet<Vec<u8>>,
    unreadable: &mut Vec<Unreadable>,
) -> Result<Vec<AtomicReport>> {
    let key_of = |name: &Vec<u8>| Ok(redis.keys().stem(KIND, &Name::new(name)?));
    let keys = names.iter().map(key_of).collect::<Result<Vec<_>>>()?;
    let read = |key: &Vec<u8>| Call::new("HGET", key).arg("value");
    // A batch fails as a whole. Single calls then tell which key is to blame.
    let values: Vec<Option<i64>> = redis.client().batches(keys.iter().map(read)).or_else(|_| {
        let alone = |(name, key): (&Vec<u8>, &Vec<u8>)| {
            unless_damaged(redis.call(&read(key)), (KIND, name, key), unreadable)
                .map(Option::flatten)
        };
        names.iter().zip(&keys).map(alone).collect()
    })?;
    let report = |(name, value): (_, Option<_>)| Some(AtomicReport { name, value: value? });
    Ok(names.into_iter().zip(values).filter_map(report).collect())
}
