//! What a back end implements for tables.

use std::mem::MaybeUninit;
use std::rc::Rc;
use std::time::Duration;

use super::LongValue;
use crate::Result;
use crate::name::Name;
use crate::value::Number;

/// What a table object was constructed with.
#[derive(Clone, Debug)]
pub struct TableSpec {
    pub name: Name,
    /// The most bytes that it may take, within [`crate::size::LIMITS`].
    pub size: Option<u64>,
    /// When the table is full, this object's writes drop little-used entries.
    pub evict: bool,
}

pub trait TableProvider {
    fn raw_table(self: Rc<Self>, spec: TableSpec) -> Result<Rc<dyn RawTable>>;

    /// How long a read-modify-write goes on while other writes keep overtaking it.
    fn timeout(&self) -> Duration;
}

/// The back end's side of one table object. Keys and values are bytes, keys are of a checked length,
/// and each operation on a key is atomic. An expired entry is absent. A ttl of `None` never ends.
pub trait RawTable: ReadModifyWrite + KeyExpiry + TableAdmin {
    /// Replaces the contents of `value`. False when the key is absent.
    fn get(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool>;

    /// Whether [`Self::peek`] ever gives a long value's version in place of its bytes.
    fn has_versions(&self) -> bool {
        false
    }

    /// As `get`, but may leave a long value where it is, and tell of it in `long`, which must be `None`.
    /// The caller may have it already, or else has one of the next two copy it to where it is wanted.
    fn peek(&self, key: &[u8], value: &mut Vec<u8>, _long: &mut Option<LongValue>) -> Result<bool> {
        self.get(key, value)
    }

    /// Fills all of `text`, which has the string's length. False when it has gone since.
    fn read_string(&self, _string: &LongValue, _text: &mut [MaybeUninit<u8>]) -> bool {
        false
    }

    /// Replaces the contents of `value`. False when the array has gone since.
    fn read_array(&self, _array: &LongValue, _value: &mut Vec<u8>) -> bool {
        false
    }

    /// Visits the keys that are present, in their order, with a few megabytes in memory at most
    /// beside one value. `visit` may run the user's code, so hold no borrow or lock across it.
    fn get_many(&self, keys: &[&[u8]], visit: &mut ValueVisitor<'_>) -> Result<()> {
        let mut value = Vec::new();
        for key in keys {
            if self.get(key, &mut value)? {
                visit(key, &value)?;
            }
        }
        Ok(())
    }

    fn set(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()>;

    /// Atomic for each key, not as a whole. A value that is too large is refused before any is stored.
    fn set_many(&self, entries: &[(&[u8], &[u8])], ttl: Option<Duration>) -> Result<()>;

    /// False when the key was absent.
    fn delete(&self, key: &[u8]) -> Result<bool>;
}

/// Steps that read and write one key atomically.
pub trait ReadModifyWrite {
    /// Stores only if the key's value is `expected`, byte for byte; `None` expects it absent.
    fn replace(
        &self,
        key: &[u8],
        expected: Option<&[u8]>,
        value: &[u8],
        expiry: Expiry,
    ) -> Result<bool>;

    /// Asks other processes to put off their writes to the key, for `span` or until
    /// [`Self::clear_intent`]. Only a hint: nothing may rest on it.
    fn mark_intent(&self, _key: &[u8], _span: Duration) {}

    fn clear_intent(&self, _key: &[u8]) {}

    /// Deletes only if the key's value is `expected`, byte for byte.
    fn delete_if_equal(&self, key: &[u8], expected: &[u8]) -> Result<bool>;

    /// As `get`, and deletes.
    fn pull(&self, key: &[u8], value: &mut Vec<u8>) -> Result<bool>;

    /// Applies [`crate::value::add`]. `ttl` counts only when that creates the key.
    /// [`super::increment_by_replacing`] serves where the back end has no quicker way.
    fn increment(
        &self,
        key: &[u8],
        by: Number,
        field: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Result<Number>;
}

pub trait KeyExpiry {
    /// `None` when the key is absent.
    fn lifetime(&self, key: &[u8]) -> Result<Option<Lifetime>>;

    /// Restarts or removes the expiry. False when the key is absent.
    fn touch(&self, key: &[u8], ttl: Option<Duration>) -> Result<bool>;
}

/// What concerns the whole table.
pub trait TableAdmin {
    fn clear(&self) -> Result<()>;

    /// Atomic for each key, not as a whole.
    fn clear_prefix(self: Rc<Self>, prefix: &[u8]) -> Result<()>;

    fn count(&self) -> Result<u64>;

    /// Each key that is present throughout comes exactly once. Anything may run between two steps.
    fn entries(self: Rc<Self>) -> Entries;

    /// As `entries`, for the keys that start with `prefix`.
    fn keys(self: Rc<Self>, prefix: &[u8]) -> Keys;

    fn stats(&self) -> Result<TableStats>;

    /// Open objects go on with a new, empty table.
    fn destroy(&self) -> Result<()>;
}

/// Takes a key and its value.
pub type ValueVisitor<'a> = dyn FnMut(&[u8], &[u8]) -> Result<()> + 'a;

pub type Keys = Box<dyn Iterator<Item = Result<Vec<u8>>>>;

pub type Entries = Box<dyn Iterator<Item = Result<Entry>>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// What is left of an entry's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    Endless,
    Left(Duration),
}

/// What a write does to an entry's expiry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    /// A key that was absent never expires.
    Keep,
    Restart(Option<Duration>),
}

/// `None` is what the back end cannot know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableStats {
    pub entries: u64,
    /// Bytes that are allocated now.
    pub size: Option<u64>,
    /// Bytes of the entries, with their share of the overhead. From 0 to `limit`.
    pub used: Option<u64>,
    pub limit: Option<u64>,
    pub evictions: Option<u64>,
    pub hits: Option<u64>,
    pub misses: Option<u64>,
    /// The most bytes of an encoded value.
    pub max_value_size: u64,
}
