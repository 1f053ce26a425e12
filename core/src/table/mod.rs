//! Tables: what is the same on every back end. Values are bytes, as [`crate::value`] encodes them.

mod optimistic;
mod raw;
mod remember;
mod version;

use std::mem::MaybeUninit;
use std::rc::Rc;
use std::time::Duration;

pub use optimistic::{Intent, increment_by_replacing};
pub use raw::{
    Entries, Entry, Expiry, KeyExpiry, Keys, Lifetime, RawTable, ReadModifyWrite, TableAdmin,
    TableProvider, TableSpec, TableStats, ValueVisitor,
};
pub use remember::Remembered;
pub use version::{LONG_ARRAY, LongValue, Version};

use crate::name::{Name, check_length};
use crate::sync::LockFactory;
use crate::value::Number;
use crate::{Error, Result};

/// The state of one table object. Callbacks, and signal handlers during a wait, may call it again:
/// so a buffer that is passed in must not be one that they could reach.
#[derive(Clone)]
pub struct Table {
    raw: Rc<dyn RawTable>,
    /// For `remember` and `update`.
    locks: LockFactory,
    /// As in [`TableProvider::timeout`].
    timeout: Duration,
    name: Name,
}

impl Table {
    pub const MAX_KEY: usize = 4096;

    /// For a key in the array that `argument` names.
    pub fn check_among(argument: &'static str, key: &[u8]) -> Result<()> {
        let (max, length) = (Self::MAX_KEY, key.len());
        if length <= max {
            return Ok(());
        }
        Err(Error::invalid(
            argument,
            format!("must have keys of at most {max} bytes, not {length}"),
        ))
    }

    pub(crate) fn open(
        provider: Rc<dyn TableProvider>,
        locks: LockFactory,
        spec: TableSpec,
    ) -> Result<Self> {
        let (name, timeout) = (spec.name.clone(), provider.timeout());
        Ok(Self { raw: provider.raw_table(spec)?, locks, timeout, name })
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Replaces the contents of `value`, which is meant to be reused. False when the key is absent.
    #[inline]
    pub fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        self.raw.get(checked(key)?, value)
    }

    /// As in [`RawTable::peek`].
    #[inline]
    pub fn peek(
        &self,
        key: &[u8],
        value: &mut Vec<u8>,
        long: &mut Option<LongValue>,
    ) -> Result<bool> {
        self.raw.peek(checked(key)?, value, long)
    }

    /// As in [`RawTable::read_string`].
    #[inline]
    pub fn read_string(&self, string: &LongValue, text: &mut [MaybeUninit<u8>]) -> bool {
        self.raw.read_string(string, text)
    }

    /// As in [`RawTable::read_array`].
    #[inline]
    pub fn read_array(&self, array: &LongValue, value: &mut Vec<u8>) -> bool {
        self.raw.read_array(array, value)
    }

    /// As in [`RawTable::has_versions`].
    pub fn has_versions(&self) -> bool {
        self.raw.has_versions()
    }

    /// Visits the keys that are present, in their order.
    pub fn get_many(&self, keys: &[&[u8]], visit: &mut ValueVisitor<'_>) -> Result<()> {
        keys.iter().try_for_each(|key| Self::check_among("keys", key))?;
        self.raw.get_many(keys, visit)
    }

    pub fn has(&self, key: &[u8]) -> Result<bool> {
        Ok(self.lifetime(key)?.is_some())
    }

    /// `None` when the key is absent.
    pub fn lifetime(&self, key: &[u8]) -> Result<Option<Lifetime>> {
        self.raw.lifetime(checked(key)?)
    }

    #[inline]
    pub fn set(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        self.raw.set(checked(key)?, value, ttl)
    }

    pub fn set_many(&self, entries: &[(&[u8], &[u8])], ttl: Option<Duration>) -> Result<()> {
        entries.iter().try_for_each(|(key, _)| Self::check_among("values", key))?;
        self.raw.set_many(entries, ttl)
    }

    /// Sets only an absent key.
    pub fn add(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<bool> {
        self.raw.replace(checked(key)?, None, value, Expiry::Restart(ttl))
    }

    pub fn delete(&self, key: &[u8]) -> Result<bool> {
        self.raw.delete(checked(key)?)
    }

    /// As [`Self::get`], and deletes: one caller receives the value.
    pub fn pull(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool> {
        self.raw.pull(checked(key)?, value)
    }

    /// `ttl` counts only when this creates the key.
    pub fn increment(
        &self,
        key: &[u8],
        by: Number,
        field: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Result<Number> {
        if matches!(by, Number::Float(float) if !float.is_finite()) {
            return Err(Error::invalid("by", "must be finite"));
        }
        self.raw.increment(checked(key)?, by, field, ttl)
    }

    /// Restarts or removes the expiry. False when the key is absent.
    pub fn touch(&self, key: &[u8], ttl: Option<Duration>) -> Result<bool> {
        self.raw.touch(checked(key)?, ttl)
    }

    /// With a prefix, each key goes atomically, but not all at once.
    pub fn clear(&self, prefix: &[u8]) -> Result<()> {
        check_length("prefix", prefix, 0, Self::MAX_KEY)?;
        if prefix.is_empty() { self.raw.clear() } else { self.raw.clone().clear_prefix(prefix) }
    }

    pub fn count(&self) -> Result<u64> {
        self.raw.count()
    }

    /// Each key that is present throughout comes exactly once. The iterator outlives this object.
    pub fn entries(&self) -> Entries {
        self.raw.clone().entries()
    }

    /// As [`Self::entries`], for the keys that start with `prefix`.
    pub fn keys(&self, prefix: &[u8]) -> Result<Keys> {
        check_length("prefix", prefix, 0, Self::MAX_KEY).map(|()| self.raw.clone().keys(prefix))
    }

    pub fn stats(&self) -> Result<TableStats> {
        self.raw.stats()
    }

    pub fn destroy(&self) -> Result<()> {
        self.raw.destroy()
    }
}

#[inline]
fn checked(key: &[u8]) -> Result<&[u8]> {
    check_length("key", key, 0, Table::MAX_KEY).map(|()| key)
}
