//! Making room, by forgetting done jobs, and removing jobs.

use super::arena::Stored;
use super::bell::News;
use super::blocks::{Text, blocks_for};
use super::journal::{Access, Mode, Word, Writer};
use super::layout::{Head, Stage, TAIL_CONTENT};
use crate::Result;
use crate::os::shared::{Word64, prefetch};
use crate::queue::cut_to;

impl Head {
    #[inline]
    fn texts(&self) -> [&Word64; 4] {
        [&self.value, &self.message, &self.error, &self.rest_of_id]
    }
}

impl<M: Mode> Access<'_, M> {
    /// Whether the job is done, and only still here because nobody has needed its room.
    #[inline]
    pub fn is_forgotten(&self, job: Stored<'_>) -> Result<bool> {
        Ok(self.stage(job)? == Stage::Done && self.time(job) <= self.now.0)
    }
}

impl<'a> Writer<'a> {
    /// Blocks of the jobs that are not done.
    #[inline]
    pub fn needed_blocks(&self) -> u32 {
        self.root.used.read().saturating_sub(self.root.kept.read())
    }

    /// Comes before a step, since it makes steps of its own. False, with no job forgotten, when
    /// forgetting them all would not do.
    #[inline]
    pub fn make_room(&self, blocks: u32) -> Result<bool> {
        if blocks > self.arena.capacity.saturating_sub(self.needed_blocks()) {
            return Ok(false);
        }
        while self.free_blocks() < blocks {
            self.remove(self.first(Stage::Done)?.ok_or_else(|| self.arena.damaged())?)?;
            self.prefetch_first(Stage::Done);
        }
        Ok(true)
    }

    /// In a long line, the job that leaves next has long gone from the processor's caches.
    #[inline]
    pub fn prefetch_first(&self, stage: Stage) {
        let Ok(Some(Stored { head, .. })) = self.first(stage) else { return };
        if let Ok(bucket) = self.bucket_of(head.hash.read()) {
            prefetch(bucket);
        }
        let blocks = [self.text(&head.value).first(), head.parent.read(), head.children[1].read()];
        blocks.into_iter().for_each(|block| self.arena.prefetch(block));
    }

    /// Begins a step with a message or a reason. What has no room is cut, or dropped, and says so.
    pub fn store_remark(&self, remark: &[u8]) -> Result<Text> {
        match () {
            () if self.make_room(blocks_for(remark.len()))? => self.store(remark),
            () if self.make_room(1)? => self.store(&cut_to(TAIL_CONTENT, remark)),
            () => Ok(Text::DROPPED),
        }
    }

    #[inline]
    pub fn blocks_of(&self, job: Stored<'_>) -> i32 {
        1 + job.head.texts().map(|field| self.text(field).blocks() as i32).iter().sum::<i32>()
    }

    /// Ends a step.
    pub fn remove(&self, job: Stored<'a>) -> Result<()> {
        match self.stage(job)? {
            Stage::Done => self.add(&self.root.kept, -self.blocks_of(job)),
            _ => self.announce(News::end_of(job)),
        }
        self.leave(job)?;
        self.remove_from_index(job)?;
        for field in job.head.texts() {
            self.free_text(self.text(field))?;
        }
        self.free(job.block, 1)?;
        self.commit();
        Ok(())
    }

    /// One short step for a queue of any size. Gives the number of unfinished jobs.
    pub fn clear(&self) -> Result<u64> {
        let unfinished = [Stage::Ready, Stage::Delayed, Stage::Running].map(|it| self.count(it));
        self.set(&self.root.era, self.root.era.read().wrapping_add(1));
        self.set(&self.root.kept, 0);
        self.free_all_blocks();
        self.clear_lines();
        self.clear_index()?;
        self.announce(News::EVERYTHING);
        Ok(unfinished.into_iter().map(u64::from).sum())
    }
}
