//! What becomes of a message that the broker delivers: it runs, is dropped, or fails.

use std::rc::Rc;
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::lease::{ACKNOWLEDGE, StatusLease};
use super::message_id::Key;
use super::presence::Presence;
use super::queue::{StatusQueue, loss_of};
use super::record::{Job, Record, Tag, Terms, time_in};
use crate::Result;
use crate::broker::Attempts;
use crate::queue::{Answer, Delivery, JobId, JobState, TakeResult};
use crate::runtime::wait::Deadline;

/// Bounds one take.
const MOST_DROPPED: usize = 100;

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
            // No later than the broker's own count, or the next take would blame a death.
            let ttl_ends = ttl.map_or(0, time_in);
            match take()? {
                TakeResult::Job(message) => {
                    if let Some(delivery) = self.receive(message, ttl, ttl_ends)? {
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
        ttl_ends: u64,
    ) -> Result<Option<Delivery>> {
        let (key, tag) = match Key::of_message(&message.id, self.longest_id) {
            Some((key, serial)) => (key, Tag::Serial(serial)),
            None => (self.key(&message.id), Tag::Foreign(xxh3_64(&message.payload) as u32)),
        };
        let (presence, admission) =
            self.admit(&key, tag, &message, ttl_ends).inspect_err(|_| {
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
        ttl_ends: u64,
    ) -> Result<(Presence, Admission)> {
        let presence = self.presences.begin()?;
        let own_limit = message.lease.terms().and_then(|terms| terms.max_attempts);
        let terms = Terms { max_attempts: own_limit.or(self.max_attempts), keep: self.keep };
        let mut unknown = Job::new(tag, terms);
        unknown.attempts.made = message.attempts.saturating_sub(1);
        let has_twin = self.is_twin_running(key, tag)?;
        let admission = self.store.update_even_if_full(key.as_bytes(), |record| {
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
            match start(job, presence.delivery, ttl_ends) {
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
    pub fn note_dead_letter(&self, key: &Key, delivery: u64) {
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
fn start(job: &mut Job, delivery: u64, ttl_ends: u64) -> std::result::Result<(), Vec<u8>> {
    match job.state {
        JobState::Running => job.conclude(Answer::Lost { reason: loss_of(job) }),
        JobState::Failed if job.may_be_requeued => *job = job.afresh(),
        // It runs without a record, so only the broker has counted the deaths of its workers.
        JobState::Ready if matches!(job.tag, Tag::Foreign(_)) && job.attempts.are_used_up() => {
            job.conclude(Answer::Lost { reason: loss_of(job) });
        }
        _ => {}
    }
    job.delivery = delivery;
    if job.state == JobState::Failed {
        return Err(job.error.clone().unwrap_or_default());
    }
    job.attempts.made = job.attempts.made.saturating_add(1);
    (job.state, job.time) = (JobState::Running, ttl_ends);
    (job.progress, job.message) = (0.0, None);
    Ok(())
}
