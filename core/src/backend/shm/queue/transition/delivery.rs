//! A delivery, from the take to the answer.

use super::{DeliveryTerms, EXPIRED_PER_JOB, Transition};
use crate::backend::shm::queue::layout::{Stage, StateWord, Total, TreapName};
use crate::backend::shm::queue::record::JobRef;
use crate::backend::shm::queue::text::NewText;
use crate::backend::shm::storage::Checked;
use crate::queue::{Answer, retry};

impl<'a> Transition<'a, '_> {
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

    pub(super) fn fail(
        &mut self,
        job: JobRef<'a>,
        stage: Stage,
        error: NewText<'a>,
    ) -> Checked<()> {
        self.replace_text(&job.record.error, error)?;
        self.count(Total::Failures, 1);
        self.notify_end(job)?;
        self.enter(job, stage, self.state.now.0)
    }

    #[inline(always)]
    pub(super) fn end_delivery(&mut self, job: JobRef<'a>) -> Checked<()> {
        self.state.words.set(&job.record.token, 0);
        self.state.treap(TreapName::Deliveries).remove(job)
    }

    #[inline(always)]
    pub(super) fn count_run_time(&self, job: JobRef<'a>) {
        self.count(Total::RunMicros, self.micros_since(self.state.get(&job.record.started_at)));
    }

    #[inline]
    fn micros_since(&self, time: u64) -> u64 {
        self.state.now.0.saturating_sub(time).saturating_add(500) / 1000
    }
}
