//! The steps of a job's life, as [`crate::queue::RawQueue`] lists them. Each runs under the latch and
//! the undo log, and none takes longer with more jobs than a few descents of a treap do.

use std::time::Duration;

use smallvec::SmallVec;

use super::layout::{DEFAULT_LEVEL, Stage, StateWord, Total, TreapName, TreapRoot};
use super::record::JobRef;
use super::state::QueueState;
use super::text::NewText;
use super::treap::{EARLIER, LATER, LooseTreap, Treap};
use super::undo_log::Transaction;
use super::wake::Wakeups;
use crate::backend::shm::storage::{Checked, Corrupt, Extent, NEVER, check};
use crate::os::shared::Word32;
use crate::queue::{Answer, retry};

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

    /// For a job that is ready.
    #[inline(always)]
    pub fn take(&mut self, job: JobRef<'a>, terms: DeliveryTerms) -> Checked<()> {
        let (record, waited) = (job.record, self.micros_since(self.state.time(job)));
        self.count(Total::Started, 1);
        self.count(Total::WaitMicros, waited);
        self.state.words.add(&record.attempts, 1);
        self.set_progress(job, 0.0, NewText::ABSENT)?;
        self.start(job, terms)
    }

    #[inline(always)]
    pub fn start(&mut self, job: JobRef<'a>, terms: DeliveryTerms) -> Checked<()> {
        let (record, words) = (job.record, self.state.words);
        self.set_due(job, self.state.time(job));
        words.set(&record.token, terms.token);
        words.set(&record.worker, terms.worker);
        words.set(&record.started_at, self.state.now.0);
        self.leave(job)?;
        self.enter(job, Stage::Running, terms.deadline)?;
        self.state.treap(TreapName::Deliveries).insert(job)
    }

    #[inline(always)]
    pub fn set_progress(
        &mut self,
        job: JobRef<'a>,
        fraction: f64,
        message: NewText<'a>,
    ) -> Checked<()> {
        self.state.words.set(&job.record.progress, fraction.to_bits());
        self.replace_text(&job.record.message, message)
    }

    pub fn set_deadline(&mut self, job: JobRef<'a>, deadline: u64) -> Checked<()> {
        self.leave(job)?;
        self.enter(job, Stage::Running, deadline)
    }

    /// Ends the delivery of a running job. `text` stands for the answer's result or reason.
    #[inline(always)]
    pub fn answer(&mut self, job: JobRef<'a>, answer: Answer, text: NewText<'a>) -> Checked<()> {
        self.count_run_time(job);
        self.end_delivery(job)?;
        self.leave(job)?;
        match answer {
            Answer::Done { .. } => self.complete(job, text),
            Answer::Release { delay } => {
                self.state.words.add(&job.record.attempts, -1);
                self.schedule(job, (self.state.now + delay).0)
            }
            _ => self.after_setback(job, answer, text),
        }
    }

    #[inline(always)]
    fn complete(&mut self, job: JobRef<'a>, result: NewText<'a>) -> Checked<()> {
        self.count(Total::Done, 1);
        self.notify_end(job)?;
        self.leave_group(job, true)?;
        let keep = self.state.get(&job.record.keep);
        if keep == 0 {
            return self.discard(job);
        }
        self.forget_expired(EXPIRED_PER_JOB)?;
        self.replace_text(&job.record.value, result)?;
        self.replace_text(&job.record.error, NewText::ABSENT)?;
        self.enter(job, Stage::Done, self.state.now.0.saturating_add(keep))
    }

    fn after_setback(
        &mut self,
        job: JobRef<'a>,
        answer: Answer,
        error: NewText<'a>,
    ) -> Checked<()> {
        let (record, state) = (job.record, self.state);
        let limit = state.get(&record.max_attempts);
        let may_return = limit == 0 || state.get(&record.attempts) < limit;
        let delay = match answer {
            Answer::Retry { delay, .. } if may_return => Some(delay),
            Answer::Lost { .. } if may_return => {
                let losses = StateWord(state.get(&record.state)).losses() + 1;
                self.set_losses(job, losses);
                Some(retry::after_loss(losses)).filter(|delay| !delay.is_zero())
            }
            _ => {
                self.leave_group(job, true)?;
                return self.fail(job, Stage::Failed, error);
            }
        };
        self.replace_text(&record.error, error)?;
        self.count(Total::Retried, 1);
        match delay {
            Some(delay) => self.schedule(job, (state.now + delay).0),
            None => {
                self.aftermath.wakeups.add_jobs(1);
                self.enter(job, Stage::Ready, state.get(&record.due_at))
            }
        }
    }

    fn fail(&mut self, job: JobRef<'a>, stage: Stage, error: NewText<'a>) -> Checked<()> {
        self.replace_text(&job.record.error, error)?;
        self.count(Total::Failures, 1);
        self.notify_end(job)?;
        self.enter(job, stage, self.state.now.0)
    }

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

    /// The ready time that puts a job behind all ready jobs of that level, even if the clock is coarse.
    #[inline]
    pub fn next_ready_time(&self, level: usize) -> Checked<u64> {
        let state = self.state;
        let last = if state.is_in_use(level) { state.ready(level).end(LATER)? } else { None };
        Ok(last.map_or(0, |job| state.time(job).saturating_add(1)).max(state.now.0))
    }

    /// As if pushed now.
    #[inline(always)]
    fn admit(&mut self, job: JobRef<'a>, delay: Duration) -> Checked<()> {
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
    fn schedule(&mut self, job: JobRef<'a>, due: u64) -> Checked<()> {
        self.aftermath.wakeups.add_jobs(1);
        match due > self.state.now.0 {
            true => self.enter(job, Stage::Delayed, due),
            false => self.enter(job, Stage::Ready, self.next_ready_time(job.level())?),
        }
    }

    fn first_in_group_of(&self, job: JobRef<'a>) -> Checked<Option<JobRef<'a>>> {
        let (groups, group) =
            (self.state.treap(TreapName::Groups), self.state.get(&job.record.group));
        Ok(groups.seek((group, 0))?.filter(|other| groups.key(*other).0 == group))
    }

    /// True when the group has a head already.
    fn join_group(&mut self, job: JobRef<'a>) -> Checked<bool> {
        self.state.treap(TreapName::Groups).insert(job)?;
        Ok(self.neighbour_in_group(job, EARLIER)?.is_some())
    }

    fn neighbour_in_group(&self, job: JobRef<'a>, side: usize) -> Checked<Option<JobRef<'a>>> {
        let groups = self.state.treap(TreapName::Groups);
        Ok(groups.neighbour(job, side)?.filter(|other| groups.key(*other).0 == groups.key(job).0))
    }

    #[inline]
    fn leave_group(&mut self, job: JobRef<'a>, is_head: bool) -> Checked<()> {
        if self.state.get(&job.record.group) == 0 {
            Ok(())
        } else {
            self.pass_group_on(job, is_head)
        }
    }

    fn pass_group_on(&mut self, job: JobRef<'a>, is_head: bool) -> Checked<()> {
        let next = match is_head {
            false => None,
            // A batch draws its numbers before it commits, so it may lie in front of the head.
            true if self.neighbour_in_group(job, EARLIER)?.is_some() => {
                self.first_in_group_of(job)?
            }
            true => self.neighbour_in_group(job, LATER)?,
        };
        self.state.treap(TreapName::Groups).remove(job)?;
        next.map_or(Ok(()), |next| self.make_head(next))
    }

    fn make_head(&mut self, job: JobRef<'a>) -> Checked<()> {
        check(self.state.stage(job)? == Stage::Held)?;
        self.leave(job)?;
        self.schedule(job, self.state.get(&job.record.due_at))
    }

    #[inline(always)]
    fn end_delivery(&mut self, job: JobRef<'a>) -> Checked<()> {
        self.state.words.set(&job.record.token, 0);
        self.state.treap(TreapName::Deliveries).remove(job)
    }

    /// For a job that is in no treap of a stage.
    #[inline(always)]
    fn enter(&mut self, job: JobRef<'a>, stage: Stage, time: u64) -> Checked<()> {
        self.set_stage(job, stage);
        self.state.words.set(&job.record.time, time);
        if stage == Stage::Running && time == NEVER { Ok(()) } else { self.insert(job, stage) }
    }

    #[inline(never)]
    fn insert(&mut self, job: JobRef<'a>, stage: Stage) -> Checked<()> {
        self.treap_to_enter(job, stage)?.insert(job)
    }

    #[inline(always)]
    fn leave(&mut self, job: JobRef<'a>) -> Checked<()> {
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
    fn treap_to_enter(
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

    fn reset(&self, TreapRoot { top, ends: [first, last], count }: &TreapRoot) {
        [top, first, last, count].into_iter().for_each(|word| self.state.words.set(word, 0));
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

    #[inline(always)]
    fn count_run_time(&self, job: JobRef<'a>) {
        self.count(Total::RunMicros, self.micros_since(self.state.get(&job.record.started_at)));
    }

    fn count_cancelled(&self, change: i32) {
        self.state.words.add(&self.state.root.cancelled, change);
    }

    #[inline]
    fn micros_since(&self, time: u64) -> u64 {
        self.state.now.0.saturating_sub(time).saturating_add(500) / 1000
    }
}
