//! What is done to a job or a queue from outside a delivery.

use std::time::Duration;

use super::Transition;
use crate::backend::shm::queue::layout::{Stage, TreapName};
use crate::backend::shm::queue::record::JobRef;
use crate::backend::shm::queue::state::QueueState;
use crate::backend::shm::queue::text::NewText;
use crate::backend::shm::queue::wake::Wakeups;
use crate::backend::shm::storage::Checked;

impl<'a> Transition<'a, '_> {
    /// For a job that has not ended.
    pub fn cancel(&mut self, job: JobRef<'a>, error: NewText<'a>) -> Checked<()> {
        let state = self.state;
        let (stage, deadline) = (state.stage(job)?, state.time(job));
        self.leave(job)?;
        if stage == Stage::Running {
            self.count_run_time(job);
            if state.get(&job.record.group) != 0 {
                // Its key among the deliveries changes with its stage.
                state.treap(TreapName::Deliveries).remove(job)?;
                self.set_due(job, deadline);
                self.count_cancelled(1);
                self.fail(job, Stage::Cancelled, error)?;
                return state.treap(TreapName::Deliveries).insert(job);
            }
            self.end_delivery(job)?;
        }
        self.leave_group(job, stage != Stage::Held)?;
        self.fail(job, Stage::Failed, error)
    }

    /// The worker of a job that is [`Stage::Cancelled`] has let go.
    pub fn release_group(&mut self, job: JobRef<'a>) -> Checked<()> {
        self.end_delivery(job)?;
        self.count_cancelled(-1);
        self.set_stage(job, Stage::Failed);
        self.leave_group(job, true)
    }

    /// For a job that is [`Stage::Failed`].
    pub fn requeue(&mut self, job: JobRef<'a>) -> Checked<()> {
        self.state.words.set(&job.record.attempts, 0);
        self.set_losses(job, 0);
        self.replace_text(&job.record.error, NewText::ABSENT)?;
        self.leave(job)?;
        self.admit(job, Duration::ZERO)
    }

    /// For a job that no worker has.
    pub fn forget(&mut self, job: JobRef<'a>) -> Checked<()> {
        let stage = self.state.stage(job)?;
        self.leave(job)?;
        if let Stage::Ready | Stage::Delayed | Stage::Held = stage {
            self.notify_end(job)?;
            self.leave_group(job, stage != Stage::Held)?;
        }
        self.discard(job)
    }

    /// Forgets up to that many jobs whose `keep` has passed. True when there may be more.
    #[inline]
    pub fn forget_expired(&mut self, most: u32) -> Checked<bool> {
        for _ in 0..most {
            match self.state.first_due(self.state.treap(TreapName::Done))? {
                Some(job) => self.forget(job)?,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Gives the number of unfinished jobs. The records and texts are left for an audit to free.
    pub fn clear(&mut self) -> u64 {
        let QueueState { words, root, .. } = self.state;
        let unfinished = self.state.waiting() + self.state.running();
        words.set(&root.first_sequence, self.state.get(&root.next_sequence));
        let wide = root.totals.iter().chain(&root.levels_in_use).chain([&root.used]);
        wide.for_each(|word| words.set(word, 0));
        words.set(&root.cancelled, 0);
        root.treaps.iter().for_each(|treap| self.reset(treap));
        self.aftermath.wakeups = Wakeups::EVERYONE;
        unfinished
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.state.words.set(&self.state.root.is_paused, is_paused.into());
        self.aftermath.wakeups.add_jobs(if is_paused { 0 } else { u32::MAX });
    }

    fn count_cancelled(&self, change: i32) {
        self.state.words.add(&self.state.root.cancelled, change);
    }
}
