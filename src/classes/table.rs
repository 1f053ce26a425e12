//! `RsSharedTable`.

use std::borrow::Cow;
use std::collections::HashSet;
use std::time::Duration;

use rsipc_core::name::Name;
use rsipc_core::table::{
    Expiry, LONG_ARRAY, Lifetime, LongValue, Remembered, Table, TableStats, Version,
};
use rsipc_core::value::{ArrayKey, Number, identical, is_array};
use rsipc_core::{Error, Result, time};

use super::table_iterator::TableIterator;
use crate::engine::values::{
    AllowedClasses, LongRead, Scratch, decode, decode_scratch, encode, entries,
};
use crate::engine::{
    Array, ArrayOrBool, Callable, Class, Function, Instance, Interface, Output, Registration, Size,
    ZendHashTable, Zval, argument_type_error, filled_string, functions, open_backend, record,
};

/// Stands where an error would name an argument.
const RESULT: &str = "The result of $callback";

/// Bytes of encoded values in one `setMany()`. They are held where `memory_limit` does not count them.
const LARGEST_BATCH: usize = 256 << 20;

#[derive(Clone)]
pub struct RsSharedTable {
    pub table: Table,
    pub allowed: AllowedClasses,
}

impl Class for RsSharedTable {
    const NAME: &'static str = "RsSharedTable";
    const INTERFACES: &'static [Interface] = &[Interface::Countable, Interface::IteratorAggregate];
    const CLONE: Option<fn(&Self) -> Result<Self>> = Some(|it| Ok(it.clone()));

    #[inline]
    fn registration() -> &'static Registration {
        static REGISTRATION: Registration = Registration::new();
        &REGISTRATION
    }

    fn methods() -> Vec<Function> {
        functions! {
            constructor __construct(
                name: &[u8],
                size: Option<Size> = null,
                evict: bool = false,
                allowedClasses: ArrayOrBool = true,
                backend: Option<&[u8]> = null,
            ) => Self::new;
            method get(key: &[u8], default: Option<&Zval> = null) => Self::get;
            method getMany(keys: &ZendHashTable) => Self::get_many;
            method has(key: &[u8]) => |it: &Self, key| it.table.has(key);
            method set(key: &[u8], value: &Zval, ttl: Option<f64> = null) => Self::set;
            method setMany(values: &ZendHashTable, ttl: Option<f64> = null) => Self::set_many;
            method add(key: &[u8], value: &Zval, ttl: Option<f64> = null) => Self::add;
            method delete(key: &[u8]) => |it: &Self, key| it.table.delete(key);
            method pull(key: &[u8], default: Option<&Zval> = null) => Self::pull;
            method increment(
                key: &[u8],
                by: Number = 1,
                ttl: Option<f64> = null,
                field: Option<&[u8]> = null,
            ) => |it: &Self, key, by, ttl, field| it.table.increment(key, by, field, lifespan(ttl)?);
            method compareAndSet(key: &[u8], expected: &Zval, value: &Zval) => Self::compare_and_set;
            method compareAndDelete(key: &[u8], expected: &Zval) => Self::compare_and_delete;
            method update(key: &[u8], callback: Callable, ttl: Option<f64> = null) => Self::update;
            method remember(
                key: &[u8],
                callback: Callable,
                ttl: Option<f64> = null,
                timeout: Option<f64> = null,
            ) => Self::remember;
            method touch(key: &[u8], ttl: Option<f64>)
                => |it: &Self, key, ttl| it.table.touch(key, lifespan(ttl)?);
            method ttl(key: &[u8]) => Self::ttl;
            method clear(prefix: &[u8] = "") => |it: &Self, prefix| it.table.clear(prefix);
            method keys(prefix: &[u8] = "")
                => |it: &Self, prefix| TableIterator::new(it.clone(), Some(prefix)).map(Instance);
            method count() => |it: &Self| it.table.count();
            method getIterator() => |it: &Self| TableIterator::new(it.clone(), None).map(Instance);
            method stats() => |it: &Self| it.table.stats().map(|stats| record(describe(stats)));
            method destroy() => |it: &Self| it.table.destroy();
        }
    }
}

impl RsSharedTable {
    fn new(
        name: &[u8],
        size: Option<Size>,
        evict: bool,
        allowed_classes: ArrayOrBool,
        backend: Option<&[u8]>,
    ) -> Result<Self> {
        let (name, allowed) = (Name::new(name)?, AllowedClasses::new(allowed_classes)?);
        Ok(Self {
            table: open_backend(backend)?.table(name, size.map(Size::bytes).transpose()?, evict)?,
            allowed,
        })
    }

