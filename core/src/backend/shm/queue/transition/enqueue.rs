//! How a job comes to wait: by a push, in a batch, or from the previous format.

use std::time::Duration;

use super::Transition;
use crate::backend::shm::queue::layout::{Stage, Total, TreapName};
use crate::backend::shm::queue::record::JobRef;
use crate::backend::shm::queue::text::NewText;
use crate::backend::shm::queue::treap::{LATER, LooseTreap};
use crate::backend::shm::storage::Checked;

impl<'a> Transition<'a, '_> {
    /// Makes an unborn job real.
    #[inline(always)]
    pub fn push(&mut self, job: JobRef<'a>, footprint: u64, delay: Duration) -> Checked<()> {
        self.growth += footprint as i64;
        self.count(Total::Pushed, 1);
        self.admit(job, delay)
    }

    /// Gives the first of that many sequence numbers.
    #[inline]
    pub fn draw_sequence(&mut self, count: u64) -> u64 {
        let next = &self.state.root.next_sequence;
        let first = self.state.get(next);
        self.state.words.set(next, first.wrapping_add(count));
        first
    }

    /// Makes all the jobs of a batch real. `in_group` has them too, if they have a group.
    pub fn push_batch(
        &mut self,
        batch: &LooseTreap<'a>,
        in_group: Option<&LooseTreap<'a>>,
        footprint: u64,
    ) -> Checked<()> {
        let (first, state) = (batch.first(), self.state);
        self.growth += footprint as i64;
        self.count(Total::Pushed, batch.count().into());
        self.treap_to_enter(first, state.stage(first)?)?.splice(batch)?;
        let Some(in_group) = in_group else {
            self.aftermath.wakeups.add_jobs(batch.count());
            return Ok(());
        };
        let has_head = self.first_in_group_of(first)?.is_some();
        state.treap(TreapName::Groups).splice(in_group)?;
        if has_head { Ok(()) } else { self.make_head(first) }
    }

    /// Puts a job of version 1 where it was. One that runs is then [started](Self::start).
    pub fn restore(
        &mut self,
        job: JobRef<'a>,
        footprint: u64,
        (stage, time): (Stage, u64),
        [value, message, error]: [NewText<'a>; 3],
    ) -> Checked<()> {
        self.growth += footprint as i64;
        self.renumber(job);
        for (field, text) in job.texts().into_iter().zip([value, message, error]) {
            self.replace_text(field, text)?;
        }
        self.enter(job, stage, time)
    }

    /// The ready time that puts a job behind all ready jobs of that level, even if the clock is coarse.
    #[inline]
    pub fn next_ready_time(&self, level: usize) -> Checked<u64> {
        let state = self.state;
        let last = if state.is_in_use(level) { state.ready(level).end(LATER)? } else { None };
        Ok(last.map_or(0, |job| state.time(job).saturating_add(1)).max(state.now.0))
    }

    /// As if pushed now.
    #[inline(always)]
    pub(super) fn admit(&mut self, job: JobRef<'a>, delay: Duration) -> Checked<()> {
        let due = (self.state.now + delay).0;
        self.renumber(job);
        if self.state.get(&job.record.group) != 0 && self.join_group(job)? {
            self.set_due(job, due);
            return self.enter(job, Stage::Held, 0);
        }
        self.schedule(job, due)
    }

    #[inline]
    fn renumber(&mut self, job: JobRef<'a>) {
        let sequence = self.draw_sequence(1);
        self.state.words.set(&job.record.sequence, sequence);
    }

    #[inline(always)]
    pub(super) fn schedule(&mut self, job: JobRef<'a>, due: u64) -> Checked<()> {
        self.aftermath.wakeups.add_jobs(1);
        match due > self.state.now.0 {
            true => self.enter(job, Stage::Delayed, due),
            false => self.enter(job, Stage::Ready, self.next_ready_time(job.level())?),
        }
    }
}
