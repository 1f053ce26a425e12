//! Keeps each job in the treap of its stage.

use super::Transition;
use crate::backend::shm::queue::layout::{DEFAULT_LEVEL, Stage, TreapName, TreapRoot};
use crate::backend::shm::queue::record::JobRef;
use crate::backend::shm::queue::treap::Treap;
use crate::backend::shm::queue::undo_log::Transaction;
use crate::backend::shm::storage::{Checked, Corrupt, NEVER};

impl<'a, 't> Transition<'a, 't> {
    /// For a job that is in no treap of a stage.
    #[inline(always)]
    pub(super) fn enter(&mut self, job: JobRef<'a>, stage: Stage, time: u64) -> Checked<()> {
        self.set_stage(job, stage);
        self.state.words.set(&job.record.time, time);
        if stage == Stage::Running && time == NEVER { Ok(()) } else { self.insert(job, stage) }
    }

    #[inline(never)]
    fn insert(&mut self, job: JobRef<'a>, stage: Stage) -> Checked<()> {
        self.treap_to_enter(job, stage)?.insert(job)
    }

    #[inline(always)]
    pub(super) fn leave(&mut self, job: JobRef<'a>) -> Checked<()> {
        match self.state.stage(job)? {
            Stage::Running if self.state.time(job) == NEVER => Ok(()),
            stage => self.remove(job, stage),
        }
    }

    #[inline(never)]
    fn remove(&mut self, job: JobRef<'a>, stage: Stage) -> Checked<()> {
        let (state, level) = (self.state, job.level());
        self.treap_of(job, stage)?.remove(job)?;
        // The default level stays in use, which spares a plain job two stores.
        if level != DEFAULT_LEVEL
            && matches!(stage, Stage::Ready | Stage::Delayed)
            && (state.ready(level).count(), state.delayed(level).count()) == (0, 0)
        {
            self.toggle_level(level);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn treap_to_enter(
        &mut self,
        job: JobRef<'a>,
        stage: Stage,
    ) -> Checked<Treap<'a, &'t Transaction<'t>>> {
        if matches!(stage, Stage::Ready | Stage::Delayed) && !self.state.is_in_use(job.level()) {
            std::hint::cold_path();
            self.toggle_level(job.level());
            self.state.root.levels[job.level()].iter().for_each(|treap| self.reset(treap));
        }
        self.treap_of(job, stage)
    }

    #[inline(always)]
    fn treap_of(&self, job: JobRef<'a>, stage: Stage) -> Checked<Treap<'a, &'t Transaction<'t>>> {
        Ok(match stage {
            Stage::Ready => self.state.ready(job.level()),
            Stage::Delayed => self.state.delayed(job.level()),
            Stage::Held => self.state.treap(TreapName::Held),
            Stage::Running => self.state.treap(TreapName::Deadlines),
            Stage::Failed | Stage::Cancelled => self.state.treap(TreapName::Failed),
            Stage::Done => self.state.treap(TreapName::Done),
            Stage::Unborn | Stage::Gone => return Err(Corrupt),
        })
    }

    fn toggle_level(&self, level: usize) {
        let word = &self.state.root.levels_in_use[level / 64];
        self.state.words.set(word, self.state.get(word) ^ 1 << (level % 64));
    }

    pub(super) fn reset(&self, TreapRoot { top, ends: [first, last], count }: &TreapRoot) {
        [top, first, last, count].into_iter().for_each(|word| self.state.words.set(word, 0));
    }
}
