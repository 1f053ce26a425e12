//! An entry: a blob of some fields, the key and the value. It never changes once it is linked.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::backend::shm::storage::{BlobCursor, Checked, Corrupt, Extent, Heap, NEVER, check};
use crate::os::clock::Moment;
use crate::os::shared::{Byte, Word32, Word64, cast, shared_struct};
use crate::table::{LONG_ARRAY, LongValue, Table, Version};
use crate::value;

/// The rough clock is never this far behind.
const CLOCK_LAG: Duration = Duration::from_millis(100);

/// Of the word that has the key's length. The rest of it is the writer's.
const KEY_BITS: u32 = 13;

shared_struct! {
    pub struct EntryFields: 16 bytes {
        /// A moment, or [`NEVER`].
        expiry: Word64,
        /// Above the length, the low bits of the writer's process id.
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
        (self.expiry.load(Relaxed), (key % (1 << KEY_BITS)) as usize, value as usize)
    }

    #[inline(always)]
    pub fn store(&self, heap: &Heap, expiry: u64, key_length: usize, value_length: usize) {
        self.expiry.store(expiry, Relaxed);
        self.key_length.store(heap.segment.me() << KEY_BITS | key_length as u32, Relaxed);
        self.value_length.store(value_length as u32, Relaxed);
    }

    /// `None` unless the value, which has `length` bytes and begins with `start`, is long.
    #[inline(always)]
    pub fn long_value(
        &self,
        heap: &Heap,
        blob: Extent<'_>,
        start: &[u8],
        length: usize,
    ) -> Option<LongValue> {
        let (length, is_string) = LongValue::measure(start, length)?;
        let version = self.version(heap, blob);
        Some(LongValue { version, length, is_string, address: blob.address })
    }

    /// No file has the seed of another, and no process repeats a stamp. Two processes would have to
    /// draw the same 49 random bits for their stamps, and have the same 19 bits of id as well.
    #[inline(always)]
    fn version(&self, heap: &Heap, blob: Extent<'_>) -> Version {
        let write = [blob.stamp(), self.key_length.load(Relaxed).into()];
        Version { key: heap.seed() ^ u64::from(blob.hash()), write }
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
    cursor.fields::<EntryFields>()?.store(heap, expiry, key.len(), value.len());
    cursor.write(key)?;
    cursor.write(value)
}

/// Has `copy` read the end of a value that [`EntryFields::long_value`] told of. Its entry may have been
/// replaced since, which does no harm until the memory is reused.
#[inline(always)]
pub fn read_long(
    heap: &Heap,
    value: &LongValue,
    copy: impl FnOnce(&mut BlobCursor<'_>) -> Checked<()>,
) -> Checked<()> {
    let blob = heap.extent(value.address)?;
    let mut cursor = BlobCursor::new(heap, blob)?;
    let fields = cursor.fields::<EntryFields>()?;
    let (_, key_length, value_length) = fields.load();
    check(fields.version(heap, blob) == value.version)?;
    cursor.skip(key_length + value_length.checked_sub(value.length).ok_or(Corrupt)?)?;
    copy(&mut cursor)?;
    cursor.confirm()?;
    heap.confirm()
}

/// An entry that is being read, first its key and then its value. Each method confirms what it read.
#[derive(Clone, Copy)]
pub struct EntryReader<'a> {
    blob: Extent<'a>,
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
        Ok(Self { blob, cursor, expiry, key_length, value_length })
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

    /// `None` unless the value is long. Overwrites `buffer`.
    pub fn long_value(mut self, buffer: &mut Vec<u8>) -> Checked<Option<LongValue>> {
        if self.value_length < LONG_ARRAY {
            return Ok(None);
        }
        let (heap, blob) = (self.cursor.heap(), self.blob);
        let fields = BlobCursor::new(heap, blob)?.fields::<EntryFields>()?;
        self.cursor.read(LongValue::START, buffer)?;
        let value = fields.long_value(heap, blob, buffer, self.value_length);
        self.cursor.confirm()?;
        blob.confirm().map(|()| value)
    }

    pub fn has_value(mut self, value: &[u8]) -> Checked<bool> {
        let is_equal = self.value_length == value.len() && self.cursor.matches(value)?;
        self.cursor.confirm().map(|()| is_equal)
    }
}
