//! A queue's segment as this process has it mapped. Every number read from it is checked here.

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::layout::{
    BlockId, FIRST_PAGE, FORMAT, Head, NO_BLOCK, PER_PAGE, Page, PageOfTails, Root, Tail,
};
use crate::backend::file_name;
use crate::backend::shm::Shm;
use crate::backend::shm::segment::cache::Cached;
use crate::backend::shm::segment::{BODY, Segment};
use crate::name::Name;
use crate::os::mapping::{Mapping, View};
use crate::os::random;
use crate::os::shared::{Word32, prefetch};
use crate::queue::JobId;
use crate::{Error, Result};

pub const SUFFIX: &str = ".queue";

/// One block in this many is kept from new jobs, for what the workers of a full queue have to say.
const SPARE_SHARE: u32 = 16;

/// A job in the segment.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub block: BlockId,
    pub head: &'a Head,
}

pub struct Arena {
    pub root: View<Root>,
    pages: View<[Page]>,
    pages_of_tails: View<[PageOfTails]>,
    pub seed: u64,
    /// Of blocks, and the most buckets there can be.
    pub capacity: u32,
    /// The most blocks that unfinished and failed jobs may occupy after a push.
    pub allowance: u32,
    pub segment: Segment,
}

impl Cached for Arena {
    fn segment(&self) -> &Segment {
        &self.segment
    }
}

impl Arena {
    /// Creates the queue, or grows it to `size`.
    pub fn open(shm: &Shm, name: &Name, size: usize) -> Result<Self> {
        let initialise = |mapping: &Rc<Mapping>| {
            let root: View<Root> = mapping.view(BODY).expect("the smallest queue has a root");
            root.seed.store(random::token()[0], Relaxed);
        };
        let file = file_name::encode(name, SUFFIX);
        Self::over(Segment::open_at_least(&shm.dir, &file, &FORMAT, size, initialise)?)
    }

    pub fn over(segment: Segment) -> Result<Self> {
        if !crate::size::LIMITS.contains(&(segment.length() as u64)) {
            return Err(segment.damaged("no queue has such a size"));
        }
        let pages = (segment.length() - FIRST_PAGE) / size_of::<Page>();
        let capacity = pages as u32 * PER_PAGE;
        let root: View<Root> = segment.view(BODY)?;
        Ok(Self {
            pages: segment.slice(FIRST_PAGE, pages)?,
            pages_of_tails: segment.slice(FIRST_PAGE, pages)?,
            seed: root.seed.load(Relaxed),
            root,
            capacity,
            allowance: capacity - capacity / SPARE_SHARE,
            segment,
        })
    }

    #[inline]
    pub fn hash(&self, id: &JobId) -> u32 {
        xxh3_64_with_seed(id.as_bytes(), self.seed) as u32
    }

    #[inline]
    pub fn bucket(&self, number: u32) -> Result<&Word32> {
        self.locate(&self.pages, number).map(|(page, place)| &page.buckets[place])
    }

    #[inline]
    pub fn job(&self, block: BlockId) -> Result<Stored<'_>> {
        let (page, place) = self.locate(&self.pages, block.wrapping_sub(1))?;
        Ok(Stored { block, head: &page.heads[place] })
    }

    /// What a link leads to.
    #[inline]
    pub fn job_if_any(&self, block: BlockId) -> Result<Option<Stored<'_>>> {
        if block == NO_BLOCK { Ok(None) } else { self.job(block).map(Some) }
    }

    #[inline]
    pub fn tail(&self, block: BlockId) -> Result<&Tail> {
        let (page, place) = self.locate(&self.pages_of_tails, block.wrapping_sub(1))?;
        Ok(&page.tails[place])
    }

    /// Any number will do.
    #[inline]
    pub fn prefetch(&self, block: BlockId) {
        let number = block.wrapping_sub(1);
        if let Some(page) = self.pages_of_tails.get((number / PER_PAGE) as usize) {
            let content = &page.tails[(number % PER_PAGE) as usize].content;
            [0, 64, 124].into_iter().for_each(|place| prefetch(&content[place]));
        }
    }

    #[inline]
    fn locate<'a, P>(&self, pages: &'a [P], number: u32) -> Result<(&'a P, usize)> {
        let page = pages.get((number / PER_PAGE) as usize).ok_or_else(|| self.damaged())?;
        Ok((page, (number % PER_PAGE) as usize))
    }

    #[inline]
    pub fn check(&self, makes_sense: bool) -> Result<()> {
        if makes_sense { Ok(()) } else { Err(self.damaged()) }
    }

    /// A reader that was overtaken gets this too, and discards it.
    #[cold]
    pub fn damaged(&self) -> Error {
        self.segment.damaged("its jobs are not linked as they must be")
    }
}
