//! Jobs in order: an intrusive treap, whose priorities are hashes of the records' addresses.
//!
//! Appending a job and removing any take constant time on average, whatever the backlog. Inserting
//! elsewhere reads a logarithmic number of jobs, and still writes only a few words. The treaps of
//! delayed jobs also keep the size of each subtree, so that the due ones are counted in one descent.

use std::sync::atomic::Ordering::Relaxed;

use super::layout::{Stage, StateWord, TreapLinks, TreapRoot};
use super::record::JobRef;
use super::undo_log::{Transaction, WordSource};
use crate::backend::shm::storage::{Checked, Corrupt, Heap};

/// An index into a job's children, and into a treap's ends.
pub type Side = usize;
pub const EARLIER: Side = 0;
pub const LATER: Side = 1;

/// A path this long is a cycle.
const DEEPEST: u32 = 200;

/// What a treap is ordered by, and then the job's sequence number.
pub type SortKey = (u64, u64);

/// In the key of a delivery, above the worker.
pub const CANCELLED_DELIVERY: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SortBy {
    Time,
    /// And keeps the sizes of subtrees.
    TimeWithSizes,
    Group,
    Worker,
}

impl SortBy {
    #[inline]
    fn links(self, job: JobRef<'_>) -> &TreapLinks {
        match self {
            Self::Time | Self::TimeWithSizes => &job.record.links[0],
            Self::Group => &job.record.links[1],
            Self::Worker => &job.record.links[2],
        }
    }
}

/// Where a job hangs: under a parent, or at the top.
#[derive(Clone, Copy)]
struct Hook<'a> {
    parent: Option<JobRef<'a>>,
    side: Side,
}

impl<'a> Hook<'a> {
    const TOP: Self = Self { parent: None, side: EARLIER };

    #[inline]
    fn under(parent: JobRef<'a>, side: Side) -> Self {
        Self { parent: Some(parent), side }
    }
}

#[inline]
fn address_of(job: Option<JobRef<'_>>) -> u32 {
    job.map_or(0, |job| job.address)
}

/// The greater weight is nearer the top.
#[inline]
fn weight(heap: &Heap, job: JobRef<'_>) -> u64 {
    let mixed = (u64::from(job.address) ^ heap.seed()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93)
}

#[derive(Clone, Copy)]
pub struct Treap<'a, S> {
    words: S,
    heap: &'a Heap,
    root: &'a TreapRoot,
    order: SortBy,
}

impl<'a, S: WordSource> Treap<'a, S> {
    #[inline]
    pub fn new(words: S, heap: &'a Heap, root: &'a TreapRoot, order: SortBy) -> Self {
        Self { words, heap, root, order }
    }

    #[inline]
    pub fn count(&self) -> u32 {
        self.words.get(&self.root.count)
    }

