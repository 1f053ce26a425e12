//! From a hash to its blob: a lock-free burst trie, whose leaves are small hash tables ([`leaf`]).
//!
//! A compare-and-swap on a slot commits an insertion, a replacement or a removal. Slots are never
//! reused, so two processes that insert one key aim at the same empty slot, and one of them fails.
//! A leaf that gets crowded is frozen, copied and replaced ([`rebuild`]). Whoever meets a frozen slot
//! does that too and waits for nobody. No step costs more than one leaf, whatever the index holds.

mod layout;
mod leaf;
mod rebuild;
mod traversal;

use std::sync::atomic::Ordering::Acquire;

use self::layout::{Link, MAX_DEPTH, Slot};
use self::leaf::{Leaf, branch, node_at};
pub use self::traversal::Traversal;
use super::heap::{Extent, Heap};
use super::layout::Pool;
use super::writer::{Demand, HeapWriter, Pending};
use super::{Checked, WriteResult, spare};
use crate::os::shared::Byte;

/// An insertion that probes further than this, or than a quarter of its leaf, finds it crowded.
const LONG_PROBE: usize = 24;

#[derive(Clone, Copy)]
pub struct Index<'a>(pub &'a Heap);

/// What a key had at one moment. A change that starts from it fails if that is no longer so.
pub enum IndexLookup<'a, T> {
    Found(Occupied<'a>, T),
    Missing(Vacant<'a>),
}

#[derive(Clone, Copy)]
pub struct Occupied<'a> {
    leaf: Leaf<'a>,
    place: usize,
    slot: Slot,
    pub blob: Extent<'a>,
}

#[derive(Clone, Copy)]
pub struct Vacant<'a> {
    leaf: Leaf<'a>,
    hash: u32,
    /// The first empty slot, if there is one, and how far that is from the key's home.
    place: Option<(usize, Slot)>,
    distance: usize,
}

impl<'a> Index<'a> {
    /// Shows `examine` the blobs that may have this hash, until it gives something. It must confirm
    /// what it reads, and is asked again if that fails because the blob was replaced.
    #[inline(always)]
    pub fn find<T>(
        self,
        hash: u32,
        mut examine: impl FnMut(Extent<'a>) -> Checked<Option<T>>,
    ) -> Checked<IndexLookup<'a, T>> {
        let (heap, wanted) = (self.0, Slot::new(hash, 0));
        'again: loop {
            let leaf = Leaf::of(heap, hash)?;
            let mut vacant = Vacant { leaf, hash, place: None, distance: 0 };
            let mut place = wanted.home(leaf.capacity());
            while vacant.distance < leaf.capacity() {
                let slot = leaf.slot(place);
                if slot.has_hash_of(wanted) && slot.has_blob() {
                    let Some(blob) = leaf.blob(heap, place, slot)? else { continue 'again };
                    match examine(blob) {
                        Ok(Some(seen)) => {
                            heap.confirm()?;
                            return Ok(IndexLookup::Found(
                                Occupied { leaf, place, slot, blob },
                                seen,
                            ));
                        }
                        Ok(None) => {}
                        Err(corrupt) if leaf.still_has(place, slot) => return Err(corrupt),
                        Err(_) => continue 'again,
                    }
                } else if slot.is_empty() {
                    vacant.place = Some((place, slot));
                    break;
                }
                vacant.distance += 1;
                place = if place + 1 == leaf.capacity() { 0 } else { place + 1 };
            }
            if leaf.stands() {
                return heap.confirm().map(|()| IndexLookup::Missing(vacant));
            }
        }
    }

    /// A shortcut for [`Self::find`]: the first blob that may have this hash, if any. The outer `None`
    /// means that it cannot tell. What it gives counts only after [`Heap::confirm`].
    #[inline(always)]
    pub fn first_candidate(self, hash: u32) -> Option<Option<Occupied<'a>>> {
        let (wanted, leaf) = (Slot::new(hash, 0), Leaf::of(self.0, hash).ok()?);
        for place in wanted.home(leaf.capacity())..leaf.capacity() {
            let slot = leaf.slot(place);
            if slot.has_hash_of(wanted) {
                let blob = leaf.blob(self.0, place, slot).ok()?.filter(|_| slot.has_blob())?;
                return Some(Some(Occupied { leaf, place, slot, blob }));
            }
            if slot.is_empty() {
                return leaf.stands().then_some(None);
            }
        }
        None
    }

    /// The slot of the blob that this extent is part of, in a chunk that the caller has locked.
    #[inline]
    pub fn find_blob_of(self, extent: Extent<'a>) -> Checked<Option<Occupied<'a>>> {
        let is_it = |blob: Extent<'a>| Ok((blob.stamp() == extent.stamp()).then_some(()));
        Ok(match self.find(extent.hash(), is_it)? {
            IndexLookup::Found(occupied, ()) => Some(occupied),
            IndexLookup::Missing(_) => None,
        })
    }

    /// For an audit: whether the extent is a node or a leaf, or part of a blob that a slot leads to.
    pub fn refers_to(self, pool: Pool, extent: Extent<'a>) -> Checked<bool> {
        if !pool.is_index() {
            return Ok(self.find_blob_of(extent)?.is_some());
        }
        let mut link = Link(self.0.root.index.load(Acquire));
        for depth in 0..MAX_DEPTH {
            if link.address() == extent.address || !link.is_node() {
                break;
            }
            link = Link(node_at(self.0, link)?.links[branch(extent.hash(), depth)].load(Acquire));
        }
        self.0.confirm().map(|()| link.address() == extent.address)
    }

    /// The blobs in the leaf of that hash, from which to remove some when it cannot grow.
    pub fn neighbours(self, hash: u32) -> Checked<Vec<Occupied<'a>>> {
        let leaf = Leaf::of(self.0, hash)?;
        let mut found = Vec::new();
        for (place, slot) in (0..leaf.capacity()).map(|place| (place, leaf.slot(place))) {
            if slot.has_blob()
                && let Some(blob) = leaf.blob(self.0, place, slot)?
            {
                found.push(Occupied { leaf, place, slot, blob });
            }
        }
        Ok(found)
    }
}

