//! The steps of a job's life, as [`crate::queue::RawQueue`] lists them. Each runs under the latch and
//! the undo log, and none takes longer with more jobs than a few descents of a treap do.

mod admin;
mod delivery;
mod enqueue;
mod groups;
mod stages;

use smallvec::SmallVec;

use super::layout::{Stage, StateWord, Total};
use super::record::JobRef;
use super::state::QueueState;
use super::text::NewText;
use super::undo_log::Transaction;
use super::wake::Wakeups;
use crate::backend::shm::storage::{Checked, Extent};
use crate::os::shared::Word32;

/// Each job that is pushed or kept has this many expired ones forgotten, so they go faster than they come.
pub const EXPIRED_PER_JOB: u32 = 2;

/// What is left to do once a step has committed and the latch is free.
#[derive(Default)]
pub struct Aftermath<'a> {
    pub wakeups: Wakeups,
    /// To free. No sooner, or an undo could bring back what was overwritten.
    pub texts: SmallVec<[Extent<'a>; 4]>,
    /// To unlink from the index, and free.
    pub records: SmallVec<[Extent<'a>; 2]>,
}

/// The terms on which a worker takes a job.
#[derive(Clone, Copy)]
pub struct DeliveryTerms {
    pub worker: u32,
    /// Not 0.
    pub token: u64,
    pub deadline: u64,
}

pub struct Transition<'a, 't> {
    pub state: QueueState<'a, &'t Transaction<'t>>,
    aftermath: &'t mut Aftermath<'a>,
    /// By how much the step changes the bytes in use.
    growth: i64,
}

impl<'a, 't> Transition<'a, 't> {
    #[inline]
    pub fn new(
        state: QueueState<'a, &'t Transaction<'t>>,
        aftermath: &'t mut Aftermath<'a>,
    ) -> Self {
        Self { state, aftermath, growth: 0 }
    }

    /// Comes last, before the commit.
    #[inline]
    pub fn finish(self) {
        if self.growth != 0 {
            let used = &self.state.root.used;
            self.state.words.set(used, self.state.get(used).saturating_add_signed(self.growth));
        }
    }

    /// For a job that is in no treap.
    #[inline(always)]
    fn discard(&mut self, job: JobRef<'a>) -> Checked<()> {
        self.set_stage(job, Stage::Gone);
        for field in job.texts() {
            self.drop_text(field)?;
        }
        let record = self.state.heap.extent(job.address)?;
        self.growth -= record.size() as i64;
        self.aftermath.records.push(record);
        Ok(())
    }

    #[inline(always)]
    fn replace_text(&mut self, field: &Word32, text: NewText<'a>) -> Checked<()> {
        if self.state.get(field) != text.word() {
            self.drop_text(field)?;
            self.growth += text.footprint() as i64;
            self.state.words.set(field, text.word());
        }
        Ok(())
    }

    #[inline(always)]
    fn drop_text(&mut self, field: &Word32) -> Checked<()> {
        let text = self.state.text(field)?;
        if let Some(blob) = text.blob() {
            self.growth -= text.footprint(self.state.heap)? as i64;
            self.aftermath.texts.push(blob);
        }
        Ok(())
    }

    #[inline(always)]
    fn set_stage(&self, job: JobRef<'a>, stage: Stage) {
        let word = &job.record.state;
        self.state.words.set(word, StateWord(self.state.get(word)).with_stage(stage).0);
    }

    fn set_losses(&self, job: JobRef<'a>, losses: u32) {
        let word = &job.record.state;
        self.state.words.set(word, StateWord(self.state.get(word)).with_losses(losses).0);
    }

    #[inline(always)]
    fn set_due(&self, job: JobRef<'a>, time: u64) {
        self.state.words.set(&job.record.due_at, time);
    }

    #[inline]
    fn notify_end(&mut self, job: JobRef<'a>) -> Checked<()> {
        self.aftermath.wakeups.add_end(self.state.heap.extent(job.address)?.hash());
        Ok(())
    }

    #[inline(always)]
    fn count(&self, total: Total, amount: u64) {
        let word = &self.state.root.totals[total as usize];
        self.state.words.set(word, self.state.get(word).saturating_add(amount));
    }
}