    #[inline]
    pub fn end(&self, side: Side) -> Checked<Option<JobRef<'a>>> {
        JobRef::if_any(self.heap, self.words.get(&self.root.ends[side]))
    }

    #[inline]
    pub fn first(&self) -> Checked<Option<JobRef<'a>>> {
        self.end(EARLIER)
    }

    #[inline]
    pub fn key(&self, job: JobRef<'_>) -> SortKey {
        let (words, record) = (self.words, job.record);
        let major = match self.order {
            SortBy::Time | SortBy::TimeWithSizes => words.get(&record.time),
            SortBy::Group => words.get(&record.group),
            SortBy::Worker => {
                let is_cancelled =
                    StateWord(words.get(&record.state)).stage() == Some(Stage::Cancelled);
                u64::from(words.get(&record.worker)) + u64::from(is_cancelled) * CANCELLED_DELIVERY
            }
        };
        (major, words.get(&record.sequence))
    }

    /// The first job whose key is not less.
    pub fn seek(&self, key: SortKey) -> Checked<Option<JobRef<'a>>> {
        let mut found = None;
        self.descend(self.top()?, |job| {
            let is_before = self.key(job) < key;
            found = if is_before { found } else { Some(job) };
            Side::from(is_before)
        })?;
        Ok(found)
    }

    /// How many jobs have a time up to that one. Only with [`SortBy::TimeWithSizes`].
    pub fn count_up_to(&self, time: u64) -> Checked<u32> {
        let mut count = 0u32;
        self.descend(self.top()?, |job| {
            let is_due = self.key(job).0 <= time;
            if is_due {
                let earlier = self.child(job, EARLIER).unwrap_or(None);
                count = count.saturating_add(self.size(earlier)).saturating_add(1);
            }
            Side::from(is_due)
        })?;
        Ok(count)
    }

    pub fn neighbour(&self, mut job: JobRef<'a>, side: Side) -> Checked<Option<JobRef<'a>>> {
        if let child @ Some(_) = self.child(job, side)? {
            return Ok(self.descend(child, |_| side ^ 1)?.parent);
        }
        for _ in 0..DEEPEST {
            match self.hook_of(job)? {
                Hook { parent: Some(parent), side: taken } if taken == side => job = parent,
                Hook { parent, .. } => return Ok(parent),
            }
        }
        Err(Corrupt)
    }

    /// The job's own links may be anything, and may be changing.
    #[cold]
    pub fn contains(&self, mut job: JobRef<'a>) -> bool {
        for _ in 0..DEEPEST {
            let Ok(Hook { parent, side }) = self.hook_of(job) else { break };
            let link = parent.map_or(&self.root.top, |it| &self.order.links(it).children[side]);
            match parent {
                _ if self.words.get(link) != job.address => break,
                Some(parent) => job = parent,
                None => return true,
            }
        }
        false
    }

    #[inline]
    fn top(&self) -> Checked<Option<JobRef<'a>>> {
        JobRef::if_any(self.heap, self.words.get(&self.root.top))
    }

    #[inline]
    fn child(&self, job: JobRef<'a>, side: Side) -> Checked<Option<JobRef<'a>>> {
        JobRef::if_any(self.heap, self.words.get(&self.order.links(job).children[side & 1]))
    }

    #[inline]
    fn size(&self, subtree: Option<JobRef<'_>>) -> u32 {
        subtree.map_or(0, |job| self.words.get(&job.record.subtree_size))
    }

    #[inline]
    fn hook_of(&self, job: JobRef<'a>) -> Checked<Hook<'a>> {
        let parent = JobRef::if_any(self.heap, self.words.get(&self.order.links(job).parent))?;
        let later = parent.map(|it| self.words.get(&self.order.links(it).children[LATER]));
        Ok(Hook { parent, side: Side::from(later == Some(job.address)) })
    }

    /// The empty hook that `choose` leads to.
    #[inline]
    fn descend(
        &self,
        mut next: Option<JobRef<'a>>,
        mut choose: impl FnMut(JobRef<'a>) -> Side,
    ) -> Checked<Hook<'a>> {
        let mut hook = Hook::TOP;
        for _ in 0..DEEPEST {
            let Some(job) = next else { return Ok(hook) };
            hook = Hook::under(job, choose(job));
            next = self.child(job, hook.side)?;
        }
        Err(Corrupt)
    }
}

impl<'a> Treap<'a, &Transaction<'_>> {
    /// For a job whose key is set.
    #[inline(always)]
    pub fn insert(&self, job: JobRef<'a>) -> Checked<()> {
        self.words.add(&self.root.count, 1);
        let key = self.key(job);
        let side_of = |other| Side::from(key > self.key(other));
        let leaf = match self.end(LATER)? {
            None => Hook::TOP,
            Some(last) if side_of(last) == LATER => Hook::under(last, LATER),
            Some(_) => self.descend(self.top()?, side_of)?,
        };
        for side in [EARLIER, LATER] {
            let end = self.words.get(&self.root.ends[side]);
            if leaf.parent.is_none_or(|parent| leaf.side == side && parent.address == end) {
                self.set_end(side, Some(job));
            }
        }
        self.rise(job, leaf)
    }

    /// Climbs past the lighter jobs, which become its two subtrees.
    #[inline(always)]
    fn rise(&self, job: JobRef<'a>, mut hook: Hook<'a>) -> Checked<()> {
        let (mut subtrees, own) = ([None; 2], weight(self.heap, job));
        for _ in 0..DEEPEST {
            let Some(passed) = hook.parent.filter(|it| weight(self.heap, *it) < own) else {
                self.hang(Hook::under(job, EARLIER), subtrees[EARLIER]);
                self.hang(Hook::under(job, LATER), subtrees[LATER]);
                self.hang(hook, Some(job));
                self.recount(job)?;
                return self.resize_path(hook.parent, 1);
            };
            self.hang(hook, subtrees[(hook.side ^ 1) & 1].replace(passed));
            self.recount(passed)?;
            hook = self.hook_of(passed)?;
        }
        Err(Corrupt)
    }

    #[inline(always)]
    pub fn remove(&self, job: JobRef<'a>) -> Checked<()> {
        self.words.add(&self.root.count, -1);
        let hook = self.hook_of(job)?;
        let subtrees = [self.child(job, EARLIER)?, self.child(job, LATER)?];
        for side in [EARLIER, LATER] {
            if self.words.get(&self.root.ends[side]) == job.address {
                self.set_end(
                    side,
                    self.descend(subtrees[side ^ 1], |_| side)?.parent.or(hook.parent),
                );
            }
        }
        match subtrees {
            [Some(_), Some(_)] => self.merge(hook, subtrees)?,
            [earlier, later] => self.hang(hook, earlier.or(later)),
        }
        self.resize_path(hook.parent, -1)
    }

    /// Adds jobs that no job of the treap comes between. Its time does not grow with their number.
    pub fn splice(&self, batch: &LooseTreap<'a>) -> Checked<()> {
        self.words.add(&self.root.count, batch.count as i32);
        let [earlier, later] = self.split(self.top()?, self.key(batch.top), DEEPEST)?;
        for (side, beyond) in [(EARLIER, earlier), (LATER, later)] {
            if beyond.is_none() {
                self.set_end(side, Some(batch.ends[side]));
            }
        }
        self.merge(Hook::TOP, [earlier, Some(batch.top)])?;
        self.merge(Hook::TOP, [self.top()?, later])
    }

    /// The jobs before the key, and the rest.
    fn split(
        &self,
        top: Option<JobRef<'a>>,
        key: SortKey,
        depth_left: u32,
    ) -> Checked<[Option<JobRef<'a>>; 2]> {
        let Some(job) = top else { return Ok([None; 2]) };
        let (side, depth_left) = (Side::from(self.key(job) < key), depth_left.checked_sub(1));
        let mut halves = self.split(self.child(job, side)?, key, depth_left.ok_or(Corrupt)?)?;
        self.hang(Hook::under(job, side), halves[side ^ 1].replace(job));
        self.recount(job).map(|()| halves)
    }

    /// Hangs two treaps there as one. All of the first come before all of the second.
    fn merge(&self, mut hook: Hook<'a>, mut subtrees: [Option<JobRef<'a>>; 2]) -> Checked<()> {
        for _ in 0..DEEPEST {
            let [Some(earlier), Some(later)] = subtrees else {
                self.hang(hook, subtrees[EARLIER].or(subtrees[LATER]));
                return Ok(());
            };
            let side = Side::from(weight(self.heap, later) > weight(self.heap, earlier));
            let heavier = [earlier, later][side];
            self.hang(hook, Some(heavier));
            if self.order == SortBy::TimeWithSizes {
                self.set_size(
                    heavier,
                    self.size(Some(earlier)).wrapping_add(self.size(Some(later))),
                );
            }
            hook = Hook::under(heavier, side ^ 1);
            subtrees[side] = self.child(heavier, side ^ 1)?;
        }
        Err(Corrupt)
    }

    #[inline(always)]
    fn hang(&self, hook: Hook<'a>, job: Option<JobRef<'a>>) {
        let under = |parent| &self.order.links(parent).children[hook.side & 1];
        self.words.set(hook.parent.map_or(&self.root.top, under), address_of(job));
        if let Some(job) = job {
            self.words.set(&self.order.links(job).parent, address_of(hook.parent));
        }
    }

    #[inline(always)]
    fn set_end(&self, side: Side, job: Option<JobRef<'a>>) {
        self.words.set(&self.root.ends[side], address_of(job));
    }

    /// For a job whose children's sizes are right.
    #[inline(always)]
    fn recount(&self, job: JobRef<'a>) -> Checked<()> {
        if self.order == SortBy::TimeWithSizes {
            let [earlier, later] = [self.child(job, EARLIER)?, self.child(job, LATER)?];
            self.set_size(job, self.size(earlier).wrapping_add(self.size(later)).wrapping_add(1));
        }
        Ok(())
    }

    /// From that job up to the top.
    #[inline(always)]
    fn resize_path(&self, mut next: Option<JobRef<'a>>, change: i32) -> Checked<()> {
        for _ in 0..DEEPEST {
            let Some(job) = next.filter(|_| self.order == SortBy::TimeWithSizes) else {
                return Ok(());
            };
            self.set_size(job, self.size(next).wrapping_add_signed(change));
            next = JobRef::if_any(self.heap, self.words.get(&self.order.links(job).parent))?;
        }
        Err(Corrupt)
    }

    #[inline]
    fn set_size(&self, job: JobRef<'a>, size: u32) {
        self.words.set(&job.record.subtree_size, size);
    }
}

