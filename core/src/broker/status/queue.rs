//! A broker's queue with a table beside it: pushing, looking up and waiting.

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use super::message_id::Key;
use super::presence::Presences;
use super::record::{Job, Tag, Terms, time_in};
use super::store::Store;
use crate::broker::BrokerQueue;
use crate::queue::{
    DeadLetters, JobCounts, JobId, JobLookup, JobState, JobStatus, NewJob, QueueAdmin,
    QueueExtensions, QueueWatch, RawQueue, TakeResult, WORKER_DIED, WORKER_STALLED,
};
use crate::runtime::wait;
use crate::{Error, ErrorKind, Result};

pub struct StatusQueue {
    pub inner: Rc<dyn BrokerQueue>,
    pub store: Store,
    pub presences: Presences,
    pub namespace: String,
    pub longest_id: usize,
    /// These two are for the messages that the table does not know.
    pub max_attempts: Option<u32>,
    pub keep: Option<Duration>,
}

impl StatusQueue {
    pub fn key(&self, id: &JobId) -> Key {
        Key::of(id, self.longest_id)
    }

    /// With an `error`, the job has failed already.
    pub fn publish(&self, job: &NewJob, error: Option<&[u8]>) -> Result<bool> {
        let (key, due) = (self.key(job.id), time_in(job.delay));
        let terms = Terms { max_attempts: job.max_attempts, keep: job.keep };
        let drawn = self.store.update(key.as_bytes(), |record| {
            record.id = key.is_hash().then(|| job.id.clone());
            record.job.is_none().then(|| record.draw(terms, due))
        });
        let Some(serial) = drawn.map_err(|error| with_outcome(error, false))? else {
            return Ok(false);
        };
        let message = NewJob { id: &key.message_id(serial), max_attempts: None, ..*job };
        let published = match error {
            Some(error) => self.inner.push_failed(&message, error),
            None => self.inner.push(&message).map(drop),
        };
        published.inspect_err(|error| {
            if !error.may_have_run() {
                // Left pending, it only takes room for a while.
                let _ = self.store.update(key.as_bytes(), |record| record.withdraw(serial));
            }
        })?;
        let admitted = self.store.update(key.as_bytes(), |record| {
            if !record.is_pending(serial) {
                return !record.has_passed_over(serial);
            }
            let entry = record.admit(Job::new(Tag::Serial(serial), terms));
            entry.time = if job.delay.is_zero() { 0 } else { due };
            if let Some(error) = error {
                (entry.state, entry.may_be_requeued) = (JobState::Failed, true);
                entry.set_error(error, b"");
            }
            true
        });
        admitted.map_err(|error| error.with_kind(ErrorKind::Backend { may_have_run: true }))
    }

    /// The job as it stands: one that has lost its worker is back in the broker's queue.
    fn current(&self, key: &Key) -> Result<Option<Job>> {
        let mut found = self.store.read(key.as_bytes())?.job;
        while let Some(job) = found.as_ref().filter(|job| job.state == JobState::Running) {
            let has_stalled = job.is_past_its_time();
            if !has_stalled && self.presences.has_worker(job.delivery)? {
                break;
            }
            // The worker may have answered since that read.
            let earlier = std::mem::replace(&mut found, self.store.read(key.as_bytes())?.job);
            if let Some(job) = found.as_mut().filter(|job| Some(&**job) == earlier.as_ref()) {
                job.set_error(loss_of(job), b"");
                (job.state, job.time) = (JobState::Ready, 0);
            }
        }
        Ok(found)
    }
}

/// Why a job that the table has as running is no longer.
pub fn loss_of(job: &Job) -> &'static [u8] {
    if job.is_past_its_time() { WORKER_STALLED } else { WORKER_DIED }.as_bytes()
}

/// `mayHaveRun()` speaks of the job, and not of its record.
fn with_outcome(error: Error, may_have_run: bool) -> Error {
    match error.kind() {
        ErrorKind::Backend { .. } => error.with_kind(ErrorKind::Backend { may_have_run }),
        _ => error,
    }
}

impl RawQueue for StatusQueue {
    fn namespace(&self) -> &str {
        &self.namespace
    }

