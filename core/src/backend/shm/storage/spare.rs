//! The usual overwrite: the new blob takes the extent that this process freed last, and the old one
//! becomes the next spare. These are a [`super::HeapWriter`]'s steps, without its lists and searches.

use std::sync::atomic::Ordering::{Relaxed, Release};

use super::chunk::Chunk;
use super::heap::{Extent, Heap};
use super::layout::{Pool, Tag};
use super::writer::UPKEEP_INTERVAL;

/// `link` fills the new blob and says whether it took the place of `old`, which is one extent.
/// `None` when the spare does not serve.
#[inline(always)]
pub fn exchange<'a>(
    heap: &'a Heap,
    old: Extent<'a>,
    hash: u32,
    expiry: u64,
    link: impl FnOnce(Extent<'a>) -> Option<bool>,
) -> Option<bool> {
    let spare = &heap.local.spare[Pool::Data as usize];
    let (address, tag) = spare.get();
    let is_upkeep_next = (heap.last_stamp() + 1).is_multiple_of(UPKEEP_INTERVAL);
    if Tag(tag).granules() != old.tag.granules() || is_upkeep_next || heap.local.is_upkeep_due.get()
    {
        return None;
    }
    let (chunk, old_chunk) =
        (Chunk::around(heap, address).ok()?, Chunk::around(heap, old.address).ok()?);
    if !chunk.descriptor.lock.cas(0, heap.segment.me()) {
        return None;
    }
    let hole = chunk.pool().and_then(|_| heap.extent(address).ok()).filter(|it| it.tag.0 == tag);
    let new = hole.and_then(|hole| {
        chunk.expect_expiry(expiry);
        chunk.occupy(hole, Tag::in_use(heap.next_stamp(), hole.tag.granules(), true)).ok()
    });
    let is_linked = new.map(|new| {
        new.header.hash.store(hash, Relaxed);
        new.header.next.store(0, Relaxed);
        let is_linked = link(new) == Some(true);
        let (chunk, garbage) = if is_linked { (old_chunk, old) } else { (chunk, new) };
        chunk.free(garbage);
        spare.set((garbage.address, garbage.tag.freed().0));
        is_linked
    });
    chunk.descriptor.lock.store(0, Release);
    is_linked
}