/// A treap of unborn jobs, built with no latch for [`Treap::splice`].
pub struct LooseTreap<'a> {
    top: JobRef<'a>,
    ends: [JobRef<'a>; 2],
    count: u32,
}

impl<'a> LooseTreap<'a> {
    /// `jobs` are in order, and there is at least one.
    pub fn build(heap: &Heap, jobs: &[JobRef<'a>], order: SortBy) -> Self {
        let top = link_subtree(heap, jobs, 0, order).expect("a batch has a job");
        Self { top, ends: [jobs[0], jobs[jobs.len() - 1]], count: jobs.len() as u32 }
    }

    pub fn first(&self) -> JobRef<'a> {
        self.ends[EARLIER]
    }

    pub fn count(&self) -> u32 {
        self.count
    }
}

/// Gives the subtree's top.
fn link_subtree<'a>(
    heap: &Heap,
    jobs: &[JobRef<'a>],
    parent: u32,
    order: SortBy,
) -> Option<JobRef<'a>> {
    let (place, &top) = jobs.iter().enumerate().max_by_key(|(_, job)| weight(heap, **job))?;
    let links = order.links(top);
    links.parent.store(parent, Relaxed);
    top.record.subtree_size.store(jobs.len() as u32, Relaxed);
    for (link, half) in links.children.iter().zip([&jobs[..place], &jobs[place + 1..]]) {
        link.store(address_of(link_subtree(heap, half, top.address, order)), Relaxed);
    }
    Some(top)
}
