//! Reading a table of format version 1, to copy it into version 2: see docs/formats/table.md.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::time::Duration;

use super::collector::EntryCollector;
use super::file::{TableFile, empty_stats};
use super::handle::TABLE;
use super::writer::TableWriter;
use crate::Result;
use crate::backend::shm::segment::latch::{self, Latch};
use crate::backend::shm::segment::{BODY, Segment, Upgrade};
use crate::backend::shm::storage::{
    Corrupt, FIRST_LENGTH, Heap, Limit, PAGE, WriteError, WriteResult, check,
};
use crate::os::clock::Moment;
use crate::os::mapping::View;
use crate::os::shared::{Byte, Word32, Word64, cast, copy_out, shared_struct};
use crate::table::{Table, TableStats};
use crate::{Error, ErrorKind, value};

pub const UPGRADE: Upgrade = Upgrade { discard, ..Upgrade::by(copy) };

const PER_PAGE: u32 = 256;
const NO_BLOCK: u32 = u32::MAX;
/// A chain this long is a cycle.
const LONGEST_CHAIN: u32 = 1024;

shared_struct! {
    struct OldRoot: 192 bytes {
        /// The number of buckets in the low half.
        buckets: Word64,
        _before_latch: [Word64; 7],
        latch: Latch,
        commit_seq: Word32,
        _clock_hand: Word64,
        evictions: Word64,
        _before_counts: [Word64; 5],
        /// The low bit of `commit_seq` chooses one. Each starts with the entries and the blocks in use.
        counts: [[Word32; 8]; 2],
    }
}

shared_struct! {
    struct OldPage: 45312 bytes {
        /// The first entry's block, and a version.
        buckets: [[Word32; 2]; PER_PAGE as usize],
        _expiry_hints: [Word64; 32],
        blocks: [OldBlock; PER_PAGE as usize],
    }
}

shared_struct! {
    #[repr(align(8))]
    struct OldBlock: 168 bytes {
        next_block: Word32,
        _uses: Word32,
        /// In an entry's first block, it starts with an [`OldFields`].
        content: [Byte; 160],
    }
}

shared_struct! {
    struct OldFields: 24 bytes {
        next_entry: Word32,
        hash: Word32,
        key_length: Word32,
        value_length: Word32,
        expiry: Word64,
    }
}

struct OldTable {
    root: View<OldRoot>,
    pages: View<[OldPage]>,
}

impl OldTable {
    fn over(segment: &Segment) -> Result<Self> {
        let first_page = BODY + size_of::<OldRoot>();
        let pages = segment.length().saturating_sub(first_page) / size_of::<OldPage>();
        Ok(Self { root: segment.view(BODY)?, pages: segment.slice(first_page, pages)? })
    }

    fn buckets(&self) -> u32 {
        self.root.buckets.load(Acquire) as u32
    }

    fn locate(&self, number: u32) -> WriteResult<(&OldPage, usize)> {
        let page = self.pages.get((number / PER_PAGE) as usize).ok_or(Corrupt)?;
        Ok((page, (number % PER_PAGE) as usize))
    }

    fn block(&self, number: u32) -> WriteResult<&OldBlock> {
        self.locate(number).map(|(page, place)| &page.blocks[place])
    }

    /// Linear hashing.
    fn bucket_of(&self, hash: u32) -> u32 {
        let mask = u32::MAX.unbounded_shr(self.buckets().wrapping_sub(1).leading_zeros());
        if hash & mask < self.buckets() { hash & mask } else { hash & mask >> 1 }
    }

