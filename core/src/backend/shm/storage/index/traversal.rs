//! Going through the whole index, a leaf at a time, depth first.
//!
//! Nodes never move and are never removed, so anything may happen between two steps. A key that is
//! present throughout is in exactly one of the leaves as they are read.

use std::sync::atomic::Ordering::Acquire;

use super::layout::{Link, MAX_DEPTH};
use super::leaf::{Leaf, node_at};
use crate::backend::shm::storage::chunk::Chunk;
use crate::backend::shm::storage::heap::{Extent, Heap};
use crate::backend::shm::storage::{Checked, check};
use crate::os::clock::Moment;
use crate::os::shared::Word64;

/// Holds only offsets, so it outlasts a mapping.
pub struct Traversal {
    /// The links still to follow, each with its depth.
    pending: Vec<(usize, u32)>,
    /// Damage could make a cycle of nodes.
    links_followed: usize,
}

impl Traversal {
    pub fn new(heap: &Heap) -> Self {
        Self { pending: vec![(heap.offset_of(&heap.root.index), 0)], links_followed: 0 }
    }

    /// What `examine` makes of each blob in the next leaf, as for [`super::Index::find`]. A key that
    /// is removed and inserted meanwhile may come twice. `None` at the end.
    pub fn next_leaf<'a, T>(
        &mut self,
        heap: &'a Heap,
        mut examine: impl FnMut(Extent<'a>) -> Checked<Option<T>>,
    ) -> Checked<Option<Vec<T>>> {
        self.step(heap, |leaf| {
            let mut seen = Vec::new();
            for place in 0..leaf.capacity() {
                seen.extend(examine_slot(heap, leaf, place, &mut examine)?);
            }
            Ok(seen)
        })
    }

    /// Counts the blobs of the next leaf. Only those in a chunk where something may have expired by
    /// `now` are shown to `has_expired`, which gives the size of one that has. The sum of those comes second.
    pub fn count_next_leaf<'a>(
        &mut self,
        heap: &'a Heap,
        now: Moment,
        mut has_expired: impl FnMut(Extent<'a>) -> Checked<Option<u64>>,
    ) -> Checked<Option<(u64, u64)>> {
        self.step(heap, |leaf| {
            let (mut live, mut expired_bytes) = (0, 0);
            for place in 0..leaf.capacity() {
                let slot = leaf.slot(place);
                if !slot.has_blob() || !leaf.stands() {
                    continue;
                }
                if !Chunk::around(heap, slot.address())?.may_hold_expired(now) {
                    live += 1;
                    continue;
                }
                match examine_slot(heap, leaf, place, |blob| has_expired(blob).map(Some))? {
                    Some(Some(bytes)) => expired_bytes += bytes,
                    Some(None) => live += 1,
                    None => {}
                }
            }
            Ok((live, expired_bytes))
        })
    }

    /// Repeats `read` until the leaf stands throughout. After an error the step can be taken again.
    fn step<'a, T>(
        &mut self,
        heap: &'a Heap,
        mut read: impl FnMut(&Leaf<'a>) -> Checked<T>,
    ) -> Checked<Option<T>> {
        while let Some(&(offset, depth)) = self.pending.last() {
            let anchor: &Word64 = heap.at_offset(offset)?;
            let link = Link(anchor.load(Acquire));
            if link.is_node() {
                let links = &node_at(heap, link)?.links;
                self.links_followed += links.len();
                check(depth < MAX_DEPTH && self.links_followed <= heap.segment.length() / 8)?;
                self.pending.pop();
                self.pending.extend(links.iter().map(|link| (heap.offset_of(link), depth + 1)));
                continue;
            }
            let leaf = Leaf::at(heap, anchor, link, depth)?;
            let seen = read(&leaf);
            if leaf.stands() {
                let seen = heap.confirm().and(seen)?;
                self.pending.pop();
                return Ok(Some(seen));
            }
        }
        Ok(None)
    }
}

/// `None` too for a slot without a blob, and once the leaf has been replaced.
fn examine_slot<'a, T>(
    heap: &'a Heap,
    leaf: &Leaf<'a>,
    place: usize,
    mut examine: impl FnMut(Extent<'a>) -> Checked<Option<T>>,
) -> Checked<Option<T>> {
    loop {
        let slot = leaf.slot(place);
        if !slot.has_blob() || !leaf.stands() {
            return Ok(None);
        }
        if let Some(blob) = leaf.blob(heap, place, slot)? {
            let seen = examine(blob);
            if seen.is_ok() || leaf.still_has(place, slot) {
                return seen;
            }
        }
    }
}
