//! An entry: a blob of some fields, the key and the value. It never changes once it is linked.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::backend::shm::storage::{BlobCursor, Checked, Corrupt, Extent, Heap, NEVER, check};
use crate::os::clock::Moment;
use crate::os::shared::{Byte, Word32, Word64, cast, shared_struct};
use crate::table::{LongString, Table};
use crate::value::{self, ValueReader};

/// The rough clock is never this far behind.
const CLOCK_LAG: Duration = Duration::from_millis(100);

/// From this length on, a second look-up costs less than a second copy.
pub const LONG_VALUE: usize = 2048;

shared_struct! {
    pub struct EntryFields: 16 bytes {
        /// A moment, or [`NEVER`].
        expiry: Word64,
        key_length: Word32,
        value_length: Word32,
    }
}

impl EntryFields {
    /// With what follows them.
    #[inline(always)]
    pub fn split(content: &[Byte]) -> Option<(&Self, &[Byte])> {
        let (fields, rest) = content.split_at_checked(size_of::<Self>())?;
        Some((cast(fields)?, rest))
    }

    /// The expiry, and the lengths of the key and of the value.
    #[inline(always)]
    pub fn load(&self) -> (u64, usize, usize) {
        let [key, value] = [self.key_length.load(Relaxed), self.value_length.load(Relaxed)];
        (self.expiry.load(Relaxed), key as usize, value as usize)
    }

    #[inline(always)]
    pub fn store(&self, expiry: u64, key_length: usize, value_length: usize) {
        self.expiry.store(expiry, Relaxed);
        self.key_length.store(key_length as u32, Relaxed);
        self.value_length.store(value_length as u32, Relaxed);
    }
}

/// Reads the precise clock only for what is about to expire.
#[inline(always)]
pub fn is_live(expiry: u64) -> bool {
    expiry == NEVER || expiry > (Moment::roughly() + CLOCK_LAG).0 || expiry > Moment::now().0
}

#[inline]
pub fn expiry_after(ttl: Option<Duration>) -> u64 {
    ttl.map_or(NEVER, |ttl| (Moment::now() + ttl).0)
}

/// Bytes of the blob.
#[inline]
pub fn length_of(key: usize, value: usize) -> usize {
    size_of::<EntryFields>() + key + value
}

#[inline(always)]
pub fn write(heap: &Heap, blob: Extent<'_>, key: &[u8], value: &[u8], expiry: u64) -> Checked<()> {
    let mut cursor = BlobCursor::new(heap, blob)?;
    cursor.fields::<EntryFields>()?.store(expiry, key.len(), value.len());
    cursor.write(key)?;
    cursor.write(value)
}

/// An entry that is being read, first its key and then its value. Each method confirms what it read.
#[derive(Clone, Copy)]
pub struct EntryReader<'a> {
    cursor: BlobCursor<'a>,
    pub expiry: u64,
    key_length: usize,
    pub value_length: usize,
}

impl<'a> EntryReader<'a> {
    #[inline(always)]
    pub fn new(heap: &'a Heap, blob: Extent<'a>) -> Checked<Self> {
        let mut cursor = BlobCursor::new(heap, blob)?;
        let (expiry, key_length, value_length) = cursor.fields::<EntryFields>()?.load();
        cursor.confirm()?;
        check(key_length <= Table::MAX_KEY && value_length <= value::MAX_SIZE)?;
        Ok(Self { cursor, expiry, key_length, value_length })
    }

    #[inline(always)]
    pub fn is_live(&self) -> bool {
        is_live(self.expiry)
    }

    #[inline(always)]
    pub fn has_key(&mut self, key: &[u8]) -> Checked<bool> {
        let is_equal = self.key_length == key.len() && self.cursor.matches(key)?;
        self.cursor.confirm().map(|()| is_equal)
    }

    pub fn key(mut self) -> Checked<Vec<u8>> {
        let mut key = Vec::new();
        self.cursor.read(self.key_length, &mut key)?;
        self.cursor.confirm().map(|()| key)
    }

    /// After [`Self::has_key`] gave true, as for the next.
    #[inline(always)]
    pub fn read_value(mut self, value: &mut Vec<u8>) -> Checked<()> {
        self.cursor.read(self.value_length, value)?;
        self.cursor.confirm()
    }

    /// `None` unless the value is a long string. Overwrites `buffer`.
    #[inline(always)]
    pub fn long_string(mut self, buffer: &mut Vec<u8>) -> Checked<Option<LongString>> {
        if self.value_length < LONG_VALUE {
            return Ok(None);
        }
        self.cursor.read(size_of::<u64>(), buffer)?;
        self.cursor.confirm()?;
        Ok(ValueReader::string_offset(buffer, self.value_length).map(|offset| LongString {
            version: self.cursor.version(),
            length: self.value_length - offset,
        }))
    }

    /// False when this is not the entry that had that string.
    #[inline]
    pub fn read_string(
        mut self,
        string: &LongString,
        text: &mut [MaybeUninit<u8>],
    ) -> Checked<bool> {
        if self.cursor.version() != string.version {
            return Ok(false);
        }
        self.cursor.skip(self.value_length.checked_sub(text.len()).ok_or(Corrupt)?)?;
        self.cursor.fill(text)?;
        self.cursor.confirm().map(|()| true)
    }

    pub fn has_value(mut self, value: &[u8]) -> Checked<bool> {
        let is_equal = self.value_length == value.len() && self.cursor.matches(value)?;
        self.cursor.confirm().map(|()| is_equal)
    }
}
