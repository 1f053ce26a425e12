//! A leaf: a small hash table with linear probing, as it was when its link was read.
//!
//! A leaf that has been replaced is freed at once, and a stopped process may still point into it. So
//! its slots are stored XORed with a *salt* that no other leaf has. A slot that was read while the
//! link [stood](Leaf::stands) is then safe to compare-and-swap at any later time.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use super::layout::{FANOUT, Link, MAX_DEPTH, NODE_BITS, Node, Slot, slots_in};
use crate::backend::shm::storage::heap::{Extent, Heap};
use crate::backend::shm::storage::{Checked, check};
use crate::os::shared::{Word64, fence};

#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    /// The word that leads here, and what it held.
    pub anchor: &'a Word64,
    pub link: Link,
    /// The nodes above it.
    pub depth: u32,
    slots: &'a [Word64],
    salt: u64,
}

pub fn node_at(heap: &Heap, link: Link) -> Checked<&Node> {
    heap.at_offset(link.first_word() * size_of::<Word64>())
}

#[inline]
pub fn branch(hash: u32, depth: u32) -> usize {
    (hash >> (NODE_BITS * depth)) as usize % FANOUT
}

impl<'a> Leaf<'a> {
    #[inline(always)]
    pub fn of(heap: &'a Heap, hash: u32) -> Checked<Self> {
        let (mut anchor, mut depth, mut path) = (&heap.root.index, 0, hash);
        loop {
            let link = Link(anchor.load(Acquire));
            if !link.is_node() {
                return Self::at(heap, anchor, link, depth);
            }
            check(depth < MAX_DEPTH)?;
            anchor = heap.word(link.first_word() + branch(path, 0))?;
            (depth, path) = (depth + 1, path >> NODE_BITS);
        }
    }

    #[inline(always)]
    pub fn at(heap: &'a Heap, anchor: &'a Word64, link: Link, depth: u32) -> Checked<Self> {
        let slots = heap.words(link.first_word(), slots_in(link.leaf_granules()))?;
        // No anchor has the same link twice, and multiplying by an odd number keeps them apart.
        let spread = (heap.offset_of(anchor) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let salt = link.0.wrapping_add(spread).wrapping_mul(heap.seed() | 1);
        Ok(Self { anchor, link, depth, slots, salt })
    }

    /// Whether what was read from the leaf so far counts.
    #[inline]
    pub fn stands(&self) -> bool {
        fence(Acquire);
        self.anchor.load(Relaxed) == self.link.0
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn slot(&self, place: usize) -> Slot {
        Slot(self.slots[place].load(Acquire) ^ self.salt)
    }

    #[inline]
    #[cfg_attr(feature = "probe", track_caller)]
    #[cfg_attr(feature = "list-stores", deprecated = "a store to shared memory")]
    #[allow(deprecated, reason = "its callers are listed in its place")]
    pub fn cas(&self, place: usize, expected: Slot, slot: Slot) -> bool {
        self.slots[place].cas(expected.0 ^ self.salt, slot.0 ^ self.salt)
    }

    /// The blob that `slot` led to. `None` when the slot has changed, or the leaf was replaced.
    #[inline(always)]
    pub fn blob(&self, heap: &'a Heap, place: usize, slot: Slot) -> Checked<Option<Extent<'a>>> {
        let blob = heap.extent(slot.address());
        if self.still_has(place, slot) { blob.map(Some) } else { Ok(None) }
    }

    #[inline(always)]
    pub fn still_has(&self, place: usize, slot: Slot) -> bool {
        fence(Acquire);
        self.slot(place).has_blob_of(slot) && self.stands()
    }

    /// As [`Self::still_has`], but never by a stale load: for an answer that rests on the clock.
    pub fn has_now(&self, place: usize, slot: Slot) -> bool {
        Slot(self.slots[place].load(SeqCst) ^ self.salt).has_blob_of(slot)
            && self.anchor.load(SeqCst) == self.link.0
    }

    /// Stops all changes to the leaf, and gives its slots that have blobs. Any number of processes
    /// may do this at once. `None` when one of them has replaced the leaf.
    pub fn freeze(&self) -> Option<Vec<Slot>> {
        let mut live = Vec::with_capacity(self.capacity());
        for place in 0..self.capacity() {
            let slot = loop {
                let slot = Slot(self.slots[place].load(SeqCst) ^ self.salt);
                if !self.stands() {
                    return None;
                }
                if slot.is_frozen() || self.cas(place, slot, slot.frozen()) {
                    break slot;
                }
            };
            if slot.has_blob() {
                live.push(slot);
            }
        }
        Some(live)
    }

    /// For a new leaf that no link leads to yet, and that has room.
    pub fn fill(&self, live: impl IntoIterator<Item = Slot>) {
        let mut slots = vec![Slot::EMPTY; self.capacity()];
        for slot in live {
            let mut place = slot.home(slots.len());
            while slots[place] != Slot::EMPTY {
                place = if place + 1 == slots.len() { 0 } else { place + 1 };
            }
            slots[place] = slot.renewed();
        }
        for (word, slot) in self.slots.iter().zip(slots) {
            word.store(slot.0 ^ self.salt, Relaxed);
        }
    }
}
