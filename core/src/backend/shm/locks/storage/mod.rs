//! Where the parts of the lock table are, and how it grows.
//!
//! The file is sparse, and nothing in it ever moves. New parts get their addresses from a bump
//! allocator. Growth takes three steps, each of which any process can repeat or finish:
//!
//! 1. Reserve addresses, and publish them by a swap from 0. A process that loses the swap, or dies
//!    before it, wastes addresses but no memory.
//! 2. Have the file system allocate the pages, so that touching them cannot fail.
//! 3. Raise the count of parts that are ready. **This commits**: nobody touches them before.

mod chunks;
mod shards;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

pub use self::chunks::{Chunks, PoolKind};
pub use self::shards::{Level, Shard};

use self::chunks::PoolHeader;
use self::shards::{Geometry, ShardHeader};
use super::record::Record;
use super::slot::{LockSlot, SlotKey, SlotRef, tail_words};
use crate::backend::shm::segment::Priority;
use crate::backend::shm::segment::{BODY, Segment};
use crate::os::clock::{Moment, wall_micros};
use crate::os::growing_mapping::GrowingMapping;
use crate::os::mapping::{Mapping, View};
use crate::os::random;
use crate::os::shared::{Shared, Word32, Word64, shared_struct};
use crate::sync::LockKind;
use crate::{Error, ErrorKind, Result};

pub const MAX_LOCKS: u32 = 1_000_000;

/// A slot's index is its offset in these units. A record's is its offset in records.
const LINE: usize = 64;
const PAGE: usize = 4096;
/// As far as the index of a record reaches: 10 GiB.
const MAX_LENGTH: usize = size_of::<Record>() << super::record::INDEX_BITS;

const POOLS: usize = BODY + size_of::<LockTableHeader>();
const SHARDS: usize = POOLS + PoolKind::ALL.len() * size_of::<PoolHeader>();

/// How long a process leaves it after it was refused memory that it can do without.
const OPTIONAL_GROWTH_PAUSE: Duration = Duration::from_secs(1);

shared_struct! {
    #[repr(align(64))]
    pub struct LockTableHeader: 64 bytes {
        /// Seeds the hash of names, so that nobody can pick names that collide.
        seed: Word64,
        pub last_fence: Word64,
        /// The DSN's `locks` at creation, from which the [`Geometry`] follows.
        locks: Word32,
        /// Whether long names were taken over from version 1, which kept only their start and a hash.
        pub has_cut_names: Word32,
        /// The bump allocator: no address from here on is in use.
        end: Word64,
        /// The inode of the version 1 file while a bound hold may be left in it, and else 0.
        pub predecessor: Word64,
    }
}

/// Gives checked access to the slots and records. An index outside the file is damage.
pub struct LockStorage {
    pub segment: Segment,
    pub header: View<LockTableHeader>,
    mapping: GrowingMapping,
    geometry: Geometry,
    next_optional_growth: Cell<Moment>,
}

impl LockStorage {
    /// The length of a new file, all of which is allocated.
    pub fn first_length(locks: u32) -> usize {
        let geometry = Geometry::new(locks);
        chunks::first_end(geometry.first_end())
    }

    pub fn initialise(mapping: &Rc<Mapping>, locks: u32) {
        let geometry = Geometry::new(locks);
        let header: View<LockTableHeader> = mapping.view(BODY).expect("the file has room for it");
        header.seed.store(random::token()[0], Relaxed);
        header.locks.store(locks, Relaxed);
        header.end.store(Self::first_length(locks) as u64, Relaxed);
        geometry.initialise(mapping);
        chunks::initialise(mapping, geometry.first_end());
    }

    pub fn new(segment: Segment) -> Result<Self> {
        let header: View<LockTableHeader> = segment.view(BODY)?;
        let geometry = match header.locks.load(Relaxed) {
            locks @ 1..=MAX_LOCKS => Geometry::new(locks),
            _ => return Err(segment.damaged("its geometry is out of range")),
        };
        let mapping = GrowingMapping::new(segment.mapping());
        Ok(Self { segment, header, mapping, geometry, next_optional_growth: Cell::default() })
    }

    #[inline]
    pub fn hash(&self, key: &SlotKey) -> u64 {
        key.hash(self.header.seed.load(Relaxed))
    }

    /// Never below the wall clock, which keeps tokens rising over a reboot or a new segment.
    pub fn next_fence(&self) -> u64 {
        self.header.last_fence.fetch_max(wall_micros());
        self.header.last_fence.fetch_add(1).wrapping_add(1)
    }

    #[inline(always)]
    pub fn slot(&self, index: u32) -> Result<&LockSlot> {
        self.at(index as usize * LINE)
    }

    /// The words after a slot that hold the rest of a name of this length.
    #[inline]
    pub fn name_tail(&self, slot: u32, length: usize) -> Result<&[Word64]> {
        match tail_words(length) {
            0 => Ok(&[]),
            count => self.slice(slot as usize * LINE + size_of::<LockSlot>(), count),
        }
    }

    /// The kind and the name. `None` when the slot no longer has that name.
    pub fn shown_name(&self, at: SlotRef) -> Result<Option<(LockKind, Vec<u8>)>> {
        self.slot(at.index)?.shown_name(at.incarnation, |length| self.name_tail(at.index, length))
    }

    #[inline(always)]
    pub fn record(&self, index: u32) -> Result<&Record> {
        self.at(index as usize * size_of::<Record>())
    }

