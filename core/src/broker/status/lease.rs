//! A delivery, from the broker's message to the worker's answer.
//!
//! An answer goes to the table first, and then to the broker. After a kill between the two the broker
//! delivers the message again, and that take finishes what the record says.

use std::rc::Rc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::message_id::Key;
use super::presence::Presence;
use super::queue::{StatusQueue, loss_of};
use super::record::{Job, Record, Tag, Terms, time_in};
use crate::broker::{Attempts, Verdict};
use crate::queue::{
    Answer, Delivery, JobId, JobLease, JobState, JobTerms, ProgressReport, TakeResult,
    WORKER_STALLED,
};
use crate::runtime::wait::Deadline;
use crate::{ErrorKind, Result};

/// Bounds one take.
const MOST_DROPPED: usize = 100;
const ACKNOWLEDGE: Answer = Answer::Done { result: b"" };

/// What becomes of a message that the broker has delivered.
enum Admission {
    Run(JobId, Attempts),
    Drop,
    Fail(Vec<u8>),
}

impl StatusQueue {
    pub fn take_with(
        self: &Rc<Self>,
        ttl: Option<Duration>,
        mut take: impl FnMut() -> Result<TakeResult>,
    ) -> Result<TakeResult> {
        for _ in 0..MOST_DROPPED {
            match take()? {
                TakeResult::Job(message) => {
                    if let Some(delivery) = self.receive(message, ttl)? {
                        return Ok(TakeResult::Job(delivery));
                    }
                }
                nothing => return Ok(nothing),
            }
        }
        Ok(TakeResult::Nothing { retry_in: Some(Duration::ZERO) })
    }

    fn receive(
        self: &Rc<Self>,
        mut message: Delivery,
        ttl: Option<Duration>,
    ) -> Result<Option<Delivery>> {
        let (key, tag) = match Key::of_message(&message.id, self.longest_id) {
            Some((key, serial)) => (key, Tag::Serial(serial)),
            None => (self.key(&message.id), Tag::Foreign(xxh3_64(&message.payload) as u32)),
        };
        let (presence, admission) = self.admit(&key, tag, &message, ttl).inspect_err(|_| {
            // Where this fails too, dropping the lease returns the message.
            let _ = message.lease.answer(Answer::Release { delay: Duration::ZERO });
        })?;
        let (id, attempts) = match admission {
            Admission::Run(id, attempts) => (id, attempts),
            Admission::Drop => return message.lease.answer(ACKNOWLEDGE).map(|_| None),
            Admission::Fail(reason) => {
                if message.lease.answer(Answer::Fail { reason: &reason })? {
                    self.note_dead_letter(&key, presence.delivery);
                }
                return Ok(None);
            }
        };
        let lease = Box::new(StatusLease {
            queue: self.clone(),
            inner: message.lease,
            key,
            tag,
            attempts,
            presence,
            ttl,
            stalls_at: Deadline::after(ttl),
            has_answered: false,
        });
        Ok(Some(Delivery { id, attempts: attempts.made, lease, ..message }))
    }

    fn admit(
        &self,
        key: &Key,
        tag: Tag,
        message: &Delivery,
        ttl: Option<Duration>,
    ) -> Result<(Presence, Admission)> {
        let presence = self.presences.begin()?;
        let own_limit = message.lease.terms().and_then(|terms| terms.max_attempts);
        let terms = Terms { max_attempts: own_limit.or(self.max_attempts), keep: self.keep };
        let mut unknown = Job::new(tag, terms);
        unknown.attempts.made = message.attempts.saturating_sub(1);
        let has_twin = self.is_twin_running(key, tag)?;
        let admission = self.store.update(key.as_bytes(), |record| {
            let id = match tag {
                Tag::Serial(_) => record.id.clone().unwrap_or_else(|| key.id()),
                Tag::Foreign(_) => message.id.clone(),
            };
            let mut unrecorded = unknown.clone();
            let job = match record_of(record, &unknown) {
                Found::Job(job) if !has_twin => job,
                Found::Job(_) | Found::Another => &mut unrecorded,
                Found::Stray => return Admission::Drop,
            };
            match start(job, presence.delivery, ttl) {
                Ok(()) => Admission::Run(id, job.attempts),
                Err(reason) => Admission::Fail(reason),
            }
        })?;
        Ok((presence, admission))
    }

    /// Other programs may publish the same message twice, and mean two jobs.
    fn is_twin_running(&self, key: &Key, tag: Tag) -> Result<bool> {
        let Tag::Foreign(_) = tag else { return Ok(false) };
        match self.store.read(key.as_bytes())?.job_with(tag) {
            Some(job) if job.state == JobState::Running && !job.is_past_its_time() => {
                self.presences.has_worker(job.delivery)
            }
            _ => Ok(false),
        }
    }

