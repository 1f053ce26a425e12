//! Which entries a sweep removes: those that have expired, and under eviction those without uses.

use super::entry::EntryReader;
use super::file::TableFile;
use crate::backend::shm::storage::{
    Collector, Eviction, Extent, Heap, HeapWriter, Index, NEVER, Occupied, Pool, Verdict,
    WriteResult,
};
use crate::os::clock::Moment;

/// Of a leaf that is full and cannot grow, an evicting write removes this share.
const LEAF_SHARE: usize = 8;

pub struct EntryCollector<'a> {
    pub file: &'a TableFile,
    /// The key that is being written is not evicted, since the write may yet be cut short.
    pub spared_hash: Option<u32>,
}

impl Collector for EntryCollector<'_> {
    fn is_referenced<'a>(
        &self,
        heap: &'a Heap,
        pool: Pool,
        extent: Extent<'a>,
    ) -> WriteResult<bool> {
        Ok(Index(heap).refers_to(pool, extent)?)
    }

    fn collect<'a>(
        &self,
        writer: &mut HeapWriter<'a>,
        extent: Extent<'a>,
        now: Moment,
        eviction: Option<Eviction>,
    ) -> WriteResult<Verdict> {
        let heap = writer.heap();
        let expiry = if extent.is_head() { EntryReader::new(heap, extent)?.expiry } else { NEVER };
        let has_expired = expiry <= now.0;
        let eviction = eviction.filter(|_| self.spared_hash != Some(extent.hash()));
        if !has_expired && eviction.is_none() {
            return Ok(Verdict::Stays(expiry));
        }
        while let Some(entry) = Index(heap).find_blob_of(extent)? {
            if !has_expired && entry.uses() > 0 && eviction != Some(Eviction::Everything) {
                if eviction == Some(Eviction::Aging) && extent.is_head() {
                    entry.set_uses(entry.uses() - 1);
                }
                return Ok(Verdict::Stays(expiry));
            }
            if self.remove(writer, &entry, has_expired)? {
                break;
            }
        }
        Ok(Verdict::Gone)
    }
}

impl EntryCollector<'_> {
    fn remove<'a>(
        &self,
        writer: &mut HeapWriter<'a>,
        entry: &Occupied<'a>,
        has_expired: bool,
    ) -> WriteResult<bool> {
        let is_removed = entry.remove(writer)?;
        if is_removed && !has_expired {
            self.file.root.counters.evictions.fetch_add(1);
        }
        Ok(is_removed)
    }

    /// For a leaf of the index that is full, and has no room to grow. False when nothing in it may go.
    #[cold]
    pub fn thin_leaf(
        &self,
        writer: &mut HeapWriter<'_>,
        hash: u32,
        evicts: bool,
    ) -> WriteResult<bool> {
        let (heap, now) = (writer.heap(), Moment::now());
        let mut entries = Index(heap).neighbours(hash)?;
        entries.sort_by_key(Occupied::uses);
        let victims = if evicts { entries.len().div_ceil(LEAF_SHARE) } else { 0 };
        let mut has_tried = false;
        for (position, entry) in entries.iter().enumerate() {
            let has_expired = EntryReader::new(heap, entry.blob).is_ok_and(|it| it.expiry <= now.0);
            if has_expired || position < victims {
                self.remove(writer, entry, has_expired)?;
                has_tried = true;
            }
        }
        Ok(has_tried)
    }
}
