//! A worker's answers and progress.
//!
//! An answer goes to the table first, and then to the broker. After a kill between the two the broker
//! delivers the message again, and that take finishes what the record says.

use std::rc::Rc;
use std::time::Duration;

use super::message_id::Key;
use super::presence::Presence;
use super::queue::StatusQueue;
use super::record::{Job, Record, Tag, time_in};
use crate::broker::{Attempts, Verdict};
use crate::queue::{Answer, JobLease, JobState, JobTerms, ProgressReport, WORKER_STALLED};
use crate::runtime::wait::Deadline;
use crate::{ErrorKind, Result};

pub const ACKNOWLEDGE: Answer = Answer::Done { result: b"" };

pub struct StatusLease {
    pub queue: Rc<StatusQueue>,
    pub inner: Box<dyn JobLease>,
    pub key: Key,
    pub tag: Tag,
    /// As they were at the take.
    pub attempts: Attempts,
    pub presence: Presence,
    pub ttl: Option<Duration>,
    pub stalls_at: Deadline,
    /// Whether the table has taken an answer, which the broker may not have.
    pub has_answered: bool,
}

/// Whose job it is, by its record.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    Mine,
    /// Mine, and the record says that it is done or has failed, whatever the broker makes of it.
    Ended(JobState),
    /// It was forgotten, or another delivery has it, with a message of its own.
    Superseded,
    Unrecorded,
}

impl StatusLease {
    /// Applies `change` if the job is still this delivery's.
    fn apply(&self, record: &mut Record, change: impl Fn(&mut Job)) -> Claim {
        let was_drawn = record.has_drawn(self.tag);
        match record.job_with(self.tag) {
            Some(job) if job.delivery == self.presence.delivery => {
                if job.state != JobState::Done {
                    change(job);
                }
                match job.state {
                    JobState::Done if job.is_past_its_time() => Claim::Mine,
                    JobState::Done | JobState::Failed => Claim::Ended(job.state),
                    _ => Claim::Mine,
                }
            }
            Some(_) if matches!(self.tag, Tag::Serial(_)) => Claim::Superseded,
            None if was_drawn => Claim::Superseded,
            _ => Claim::Unrecorded,
        }
    }

    fn record(&self, answer: Answer) -> Result<Claim> {
        let (store, key) = (&self.queue.store, self.key.as_bytes());
        let whole = |job: &mut Job| {
            job.attempts = self.attempts;
            job.conclude(answer);
        };
        let without_texts = |job: &mut Job| {
            whole(job);
            job.result.take_if(|result| !result.is_empty());
            (job.message, job.error, job.trace) = (None, None, None);
        };
        store.update(key, |record| self.apply(record, whole)).or_else(|error| match error.kind() {
            ErrorKind::Full | ErrorKind::Invalid(_) => {
                store.update_even_if_full(key, |record| self.apply(record, without_texts))
            }
            _ => Err(error),
        })
    }
}

impl JobLease for StatusLease {
    fn answer(&mut self, answer: Answer) -> Result<bool> {
        if !self.has_answered && self.stalls_at.has_passed() {
            let stalled = Answer::Lost { reason: WORKER_STALLED.as_bytes() };
            return self.inner.answer(stalled).map(|_| false);
        }
        let claim = self.record(answer)?;
        if claim == Claim::Superseded {
            return Ok(self.inner.answer(ACKNOWLEDGE)? && self.has_answered);
        }
        self.has_answered = true;
        let to_broker = match (claim, { self.attempts }.after(answer)) {
            (_, Verdict::Done { .. }) => answer,
            (Claim::Ended(JobState::Done), _) => ACKNOWLEDGE,
            (_, Verdict::Fail { error }) => Answer::Fail { reason: error },
            (_, Verdict::Return { .. }) => answer,
        };
        let was_taken = self.inner.answer(to_broker)?;
        if was_taken && claim == Claim::Ended(JobState::Failed) {
            self.queue.note_dead_letter(&self.key, self.presence.delivery);
        }
        Ok(was_taken || matches!(claim, Claim::Ended(_)))
    }

    fn has_lapsed(&self) -> bool {
        self.inner.has_lapsed()
    }

    fn loss_reason(&self) -> Option<String> {
        self.inner.loss_reason()
    }

    fn terms(&self) -> Option<JobTerms> {
        let priority = self.inner.terms().map(|terms| terms.priority).unwrap_or_default();
        Some(JobTerms { priority, max_attempts: self.attempts.most })
    }
}

impl ProgressReport for StatusLease {
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool> {
        if self.stalls_at.has_passed() {
            return Ok(false);
        }
        let (restarted, ttl_ends) = (Deadline::after(self.ttl), self.ttl.map_or(0, time_in));
        if let Some(report) = self.inner.progress_report()
            && !report.progress(fraction, message)?
        {
            return Ok(false);
        }
        self.stalls_at = restarted;
        let report = |job: &mut Job| {
            if job.state == JobState::Running {
                (job.progress, job.message) = (fraction, message.map(Vec::from));
                job.time = ttl_ends;
            }
        };
        match self.queue.store.update(self.key.as_bytes(), |record| self.apply(record, report)) {
            Err(error) if error.kind() == ErrorKind::Full => Ok(true),
            claim => Ok(claim? != Claim::Superseded),
        }
    }
}
