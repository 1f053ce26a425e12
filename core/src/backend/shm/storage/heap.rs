//! A heap as this process has it mapped. Every address that is read from it is checked here.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::layout::{ExtentHeader, GRANULE, HeapRoot, Hints, Tag, granules_for};
use super::{Checked, Corrupt, check};
use crate::Result;
use crate::backend::shm::segment::{BODY, Segment};
use crate::os::mapping::{Mapping, View};
use crate::os::random;
use crate::os::shared::{Byte, Shared, Word64, cast, cast_slice, fence};

pub struct Heap {
    words: View<[Word64]>,
    pub(super) root: View<HeapRoot>,
    pub(super) hints: View<Hints>,
    pub(super) local: super::writer::LocalHints,
    seed: u64,
    last_stamp: Cell<u64>,
    pub segment: Segment,
}

impl Heap {
    /// All zeros but for the seed is an empty heap.
    pub fn initialise(mapping: &Rc<Mapping>) {
        let root: View<HeapRoot> = mapping.view(BODY).expect("a new file has room for its root");
        root.seed.store(random::token()[0], Relaxed);
    }

    pub fn over(segment: Segment) -> Result<Self> {
        let root: View<HeapRoot> = segment.view(BODY)?;
        Ok(Self {
            words: segment.slice(0, segment.length() / size_of::<Word64>())?,
            hints: segment.view(BODY + size_of::<HeapRoot>())?,
            local: Default::default(),
            seed: root.seed.load(Relaxed),
            // The upper half is room to count in.
            last_stamp: Cell::new(random::token()[0] >> (64 - Tag::STAMP_BITS + 1)),
            root,
            segment,
        })
    }

    #[inline]
    pub fn seed(&self) -> u64 {
        self.seed
    }

    #[inline(always)]
    pub fn hash(&self, key: &[u8]) -> u32 {
        xxh3_64_with_seed(key, self.seed) as u32
    }

    /// Counts on from a random start, and is never 0.
    #[inline]
    pub(super) fn next_stamp(&self) -> u64 {
        self.last_stamp.set(self.last_stamp() + 1);
        self.last_stamp()
    }

    #[inline]
    pub(super) fn last_stamp(&self) -> u64 {
        self.last_stamp.get()
    }

    pub(super) fn has_issued_since(&self, earlier: u64, stamp: u64) -> bool {
        (earlier + 1..=self.last_stamp()).contains(&stamp)
    }

    /// Whether what was read so far came from a segment that still has all its pages.
    #[inline]
    pub fn confirm(&self) -> Checked<()> {
        fence(Acquire);
        check(self.segment.is_unchanged())
    }

    #[inline]
    pub(super) fn word(&self, index: usize) -> Checked<&Word64> {
        self.words.get(index).ok_or(Corrupt)
    }

    #[inline]
    pub(super) fn words(&self, first: usize, count: usize) -> Checked<&[Word64]> {
        self.words.get(first..first + count).ok_or(Corrupt)
    }

    /// `offset` must be a multiple of 8.
    #[inline]
    pub fn at_offset<T: Shared>(&self, offset: usize) -> Checked<&T> {
        check(offset.is_multiple_of(8))?;
        cast(self.words(offset / 8, size_of::<T>().div_ceil(8))?).ok_or(Corrupt)
    }

    /// The start of the content of whatever lies at that address now.
    #[inline]
    pub fn content_at<T: Shared>(&self, address: u32) -> Checked<&T> {
        self.at_offset(address as usize * GRANULE + size_of::<ExtentHeader>())
    }

    #[inline]
    pub fn offset_of(&self, field: &impl Shared) -> usize {
        std::ptr::from_ref(field).addr() - self.words.as_ptr().addr()
    }

    /// Whatever lies at that address now.
    #[inline]
    pub fn extent(&self, address: u32) -> Checked<Extent<'_>> {
        let header: &ExtentHeader = self.at_offset(address as usize * GRANULE)?;
        Ok(Extent { address, tag: Tag(header.tag.load(Acquire)), header })
    }
}

/// An extent, with the tag that it had when it was looked at. A blob is known by its first.
#[derive(Clone, Copy)]
pub struct Extent<'a> {
    pub address: u32,
    pub(super) tag: Tag,
    pub(super) header: &'a ExtentHeader,
}

impl<'a> Extent<'a> {
    #[inline]
    pub fn stamp(self) -> u64 {
        self.tag.stamp()
    }

    #[inline]
    pub fn hash(self) -> u32 {
        self.header.hash.load(Relaxed)
    }

    #[inline]
    pub fn is_head(self) -> bool {
        self.tag.is_head()
    }

    #[inline]
    pub fn content(self, heap: &'a Heap) -> Checked<&'a [Byte]> {
        let whole = heap.words(self.address as usize * GRANULE / 8, self.size() / 8)?;
        whole.get(size_of::<ExtentHeader>() / 8..).and_then(cast_slice).ok_or(Corrupt)
    }

    /// Whether a blob with that much content would take as much as this extent.
    #[inline]
    pub fn is_just_right_for(self, content: usize) -> bool {
        granules_for(content) == self.tag.granules()
    }

    /// Bytes, with the header.
    #[inline]
    pub fn size(self) -> usize {
        self.tag.granules() as usize * GRANULE
    }

    /// Fails if the extent was reused, which voids all that was read from it.
    #[inline]
    pub fn confirm(self) -> Checked<()> {
        fence(Acquire);
        check(Tag(self.header.tag.load(Relaxed)).stamp() == self.stamp())
    }
}
