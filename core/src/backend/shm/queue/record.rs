//! A job's record: one extent, with the fields that change and the bytes that never do.

use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::layout::{DEFAULT_LEVEL, JobRecord, LEVELS, StateWord};
use super::text::NewText;
use super::undo_log::AnyWord;
use crate::backend::shm::storage::{
    BlobRequest, Checked, Corrupt, Demand, Extent, Heap, HeapWriter, NEVER, Pending, Pool,
    WriteResult, check, extent_size,
};
use crate::os::clock::Moment;
use crate::os::shared::{Word32, Word64, cast_slice, store_bytes};
use crate::queue::{Backoff, Group, JobId, NewJob, Priority};

/// Bytes of a [`TailPart`] that are read with no allocation.
const SHORT_PART: usize = 40;

/// What follows a record's fields, in this order.
#[derive(Clone, Copy)]
enum TailPart {
    Id,
    Group,
    Backoff,
}

#[derive(Clone, Copy)]
pub struct JobRef<'a> {
    pub address: u32,
    pub record: &'a JobRecord,
}

impl<'a> JobRef<'a> {
    #[inline]
    pub fn at(heap: &'a Heap, address: u32) -> Checked<Self> {
        Ok(Self { address, record: heap.content_at(address)? })
    }

    /// What a link leads to.
    #[inline]
    pub fn if_any(heap: &'a Heap, address: u32) -> Checked<Option<Self>> {
        if address == 0 { Ok(None) } else { Self::at(heap, address).map(Some) }
    }

    #[inline]
    pub fn texts(self) -> [&'a Word32; 3] {
        [&self.record.value, &self.record.message, &self.record.error]
    }

    #[inline]
    pub fn level(self) -> usize {
        usize::from(self.record.shape.read() as u8).min(LEVELS - 1)
    }

    pub fn priority(self) -> Checked<Priority> {
        Priority::new(DEFAULT_LEVEL as i64 - self.level() as i64).map_err(|_| Corrupt)
    }

    #[inline]
    pub fn id(self, heap: &'a Heap) -> Checked<JobId> {
        JobId::new(&self.read(heap, TailPart::Id)?).map_err(|_| Corrupt)
    }

    #[inline]
    pub fn has_id(self, heap: &'a Heap, id: &JobId) -> Checked<bool> {
        Ok(*self.read(heap, TailPart::Id)? == *id.as_bytes())
    }

    pub fn group(self, heap: &'a Heap) -> Checked<Option<Group>> {
        Ok(Group::new(&self.read(heap, TailPart::Group)?).ok())
    }

    #[inline]
    pub fn backoff(self, heap: &'a Heap) -> Checked<Backoff> {
        Ok(match lengths_in(self.record.shape.read()) {
            [_, _, 0] => Backoff::default(),
            _ => Backoff::from_bytes(self.read(heap, TailPart::Backoff)?.into_vec()),
        })
    }

    #[inline(always)]
    fn read(self, heap: &'a Heap, part: TailPart) -> Checked<SmallVec<[u8; SHORT_PART]>> {
        let (lengths, part) = (lengths_in(self.record.shape.read()), part as usize);
        let start = lengths[..part].iter().map(|length| length.div_ceil(8)).sum();
        let words = tail_of(heap, heap.extent(self.address)?)?;
        let words = words.get(start..start + lengths[part].div_ceil(8)).ok_or(Corrupt)?;
        let mut bytes = match words.len() * 8 {
            ..=SHORT_PART => SmallVec::from_buf([0; SHORT_PART]),
            length => SmallVec::from_elem(0, length),
        };
        for (chunk, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
            *chunk = word.read().to_le_bytes();
        }
        bytes.truncate(lengths[part]);
        Ok(bytes)
    }
}

#[inline]
fn tail_of<'a>(heap: &'a Heap, extent: Extent<'a>) -> Checked<&'a [Word64]> {
    cast_slice(extent.content(heap)?.get(size_of::<JobRecord>()..).ok_or(Corrupt)?).ok_or(Corrupt)
}

/// In bytes, by [`TailPart`].
#[inline]
fn lengths_in(shape: u32) -> [usize; 3] {
    let [_, id, group, backoff] = shape.to_le_bytes().map(usize::from);
    [id, group, backoff * 8]
}

#[inline]
fn tail_parts<'j>(new: &NewJob<'j>) -> [&'j [u8]; 3] {
    [new.id.as_bytes(), new.group.map_or(&[], Group::as_bytes), new.backoff.as_bytes()]
}

#[inline]
fn length_of(new: &NewJob) -> usize {
    let tail: usize = tail_parts(new).iter().map(|part| part.len().next_multiple_of(8)).sum();
    size_of::<JobRecord>() + tail
}

/// The bytes that a job counts for when it is pushed.
#[inline]
pub fn footprint_of(new: &NewJob) -> u64 {
    extent_size(length_of(new)) as u64 + NewText::footprint_of(new.payload.len())
}

#[inline]
pub fn level_of(priority: Priority) -> usize {
    (DEFAULT_LEVEL as isize - isize::from(priority.get())) as usize
}

/// A record with its payload, which nothing leads to yet.
#[derive(Clone, Copy)]
pub struct NewRecord<'a> {
    pub job: JobRef<'a>,
    pub blob: Pending<'a>,
    pub payload: NewText<'a>,
}

impl<'a> NewRecord<'a> {
    /// The stores need no undo log, since nobody can see them.
    #[inline(always)]
    pub fn allocate(
        writer: &mut HeapWriter<'a>,
        new: &NewJob,
        hash: u32,
        (state, sequence): (StateWord, u64),
        now: Moment,
    ) -> WriteResult<Self> {
        let (heap, demand, length) = (writer.heap(), Demand::NewData, length_of(new));
        writer.records_limit = true;
        let payload = NewText::store(writer, hash, demand, new.payload, &[])?;
        let (pool, contiguous) = (Pool::Records, length);
        let blob = writer.allocate(&BlobRequest {
            pool,
            demand,
            length,
            contiguous,
            hash,
            expiry: NEVER,
        })?;
        let job @ JobRef { record, .. } = JobRef::at(heap, blob.blob.address)?;

        let all: &[Word64; size_of::<JobRecord>() / 8] = heap.content_at(job.address)?;
        all.iter().for_each(|word| word.store(0, Relaxed));
        let parts @ [id, group, backoff] = tail_parts(new);
        let shape = [level_of(new.priority), id.len(), group.len(), backoff.len() / 8];
        record.state.store(state.0, Relaxed);
        record.shape.store(u32::from_le_bytes(shape.map(|number| number as u8)), Relaxed);
        record.sequence.store(sequence, Relaxed);
        record.value.store(payload.word(), Relaxed);
        record.max_attempts.store(new.max_attempts.unwrap_or(0), Relaxed);
        record.pushed_at.store(now.0, Relaxed);
        record.keep.store(new.keep.map_or(NEVER, |keep| keep.as_nanos() as u64), Relaxed);
        if !group.is_empty() {
            record.group.store(xxh3_64_with_seed(group, heap.seed()).max(1), Relaxed);
        }
        let mut words = tail_of(heap, blob.blob)?;
        for part in parts {
            check(words.len() * 8 >= part.len())?;
            store_bytes(words, part);
            words = &words[part.len().div_ceil(8)..];
        }
        Ok(Self { job, blob, payload })
    }
}
