//! A table's segment as this process has it mapped. Every number read from it is checked here.

use std::rc::Rc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::layout::{
    BlockId, Bucket, FIRST_PAGE, FORMAT, GROUP, Head, Hint, PER_PAGE, Page, PageOfTails, Root,
    TAIL_CONTENT, Tail, blocks_for,
};
use super::shape::Shape;
use crate::backend::file_name;
use crate::backend::shm::Shm;
use crate::backend::shm::segment::cache::Cached;
use crate::backend::shm::segment::{BODY, Segment};
use crate::name::Name;
use crate::os::mapping::{Mapping, View};
use crate::os::random;
use crate::table::Table;
use crate::{Error, Result, value};

pub const SUFFIX: &str = ".table";

/// One block in this many is kept from new content, so that a full table can still be overwritten.
const SPARE_SHARE: u32 = 32;

/// A number that makes no sense. That is damage, unless a write overtook the reader or the
/// segment has outgrown this mapping.
#[derive(Clone, Copy, Debug)]
pub struct Nonsense;

pub type Checked<T> = std::result::Result<T, Nonsense>;

#[inline]
pub fn check(makes_sense: bool) -> Checked<()> {
    if makes_sense { Ok(()) } else { Err(Nonsense) }
}

pub struct Arena {
    pub root: View<Root>,
    pages: View<[Page]>,
    pages_of_tails: View<[PageOfTails]>,
    pub seed: u64,
    /// Of blocks, and the most buckets there can be.
    pub capacity: u32,
    /// The most blocks that may be in use between two writes.
    pub allowance: u32,
    /// Two such values fit, so one can replace the other.
    pub max_value: usize,
    pub segment: Segment,
}

impl Cached for Arena {
    fn segment(&self) -> &Segment {
        &self.segment
    }
}

impl Arena {
    /// Creates the table, or grows it to `size`.
    pub fn open(shm: &Shm, name: &Name, size: usize) -> Result<Self> {
        let initialise = |mapping: &Rc<Mapping>| {
            let root: View<Root> = mapping.view(BODY).expect("the smallest table has a root");
            root.seed.store(random::token()[0], Relaxed);
        };
        let file = file_name::encode(name, SUFFIX);
        Self::over(Segment::open_at_least(&shm.dir, &file, &FORMAT, size, initialise)?)
    }

    pub fn open_existing(shm: &Shm, name: &Name) -> Result<Option<Self>> {
        let file = file_name::encode(name, SUFFIX);
        Segment::open_existing(&shm.dir, &file, &FORMAT)?.map(Self::over).transpose()
    }

    pub fn over(segment: Segment) -> Result<Self> {
        if !Table::SIZES.contains(&(segment.length() as i64)) {
            return Err(segment.damaged("no table has such a size"));
        }
        let pages = (segment.length() - FIRST_PAGE) / size_of::<Page>();
        let capacity = pages as u32 * PER_PAGE;
        let allowance = capacity - capacity / SPARE_SHARE;
        let largest = (allowance / 2 - blocks_for(Table::MAX_KEY)) as usize * TAIL_CONTENT;
        let root: View<Root> = segment.view(BODY)?;
        Ok(Self {
            pages: segment.slice(FIRST_PAGE, pages)?,
            pages_of_tails: segment.slice(FIRST_PAGE, pages)?,
            seed: root.seed.load(Relaxed),
            root,
            capacity,
            allowance,
            max_value: largest.min(value::MAX_SIZE),
            segment,
        })
    }

    #[inline]
    pub fn hash(&self, key: &[u8]) -> u32 {
        xxh3_64_with_seed(key, self.seed) as u32
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        Shape(self.root.shape.load(Acquire))
    }

    #[inline]
    pub fn bucket(&self, bucket: u32) -> Checked<&Bucket> {
        let (page, place) = page_of(&self.pages, bucket)?;
        Ok(&page.index.buckets[place])
    }

    #[inline]
    pub fn hint(&self, group: u32) -> Checked<&Hint> {
        let (page, place) = page_of(&self.pages, group.checked_mul(GROUP).ok_or(Nonsense)?)?;
        Ok(&page.index.hints[place / GROUP as usize])
    }

    #[inline]
    pub fn head(&self, block: BlockId) -> Checked<&Head> {
        page_of(&self.pages, block).map(|(page, place)| &page.heads[place])
    }

    #[inline]
    pub fn tail(&self, block: BlockId) -> Checked<&Tail> {
        page_of(&self.pages_of_tails, block).map(|(page, place)| &page.tails[place])
    }

    #[cold]
    pub fn damaged(&self) -> Error {
        self.segment.damaged("its entries are not linked as they must be")
    }
}

#[inline]
fn page_of<P>(pages: &[P], number: u32) -> Checked<(&P, usize)> {
    let page = pages.get((number / PER_PAGE) as usize).ok_or(Nonsense)?;
    Ok((page, (number % PER_PAGE) as usize))
}
