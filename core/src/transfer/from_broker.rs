//! Emptying a broker's queue, which cannot be listed or paused: the move takes each job as a worker does.

use std::rc::Rc;
use std::time::Duration;

use super::target::Target;
use super::{Move, PAGE, PROBE, memory_of, options, same_queue};
use crate::broker::BrokerQueue;
use crate::capability::Capability;
use crate::queue::{
    Answer, Backoff, DEFAULT_KEEP, DEFAULT_MAX_ATTEMPTS, Delivery, JobId, JobState, JobStatus,
    NewJob, Priority, Queue, QueueOptions, TakeResult,
};
use crate::runtime::host::host;
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

struct Source<'a> {
    queue: Queue,
    broker: Rc<dyn BrokerQueue>,
    knows_ids: bool,
    target: &'a Target<'a>,
}

pub fn drain(of: &Move, target: &Target) -> Result<u64> {
    let options = QueueOptions { max_attempts: Some(DEFAULT_MAX_ATTEMPTS), ..options(of.name) };
    let source = Source {
        queue: of.from.queue(options.clone())?,
        broker: of.from.broker_queue(&options)?.expect("a queue with no listing is a broker's"),
        knows_ids: of.from.capabilities().has(Capability::JobLookup),
        target,
    };
    source.refuse_same()?;
    let (mut moved, mut left) = (0, 0);
    let round = |_| {
        moved += source.move_ready()? + source.move_failed()?;
        let counts = source.queue.counts()?;
        left = counts.ready + counts.delayed + counts.running + counts.failed;
        Ok((left == 0).then_some(()))
    };
    match wait::until(Deadline::after(of.timeout), round, wait::backing_off())? {
        Some(()) => Ok(moved),
        None => Err(Error::new(
            ErrorKind::Timeout,
            format!(
                "Timed out with {moved} jobs moved and {left} left, which are delayed or running. A \
                 broker gives a job only once it is due: run this again then"
            ),
        )),
    }
}

/// A job of which nothing more is known.
fn plain<'a>(id: &'a JobId, payload: &'a [u8], backoff: &'a Backoff) -> NewJob<'a> {
    NewJob {
        id,
        payload,
        delay: Duration::ZERO,
        priority: Priority::default(),
        group: None,
        max_attempts: Some(DEFAULT_MAX_ATTEMPTS),
        keep: Some(DEFAULT_KEEP),
        backoff,
    }
}

impl Source<'_> {
    /// Two DSNs may name one broker, and the move would never end. Or they may share a `status=`, where
    /// each job would be known, and be dropped.
    fn refuse_same(&self) -> Result<()> {
        let (probe, target) = (JobId::new(PROBE)?, &self.target.queue);
        if memory_of(&self.queue) == memory_of(target) {
            return Err(same_queue());
        }
        // A run that was killed may have left it.
        self.broker.discard_failed(&probe)?;
        if self.target.broker.is_none() {
            return Ok(());
        }
        self.broker.push_failed(&plain(&probe, b"", &Backoff::default()), b"")?;
        let shares_status = self.target.knows_ids() && target.status(&probe)?.is_some();
        let mut is_same = false;
        target.failed(usize::MAX, &mut |job| {
            is_same |= job.id.as_bytes().starts_with(PROBE);
            Ok(())
        })?;
        self.broker.discard_failed(&probe)?;
        match () {
            () if is_same => Err(same_queue()),
            () if shares_status => Err(Error::invalid("to", "must have a status= of its own")),
            () => Ok(()),
        }
    }

    fn move_ready(&self) -> Result<u64> {
        let mut moved = 0;
        while let TakeResult::Job(mut delivery) = self.broker.clone().take(None)? {
            self.copy_delivered(&delivery).inspect_err(|_| {
                // Where this fails too, dropping the lease returns the job.
                let _ = delivery.lease.answer(Answer::Release { delay: Duration::ZERO });
            })?;
            moved += u64::from(delivery.lease.answer(Answer::Done { result: b"" })?);
            // The id's record may be that of another job, which is still to move.
            let is_done = |status: JobStatus| status.state == JobState::Done;
            if self.knows_ids && self.queue.status(&delivery.id)?.is_some_and(is_done) {
                self.queue.forget(&delivery.id)?;
            }
            host().run_interrupts()?;
        }
        Ok(moved)
    }

    fn copy_delivered(&self, delivery: &Delivery) -> Result<()> {
        let mut job = plain(&delivery.id, &delivery.payload, &delivery.backoff);
        if let Some(terms) = delivery.lease.terms() {
            let left = |most: u32| most.saturating_sub(delivery.attempts.saturating_sub(1)).max(1);
            (job.priority, job.max_attempts) = (terms.priority, terms.max_attempts.map(left));
        }
        self.copy(&job, None)
    }

    fn move_failed(&self) -> Result<u64> {
        let mut moved = 0;
        loop {
            let (mut page, earlier) = (Vec::new(), moved);
            self.broker.failed(PAGE, &mut |job| {
                page.push(job);
                Ok(())
            })?;
            for job in page {
                let error = job.error.unwrap_or_default();
                self.copy(&plain(&job.id, &job.payload, &Backoff::default()), Some(&error))?;
                moved += u64::from(self.broker.discard_failed(&job.id)?);
            }
            if moved == earlier {
                return Ok(moved);
            }
            host().run_interrupts()?;
        }
    }

    /// Two messages with one id are two jobs, unless `status=` has seen to it that there is only one.
    fn copy(&self, job: &NewJob, error: Option<&[u8]>) -> Result<()> {
        if !self.target.add(job, error)? && !self.broker.has_unique_id(job.id)? {
            self.target.add(&NewJob { id: &JobId::random(), ..*job }, error)?;
        }
        Ok(())
    }
}
