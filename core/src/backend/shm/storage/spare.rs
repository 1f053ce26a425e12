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
    // Closures here would not be inlined, and would cost a tenth of the whole write.
    let mut is_linked = None;
    if chunk.pool().is_some()
        && let Ok(hole) = heap.extent(address)
        && hole.tag.0 == tag
    {
        chunk.expect_expiry(expiry);
        if let Ok(new) =
            chunk.occupy(hole, Tag::in_use(heap.next_stamp(), hole.tag.granules(), true))
        {
            new.header.hash.store(hash, Relaxed);
            new.header.next.store(0, Relaxed);
            is_linked = Some(link(new) == Some(true));
            let (chunk, garbage) =
                if is_linked == Some(true) { (old_chunk, old) } else { (chunk, new) };
            chunk.free(garbage);
            spare.set((garbage.address, garbage.tag.freed().0));
        }
    }
    chunk.descriptor.lock.store(0, Release);
    is_linked
}
