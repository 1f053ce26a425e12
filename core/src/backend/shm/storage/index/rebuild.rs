//! Replacing a leaf: by one without tombstones, by a larger or smaller one, or by a node of leaves.
//!
//! The replacement is allocated first, so that no leaf is frozen for which there is no room. Then the
//! leaf is frozen and copied, and a compare-and-swap on its link commits. A process that dies before
//! that leaves a leaf that can be read as ever, and that the next writer rebuilds.

use std::sync::atomic::Ordering::Relaxed;

use super::layout::{FANOUT, Link, MAX_DEPTH, NODE_BITS, Node, Slot, slots_in};
use super::leaf::{Leaf, branch, node_at};
use crate::backend::shm::storage::layout::{NEVER, Pool};
use crate::backend::shm::storage::writer::{BlobRequest, Demand, HeapWriter, Pending};
use crate::backend::shm::storage::{Ceiling, Checked, WriteError, WriteResult};

/// In granules. Few sizes, so that one leaf's room suits another.
const LEAF_SIZES: [u32; 11] = [4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128];

/// The smallest leaf that this many blobs fill little more than half. `None` calls for a node.
fn size_for(blobs: usize) -> Option<u32> {
    LEAF_SIZES.into_iter().find(|&size| blobs * 16 <= slots_in(size) * 9)
}

/// Gives how many slots have blobs, and how many are tombstones.
fn census(leaf: &Leaf<'_>) -> (usize, usize) {
    (0..leaf.capacity()).map(|place| leaf.slot(place)).fold((0, 0), |(blobs, tombstones), slot| {
        let is_tombstone = !slot.has_blob() && !slot.is_empty();
        (blobs + usize::from(slot.has_blob()), tombstones + usize::from(is_tombstone))
    })
}

/// For a leaf that is frozen, or has a slot whose versions have run out. `hash` is any that leads to it.
#[cold]
pub fn in_place<'a>(writer: &mut HeapWriter<'a>, leaf: &Leaf<'a>, hash: u32) -> WriteResult<()> {
    resize(writer, leaf, hash, leaf.link.leaf_granules(), Demand::Essential)
}

/// For a leaf that an insertion found crowded. False when it has room, and is best left as it is.
#[cold]
pub fn for_insertion<'a>(
    writer: &mut HeapWriter<'a>,
    leaf: &Leaf<'a>,
    hash: u32,
    demand: Demand,
) -> WriteResult<bool> {
    let ((blobs, tombstones), capacity) = (census(leaf), leaf.capacity());
    if !leaf.stands() {
        return Ok(true);
    }
    let (present, wanted) = (leaf.link.leaf_granules(), size_for(blobs + 1));
    if wanted.is_none_or(|wanted| wanted > present) {
        let must_grow = blobs * 8 >= capacity * 7;
        let demand = if must_grow { demand } else { Demand::Optional };
        let is_at_limit = writer.heap().root.is_index_at_limit.load(Relaxed) != 0;
        let grown = match wanted {
            _ if is_at_limit
                && demand != Demand::Essential
                && !writer.can_grow(Pool::Leaves)? =>
            {
                Err(WriteError::Full(Ceiling::Own))
            }
            Some(wanted) => resize(writer, leaf, hash, wanted, demand),
            None => burst(writer, leaf, hash, demand),
        };
        if must_grow || !matches!(grown, Err(WriteError::Full(_))) {
            return grown.map(|()| true);
        }
    }
    if tombstones * 16 < capacity {
        return Ok(false);
    }
    let size = wanted.map_or(present, |wanted| wanted.min(present));
    resize(writer, leaf, hash, size, Demand::Essential).map(|()| true)
}

fn allocate<'a>(
    writer: &mut HeapWriter<'a>,
    pool: Pool,
    length: usize,
    hash: u32,
    demand: Demand,
) -> WriteResult<Pending<'a>> {
    writer.allocate(&BlobRequest { pool, demand, length, contiguous: length, hash, expiry: NEVER })
}

fn allocate_leaf<'a>(
    writer: &mut HeapWriter<'a>,
    granules: u32,
    hash: u32,
    demand: Demand,
) -> WriteResult<Pending<'a>> {
    allocate(writer, Pool::Leaves, slots_in(granules) * size_of::<Slot>(), hash, demand)
}

