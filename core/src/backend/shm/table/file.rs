//! A table's file as this process has it mapped: a heap, and a few counters.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::entry::EntryReader;
use crate::backend::shm::segment::Segment;
use crate::backend::shm::segment::cache::Cached;
use crate::backend::shm::storage::{
    CLIENT_ROOT, Checked, Extent, Heap, Index, IndexLookup, Limit, Traversal,
};
use crate::os::clock::Moment;
use crate::os::mapping::View;
use crate::os::shared::{Word64, shared_struct};
use crate::table::{Table, TableStats};
use crate::{Error, Result, value};

/// Reads that a process counts by itself before it adds them to the shared counters, which would
/// otherwise make all readers fight for one cache line.
const READS_PER_FLUSH: u32 = 256;

shared_struct! {
    pub struct TableRoot: 640 bytes {
        /// The largest `$size` that an object has had.
        pub largest_size: Word64,
        pub counters: TableCounters,
        /// See [`super::intent`]. A key's hash chooses one.
        pub intents: [Word64; 64],
    }
}

shared_struct! {
    #[repr(align(64))]
    pub struct TableCounters: 64 bytes {
        hits: Word64,
        misses: Word64,
        pub evictions: Word64,
    }
}

pub struct TableFile {
    pub heap: Heap,
    pub root: View<TableRoot>,
    /// Misses and hits that are not in the counters yet.
    unflushed: [Cell<u32>; 2],
}

impl Cached for TableFile {
    fn segment(&self) -> &Segment {
        &self.heap.segment
    }
}

impl TableFile {
    pub fn over(segment: Segment) -> Result<Self> {
        let root = segment.view(CLIENT_ROOT)?;
        Ok(Self { root, heap: Heap::over(segment)?, unflushed: Default::default() })
    }

    /// Finds the key's entry, which may have expired, and gives what `read` makes of it. `pin` is
    /// shown the blob when writes keep overtaking that.
    #[inline(always)]
    pub fn find<'a, T>(
        &'a self,
        key: &[u8],
        hash: u32,
        mut pin: impl FnMut(Extent<'a>) -> Checked<()>,
        mut read: impl FnMut(EntryReader<'a>) -> Checked<T>,
    ) -> Checked<IndexLookup<'a, T>> {
        const TRIES_BEFORE_PINNING: u32 = 8;
        let mut tries = 0;
        Index(&self.heap).find(
            hash,
            #[inline(always)]
            move |blob| {
                tries += 1;
                if tries > TRIES_BEFORE_PINNING {
                    pin(blob)?;
                }
                let mut entry = EntryReader::new(&self.heap, blob)?;
                if entry.has_key(key)? { read(entry).map(Some) } else { Ok(None) }
            },
        )
    }

    /// What `read` makes of the key's entry, unless that is absent or has expired. A read that `is_use`
    /// protects the entry from eviction, and counts as a hit or a miss.
    #[inline(always)]
    pub fn read_live<'a, T>(
        &'a self,
        key: &[u8],
        is_use: bool,
        mut pin: impl FnMut(Extent<'a>) -> Checked<()>,
        mut read: impl FnMut(EntryReader<'a>) -> Checked<T>,
    ) -> Checked<Option<T>> {
        let seen = loop {
            let lookup = self.find(
                key,
                self.heap.hash(key),
                &mut pin,
                #[inline(always)]
                |entry| if entry.is_live() { read(entry).map(Some) } else { Ok(None) },
            )?;
            match lookup {
                IndexLookup::Found(entry, seen @ Some(_)) if is_use => {
                    break seen.inspect(|_| entry.note_use());
                }
                // The clock was read after the slot, so the key may have been renewed in time.
                IndexLookup::Found(entry, None) if !entry.is_unchanged() => {}
                IndexLookup::Found(_, seen) => break seen,
                IndexLookup::Missing(_) => break None,
            }
        };
        if is_use {
            self.count_read(seen.is_some());
        }
        Ok(seen)
    }

    #[inline(always)]
    pub fn count_read(&self, is_hit: bool) {
        let count = &self.unflushed[usize::from(is_hit)];
        count.set(count.get() + 1);
        if count.get() == READS_PER_FLUSH {
            self.flush_reads();
        }
    }

    #[inline]
    pub fn flush_reads(&self) {
        let counters = [&self.root.counters.misses, &self.root.counters.hits];
        for (count, counter) in self.unflushed.iter().map(Cell::take).zip(counters) {
            if count > 0 && self.heap.segment.is_mine() {
                counter.fetch_add(count.into());
            }
        }
    }

    /// Goes through the index, and changes nothing. Gives the live entries, and the bytes of the others.
    pub fn count(&self) -> Checked<(u64, u64)> {
        let (heap, now) = (&self.heap, Moment::now());
        let has_expired = |blob: Extent<'_>| {
            let mut bytes = 0;
            let has_expired = EntryReader::new(heap, blob)?.expiry <= now.0;
            if has_expired {
                blob.for_each_extent(heap, |extent| bytes += extent.size() as u64)?;
            }
            Ok(has_expired.then_some(bytes))
        };
        let (mut traversal, mut sum) = (Traversal::new(heap), (0, 0));
        while let Some((live, expired)) = traversal.count_next_leaf(heap, now, has_expired)? {
            sum = (sum.0 + live, sum.1 + expired);
        }
        Ok(sum)
    }

    /// `size` is the file's.
    pub fn stats(&self, limit: Limit, size: u64) -> Checked<TableStats> {
        let ((entries, expired), counters) = (self.count()?, &self.root.counters);
        let used = self.heap.usage()?.used_bytes.saturating_sub(expired);
        Ok(TableStats {
            entries,
            size: Some(size),
            used: Some(limit.with_overhead(used)),
            evictions: Some(counters.evictions.load(Relaxed)),
            hits: Some(counters.hits.load(Relaxed)),
            misses: Some(counters.misses.load(Relaxed)),
            ..empty_stats(limit)
        })
    }

    #[cold]
    pub fn damaged(&self) -> Error {
        self.heap.segment.damaged("its entries are not linked as they must be")
    }
}

pub fn empty_stats(limit: Limit) -> TableStats {
    TableStats {
        entries: 0,
        size: Some(0),
        used: Some(0),
        limit: Some(limit.0),
        evictions: Some(0),
        hits: Some(0),
        misses: Some(0),
        max_value_size: max_value_size(limit) as u64,
    }
}

/// Two such values fit, so one can replace the other. A 128th goes to the headers of extents.
#[inline]
pub fn max_value_size(limit: Limit) -> usize {
    let half = limit.capacity() as usize / 2;
    (half - half / 128).saturating_sub(Table::MAX_KEY + 64).min(value::MAX_SIZE)
}