    /// `None` where [`Self::record`] would have to map the file again.
    #[inline(always)]
    pub fn mapped_record(&self, index: u32) -> Option<&Record> {
        self.mapping.slice(index as usize * size_of::<Record>(), 1)?.first()
    }

    /// A slot and a record that this process has used before, checked once for many more uses.
    #[inline(always)]
    pub fn views(&self, slot: u32, record: u32) -> Option<(View<LockSlot>, View<Record>)> {
        let mapping = self.mapping.newest();
        let record = record as usize * size_of::<Record>();
        Some((mapping.view(slot as usize * LINE)?, mapping.view(record)?))
    }

    /// The shard that a name with this hash belongs to.
    #[inline(always)]
    pub fn shard_of(&self, key: &SlotKey, hash: u64) -> Result<Shard<'_>> {
        self.geometry.shard_of(self, key.len(), hash)
    }

    pub fn shards(&self) -> impl Iterator<Item = Result<Shard<'_>>> {
        self.geometry.shards(self)
    }

    pub fn chunks(&self, pool: PoolKind) -> Result<Chunks<'_>> {
        Ok(Chunks::new(self, pool, self.at(POOLS + pool as usize * size_of::<PoolHeader>())?))
    }

    #[inline(always)]
    fn shard_header(&self, number: usize) -> Result<&ShardHeader> {
        self.at(SHARDS + number * size_of::<ShardHeader>())
    }

    #[inline(always)]
    fn at<T: Shared>(&self, offset: usize) -> Result<&T> {
        Ok(&self.slice(offset, 1)?[0])
    }

    #[inline(always)]
    fn slice<T: Shared>(&self, offset: usize, count: usize) -> Result<&[T]> {
        match self.mapping.slice(offset, count) {
            Some(found) => Ok(found),
            None => {
                self.map_again()?;
                let found = self.mapping.slice(offset, count);
                found.ok_or_else(|| self.segment.damaged("an offset is out of bounds"))
            }
        }
    }

    /// Follows the file's growth.
    #[cold]
    #[inline(never)]
    fn map_again(&self) -> Result<()> {
        let segment = self.segment.map_again()?;
        if segment.mapping().bytes().len() > self.mapping.length() || self.mapping.has_faulted() {
            self.mapping.push(segment.mapping());
        }
        Ok(())
    }

    /// A mapping that has lost a page reads as zeros, which is no damage to the file.
    #[cold]
    fn fault_or_damage(&self, symptom: &str) -> Error {
        match self.mapping.has_faulted() {
            true => self.map_again().err().unwrap_or_else(|| self.segment.fault()),
            false => self.segment.damaged(symptom),
        }
    }

    /// Step 1 of growth. Gives the offset in `place`, which counts in `unit`s, and first reserves
    /// `bytes` for it if it is 0. `None` when the file has reached its greatest length.
    fn reserve(&self, place: &Word32, bytes: usize, unit: usize) -> Option<usize> {
        while place.load(SeqCst) == 0 {
            let end = self.header.end.load(SeqCst);
            let start = (end as usize).checked_next_multiple_of(unit.max(PAGE))?;
            let new_end = start.checked_add(bytes).filter(|&end| end <= MAX_LENGTH)?;
            if self.header.end.cas(end, new_end as u64) {
                place.cas(0, (start / unit) as u32);
            }
        }
        Some(place.load(SeqCst) as usize * unit)
    }

    /// Step 2 of growth. False when the namespace has no room at this priority.
    fn commit(&self, start: usize, bytes: usize, priority: Priority) -> Result<bool> {
        let end = start + bytes;
        if end > MAX_LENGTH {
            return Err(self.segment.damaged("an offset is out of bounds"));
        }
        match self.segment.commit(start..end, priority) {
            Ok(true) => {}
            // A larger cache of idle names is not worth failing an acquire for.
            Err(_) if priority == Priority::NewData => return Ok(false),
            refused => return refused,
        }
        // By doubling, since each process maps the file again whenever it has outgrown a mapping.
        // That takes a page, which a full file system may not have.
        self.segment.extend(end.next_power_of_two()).or_else(|_| self.segment.extend(end))?;
        // A racing process whose allocation fails would take back the pages that nobody has touched.
        for page in (start..end).step_by(PAGE) {
            self.at::<Word64>(page)?.load(Relaxed);
        }
        match self.mapping.has_faulted() {
            true => self.map_again().map(|()| false),
            false => Ok(true),
        }
    }

    /// Runs `grow`, unless that was refused a moment ago.
    pub fn grow_if_cheap(&self, grow: impl FnOnce(Priority) -> Result<bool>) -> Result<bool> {
        let now = Moment::roughly();
        if now < self.next_optional_growth.get() {
            return Ok(false);
        }
        let has_grown = grow(Priority::NewData)?;
        if !has_grown {
            self.next_optional_growth.set(now + OPTIONAL_GROWTH_PAUSE);
        }
        Ok(has_grown)
    }

    #[cold]
    pub fn full(&self, priority: Priority) -> Error {
        let what =
            if priority == Priority::DetachedHold { "detached hold" } else { "hold or waiter" };
        let message = format!(
            "No room for another {what} in {:?}: the namespace has reached its max_size, or its file \
             system is full. Release locks, raise max_size in the DSN, or enlarge that file system \
             (Docker: --shm-size)",
            self.segment.path()
        );
        Error::new(ErrorKind::Full, message)
    }
}