/// Each change gives false, with nothing changed, when the key must be looked up again.
impl<'a> Occupied<'a> {
    /// Frees the old blob.
    #[inline(always)]
    pub fn replace(&self, writer: &mut HeapWriter<'a>, new: Pending<'a>) -> WriteResult<bool> {
        let Some(is_done) = self.swap_for(new.blob) else { return self.rebuild_leaf(writer) };
        if is_done {
            writer.keep(new);
            writer.free(self.blob);
        }
        Ok(is_done)
    }

    /// As [`Self::replace`], where the extent that this process freed last has just the size of the old
    /// blob, which is one extent. `fill` writes its content. False in any doubt, with nothing changed.
    #[inline(always)]
    pub fn replace_by_spare(
        &self,
        heap: &'a Heap,
        hash: u32,
        expiry: u64,
        fill: impl FnOnce(&[Byte]) -> Option<()>,
    ) -> bool {
        let link =
            |new: Extent<'a>| fill(new.content(heap).ok()?).and_then(|()| self.swap_for(new));
        spare::exchange(heap, self.blob, hash, expiry, link) == Some(true)
    }

    /// `None` when the leaf must be rebuilt first.
    #[inline(always)]
    fn swap_for(&self, new: Extent<'a>) -> Option<bool> {
        let next = self.slot.replaced_by(new.address).filter(|_| !self.slot.is_frozen())?;
        Some(self.leaf.cas(self.place, self.slot, next))
    }

    /// Frees the blob.
    #[inline]
    pub fn remove(&self, writer: &mut HeapWriter<'a>) -> WriteResult<bool> {
        if self.slot.is_frozen() {
            return self.rebuild_leaf(writer);
        }
        writer.mark(self.blob);
        let is_done = self.leaf.cas(self.place, self.slot, Slot::TOMBSTONE);
        if is_done {
            writer.free(self.blob);
        }
        Ok(is_done)
    }

    #[cold]
    fn rebuild_leaf(&self, writer: &mut HeapWriter<'a>) -> WriteResult<bool> {
        let hash = self.blob.hash();
        if self.is_unchanged() {
            rebuild::in_place(writer, &self.leaf, hash)?;
        }
        Ok(false)
    }

    /// Whether the key has had this blob from the look-up until now.
    pub fn is_unchanged(&self) -> bool {
        self.leaf.has_now(self.place, self.slot)
    }

    pub fn uses(&self) -> u32 {
        self.slot.uses()
    }

    /// Stores nothing once the count is at its top, so readers of a hot key share its cache line.
    #[inline(always)]
    pub fn note_use(&self) {
        if self.uses() < Slot::MAX_USES {
            self.set_uses(self.uses() + 1);
        }
    }

    /// Only a hint, which is lost in a race. It puts this lookup out of date.
    #[inline(always)]
    pub fn set_uses(&self, uses: u32) {
        if !self.slot.is_frozen() {
            self.leaf.cas(self.place, self.slot, self.slot.with_uses(uses));
        }
    }
}

impl<'a> Vacant<'a> {
    /// False, with nothing changed, when the key must be looked up again. `Full` when its leaf is,
    /// and `demand` finds no room for a larger one.
    #[inline(always)]
    pub fn insert(
        &self,
        writer: &mut HeapWriter<'a>,
        new: Pending<'a>,
        demand: Demand,
    ) -> WriteResult<bool> {
        let is_crowded = self.distance > LONG_PROBE.min(self.leaf.capacity() / 4);
        match self.place {
            Some((_, slot)) if slot.is_frozen() => {
                rebuild::in_place(writer, &self.leaf, self.hash).map(|()| false)
            }
            place
                if (is_crowded || place.is_none())
                    && rebuild::for_insertion(writer, &self.leaf, self.hash, demand)? =>
            {
                Ok(false)
            }
            None => Ok(false),
            Some((place, empty)) => {
                let is_done = self.leaf.cas(place, empty, Slot::new(self.hash, new.blob.address));
                if is_done {
                    writer.keep(new);
                }
                Ok(is_done)
            }
        }
    }
}
