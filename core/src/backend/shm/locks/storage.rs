//! Where the parts of the lock table are: three arrays of one length, after a header.

use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::record::Record;
use super::slot::LockSlot;
use crate::backend::shm::segment::{BODY, Segment};
use crate::os::clock::wall_micros;
use crate::os::mapping::{Mapping, View};
use crate::os::random;
use crate::os::shared::{Word32, Word64, shared_struct};
use crate::{Error, ErrorKind, Result};

pub const MAX_LOCKS: u32 = 1_000_000;

const SLOTS: usize = BODY + size_of::<LockTableHeader>();

shared_struct! {
    #[repr(align(64))]
    struct LockTableHeader: 64 bytes {
        /// Seeds the hash of names, so that nobody can pick names that collide.
        seed: Word64,
        last_fence: Word64,
        locks: Word32,
        /// The high-water mark: no record from this index on was ever used.
        records_used: Word32,
    }
}

/// Gives checked access to the slots and records. An index out of bounds is damage.
pub struct LockStorage {
    pub segment: Segment,
    header: View<LockTableHeader>,
    slots: View<[LockSlot]>,
    records: View<[Record]>,
    co_holder_entries: View<[Word64]>,
}

/// Waiters and each process's spares need records too.
fn array_length(locks: u32) -> usize {
    locks as usize + (locks as usize / 16).max(8)
}

impl LockStorage {
    pub fn file_length(locks: u32) -> usize {
        let row = size_of::<LockSlot>() + size_of::<Record>() + size_of::<Word64>();
        SLOTS + array_length(locks) * row
    }

    pub fn initialise(mapping: &Rc<Mapping>, locks: u32) {
        let header: View<LockTableHeader> = mapping.view(BODY).expect("the file has room for it");
        header.seed.store(random::token()[0], Relaxed);
        header.locks.store(locks, Relaxed);
    }

    pub fn new(segment: Segment) -> Result<Self> {
        let header: View<LockTableHeader> = segment.view(BODY)?;
        let count = match header.locks.load(Relaxed) {
            locks @ 1..=MAX_LOCKS => array_length(locks),
            _ => return Err(segment.damaged("its capacity is out of range")),
        };
        let records = SLOTS + count * size_of::<LockSlot>();
        Ok(Self {
            header,
            slots: segment.slice(SLOTS, count)?,
            records: segment.slice(records, count)?,
            co_holder_entries: segment.slice(records + count * size_of::<Record>(), count)?,
            segment,
        })
    }

    #[inline]
    pub fn seed(&self) -> u64 {
        self.header.seed.load(Relaxed)
    }

    /// Never below the wall clock, which keeps tokens rising over a reboot or a new segment.
    pub fn next_fence(&self) -> u64 {
        self.header.last_fence.fetch_max(wall_micros());
        self.header.last_fence.fetch_add(1).wrapping_add(1)
    }

    #[inline]
    pub fn slots(&self) -> &[LockSlot] {
        &self.slots
    }

    #[inline]
    pub fn slot(&self, index: u32) -> Result<&LockSlot> {
        let slot = self.slots.get(index as usize);
        slot.ok_or_else(|| self.segment.damaged("a slot is out of bounds"))
    }

    #[inline]
    pub fn record(&self, index: u32) -> Result<&Record> {
        let record = self.records.get(index as usize);
        record.ok_or_else(|| self.segment.damaged("a record is out of bounds"))
    }

    /// One for each record: see `holders.rs`.
    pub fn co_holder_entries(&self) -> &[Word64] {
        &self.co_holder_entries
    }

    pub fn record_count(&self) -> u32 {
        self.records.len() as u32
    }

    pub fn records_used(&self) -> u32 {
        self.header.records_used.load(SeqCst).min(self.record_count())
    }

    pub fn note_record_used(&self, index: u32) {
        self.header.records_used.fetch_max(index + 1);
    }

    pub fn capacity(&self) -> u32 {
        self.header.locks.load(Relaxed)
    }

    pub fn describe_capacity(&self) -> String {
        format!(
            "{:?} has room for {} holds and waiters at once. To raise that, add locks=N to the \
             DSN, and delete the file while nothing is held",
            self.segment.path(),
            self.capacity(),
        )
    }

    #[cold]
    pub fn full(&self) -> Error {
        Error::new(
            ErrorKind::Full,
            format!("Too many locks are held. {}", self.describe_capacity()),
        )
    }
}
