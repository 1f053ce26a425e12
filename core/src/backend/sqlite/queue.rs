//! The traits of a queue.

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

use super::failure::Outcome;
use super::handle::{Check, DiskQueue, Write};
use super::jobs::row_of;
use super::report::Cursor;
use super::rows::{JobRow, State};
use super::transaction::{Job, Transaction};
use super::watch::{DiskWatch, Interest};
use crate::backend::queue_control::{Events, Wait};
use crate::queue::{
    BatchPush, Cancellation, DeadLetters, FailedJob, JobCounts, JobId, JobListing, JobLookup,
    JobState, JobStatus, ListedJob, NewJob, Pausing, QueueAdmin, QueueStats, QueueWatch, RawQueue,
    Statistics, TakeResult, WorkerSign,
};
use crate::{Error, ErrorKind, Result};

impl RawQueue for DiskQueue {
    fn namespace(&self) -> &str {
        &self.disk.namespace
    }

    fn push(&self, job: &NewJob) -> Result<bool> {
        self.add(std::slice::from_ref(job))
    }

    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        super::lease::take(self, ttl)
    }

    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>> {
        let interest = if others.is_empty() { Interest::Job } else { Interest::JobInAny };
        DiskWatch::start(self, others, interest)
    }

    fn announce_worker(&self) -> Option<Box<dyn WorkerSign>> {
        self.disk.controls.roster().join(self.spec.name.as_bytes())
    }
}

impl DiskQueue {
    pub fn downcast(queue: Rc<dyn RawQueue>) -> Option<Rc<Self>> {
        (queue as Rc<dyn Any>).downcast().ok()
    }

    /// False when every id was known. Even then it syncs, since the first push may not have yet.
    fn add(&self, jobs: &[NewJob]) -> Result<bool> {
        let limit = self.spec.size.map_or(i64::MAX, |size| size.min(i64::MAX as u64) as i64);
        let size: i64 = jobs.iter().map(|job| row_of(job).size() + job.payload.len() as i64).sum();
        let write = Write {
            creates: true,
            checks_workers: Check::Never,
            purges_above: limit - size,
            ..Write::DURABLE
        };
        let added = self.write(Write { is_optional: true, ..write }, |transaction| {
            let mut is_any_new = false;
            for job in jobs {
                is_any_new |= transaction.push(job)?;
                if is_any_new && transaction.queue.used > limit {
                    return Err(self.refusal(size, limit).into());
                }
            }
            transaction.queue.size_limit = self.spec.size.map_or(0, |_| limit);
            Ok(is_any_new)
        });
        let are_known = |transaction: &Transaction| {
            jobs.iter().try_fold(true, |all, job| {
                Ok(all && transaction.find(job.id.as_bytes())?.is_some())
            })
        };
        match added {
            // A known id needs no room.
            Err(error)
                if error.kind() == ErrorKind::Full && self.snapshot(are_known)? == Some(true) =>
            {
                self.write(write, |_| Ok(())).map(|_| false)
            }
            added => Ok(added? == Some(true)),
        }
    }

    #[cold]
    fn refusal(&self, size: i64, limit: i64) -> Error {
        let name = &self.spec.name;
        let message = match size > limit {
            true => format!(
                "A push of {size} bytes is too large for the queue {name}, which may use {limit} \
                 bytes. Raise $size"
            ),
            false => format!(
                "The queue {name} is full: it may use {limit} bytes. Raise $size, lower $keep, run \
                 more workers, or forget failed jobs"
            ),
        };
        Error::new(ErrorKind::Full, message)
    }

    /// False when the job is unknown, or does not allow the change.
    fn change(
        &self,
        id: &JobId,
        allows: fn(&JobRow) -> bool,
        change: impl Fn(&mut Transaction, Job) -> Outcome<()>,
    ) -> Result<bool> {
        let changed = self.write(Write::DURABLE, |transaction| {
            let job = transaction.find(id.as_bytes())?.filter(|job| allows(job));
            job.map(|job| change(transaction, job)).transpose()
        })?;
        Ok(changed.flatten().is_some())
    }
}

