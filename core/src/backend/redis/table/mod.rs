//! Tables on Redis: one string key for each entry, so that Redis expires and evicts entries itself
//! and a Cluster spreads them. There is no index: what concerns the whole table is a [`KeyScan`].

mod entries;
mod increment;
mod values;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use smallvec::SmallVec;

use self::values::Values;
use crate::Result;
use crate::backend::redis::client::{CALLS_PER_BATCH, Call, KeyScan, Script, millis};
use crate::backend::redis::handle::Redis;
use crate::inventory::TableReport;
use crate::name::Name;
use crate::table::{
    Entries, Expiry, KeyExpiry, Keys, Lifetime, RawTable, ReadModifyWrite, TableAdmin, TableStats,
    ValueVisitor, increment_by_replacing,
};
use crate::value::{self, Number};

/// A colon ends the name, and a brace in it would pin the table to one slot.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b':').add(b'{').add(b'}');

const KEYS_PER_UNLINK: usize = 250;

static REPLACE: Script = Script::new(include_str!("replace.lua"));
static DELETE_IF_EQUAL: Script = Script::new(include_str!("delete_if_equal.lua"));
static PERSIST: Script = Script::new(include_str!("persist.lua"));

pub struct RedisTable {
    redis: Rc<Redis>,
    /// Starts the key of each entry.
    stem: String,
}

impl RedisTable {
    pub fn new(redis: Rc<Redis>, name: &Name) -> Self {
        let stem = format!("{}{}:", start_of_all(&redis), percent_encode(name.as_bytes(), ESCAPED));
        Self { redis, stem }
    }

    fn key(&self, key: &[u8]) -> SmallVec<[u8; 128]> {
        let mut whole = SmallVec::from_slice(self.stem.as_bytes());
        whole.extend_from_slice(key);
        whole
    }

    fn call(&self, command: &str, key: &[u8]) -> Call {
        Call::new(command, &self.key(key))
    }

    fn read(&self, command: &str, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        let found: Option<Vec<u8>> = self.redis.call(&self.call(command, key))?;
        Ok(found.map(|found| *value = found).is_some())
    }

    fn unlink_all(&self, prefix: &[u8]) -> Result<()> {
        // On a Cluster, the keys of one command must share a slot.
        let is_cluster = self.redis.client().options().is_cluster();
        let at_once = if is_cluster { 1 } else { KEYS_PER_UNLINK };
        let mut scan = KeyScan::new(self.key(prefix));
        while let Some(keys) = scan.step(self.redis.client())? {
            let unlink = |keys: &[Vec<u8>]| Call::keyless("UNLINK").arg(keys);
            self.redis.client().batches::<()>(keys.chunks(at_once).map(unlink))?;
        }
        Ok(())
    }

    fn write(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Call {
        with_expiry(self.call("SET", key).arg(value), Expiry::Restart(ttl))
    }
}

impl RawTable for RedisTable {
    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        self.read("GET", key, value)
    }

    fn get_many(&self, keys: &[&[u8]], visit: &mut ValueVisitor<'_>) -> Result<()> {
        for keys in keys.chunks(CALLS_PER_BATCH) {
            let get = |position: usize| self.call("GET", keys[position]);
            let mut values = Values::read(&self.redis, keys.len(), get)?;
            for (position, key) in keys.iter().enumerate() {
                if let Some(value) = values.take(&self.redis, |nth| get(position + nth))? {
                    visit(key, &value)?;
                }
            }
        }
        Ok(())
    }

    fn set(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        check_size("value", value)?;
        self.redis.call(&self.write(key, value, ttl))
    }

    fn set_many(&self, entries: &[(&[u8], &[u8])], ttl: Option<Duration>) -> Result<()> {
        entries.iter().try_for_each(|(_, value)| check_size("values", value))?;
        let writes = entries.iter().map(|(key, value)| self.write(key, value, ttl));
        self.redis.client().batches::<()>(writes).map(drop)
    }

    fn delete(&self, key: &[u8]) -> Result<bool> {
        self.redis.call(&self.call("UNLINK", key))
    }
}

impl ReadModifyWrite for RedisTable {
    fn replace(
        &self,
        key: &[u8],
        expected: Option<&[u8]>,
        value: &[u8],
        expiry: Expiry,
    ) -> Result<bool> {
        check_size("value", value)?;
        let call = match expected {
            Some(expected) => Call::script(&REPLACE, &[self.key(key)]).arg(expected).arg(value),
            None => self.call("SET", key).arg(value).arg("NX"),
        };
        self.redis.call(&with_expiry(call, expiry))
    }