    #[inline]
    fn get(&self, key: &[u8], default: Option<&Zval>) -> Result<Zval> {
        Ok(self.read::<false>(key)?.unwrap_or_else(|| or_null(default)))
    }

    /// Through the read cache. `PROTECTS` is for a caller that owns what a bailout would leak.
    #[inline(always)]
    fn read<const PROTECTS: bool>(&self, key: &[u8]) -> Result<Option<Zval>> {
        let (mut stored, mut long) = (Scratch::take(), None);
        if !self.table.peek(key, &mut stored, &mut long)? {
            return Ok(None);
        }
        match &long {
            Some(value) => self.read_long::<PROTECTS>(key, value, &mut stored),
            None if is_long_array(&stored) => self.decode_long(key, &stored).map(Some),
            None => self.decode::<PROTECTS>(&stored).map(Some),
        }
    }

    #[inline(always)]
    fn decode<const PROTECTS: bool>(&self, stored: &Scratch) -> Result<Zval> {
        if PROTECTS { decode(stored, &self.allowed) } else { decode_scratch(stored, &self.allowed) }
    }

    /// A string is copied once, from the table into PHP's.
    #[inline(never)]
    fn read_long<const PROTECTS: bool>(
        &self,
        key: &[u8],
        value: &LongValue,
        stored: &mut Scratch,
    ) -> Result<Option<Zval>> {
        let LongValue { version, length, is_string, .. } = *value;
        let read = LongRead { version, proof: &[], length, is_string };
        let found = read.kept_or(|| match is_string {
            true => filled_string(length, |text| self.table.read_string(value, text)),
            false if self.table.read_array(value, stored) => {
                self.decode::<PROTECTS>(stored).map(Some)
            }
            false => Ok(None),
        })?;
        match found {
            // A write came between.
            None if self.table.get(key, stored)? => decode(stored, &self.allowed).map(Some),
            found => Ok(found),
        }
    }

    /// For an array from a back end without versions, where the bytes tell whether it is unchanged.
    #[inline(never)]
    fn decode_long(&self, key: &[u8], stored: &[u8]) -> Result<Zval> {
        let version = Version::guess(self.table.name(), key, stored);
        let read = LongRead { version, proof: stored, length: stored.len(), is_string: false };
        read.kept_or(|| decode(stored, &self.allowed).map(Some)).map(Output::into_zval)
    }

    fn pull(&self, key: &[u8], default: Option<&Zval>) -> Result<Zval> {
        let mut stored = Scratch::take();
        match self.table.pull(key, &mut stored)? {
            true => decode_scratch(&stored, &self.allowed),
            false => Ok(or_null(default)),
        }
    }

    fn get_many(&self, keys: &ZendHashTable) -> Result<Array> {
        let (keys, mut found) = (distinct_keys(keys)?, Array::new());
        if self.table.has_versions() {
            for key in &keys {
                if let Some(value) = self.read::<true>(key)? {
                    found.insert(ArrayKey::of(key), value)?;
                }
            }
            return Ok(found);
        }
        let keys: Vec<&[u8]> = keys.iter().map(Vec::as_slice).collect();
        self.table.get_many(&keys, &mut |key, stored| {
            let value = match is_long_array(stored) {
                true => self.decode_long(key, stored)?,
                false => decode(stored, &self.allowed)?,
            };
            found.insert(ArrayKey::of(key), value)
        })?;
        Ok(found)
    }

    #[inline]
    fn set(&self, key: &[u8], value: &Zval, ttl: Option<f64>) -> Result<()> {
        let ttl = lifespan(ttl)?;
        self.table.set(key, &encoded(value, "value")?, ttl)
    }

    fn add(&self, key: &[u8], value: &Zval, ttl: Option<f64>) -> Result<bool> {
        let ttl = lifespan(ttl)?;
        self.table.add(key, &encoded(value, "value")?, ttl)
    }

    fn set_many(&self, values: &ZendHashTable, ttl: Option<f64>) -> Result<()> {
        let (ttl, mut all, mut parts) = (lifespan(ttl)?, Scratch::take(), Vec::new());
        for (key, value) in entries(values) {
            let start = all.len();
            encode(value, "values", &mut all)?;
            if all.len() > LARGEST_BATCH {
                let limit = format!("is too large: one call stores at most {LARGEST_BATCH} bytes");
                return Err(Error::invalid("values", limit));
            }
            parts.push((text_of(key), start..all.len()));
        }
        let pairs = Vec::from_iter(parts.iter().map(|(key, part)| (&**key, &all[part.clone()])));
        self.table.set_many(&pairs, ttl)
    }

