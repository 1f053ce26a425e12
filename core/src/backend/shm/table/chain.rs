//! The entries of one bucket, in the order of their ranks, and how to read them without a lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::arena::{Arena, Checked, check};
use super::entry::Stored;
use super::layout::{BlockId, Bucket, NO_BLOCK};
use super::shape::{Shape, outranks};
use crate::os::shared::{Word32, fence};

/// With about one entry to a bucket, a chain this long is a cycle.
const LONGEST: u32 = 1024;

/// A link of a chain: the bucket's own, or that of the entry `before`.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub number: u32,
    pub bucket: &'a Bucket,
    pub before: BlockId,
    pub link: &'a Word32,
    passed: u32,
}

impl<'a> Place<'a> {
    #[inline]
    pub fn start(arena: &'a Arena, number: u32) -> Checked<Self> {
        let bucket = arena.bucket(number)?;
        Ok(Self { number, bucket, before: NO_BLOCK, link: &bucket.first, passed: 0 })
    }

    /// What the link leads to.
    #[inline]
    pub fn entry(&self, arena: &'a Arena) -> Checked<Option<Stored<'a>>> {
        match self.link.load(Acquire) {
            NO_BLOCK => Ok(None),
            block => Ok(Some(Stored { block, head: arena.head(block)? })),
        }
    }

    #[inline]
    pub fn pass(&mut self, entry: Stored<'a>) -> Checked<()> {
        (self.before, self.link, self.passed) = (entry.block, &entry.head.next, self.passed + 1);
        check(self.passed < LONGEST)
    }

    /// Moves to the key's entry, or else to where it belongs. It may have expired.
    #[inline(always)]
    pub fn seek(&mut self, arena: &'a Arena, hash: u32, key: &[u8]) -> Checked<Option<Stored<'a>>> {
        while let Some(entry) = self.entry(arena)? {
            let found = entry.hash();
            if found == hash && entry.has_key(arena, key)? {
                return Ok(Some(entry));
            }
            if outranks(found, hash) {
                break;
            }
            self.pass(entry)?;
        }
        Ok(None)
    }

    /// Shows `visit` every entry from here on, with the link that leads to it.
    #[inline]
    pub fn each(
        mut self,
        arena: &'a Arena,
        mut visit: impl FnMut(Self, Stored<'a>) -> Checked<()>,
    ) -> Checked<()> {
        while let Some(entry) = self.entry(arena)? {
            visit(self, entry)?;
            self.pass(entry)?;
        }
        Ok(())
    }
}

impl Bucket {
    /// Makes every reader that is in the chain start again. No later store is seen before this one.
    #[inline]
    pub fn turn_readers_back(&self) {
        self.version.store(self.version.load(Relaxed).wrapping_add(1), Release);
        fence(Release);
    }
}

pub enum Reading<T> {
    Valid(T),
    /// The table has no buckets.
    Empty,
    /// A write may have reused what was being read.
    Overtaken,
}

impl Arena {
    /// Runs `look` on the chain of `hash`. It may meet anything, and what it gives counts only if
    /// no entry left the chain meanwhile. No state says "being written", so a writer that stops or
    /// dies holds up no reader.
    #[inline]
    pub fn read<'a, T>(
        &'a self,
        hash: u32,
        look: impl FnOnce(Place<'a>, Shape) -> Checked<T>,
    ) -> Checked<Reading<T>> {
        let shape = self.shape();
        if shape.buckets() == 0 {
            return Ok(Reading::Empty);
        }
        let start = Place::start(self, shape.bucket_of(hash))?;
        let version = start.bucket.version.load(Acquire);
        let seen = look(start, shape);
        fence(Acquire);
        let is_valid = start.bucket.version.load(Relaxed) == version
            && (self.shape() == shape || self.is_bucket_as_in(shape, hash));
        if is_valid { seen.map(Reading::Valid) } else { Ok(Reading::Overtaken) }
    }

    #[cold]
    fn is_bucket_as_in(&self, earlier: Shape, hash: u32) -> bool {
        let now = self.shape();
        now.era() == earlier.era()
            && now.buckets() != 0
            && now.bucket_of(hash) == earlier.bucket_of(hash)
            && now.last_rank_with(hash) == earlier.last_rank_with(hash)
    }
}