    fn push(&self, job: &NewJob) -> Result<bool> {
        self.publish(job, None)
    }

    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        self.take_with(ttl, || self.inner.clone().take(ttl))
    }

    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>> {
        let inner = |queue: &Rc<dyn RawQueue>| own(queue.clone()).inner.clone() as Rc<dyn RawQueue>;
        let others = Vec::from_iter(others.iter().map(inner));
        Ok(Box::new(JobWatch(self.inner.clone().watch_for_jobs(&others)?)))
    }
}

fn own(queue: Rc<dyn RawQueue>) -> Rc<StatusQueue> {
    (queue as Rc<dyn Any>).downcast().expect("queues of one namespace are of one type")
}

impl QueueAdmin for StatusQueue {
    fn counts(&self) -> Result<JobCounts> {
        self.inner.counts()
    }

    /// A message without a record does no harm, but a record without a message keeps its id known. So
    /// the table goes first, in case of a kill, and again for the pushes that came between.
    fn clear(&self) -> Result<u64> {
        self.store.clear()?;
        let removed = self.inner.clear().and_then(|removed| self.store.clear().map(|()| removed));
        removed.map_err(Error::after_a_change)
    }

    fn destroy(&self) -> Result<()> {
        self.store.clear()?;
        self.inner.destroy().and_then(|()| self.store.destroy()).map_err(Error::after_a_change)
    }
}

impl QueueExtensions for StatusQueue {
    fn job_lookup(self: Rc<Self>) -> Option<Rc<dyn JobLookup>> {
        Some(self)
    }

    fn dead_letters(self: Rc<Self>) -> Option<Rc<dyn DeadLetters>> {
        Some(self)
    }
}

impl JobLookup for StatusQueue {
    fn status(&self, id: &JobId) -> Result<Option<JobStatus>> {
        Ok(self.current(&self.key(id))?.map(|job| JobStatus {
            state: match job.state {
                JobState::Ready if job.time != 0 && !job.is_past_its_time() => JobState::Delayed,
                state => state,
            },
            attempts: job.attempts.made,
            progress: job.progress,
            message: job.message,
            result: job.result,
            error: job.error,
            trace: job.trace,
        }))
    }

    fn watch_for_end(self: Rc<Self>, _: &JobId) -> Result<Box<dyn QueueWatch>> {
        Ok(Box::new(Polling(wait::backing_off())))
    }

    fn forget(&self, id: &JobId) -> Result<bool> {
        let key = self.key(id);
        loop {
            let Some(seen) = self.current(&key)? else { return Ok(false) };
            let is_gone = match (seen.state, seen.tag) {
                (JobState::Done, _) => true,
                (JobState::Failed, tag) => self.inner.discard_failed(&message_id(&key, id, tag))?,
                // Nothing would tell another program's message from its next one with that id.
                (JobState::Running, _) | (_, Tag::Foreign(_)) => return Ok(false),
                _ => false,
            };
            let was_unchanged = self.store.update(key.as_bytes(), |record| {
                let job = record.job_with(seen.tag).filter(|job| job.delivery == seen.delivery);
                match job {
                    None => return false,
                    Some(job) if is_gone || job.state == JobState::Done => record.job = None,
                    Some(_) => record.abandon_job(),
                }
                true
            });
            if was_unchanged
                .map_err(|error| if is_gone { error.after_a_change() } else { error })?
            {
                return Ok(true);
            }
        }
    }
}

pub fn message_id(key: &Key, id: &JobId, tag: Tag) -> JobId {
    match tag {
        Tag::Serial(serial) => key.message_id(serial),
        Tag::Foreign(_) => id.clone(),
    }
}

struct JobWatch(Box<dyn QueueWatch>);

impl QueueWatch for JobWatch {
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        self.0.sleep(at_most)
    }

    fn take(&mut self, queue: Rc<dyn RawQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
        let queue = own(queue);
        queue.take_with(ttl, || self.0.take(queue.inner.clone(), ttl))
    }
}

/// A table announces no change.
struct Polling<F>(F);

impl<F: FnMut(Duration) -> Result<()>> QueueWatch for Polling<F> {
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        self.0(at_most)
    }
}
