//! The arrays of slots. A name's length picks a size class, and its hash a *shard* of that class. A
//! shard grows on its own, by adding *levels*: arrays of slots, each twice as long as the last.
//!
//! | Level | Slots by default | Is |
//! |---|---|---|
//! | 0 | 16 | part of a new file, and all that a namespace with few names needs |
//! | 1 | 512 | the *primary* level once it exists: where look-ups start, and idle names stay |
//! | 2 and up | 1,024 and up | overflow, for when more names are held than the primary level takes |

use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{LINE, LockStorage, SHARDS};
use crate::Result;
use crate::backend::shm::locks::slot::{LockSlot, tail_words};
use crate::backend::shm::segment::Priority;
use crate::name::Name;
use crate::os::mapping::{Mapping, View};
use crate::os::shared::{Word32, Word64, shared_struct};

const MAX_LEVELS: usize = 22;
const FIRST_LEVEL_SLOTS: u32 = 16;
const MOST_SHARDS: u32 = 32;

/// The longest name in each size class, and by how much it has fewer shards than the first.
const CLASSES: [(usize, u32); 4] = [(64, 1), (192, 4), (448, 16), (Name::MAX, 16)];

shared_struct! {
    #[repr(align(64))]
    pub struct ShardHeader: 256 bytes {
        /// How many levels are ready. It only rises.
        depth: Word32,
        /// Where the sweep of idle names goes on: a level in the top byte, above a position.
        sweep_hand: Word32,
        /// The index of each level's first slot, or 0 until its addresses are reserved.
        first_slots: [Word32; 22],
        /// For each level, at least the number of slots that are not `Unnamed`. It is raised before a
        /// slot is taken and lowered after one is freed, so a kill can only leave it too high.
        names: [Word32; 22],
        _unused: Word64,
        /// A Bloom filter of the names that were evicted while abandoned.
        forgotten: [Word64; 8],
    }
}

#[derive(Clone, Copy, Default)]
struct SizeClass {
    first_shard: u32,
    /// A power of two.
    shards: u32,
    /// In lines.
    stride: u32,
}

/// The sizes that follow from the DSN's `locks`, which is the number of slots in the primary levels
/// of the first size class.
pub struct Geometry {
    classes: [SizeClass; CLASSES.len()],
    primary_slots: u32,
}

impl Geometry {
    pub fn new(locks: u32) -> Self {
        let slots = locks.next_power_of_two().max(8);
        let most = (slots / FIRST_LEVEL_SLOTS).clamp(1, MOST_SHARDS);
        let mut count = 0;
        let classes = CLASSES.map(|(longest, rarity)| {
            let shards = (most / rarity).max(1);
            let bytes = size_of::<LockSlot>() + tail_words(longest) * size_of::<Word64>();
            count += shards;
            SizeClass { first_shard: count - shards, shards, stride: (bytes / LINE) as u32 }
        });
        Self { classes, primary_slots: slots / most }
    }

    #[inline(always)]
    fn slots_in(&self, level: usize) -> usize {
        match level {
            0 => self.primary_slots.min(FIRST_LEVEL_SLOTS) as usize,
            _ => (self.primary_slots as usize) << (level - 1),
        }
    }

    /// The number and the stride of each shard.
    fn each(&self) -> impl Iterator<Item = (usize, u32)> {
        let shards_of = |class: SizeClass| {
            (0..class.shards).map(move |it| ((class.first_shard + it) as usize, class.stride))
        };
        self.classes.into_iter().flat_map(shards_of)
    }

    fn headers_end(&self) -> usize {
        SHARDS + self.each().count() * size_of::<ShardHeader>()
    }

    /// In a new file, each shard's level 0 follows the headers, up to this offset.
    pub fn first_end(&self) -> usize {
        let lines: usize = self.each().map(|(_, stride)| stride as usize * self.slots_in(0)).sum();
        self.headers_end() + lines * LINE
    }

    pub fn initialise(&self, mapping: &Rc<Mapping>) {
        let headers: View<[ShardHeader]> =
            mapping.slice(SHARDS, self.each().count()).expect("the file has room for them");
        let mut first_slot = (self.headers_end() / LINE) as u32;
        for (number, stride) in self.each() {
            headers[number].first_slots[0].store(first_slot, Relaxed);
            headers[number].depth.store(1, Relaxed);
            first_slot += stride * self.slots_in(0) as u32;
        }
    }