    /// Shows `visit` the key, the value and the expiry of each entry. No writer may be under way. One
    /// that died has left the chains whole, but perhaps running on into a bucket that was split off.
    fn for_each(
        &self,
        mut visit: impl FnMut(&[u8], &[u8], u64) -> WriteResult<()>,
    ) -> WriteResult<()> {
        let mut content = Vec::new();
        for bucket in 0..self.buckets() {
            let (page, place) = self.locate(bucket)?;
            let (mut next, mut passed) = (page.buckets[place][0].load(Acquire), 0);
            while next != NO_BLOCK {
                let first = self.block(next)?;
                let fields: &OldFields = cast(&first.content).ok_or(Corrupt)?;
                if self.bucket_of(fields.hash.load(Relaxed)) == bucket {
                    let (key, value) = self.read(first, fields, &mut content)?;
                    visit(key, value, fields.expiry.load(Relaxed))?;
                }
                (next, passed) = (fields.next_entry.load(Acquire), passed + 1);
                check(passed < LONGEST_CHAIN)?;
            }
        }
        Ok(())
    }

    fn read<'c>(
        &self,
        first: &OldBlock,
        fields: &OldFields,
        content: &'c mut Vec<u8>,
    ) -> WriteResult<(&'c [u8], &'c [u8])> {
        let [key, value] =
            [&fields.key_length, &fields.value_length].map(|length| length.load(Relaxed) as usize);
        check(key <= Table::MAX_KEY && value <= value::MAX_SIZE.min(size_of_val(&*self.pages)))?;
        content.clear();
        copy_out(&first.content[size_of::<OldFields>()..], content);
        let mut block = first;
        while content.len() < key + value {
            block = self.block(block.next_block.load(Relaxed))?;
            copy_out(&block.content, content);
        }
        Ok(content[..key + value].split_at(key))
    }
}

/// Old writers look at the status under the latch, so once it has been free none can change anything.
fn copy(old: &Segment) -> Result<Segment> {
    let table = OldTable::over(old)?;
    table.root.latch.lock_quietly(old, old.timeout())?.ok_or_else(|| latch::timed_out(old))?;

    let length = (2 * old.length()).next_power_of_two() + 4 * FIRST_LENGTH;
    let file = TableFile::over(old.draft(&TABLE.format, length, PAGE, Heap::initialise)?)?;
    file.root.counters.evictions.store(table.root.evictions.load(Relaxed), Relaxed);
    let (collector, now) = (EntryCollector { file: &file, spared_hash: None }, Moment::now());
    let copied = table.for_each(|key, value, expiry| {
        let mut writer = TableWriter::new(&collector, Limit(length as u64), false);
        if expiry <= now.0 { Ok(()) } else { writer.set(writer.hashed(key), value, expiry, None) }
    });
    match copied {
        Ok(()) => Ok(file.heap.segment),
        Err(WriteError::Failed(error)) => Err(error),
        Err(WriteError::Full(_)) => Err(no_room(old)),
        Err(_) => Err(old.damaged("its entries are not linked as they must be")),
    }
}

/// Frees the memory of a retired file, unless a writer is stopped in it.
pub fn discard(old: &Segment) {
    let Ok(table) = OldTable::over(old) else { return };
    if let Ok(Some(_latch)) = table.root.latch.lock_quietly(old, Duration::ZERO) {
        // A read that is under way now finds more buckets than the file has, and starts again.
        table.root.buckets.store(u64::MAX, SeqCst);
        old.release_memory(BODY + size_of::<OldRoot>());
    }
}

fn no_room(old: &Segment) -> Error {
    let message = format!(
        "There is no room to upgrade {:?}, which takes a copy of its entries. Free or enlarge that \
         file system (Docker: --shm-size), or destroy() the table. Nothing was lost",
        old.path()
    );
    Error::new(ErrorKind::Full, message)
}

/// As the file has them, with what has expired.
pub fn stats(old: &Segment) -> Result<TableStats> {
    let (table, size) = (OldTable::over(old)?, old.length() as u64);
    let counts = &table.root.counts[table.root.commit_seq.load(Acquire) as usize % 2];
    let count = |place: usize| if table.buckets() == 0 { 0 } else { counts[place].load(Relaxed) };
    Ok(TableStats {
        entries: count(0).into(),
        size: Some(size),
        used: Some(u64::from(count(1)) * size_of::<OldPage>() as u64 / u64::from(PER_PAGE)),
        evictions: Some(table.root.evictions.load(Relaxed)),
        ..empty_stats(Limit(size))
    })
}
