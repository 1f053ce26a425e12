//! From a name to its slot: a hash table with linear probing, in which a new name may evict any name
//! that nobody holds.
//!
//! Two processes may add one name at once. As in Dekker's algorithm, each first proposes its own slot
//! and then looks for the other's, so at least one of them sees the other and rejects a proposal.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::holders::Holders;
use super::slot::{Abandonment, LockSlot, SlotHead, SlotKey, SlotRef};
use super::storage::LockStorage;
use crate::Result;
use crate::os::random;
use crate::os::shared::prefetch;
use crate::sync::{LockMode, LockSpec};

/// A new name takes a slot this close to its home if it can, so that look-ups stay short.
const NEARBY: u32 = 8;
/// How far a new name goes rather than evict a name that was abandoned.
const SPARING: u32 = 64;

#[derive(Clone, Copy)]
pub struct NameIndex<'a> {
    storage: &'a LockStorage,
}

impl<'a> NameIndex<'a> {
    #[inline(always)]
    pub fn new(storage: &'a LockStorage) -> Self {
        Self { storage }
    }

    /// The slot that the name hashes to. Prefetches it, since that cache miss is most of a look-up.
    #[inline]
    pub fn home_of(self, spec: &LockSpec) -> u32 {
        let hash = xxh3_64_with_seed(spec.name.as_bytes(), self.storage.seed() ^ spec.kind as u64);
        let slots = self.storage.slots();
        let home = (((hash >> 32) * slots.len() as u64) >> 32) as u32;
        prefetch(&slots[home as usize]);
        prefetch(self.slot_after(home, 1).1);
        home
    }

    /// `None` means that nobody holds the name.
    pub fn find(self, spec: &LockSpec) -> Result<Option<SlotRef>> {
        self.find_from(self.home_of(spec), spec)
    }

    /// `home` is the name's, where the caller knows it.
    #[inline(never)]
    pub fn find_or_add(self, spec: &LockSpec, home: Option<u32>) -> Result<SlotRef> {
        match self.find_from(home.unwrap_or_else(|| self.home_of(spec)), spec)? {
            Some(slot) => Ok(slot),
            None => self.add_or_find(spec),
        }
    }

    #[inline(always)]
    fn find_from(self, home: u32, spec: &LockSpec) -> Result<Option<SlotRef>> {
        let key = SlotKey::of(spec);
        for (index, slot) in self.probe(home)? {
            if let Some((head, incarnation)) = slot.matches(&key)
                && head.is_named()
            {
                return Ok(Some(SlotRef { index, incarnation }));
            }
        }
        Ok(None)
    }

    /// `distance` is less than the number of slots.
    #[inline]
    fn slot_after(self, home: u32, distance: u32) -> (u32, &'a LockSlot) {
        let slots = self.storage.slots();
        let index = (home + distance).checked_sub(slots.len() as u32).unwrap_or(home + distance);
        (index, &slots[index as usize])
    }

    /// Every slot in which a name with this home may be.
    #[inline]
    fn probe(self, home: u32) -> Result<impl Iterator<Item = (u32, &'a LockSlot)>> {
        let max_probe = self.storage.slot(home)?.max_probe.load(SeqCst);
        if max_probe as usize >= self.storage.slots().len() {
            return Err(self.storage.segment.damaged("a name is out of reach"));
        }
        Ok((0..max_probe + 1).map(move |distance| self.slot_after(home, distance)))
    }

    #[cold]
    fn add_or_find(self, spec: &LockSpec) -> Result<SlotRef> {
        loop {
            if let Some(slot) = self.add(spec)? {
                return Ok(slot);
            }
            if let Some(slot) = self.find(spec)? {
                return Ok(slot);
            }
        }
    }

    /// The swap to `Fresh` commits. A process that dies before it leaves a slot that anyone may
    /// take. `None` when another process got in the way.
    #[cold]
    fn add(self, spec: &LockSpec) -> Result<Option<SlotRef>> {
        let (key, home) = (SlotKey::of(spec), self.home_of(spec));
        let distance = self.take_idle_slot(home)?;
        let (index, slot) = self.slot_after(home, distance);
        let home_slot = self.storage.slot(home)?;
        if home_slot.max_probe.load(SeqCst) < distance {
            home_slot.max_probe.fetch_max(distance);
        }
        let abandonment =
            if home_slot.has_forgotten.load(SeqCst) == 0 { 0 } else { Abandonment::UNKNOWN };
        let incarnation = slot.rename(&key, home, abandonment);
        let proposed = SlotHead::Proposed(incarnation).word();
        slot.head.store(proposed, SeqCst);

        let mut others = self.probe(home)?.filter(|(other, _)| *other != index);
        let is_only = others.all(|(_, other)| reject_rival(other, &key));
        let verdict =
            if is_only { SlotHead::Fresh(incarnation) } else { SlotHead::Unnamed(incarnation) };
        let is_added = slot.head.cas(proposed, verdict.word()) && is_only;
        Ok(is_added.then_some(SlotRef { index, incarnation }))
    }

    /// Sets a slot's head to `Naming`, and gives its distance from `home`.
    fn take_idle_slot(self, home: u32) -> Result<u32> {
        let count = self.storage.slots().len() as u32;
        let is_unnamed = |distance: &u32| {
            matches!(self.slot_after(home, *distance).1.head(), SlotHead::Unnamed(_))
        };
        // Names that took the first idle slot every time would keep evicting each other.
        let start = random::token()[0] as u32 % NEARBY;
        let sparing = (0..NEARBY).filter(is_unnamed).chain(start..SPARING.min(count));
        let candidates = sparing
            .map(|distance| (distance, false))
            .chain((0..count).map(|distance| (distance, true)));
        for (distance, may_forget) in candidates {
            let (index, slot) = self.slot_after(home, distance);
            if self.try_take_slot(index, slot, may_forget)? {
                return Ok(distance);
            }
        }
        Err(self.storage.full())
    }

    /// With `may_forget`, also one whose name was abandoned.
    fn try_take_slot(self, index: u32, slot: &LockSlot, may_forget: bool) -> Result<bool> {
        let segment = &self.storage.segment;
        let word = slot.head.load(SeqCst);
        let head = SlotHead::from_word(word);
        let is_idle = match head {
            SlotHead::Naming(process) => !segment.is_alive(process)?,
            _ => Holders::new(self.storage).room_for(LockMode::Exclusive, index, head)?.is_some(),
        };
        if !is_idle {
            return Ok(false);
        }
        if head.is_named() && slot.abandonment().answer() == Some(true) {
            if !may_forget {
                return Ok(false);
            }
            self.storage.slot(slot.home.load(Relaxed))?.has_forgotten.store(1, SeqCst);
        }
        Ok(slot.head.cas(word, SlotHead::Naming(segment.me()).word()))
    }
}

/// Rejects a proposal of this name in `slot`. False when it is too late: the slot has the name.
fn reject_rival(slot: &LockSlot, key: &SlotKey) -> bool {
    while let Some((head, incarnation)) = slot.matches(key) {
        let SlotHead::Proposed(_) = head else { return false };
        let proposed = SlotHead::Proposed(incarnation).word();
        // A head that is still the same after a failed swap is damage, not a rival.
        if slot.head.cas(proposed, SlotHead::Unnamed(incarnation).word()) || slot.head() == head {
            break;
        }
    }
    true
}