    #[inline(always)]
    pub fn shard_of<'a>(
        &self,
        storage: &'a LockStorage,
        length: usize,
        hash: u64,
    ) -> Result<Shard<'a>> {
        let class = CLASSES.iter().position(|(longest, _)| length <= *longest);
        let class = self.classes[class.unwrap_or(CLASSES.len() - 1)];
        let number = class.first_shard + (hash as u32 & (class.shards - 1));
        Ok(Shard { storage, header: storage.shard_header(number as usize)?, stride: class.stride })
    }

    pub fn shards<'a>(&self, storage: &'a LockStorage) -> impl Iterator<Item = Result<Shard<'a>>> {
        self.each().map(|(number, stride)| {
            Ok(Shard { storage, header: storage.shard_header(number)?, stride })
        })
    }
}

#[derive(Clone, Copy)]
pub struct Shard<'a> {
    storage: &'a LockStorage,
    header: &'a ShardHeader,
    stride: u32,
}

impl<'a> Shard<'a> {
    /// How many levels there are: at least one.
    #[inline(always)]
    pub fn depth(self) -> Result<usize> {
        match self.header.depth.load(SeqCst) as usize {
            depth @ 1..=MAX_LEVELS => Ok(depth),
            _ => Err(self.storage.fault_or_damage("a shard's depth is out of range")),
        }
    }

    /// `number` is less than a depth that was read.
    #[inline(always)]
    pub fn level(self, number: usize) -> Level<'a> {
        Level {
            number,
            first_slot: self.header.first_slots[number].load(SeqCst),
            mask: (self.storage.geometry.slots_in(number) - 1) as u32,
            stride: self.stride,
            names: &self.header.names[number],
        }
    }

    #[inline(always)]
    pub fn primary(self, depth: usize) -> Level<'a> {
        self.level(usize::from(depth > 1))
    }

    /// The levels other than the primary one. Level 0 comes last, as the reserve for bound holds.
    pub fn secondary(self, depth: usize) -> impl Iterator<Item = Level<'a>> + Clone {
        (2..depth).chain((depth > 1).then_some(0)).map(move |number| self.level(number))
    }

    /// Makes sure that there are more than `depth` levels. False when there is no room for that.
    #[cold]
    pub fn grow(self, depth: usize, priority: Priority) -> Result<bool> {
        let Some(first_slot) = self.header.first_slots.get(depth) else { return Ok(false) };
        let bytes = self.storage.geometry.slots_in(depth) * self.stride as usize * LINE;
        let Some(start) = self.storage.reserve(first_slot, bytes, LINE) else { return Ok(false) };
        if self.storage.commit(start, bytes, priority)? {
            self.header.depth.fetch_max(depth as u32 + 1);
        }
        Ok(self.depth()? > depth)
    }

    /// A level and a position in it. Only a hint, so processes may overwrite each other's.
    pub fn sweep_hand(self) -> (usize, u32) {
        let hand = self.header.sweep_hand.load(Relaxed);
        (hand as usize >> 24, hand & 0xff_ffff)
    }

    pub fn set_sweep_hand(self, level: usize, position: u32) {
        self.header.sweep_hand.store((level as u32) << 24 | position & 0xff_ffff, Relaxed);
    }

    pub fn may_have_forgotten(self, hash: u32) -> bool {
        let (word, bit) = self.forgotten_bit(hash);
        word.load(SeqCst) & bit != 0
    }

    pub fn note_forgotten(self, hash: u32) {
        let (word, bit) = self.forgotten_bit(hash);
        word.fetch_or(bit);
    }

    pub fn note_any_name_forgotten(self) {
        self.header.forgotten.iter().for_each(|word| word.store(u64::MAX, SeqCst));
    }

    /// The low bits of the hash have picked the shard.
    fn forgotten_bit(self, hash: u32) -> (&'a Word64, u64) {
        (&self.header.forgotten[(hash >> 29) as usize], 1 << (hash >> 23 & 63))
    }
}

/// One array of slots. Positions in it wrap around.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub number: usize,
    first_slot: u32,
    mask: u32,
    stride: u32,
    names: &'a Word32,
}

impl Level<'_> {
    #[inline(always)]
    pub fn len(self) -> u32 {
        self.mask.saturating_add(1)
    }

    /// Mixed anew for each level, so that names which collide in one are spread over the next.
    #[inline(always)]
    pub fn home(self, hash: u64) -> u32 {
        let mixed = hash.rotate_left(self.number as u32 * 11).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed >> 32) as u32 & self.mask
    }

    #[inline(always)]
    pub fn slot_at(self, position: u32) -> u32 {
        self.first_slot.wrapping_add((position & self.mask).wrapping_mul(self.stride))
    }

    /// True only if no slot has a name or is getting one.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.names.load(SeqCst) == 0
    }

    pub fn add_name(self) {
        self.names.fetch_add(1);
    }

    pub fn remove_name(self) {
        self.names.fetch_add(u32::MAX);
    }
}