    fn delete_if_equal(&self, key: &[u8], expected: &[u8]) -> Result<bool> {
        self.redis.call(&Call::script(&DELETE_IF_EQUAL, &[self.key(key)]).arg(expected))
    }

    fn pull(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        self.read("GETDEL", key, value)
    }

    fn increment(
        &self,
        key: &[u8],
        by: Number,
        field: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Result<Number> {
        match increment::on_server(&self.redis, &self.key(key), by, field, ttl)? {
            Some(sum) => Ok(sum),
            None => increment_by_replacing(
                self,
                key,
                by,
                field,
                ttl,
                self.redis.client().options().timeout,
            ),
        }
    }
}

impl KeyExpiry for RedisTable {
    fn lifetime(&self, key: &[u8]) -> Result<Option<Lifetime>> {
        Ok(match self.redis.call::<i64>(&self.call("PTTL", key))? {
            -1 => Some(Lifetime::Endless),
            left => u64::try_from(left).ok().map(Duration::from_millis).map(Lifetime::Left),
        })
    }

    fn touch(&self, key: &[u8], ttl: Option<Duration>) -> Result<bool> {
        self.redis.call(&match ttl {
            // With 1, a tick of the server's clock during the command would delete the key at once.
            Some(ttl) => self.call("PEXPIRE", key).arg(millis(ttl).max(2)),
            None => Call::script(&PERSIST, &[self.key(key)]),
        })
    }
}

impl TableAdmin for RedisTable {
    fn clear(&self) -> Result<()> {
        self.unlink_all(b"")
    }

    fn clear_prefix(self: Rc<Self>, prefix: &[u8]) -> Result<()> {
        self.unlink_all(prefix)
    }

    fn keys(self: Rc<Self>, prefix: &[u8]) -> Keys {
        let mut scan = KeyScan::new(self.key(prefix));
        let mut found = Vec::new().into_iter();
        Box::new(std::iter::from_fn(move || {
            while found.len() == 0 {
                found = match scan.step(self.redis.client()).transpose()? {
                    Ok(keys) => keys.into_iter(),
                    Err(error) => return Some(Err(error)),
                };
            }
            found.next().map(|key: Vec<u8>| Ok(key[self.stem.len()..].to_vec()))
        }))
    }

    fn count(&self) -> Result<u64> {
        let mut count = 0;
        self.redis.scan(&self.stem, |_| count += 1)?;
        Ok(count)
    }

    fn entries(self: Rc<Self>) -> Entries {
        Box::new(entries::EntryScan::new(self.redis.clone(), &self.stem))
    }

    fn stats(&self) -> Result<TableStats> {
        self.count().map(stats)
    }

    fn destroy(&self) -> Result<()> {
        self.clear()
    }
}

/// A table with no entries has no keys, and is not listed.
pub fn inspect(redis: &Redis) -> Result<Vec<TableReport>> {
    let (start, mut counts) = (start_of_all(redis), BTreeMap::<Vec<u8>, u64>::new());
    redis.scan(&start, |key| {
        let name = key[start.len()..].split(|&byte| byte == b':').next().unwrap_or_default();
        *counts.entry(percent_decode(name).collect()).or_default() += 1;
    })?;
    Ok(counts.into_iter().map(|(name, count)| TableReport { name, stats: stats(count) }).collect())
}

fn start_of_all(redis: &Redis) -> String {
    format!("{}table:", redis.keys().root)
}

fn stats(entries: u64) -> TableStats {
    let max_value_size = value::MAX_SIZE as u64;
    TableStats {
        entries,
        size: None,
        used: None,
        limit: None,
        evictions: None,
        hits: None,
        misses: None,
        max_value_size,
    }
}

fn check_size(argument: &'static str, value: &[u8]) -> Result<()> {
    if value.len() <= value::MAX_SIZE { Ok(()) } else { Err(value::too_large(argument)) }
}

/// Appends the options of `SET`.
fn with_expiry(call: Call, expiry: Expiry) -> Call {
    match expiry {
        Expiry::Keep => call.arg("KEEPTTL"),
        Expiry::Restart(Some(ttl)) => call.arg("PX").arg(millis(ttl)),
        Expiry::Restart(None) => call,
    }
}
