//! Tables on Redis: one string key for each entry, so that Redis expires entries itself and
//! a Cluster spreads them. There is no index: what concerns the whole table is a [`KeyScan`].

mod entries;
mod eviction;
mod increment;
mod stats;
mod values;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use smallvec::SmallVec;

use self::eviction::{Evictor, Write};
pub use self::stats::KeySample;
use self::stats::memory_limits;
use self::values::Values;
use crate::Result;
use crate::backend::redis::client::{
    CALLS_PER_BATCH, Call, KeyScan, Script, as_maybe_run, is_out_of_memory, millis,
};
use crate::backend::redis::handle::Redis;
use crate::inventory::TableReport;
use crate::name::Name;
use crate::table::{
    Entries, Expiry, KeyExpiry, Keys, Lifetime, RawTable, ReadModifyWrite, TableAdmin, TableSpec,
    TableStats, ValueVisitor, increment_by_replacing,
};
use crate::value::{self, Number};

const KIND: &str = "table";

static REPLACE: Script = Script::new(include_str!("replace.lua"));
static DELETE_IF_EQUAL: Script = Script::new(include_str!("delete_if_equal.lua"));
static PERSIST: Script = Script::new(include_str!("persist.lua"));

pub struct RedisTable {
    redis: Rc<Redis>,
    /// Starts the key of each entry.
    stem: String,
    name: Name,
    /// The key of the count of evictions, if this object evicts.
    counter: Option<Vec<u8>>,
}

impl RedisTable {
    pub fn new(redis: Rc<Redis>, spec: &TableSpec) -> Self {
        let stem = redis.keys().untagged_stem(KIND, &spec.name);
        let counter = spec.evict.then(|| counter_of(&redis, &spec.name));
        Self { redis, stem, name: spec.name.clone(), counter }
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

    fn evictor(&self) -> Option<Evictor<'_>> {
        let (client, limits) = (self.redis.client(), self.redis.memory_limits());
        Some(Evictor {
            client,
            limits,
            stem: self.stem.as_bytes(),
            counter: self.counter.as_ref()?,
        })
    }

    /// Runs `send`, which may add an entry, with room for it if this object evicts.
    fn store<T>(&self, key: &[u8], value_length: usize, send: impl Fn() -> Result<T>) -> Result<T> {
        let Some(evictor) = self.evictor() else { return send() };
        let write = Write { key: &self.key(key), value_length };
        if evictor.is_due(write) {
            evictor.make_room(write)?;
        }
        evictor.until_stored(write, send)
    }

    /// Sends the entries in runs, between which it makes room.
    fn set_many_evicting(
        &self,
        evictor: &Evictor,
        entries: &[(&[u8], &[u8])],
        ttl: Option<Duration>,
    ) -> Result<()> {
        let Some(&(key, value)) = entries.iter().max_by_key(|(_, value)| value.len()) else {
            return Ok(());
        };
        evictor.admit(Write { key: &self.key(key), value_length: value.len() })?;
        let send = |run: &[(&[u8], &[u8])]| match self.set_each(run, ttl) {
            Err(error) if is_out_of_memory(&error) => {
                run.iter().try_for_each(|(key, value)| self.set(key, value, ttl))
            }
            outcome => outcome,
        };
        let mut sent = 0;
        let outcome = entries.iter().enumerate().try_for_each(|(position, (key, value))| {
            let write = Write { key: &self.key(key), value_length: value.len() };
            if !evictor.is_due(write) {
                return Ok(());
            }
            send(&entries[std::mem::replace(&mut sent, position)..position])?;
            evictor.make_room(write)
        });
        let outcome = outcome.and_then(|()| send(&entries[sent..]));
        outcome.map_err(|error| if sent > 0 { as_maybe_run(error) } else { error })
    }

    fn set_each(&self, entries: &[(&[u8], &[u8])], ttl: Option<Duration>) -> Result<()> {
        let writes = entries.iter().map(|(key, value)| self.write(key, value, ttl));
        self.redis.client().batches::<()>(writes).map(drop)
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
        let write = self.write(key, value, ttl);
        self.store(key, value.len(), || self.redis.call(&write))
    }

    fn set_many(&self, entries: &[(&[u8], &[u8])], ttl: Option<Duration>) -> Result<()> {
        entries.iter().try_for_each(|(_, value)| check_size("values", value))?;
        match self.evictor() {
            Some(evictor) => self.set_many_evicting(&evictor, entries, ttl),
            None => self.set_each(entries, ttl),
        }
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
        let call = with_expiry(call, expiry);
        self.store(key, value.len(), || self.redis.call(&call))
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
        let add = || increment::on_server(&self.redis, &self.key(key), by, field, ttl);
        match self.store(key, field.map_or(0, <[u8]>::len), add)? {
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
        self.redis.unlink_all(self.stem.as_bytes())?;
        self.redis.call(&Call::new("UNLINK", &counter_of(&self.redis, &self.name)))
    }

    fn clear_prefix(self: Rc<Self>, prefix: &[u8]) -> Result<()> {
        self.redis.unlink_all(&self.key(prefix))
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
        let mut sample = KeySample::default();
        self.redis.scan(&self.stem, |key| sample.add(key))?;
        let limits = memory_limits(self.redis.client())?;
        let evictions = self.redis.call(&read_evictions(&self.redis, &self.name))?;
        let stats = sample.stats(self.redis.client(), limits.as_deref(), evictions)?;
        let lowest = limits.iter().flatten().min().filter(|_| self.counter.is_some());
        let Some(&lowest) = lowest else { return Ok(stats) };
        Ok(TableStats {
            limit: stats.limit.map(|limit| (limit as f64 * eviction::LIMIT) as u64),
            max_value_size: stats
                .max_value_size
                .min(eviction::max_value_size(lowest as f64) as u64),
            ..stats
        })
    }

    fn destroy(&self) -> Result<()> {
        self.clear()
    }
}

/// A table with no entries has no keys, and is not listed.
pub fn inspect(redis: &Redis, found: BTreeMap<Vec<u8>, KeySample>) -> Result<Vec<TableReport>> {
    let samples = found.into_iter();
    let tables =
        Vec::from_iter(samples.filter_map(|(name, it)| Some((Name::new(&name).ok()?, it))));
    let evictions = redis.client().batches(tables.iter().map(|it| read_evictions(redis, &it.0)))?;
    let limits = memory_limits(redis.client())?;
    let report = |((name, sample), evictions): ((Name, KeySample), _)| {
        let stats = sample.stats(redis.client(), limits.as_deref(), evictions)?;
        Ok(TableReport { name: name.as_bytes().to_vec(), stats })
    };
    tables.into_iter().zip(evictions).map(report).collect()
}

fn counter_of(redis: &Redis, name: &Name) -> Vec<u8> {
    redis.keys().stem("evictions", name)
}

fn read_evictions(redis: &Redis, name: &Name) -> Call {
    Call::new("HGET", &counter_of(redis, name)).arg("count")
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
