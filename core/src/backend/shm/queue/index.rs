//! From an id to its job: linear hashing, which grows by a bucket at a time and never rehashes in bulk.

use super::arena::Stored;
use super::blocks::Text;
use super::journal::{Access, Mode, Word, Writer};
use super::layout::{NO_BLOCK, SHORT_ID, Stage};
use crate::Result;
use crate::os::shared::Word32;
use crate::queue::JobId;

/// With about one job to a bucket, a chain this long is a cycle.
const LONGEST_CHAIN: u32 = 100;

/// What the index grows towards, as far as the pages allow.
const BUCKETS_PER_JOB: u32 = 2;

/// The bits of a hash that choose among the buckets up to `last`.
#[inline]
fn mask_for(last: u32) -> u32 {
    u32::MAX.unbounded_shr(last.leading_zeros())
}

impl<'a, M: Mode> Access<'a, M> {
    /// It may be done and no longer kept.
    #[inline]
    pub fn find(&self, id: &JobId, hash: u32) -> Result<Option<Stored<'a>>> {
        let is_it =
            |job: Stored<'_>| Ok(self.get(&job.head.hash) == hash && self.id_of(job)? == *id);
        self.arena.job_if_any(self.get(self.link_to(hash, is_it)?))
    }

    #[inline]
    pub fn bucket_of(&self, hash: u32) -> Result<&'a Word32> {
        let last = self.get(&self.root.last_bucket);
        let mask = mask_for(last);
        self.arena.bucket(hash & if hash & mask > last { mask >> 1 } else { mask })
    }

    /// In the chain of `hash`: the link to the first job that `is_it` accepts, or else the last link.
    #[inline]
    fn link_to(&self, hash: u32, is_it: impl Fn(Stored<'a>) -> Result<bool>) -> Result<&'a Word32> {
        let mut link = self.bucket_of(hash)?;
        for _ in 0..LONGEST_CHAIN {
            match self.arena.job_if_any(self.get(link))? {
                Some(job) if !is_it(job)? => link = &job.head.next_in_bucket,
                _ => return Ok(link),
            }
        }
        Err(self.arena.damaged())
    }

    #[inline]
    pub fn id_of(&self, job: Stored<'_>) -> Result<JobId> {
        let words = job.head.id.each_ref().map(|word| word.read().to_le_bytes());
        let start = &words.as_flattened()[..SHORT_ID.min(self.get(&job.head.id_length) as usize)];
        let id = match self.text(&job.head.rest_of_id) {
            Text::ABSENT => JobId::new(start),
            rest => JobId::new(&[start, &self.read(rest)?.unwrap_or_default()].concat()),
        };
        id.map_err(|_| self.arena.damaged())
    }
}

impl<'a> Writer<'a> {
    /// At the end of its chain, so that the oldest jobs, which leave first, are found first.
    #[inline]
    pub fn enter_in_index(&self, job: Stored<'a>) -> Result<()> {
        self.set(self.link_to(job.head.hash.read(), |_| Ok(false))?, job.block);
        Ok(())
    }

    #[inline]
    pub fn remove_from_index(&self, job: Stored<'a>) -> Result<()> {
        let link = self.link_to(job.head.hash.read(), |other| Ok(other.block == job.block))?;
        self.arena.check(link.read() == job.block)?;
        self.set(link, job.head.next_in_bucket.read());
        Ok(())
    }

    /// An index that is behind, as after growth, catches up a little with each new job.
    #[inline]
    pub fn extend_index(&self) -> Result<()> {
        let jobs =
            Stage::ALL.iter().fold(0u32, |sum, &stage| sum.saturating_add(self.count(stage)));
        let wanted = jobs.saturating_mul(BUCKETS_PER_JOB).min(self.arena.capacity - 1);
        let missing = wanted.saturating_sub(self.root.last_bucket.read());
        (0..missing.min(2 * BUCKETS_PER_JOB)).try_for_each(|_| self.split())
    }

    /// A step of its own: a new bucket takes its share of an old one's jobs.
    fn split(&self) -> Result<()> {
        let new = self.root.last_bucket.read() + 1;
        let old = new & (mask_for(new) >> 1);
        let mut links = [self.arena.bucket(old)?, self.arena.bucket(new)?];
        let mut next = links[0].read();
        for _ in 0..LONGEST_CHAIN {
            let Some(job) = self.arena.job_if_any(next)? else { break };
            let link = &mut links[usize::from(job.head.hash.read() & (old ^ new) != 0)];
            self.set(*link, job.block);
            *link = &job.head.next_in_bucket;
            next = link.read();
        }
        self.arena.check(next == NO_BLOCK)?;
        links.into_iter().for_each(|link| self.set(link, NO_BLOCK));
        self.set(&self.root.last_bucket, new);
        self.commit();
        Ok(())
    }

    pub fn clear_index(&self) -> Result<()> {
        self.set(&self.root.last_bucket, 0);
        self.set(self.arena.bucket(0)?, NO_BLOCK);
        Ok(())
    }
}