    fn compare_and_set(&self, key: &[u8], expected: &Zval, value: &Zval) -> Result<bool> {
        let mut both = encoded(expected, "expected")?;
        let middle = both.len();
        encode(value, "value", &mut both)?;
        let (expected, value) = both.split_at(middle);
        self.table.compare_and_set(key, |stored| identical(stored, expected), value)
    }

    fn compare_and_delete(&self, key: &[u8], expected: &Zval) -> Result<bool> {
        let expected = encoded(expected, "expected")?;
        self.table.compare_and_delete(key, |stored| identical(stored, &expected))
    }

    fn update(&self, key: &[u8], callback: Callable, ttl: Option<f64>) -> Result<Zval> {
        let expiry = if ttl.is_some() { Expiry::Restart(lifespan(ttl)?) } else { Expiry::Keep };
        self.table.update(key, expiry, |stored, next| {
            let current = stored.map(|stored| decode(stored, &self.allowed)).transpose()?;
            let result = callback.call(&mut [current.into_zval()])?;
            encode(&result, RESULT, next).map(|()| result)
        })
    }

    fn remember(
        &self,
        key: &[u8],
        callback: Callable,
        ttl: Option<f64>,
        timeout: Option<f64>,
    ) -> Result<Zval> {
        let (ttl, timeout) = (lifespan(ttl)?, time::span("timeout", timeout)?);
        if let Some(found) = self.read::<false>(key)? {
            return Ok(found);
        }
        let mut stored = Scratch::take();
        let compute = |next: &mut Vec<u8>| {
            let result = callback.call(&mut [])?;
            encode(&result, RESULT, next).map(|()| result)
        };
        match self.table.compute_once(key, ttl, timeout, &mut stored, compute)? {
            Remembered::Found => decode_scratch(&stored, &self.allowed),
            Remembered::Computed(result) => Ok(result),
        }
    }

    fn ttl(&self, key: &[u8]) -> Result<Option<f64>> {
        Ok(self.table.lifetime(key)?.map(|lifetime| match lifetime {
            Lifetime::Endless => f64::INFINITY,
            Lifetime::Left(left) => left.as_secs_f64(),
        }))
    }
}

/// As `stats()` gives them.
pub fn describe(stats: TableStats) -> [(&'static str, Zval); 8] {
    [
        ("entries", stats.entries.into_zval()),
        ("size", stats.size.into_zval()),
        ("used", stats.used.into_zval()),
        ("evictions", stats.evictions.into_zval()),
        ("maxValueSize", stats.max_value_size.into_zval()),
        ("limit", stats.limit.into_zval()),
        ("hits", stats.hits.into_zval()),
        ("misses", stats.misses.into_zval()),
    ]
}

#[inline]
fn is_long_array(stored: &[u8]) -> bool {
    stored.len() >= LONG_ARRAY && is_array(stored)
}

#[inline]
fn or_null(default: Option<&Zval>) -> Zval {
    default.map_or_else(Zval::new, Zval::shallow_clone)
}

#[inline]
fn lifespan(ttl: Option<f64>) -> Result<Option<Duration>> {
    time::ttl("ttl", ttl)
}

#[inline(always)]
fn encoded(value: &Zval, argument: &'static str) -> Result<Scratch> {
    let mut bytes = Scratch::take();
    encode(value, argument, &mut bytes)?;
    Ok(bytes)
}

/// Copies, since code that runs meanwhile may overwrite an element that is a reference. A key that
/// was repeated would have its value held as many times.
fn distinct_keys(listed: &ZendHashTable) -> Result<Vec<Vec<u8>>> {
    let (mut seen, mut keys) = (HashSet::with_capacity(listed.len()), Vec::new());
    for (_, key) in entries(listed) {
        let key = listed_key(key)?;
        Table::check_among("keys", &key)?;
        if seen.insert(key.clone()) {
            keys.push(key.into_owned());
        }
    }
    Ok(keys)
}

fn listed_key(key: &Zval) -> Result<Cow<'_, [u8]>> {
    let key = key.dereference();
    let key =
        key.long().map(ArrayKey::Int).or(key.zend_str().map(|it| ArrayKey::String(it.as_bytes())));
    key.map(text_of)
        .ok_or_else(|| argument_type_error("keys", "must contain only strings and integers"))
}

fn text_of(key: ArrayKey<'_>) -> Cow<'_, [u8]> {
    match key {
        ArrayKey::Int(int) => int.to_string().into_bytes().into(),
        ArrayKey::String(bytes) => bytes.into(),
    }
}
