//! Making room for a write: from expired entries first, then by evicting those that are little used.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use super::arena::{Arena, Checked, Nonsense, check};
use super::chain::Place;
use super::entry::{MAX_USES, Stored};
use super::layout::{BlockId, NO_BLOCK, blocks_for};
use super::writer::{Slot, Writer};

/// Sweeps in a row that may free nothing before other writers get their turn.
const VAIN_SWEEPS: u32 = 16;

/// Entries that the hand passes before it settles for the least used of them.
const SECOND_CHANCES: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    Enough,
    /// Release the latch, and ask again.
    NotYet,
    Lacking,
}

impl Arena {
    /// Whether `new` blocks can be written beside those `used`, and then replace `old` of them.
    #[inline]
    fn admits(&self, used: u32, new: u32, old: u32) -> bool {
        used + new <= self.capacity.min(self.allowance + old)
    }
}

impl<'a> Writer<'a> {
    #[inline]
    pub fn has_room(&self, slot: &Slot<'a, '_>, value: &[u8]) -> Checked<bool> {
        let (used, new) = (self.arena.ledger()?.used, blocks_for(slot.key.len() + value.len()));
        Ok(self.arena.admits(used, new, 0) || self.arena.admits(used, new, self.blocks_in(slot)?))
    }

    /// Keeps `slot` up to date. Its entry is not evicted, since the write may yet be cut short.
    pub fn make_room(&self, slot: &mut Slot<'a, '_>, value: &[u8], evict: bool) -> Checked<Room> {
        let mut vain_sweeps = 0;
        while !self.has_room(slot, value)? {
            if vain_sweeps == VAIN_SWEEPS || !self.sweep_counting(&mut vain_sweeps)? {
                if !evict {
                    return Ok(if vain_sweeps == VAIN_SWEEPS {
                        Room::NotYet
                    } else {
                        Room::Lacking
                    });
                }
                self.evict(slot.entry.map_or(NO_BLOCK, |entry| entry.block))?;
            }
            *slot = self.slot(slot.key)?;
        }
        Ok(Room::Enough)
    }

    /// Evicts nothing. With enough room, all of `entries` can be put in their order.
    pub fn make_room_for_all(&self, entries: &[(&[u8], &[u8])]) -> Checked<Room> {
        let sizes = entries.iter().map(|(key, value)| blocks_for(key.len() + value.len()));
        let at_most: u64 = sizes.map(u64::from).sum();
        let mut vain_sweeps = 0;
        while u64::from(self.arena.ledger()?.used) + at_most > u64::from(self.arena.allowance) {
            if vain_sweeps == VAIN_SWEEPS {
                return Ok(Room::NotYet);
            }
            if !self.sweep_counting(&mut vain_sweeps)? {
                return self.rehearse(entries);
            }
        }
        Ok(Room::Enough)
    }

    /// Takes into account what the entries replace, each other included.
    fn rehearse(&self, entries: &[(&[u8], &[u8])]) -> Checked<Room> {
        let (mut used, mut written) = (self.arena.ledger()?.used, HashMap::new());
        for &(key, value) in entries {
            let new = blocks_for(key.len() + value.len());
            let old = match written.insert(key, new) {
                Some(old) => old,
                None => self.blocks_in(&self.slot(key)?)?,
            };
            if !self.arena.admits(used, new, old) {
                return Ok(Room::Lacking);
            }
            used = (used + new).checked_sub(old).ok_or(Nonsense)?;
        }
        Ok(Room::Enough)
    }

    fn blocks_in(&self, slot: &Slot<'a, '_>) -> Checked<u32> {
        slot.entry.map_or(Ok(0), |entry| entry.blocks(self.arena))
    }

    fn sweep_counting(&self, vain_sweeps: &mut u32) -> Checked<bool> {
        let before = self.arena.ledger()?.used;
        let was_due = self.sweep()?;
        if was_due {
            *vain_sweeps = if self.arena.ledger()?.used < before { 0 } else { *vain_sweeps + 1 };
        }
        Ok(was_due)
    }

    /// Second chance: the hand goes round the buckets, takes one use from each entry that it
    /// passes, and evicts the first that has none.
    fn evict(&self, spared: BlockId) -> Checked<()> {
        let (arena, desk) = (self.arena, &self.arena.root.desk);
        let buckets = arena.shape().buckets();
        check(buckets != 0)?;
        let mut hand = desk.hand.load(Relaxed) % buckets;
        let mut least: Option<(u32, Place<'_>, Stored<'_>)> = None;
        let mut passed = 0;
        for _ in 0..buckets {
            Place::start(arena, hand)?.each(arena, |place, entry| {
                let uses = entry.head.uses.load(Relaxed).min(MAX_USES);
                if entry.block != spared && least.is_none_or(|(fewest, ..)| uses < fewest) {
                    least = Some((uses, place, entry));
                }
                entry.head.uses.store(uses.saturating_sub(1), Relaxed);
                passed += 1;
                Ok(())
            })?;
            hand = if hand + 1 == buckets { 0 } else { hand + 1 };
            if least.is_some_and(|(uses, ..)| uses == 0 || passed >= SECOND_CHANCES) {
                break;
            }
        }
        desk.hand.store(hand, Relaxed);
        let (_, place, entry) = least.ok_or(Nonsense)?;
        self.remove(&place, entry)?;
        desk.evictions.store(desk.evictions.load(Relaxed).wrapping_add(1), Relaxed);
        Ok(())
    }
}
