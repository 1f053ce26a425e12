//! A job's *texts*: its payload or result, its message, and its error with the trace.
//!
//! A record names each in one word: the address of a blob, or a small number for a text that needs no
//! room. Blobs are filled before the step that links them and read after the step that finds them, so
//! no copy is made under the latch.

use std::sync::atomic::Ordering::Relaxed;

use super::layout::TextHeader;
use crate::backend::shm::storage::{
    BlobCursor, BlobRequest, Checked, Corrupt, Demand, Extent, Heap, HeapWriter, NEVER, Pending,
    Pool, WriteError, WriteResult, check, extent_size,
};
use crate::queue::{CANCELLED, WORKER_DIED, WORKER_LET_GO, WORKER_STALLED, cut_to};

const ABSENT: u32 = 0;
/// There was a text, but no room for it.
const DROPPED: u32 = 1;
/// From this number on: texts that taking a job back must be able to set on a full queue.
const FIRST_FIXED: u32 = 2;
const FIXED: [&str; 5] = ["", WORKER_DIED, WORKER_LET_GO, WORKER_STALLED, CANCELLED];
const FIRST_ADDRESS: u32 = FIRST_FIXED + FIXED.len() as u32;

pub const DROPPED_REMARK: &str = "(The queue was too full to keep this text)";
/// What is tried when a remark does not fit whole.
const SHORT_REMARK: usize = 136;

/// A text that no record names yet.
#[derive(Clone, Copy)]
pub struct NewText<'a> {
    word: u32,
    blob: Option<Pending<'a>>,
    footprint: u64,
}

impl<'a> NewText<'a> {
    pub const ABSENT: Self = Self::without_blob(ABSENT);
    pub const DROPPED: Self = Self::without_blob(DROPPED);

    const fn without_blob(word: u32) -> Self {
        Self { word, blob: None, footprint: 0 }
    }

    /// For one of the reasons that the queue itself gives.
    pub fn fixed(text: &[u8]) -> Option<Self> {
        let place = FIXED.iter().position(|fixed| fixed.as_bytes() == text)?;
        Some(Self::without_blob(FIRST_FIXED + place as u32))
    }

    #[inline]
    pub fn footprint_of(length: usize) -> u64 {
        if length == 0 { 0 } else { extent_size(size_of::<TextHeader>() + length) as u64 }
    }

    /// `hash` is that of the job's id, by which an audit finds the record.
    #[inline(always)]
    pub fn store(
        writer: &mut HeapWriter<'a>,
        hash: u32,
        demand: Demand,
        bytes: &[u8],
        trace: &[u8],
    ) -> WriteResult<Self> {
        let (contiguous, both) = (size_of::<TextHeader>(), bytes.len() + trace.len());
        if both == 0 {
            return Ok(Self::without_blob(FIRST_FIXED));
        }
        let (pool, length) = (Pool::Data, contiguous + both);
        let pending = writer.allocate(&BlobRequest {
            pool,
            demand,
            length,
            contiguous,
            hash,
            expiry: NEVER,
        })?;
        let mut cursor = BlobCursor::new(writer.heap(), pending.blob)?;
        let header: &TextHeader = cursor.fields()?;
        header.length.store(bytes.len() as u32, Relaxed);
        header.trace_length.store(trace.len() as u32, Relaxed);
        cursor.write(bytes)?;
        if !trace.is_empty() {
            cursor.write(trace)?;
        }
        let (word, footprint) = (pending.blob.address, Self::footprint_of(both));
        Ok(Self { word, blob: Some(pending), footprint })
    }

    /// May pass the queue's limit. Where the namespace has no room either, it is dropped.
    #[inline]
    pub fn result(writer: &mut HeapWriter<'a>, hash: u32, result: &[u8]) -> WriteResult<Self> {
        Ok(Self::if_room(writer, hash, result, &[])?.unwrap_or(Self::DROPPED))
    }