impl QueueAdmin for DiskQueue {
    fn counts(&self) -> Result<JobCounts> {
        Ok(self.read(|transaction| transaction.counts())?.unwrap_or_default())
    }

    fn clear(&self) -> Result<u64> {
        Ok(self.write(Write::DURABLE, |transaction| transaction.clear())?.unwrap_or(0))
    }

    fn destroy(&self) -> Result<()> {
        self.disk.destroy(&self.spec.name)
    }

    fn destroy_if_empty(&self) -> Result<bool> {
        let Some(open) = self.current(false)? else { return Ok(true) };
        let is_empty = || -> Outcome<bool> {
            let counts = Transaction::begin_read(&open.database)?.map(|it| it.counts());
            Ok(counts.transpose()? == Some(JobCounts::default()))
        };
        let mut outcome = Ok(false);
        open.control.with_latch(Wait::Interruptibly, self.disk.timeout, &mut || {
            outcome = match is_empty() {
                Ok(true) => self.disk.remove(&*open.control, &self.spec.name).map(|()| true),
                other => other.map_err(|failure| failure.about(open.database.path())),
            };
        })?;
        open.control.notify(Events::ALL);
        outcome
    }
}

impl JobLookup for DiskQueue {
    fn status(&self, id: &JobId) -> Result<Option<JobStatus>> {
        let status = self.read(|it| it.find(id.as_bytes())?.map(|job| it.status(&job)).transpose());
        Ok(status?.flatten())
    }

    fn watch_for_end(self: Rc<Self>, id: &JobId) -> Result<Box<dyn QueueWatch>> {
        DiskWatch::start(self, &[], Interest::End(id.clone()))
    }

    fn forget(&self, id: &JobId) -> Result<bool> {
        self.change(id, |job| job.worker.is_none(), |transaction, job| transaction.remove(job))
    }
}

impl DeadLetters for DiskQueue {
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        let (mut left, mut after) = (limit, None);
        while left > 0 {
            let page = self.jobs(JobState::Failed, after.as_deref(), left)?;
            left = if page.is_empty() { 0 } else { left - page.len() };
            for ListedJob { id, cursor, payload, status, .. } in page {
                after = Some(cursor);
                visit(FailedJob { id, payload: payload.unwrap_or_default(), error: status.error })?;
            }
        }
        Ok(())
    }

    fn requeue(&self, id: &JobId) -> Result<bool> {
        let has_failed = |job: &JobRow| job.state == State::Failed && job.worker.is_none();
        self.change(id, has_failed, |transaction, job| transaction.requeue(job))
    }
}

impl BatchPush for DiskQueue {
    fn push_many(&self, jobs: &[NewJob]) -> Result<()> {
        self.add(jobs).map(drop)
    }
}

impl JobListing for DiskQueue {
    fn jobs(&self, state: JobState, after: Option<&[u8]>, limit: usize) -> Result<Vec<ListedJob>> {
        let after = after.map(|after| Cursor::parse(state, after)).transpose()?;
        Ok(self.read(|transaction| transaction.list(state, after, limit))?.unwrap_or_default())
    }
}

impl Cancellation for DiskQueue {
    fn cancel(&self, id: &JobId, error: &[u8]) -> Result<bool> {
        self.change(id, |job| job.state < State::Failed, |it, job| it.cancel(job, error))
    }
}

impl Pausing for DiskQueue {
    fn set_paused(&self, is_paused: bool) -> Result<()> {
        let set = |transaction: &mut Transaction| {
            transaction.queue.paused = is_paused.into();
            if !is_paused {
                transaction.events.jobs = Events::ALL.jobs;
            }
            Ok(())
        };
        self.write(Write { creates: is_paused, ..Write::DURABLE }, set).map(drop)
    }
}

impl Statistics for DiskQueue {
    fn stats(&self) -> Result<QueueStats> {
        let stats = self.read_after(Write { purges_above: 0, ..Write::PLAIN }, |it| it.stats())?;
        Ok(QueueStats { limit: self.spec.size, ..stats.unwrap_or_default() })
    }
}