    /// So that the job runs if a tool of the broker's moves it back. `requeue` does not need this.
    fn note_dead_letter(&self, key: &Key, delivery: u64) {
        let _ = self.store.update(key.as_bytes(), |record| {
            if let Some(job) = record.job.as_mut().filter(|job| job.delivery == delivery) {
                job.may_be_requeued = true;
            }
        });
    }
}

enum Found<'a> {
    Job(&'a mut Job),
    /// Also a copy of a job that is done.
    Stray,
    /// The id is another job's, so this one runs without a record.
    Another,
}

/// `unknown` is the job that the message is if the record has never heard of it.
fn record_of<'a>(record: &'a mut Record, unknown: &Job) -> Found<'a> {
    let tag = unknown.tag;
    let present = record.job.as_ref().map(|job| (job.tag == tag, job.state == JobState::Done));
    match (tag, present) {
        (Tag::Serial(_), Some((true, true))) => Found::Stray,
        (_, Some((true, false))) => Found::Job(record.job.as_mut().expect("it is present")),
        (Tag::Serial(serial), _) if record.is_pending(serial) => {
            Found::Job(record.admit(Job::new(tag, record.terms)))
        }
        _ if record.has_drawn(tag) => {
            record.note_dropped_stray();
            Found::Stray
        }
        (_, None | Some((_, true))) => Found::Job(record.admit(unknown.clone())),
        (_, Some((false, false))) => Found::Another,
    }
}

/// Gives the error of a job that must not run again.
fn start(job: &mut Job, delivery: u64, ttl: Option<Duration>) -> std::result::Result<(), Vec<u8>> {
    match job.state {
        JobState::Running => conclude(job, Answer::Lost { reason: loss_of(job) }),
        JobState::Failed if job.may_be_requeued => *job = job.afresh(),
        _ => {}
    }
    job.delivery = delivery;
    if job.state == JobState::Failed {
        return Err(job.error.clone().unwrap_or_default());
    }
    job.attempts.made = job.attempts.made.saturating_add(1);
    (job.state, job.time) = (JobState::Running, ttl.map_or(0, time_in));
    (job.progress, job.message) = (0.0, None);
    Ok(())
}

fn conclude(job: &mut Job, answer: Answer) {
    match answer {
        Answer::Retry { error, trace, .. } => job.set_error(error, trace),
        Answer::Fail { reason } | Answer::Lost { reason } => job.set_error(reason, b""),
        Answer::Done { .. } => (job.error, job.trace) = (None, None),
        Answer::Release { .. } => {}
    }
    (job.state, job.time) = match job.attempts.after(answer) {
        Verdict::Done { result } => {
            (job.progress, job.result) = (1.0, Some(result.to_vec()));
            (JobState::Done, job.keep.map_or(0, time_in))
        }
        Verdict::Return { delay } if delay.is_zero() => (JobState::Ready, 0),
        Verdict::Return { delay } => (JobState::Ready, time_in(delay)),
        Verdict::Fail { .. } => (JobState::Failed, 0),
    };
}

struct StatusLease {
    queue: Rc<StatusQueue>,
    inner: Box<dyn JobLease>,
    key: Key,
    tag: Tag,
    /// As they were at the take.
    attempts: Attempts,
    presence: Presence,
    ttl: Option<Duration>,
    stalls_at: Deadline,
    /// Whether the table has taken an answer, which the broker may not have.
    has_answered: bool,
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
    fn write(&self, change: impl Fn(&mut Job)) -> Result<Claim> {
        self.queue.store.update(self.key.as_bytes(), |record| {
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
        })
    }

    fn record(&self, answer: Answer) -> Result<Claim> {
        let write = |keeps_texts: bool| {
            self.write(|job| {
                job.attempts = self.attempts;
                conclude(job, answer);
                if !keeps_texts {
                    job.result.take_if(|result| !result.is_empty());
                    (job.message, job.error, job.trace) = (None, None, None);
                }
            })
        };
        write(true).or_else(|error| match error.kind() {
            ErrorKind::Full | ErrorKind::Invalid(_) => write(false),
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
        let restarted = Deadline::after(self.ttl);
        if let Some(report) = self.inner.progress_report()
            && !report.progress(fraction, message)?
        {
            return Ok(false);
        }
        self.stalls_at = restarted;
        let claim = self.write(|job| {
            if job.state == JobState::Running {
                (job.progress, job.message) = (fraction, message.map(Vec::from));
                job.time = self.ttl.map_or(0, time_in);
            }
        });
        match claim {
            Err(error) if error.kind() == ErrorKind::Full => Ok(true),
            claim => Ok(claim? != Claim::Superseded),
        }
    }
}