    /// A message or an error. As [`Self::result`], but cut before it is dropped.
    pub fn remark(
        writer: &mut HeapWriter<'a>,
        hash: u32,
        remark: &[u8],
        trace: &[u8],
    ) -> WriteResult<Self> {
        if let Some(fixed) = Self::fixed(remark).filter(|_| trace.is_empty()) {
            return Ok(fixed);
        }
        match Self::if_room(writer, hash, remark, trace)? {
            Some(whole) => Ok(whole),
            None => Self::result(writer, hash, &cut_to(SHORT_REMARK, remark)),
        }
    }

    #[inline]
    fn if_room(
        writer: &mut HeapWriter<'a>,
        hash: u32,
        bytes: &[u8],
        trace: &[u8],
    ) -> WriteResult<Option<Self>> {
        match Self::store(writer, hash, Demand::Essential, bytes, trace) {
            Err(WriteError::Full(_)) => Ok(None),
            stored => stored.map(Some),
        }
    }

    #[inline]
    pub fn is_dropped(self) -> bool {
        self.word == DROPPED
    }

    #[inline]
    pub fn word(self) -> u32 {
        self.word
    }

    #[inline]
    pub fn footprint(self) -> u64 {
        self.footprint
    }

    /// Call this once the step that links it has committed.
    #[inline]
    pub fn keep(self, writer: &mut HeapWriter<'a>) {
        self.blob.into_iter().for_each(|blob| writer.keep(blob));
    }
}

/// A text as a record named it at one moment. Reading it fails if it has been overwritten since.
#[derive(Clone, Copy)]
pub struct TextRef<'a> {
    word: u32,
    blob: Option<Extent<'a>>,
}

impl<'a> TextRef<'a> {
    #[inline]
    pub fn at(heap: &'a Heap, word: u32) -> Checked<Self> {
        let blob = (word >= FIRST_ADDRESS).then(|| heap.extent(word)).transpose()?;
        check(blob.is_none_or(Extent::is_head)).map(|()| Self { word, blob })
    }

    #[inline]
    pub fn blob(self) -> Option<Extent<'a>> {
        self.blob
    }

    /// For the holder of the latch.
    #[inline]
    pub fn footprint(self, heap: &'a Heap) -> Checked<u64> {
        let Some(blob) = self.blob else { return Ok(0) };
        let [length, trace_length] = lengths(heap.content_at(blob.address)?);
        Ok(NewText::footprint_of(length + trace_length))
    }

    /// A payload or a result. `None` when it is absent or was dropped.
    #[inline]
    pub fn value(self, heap: &'a Heap) -> Checked<Option<Vec<u8>>> {
        Ok(self.read(heap)?.map(|[bytes, _]| bytes))
    }

    /// A message or an error, and the trace.
    pub fn remark(self, heap: &'a Heap) -> Checked<[Option<Vec<u8>>; 2]> {
        Ok(match self.read(heap)? {
            Some([remark, trace]) => [Some(remark), Some(trace).filter(|it| !it.is_empty())],
            None => [(self.word == DROPPED).then(|| DROPPED_REMARK.into()), None],
        })
    }

    #[inline(always)]
    fn read(self, heap: &'a Heap) -> Checked<Option<[Vec<u8>; 2]>> {
        let Some(blob) = self.blob else {
            let fixed = FIXED.get(self.word.wrapping_sub(FIRST_FIXED) as usize);
            return Ok(fixed.map(|text| [text.as_bytes().into(), Vec::new()]));
        };
        let mut cursor = BlobCursor::new(heap, blob)?;
        let [length, trace_length] = lengths(cursor.fields()?);
        cursor.confirm()?;
        if length + trace_length > heap.segment.length() {
            return Err(Corrupt);
        }
        let (mut bytes, mut trace) = (Vec::with_capacity(length), Vec::new());
        cursor.read(length, &mut bytes)?;
        if trace_length > 0 {
            cursor.read(trace_length, &mut trace)?;
        }
        cursor.confirm().map(|()| Some([bytes, trace]))
    }
}

#[inline]
fn lengths(header: &TextHeader) -> [usize; 2] {
    [&header.length, &header.trace_length].map(|length| length.load(Relaxed) as usize)
}