fn resize<'a>(
    writer: &mut HeapWriter<'a>,
    leaf: &Leaf<'a>,
    hash: u32,
    granules: u32,
    demand: Demand,
) -> WriteResult<()> {
    let new = allocate_leaf(writer, granules, hash, demand)?;
    let link = leaf.link.successor(new.blob.address, granules);
    // Others may have filled the leaf since it was counted. It stays frozen for the next try.
    let Some(live) = leaf.freeze().filter(|live| live.len() <= slots_in(granules)) else {
        writer.discard(new);
        return Ok(());
    };
    Leaf::at(writer.heap(), leaf.anchor, link, leaf.depth)?.fill(live);
    Ok(commit(writer, leaf, link, &[new])?)
}

/// Shares the blobs out among the leaves of a new node.
fn burst<'a>(
    writer: &mut HeapWriter<'a>,
    leaf: &Leaf<'a>,
    hash: u32,
    demand: Demand,
) -> WriteResult<()> {
    if leaf.depth == MAX_DEPTH {
        return Err(WriteError::Full(Ceiling::Own));
    }
    let mut parts = Vec::new();
    let built = build_node(writer, leaf, hash, demand, &mut parts);
    if let Ok(Some(link)) = built {
        return Ok(commit(writer, leaf, link, &parts)?);
    }
    parts.into_iter().for_each(|part| writer.discard(part));
    built.map(drop)
}

/// `None` when the leaf has changed too much meanwhile. `parts` gets all that was allocated.
fn build_node<'a>(
    writer: &mut HeapWriter<'a>,
    leaf: &Leaf<'a>,
    hash: u32,
    demand: Demand,
    parts: &mut Vec<Pending<'a>>,
) -> WriteResult<Option<Link>> {
    let (heap, shift) = (writer.heap(), NODE_BITS * leaf.depth);
    let node = *parts.push_mut(allocate(writer, Pool::Nodes, size_of::<Node>(), hash, demand)?);
    let slots = (0..leaf.capacity()).map(|place| leaf.slot(place)).filter(|slot| slot.has_blob());
    let Some(expected) = share_out(writer, leaf, slots.collect())? else { return Ok(None) };
    let mut links = [Link::EMPTY; FANOUT];
    for (number, (link, share)) in (0..).zip(links.iter_mut().zip(&expected)) {
        let granules = size_for(share.len()).unwrap_or(leaf.link.leaf_granules());
        let path = hash & !(u32::MAX << shift) | number << shift;
        let child = parts.push_mut(allocate_leaf(writer, granules, path, demand)?);
        *link = Link::EMPTY.successor(child.blob.address, granules);
    }

    let Some(live) = leaf.freeze() else { return Ok(None) };
    let Some(shares) = share_out(writer, leaf, live)? else { return Ok(None) };
    let node_link = leaf.link.successor(node.blob.address, 0);
    for ((anchor, link), share) in node_at(heap, node_link)?.links.iter().zip(links).zip(shares) {
        let child = Leaf::at(heap, anchor, link, leaf.depth + 1)?;
        if share.len() > child.capacity() {
            return Ok(None);
        }
        child.fill(share);
        anchor.store(link.0, Relaxed);
    }
    Ok(Some(node_link))
}

/// A slot lacks the bits of the hash that choose a branch, so they are read from its blob. That is
/// exact for a leaf that is frozen. `None` when it has been replaced.
fn share_out(
    writer: &HeapWriter<'_>,
    leaf: &Leaf<'_>,
    slots: Vec<Slot>,
) -> Checked<Option<[Vec<Slot>; FANOUT]>> {
    let mut shares = <[Vec<Slot>; FANOUT]>::default();
    if !leaf.stands() {
        return Ok(None);
    }
    for slot in slots {
        shares[branch(writer.heap().extent(slot.address())?.hash(), leaf.depth)].push(slot);
    }
    Ok(leaf.stands().then_some(shares))
}

/// Frees the old leaf, or the new parts if another process was quicker.
fn commit<'a>(
    writer: &mut HeapWriter<'a>,
    leaf: &Leaf<'a>,
    link: Link,
    parts: &[Pending<'a>],
) -> Checked<()> {
    let heap = writer.heap();
    let old = (leaf.link != Link::EMPTY).then(|| heap.extent(leaf.link.address())).transpose()?;
    if leaf.anchor.cas(leaf.link.0, link.0) {
        parts.iter().for_each(|part| writer.keep(*part));
        old.into_iter().for_each(|old| writer.free(old));
    } else {
        parts.iter().for_each(|part| writer.discard(*part));
    }
    Ok(())
}
