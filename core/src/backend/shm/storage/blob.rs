//! Blobs: strings of bytes in a list of extents. They are written once, before anyone can reach them.
//!
//! Readers need no lock. Each extent's tag is a seqlock: they copy, then confirm its stamp.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::heap::{Extent, Heap};
use super::{Checked, Corrupt, check};
use crate::os::shared::{Byte, Shared, cast, copy_in, copy_out, copy_to, equals};

impl<'a> Extent<'a> {
    /// The blob's next extent. Also confirms what was read from this one.
    #[inline]
    pub(super) fn next(self, heap: &'a Heap) -> Checked<Option<Self>> {
        let address = self.header.next.load(Relaxed);
        self.confirm()?;
        if address == 0 {
            return Ok(None);
        }
        let next = heap.extent(address)?;
        check(next.stamp() == self.stamp()).map(|()| Some(next))
    }

    /// Shows `visit` each extent of the blob that starts here.
    pub fn for_each_extent(self, heap: &'a Heap, mut visit: impl FnMut(Self)) -> Checked<()> {
        // Only damage makes a list longer than the file.
        let (mut next, mut room) = (Some(self), heap.segment.length());
        while let Some(extent) = next {
            room = room.checked_sub(extent.size().max(size_of::<Self>())).ok_or(Corrupt)?;
            visit(extent);
            next = extent.next(heap)?;
        }
        Ok(())
    }
}

/// A position in a blob. What it reads counts only after [`Self::confirm`].
#[derive(Clone, Copy)]
pub struct BlobCursor<'a> {
    heap: &'a Heap,
    extent: Extent<'a>,
    /// What is left of `extent`.
    rest: &'a [Byte],
}

impl<'a> BlobCursor<'a> {
    #[inline(always)]
    pub fn new(heap: &'a Heap, blob: Extent<'a>) -> Checked<Self> {
        Ok(Self { heap, extent: blob, rest: blob.content(heap)? })
    }

    /// Moves past a struct, which must lie within what the blob has in one piece.
    #[inline(always)]
    pub fn fields<T: Shared>(&mut self) -> Checked<&'a T> {
        cast(self.rest.split_off(..size_of::<T>()).ok_or(Corrupt)?).ok_or(Corrupt)
    }

    /// Moves on by `length` bytes, and shows `visit` each piece of them with its offset.
    #[inline(always)]
    fn advance(&mut self, length: usize, mut visit: impl FnMut(&[Byte], usize)) -> Checked<()> {
        let mut done = 0;
        while length - done > self.rest.len() {
            std::hint::cold_path();
            visit(self.rest, done);
            done += self.rest.len();
            *self = Self::new(self.heap, self.extent.next(self.heap)?.ok_or(Corrupt)?)?;
        }
        let (piece, rest) = self.rest.split_at(length - done);
        visit(piece, done);
        self.rest = rest;
        Ok(())
    }

    #[inline(always)]
    pub fn write(&mut self, bytes: &[u8]) -> Checked<()> {
        self.advance(bytes.len(), |piece, at| copy_in(piece, &bytes[at..][..piece.len()]))
    }

    /// Replaces the contents of `bytes`. The caller bounds `length`.
    #[inline(always)]
    pub fn read(&mut self, length: usize, bytes: &mut Vec<u8>) -> Checked<()> {
        bytes.clear();
        bytes.reserve(length);
        self.advance(length, |piece, _| copy_out(piece, bytes))
    }

    #[inline]
    pub fn fill(&mut self, bytes: &mut [MaybeUninit<u8>]) -> Checked<()> {
        self.advance(bytes.len(), |piece, at| copy_to(piece, &mut bytes[at..]))
    }

    #[inline]
    pub fn skip(&mut self, length: usize) -> Checked<()> {
        self.advance(length, |_, _| ())
    }

    #[inline]
    pub fn heap(&self) -> &'a Heap {
        self.heap
    }

    #[inline(always)]
    pub fn matches(&mut self, bytes: &[u8]) -> Checked<bool> {
        let mut is_equal = true;
        self.advance(bytes.len(), |piece, at| {
            is_equal &= equals(piece, &bytes[at..][..piece.len()]);
        })?;
        Ok(is_equal)
    }

    #[inline(always)]
    pub fn confirm(&self) -> Checked<()> {
        self.extent.confirm()
    }
}
