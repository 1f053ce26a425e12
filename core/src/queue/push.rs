//! Pushing one job, or many as one.

use super::{Backoff, JobId, NewJob, Placement, Priority, Queue};
use crate::capability::Capability;
use crate::{Error, Result, value};

/// The most jobs in one batch. With [`MAX_BATCH_BYTES`] it bounds one atomic step of a back end.
pub const MAX_BATCH_JOBS: usize = 50_000;
/// The most bytes in the payloads of one batch together.
pub const MAX_BATCH_BYTES: usize = value::MAX_SIZE;

impl Queue {
    /// False when the id was known, and nothing was added.
    #[inline]
    pub fn push(&self, id: &JobId, payload: &[u8], placement: &Placement) -> Result<bool> {
        self.check_placement(placement)?;
        self.raw().push(&self.new_job(id, payload, placement))
    }

    /// As `push`, for a caller that relies on the answer.
    pub fn add(&self, id: &JobId, payload: &[u8], placement: &Placement) -> Result<bool> {
        self.info().support.require(Capability::JobLookup)?;
        self.push(id, payload, placement)
    }

    /// All or none. No id may come twice.
    pub fn push_many(&self, jobs: &[(&JobId, &[u8])], placement: &Placement) -> Result<()> {
        check_batch(jobs.len(), jobs.iter().map(|(_, payload)| payload.len()).sum())?;
        self.check_placement(placement)?;
        let batch = self.grant(Capability::Batches, self.raw().clone().batch_push())?;
        let jobs: Vec<_> =
            jobs.iter().map(|(id, payload)| self.new_job(id, payload, placement)).collect();
        if jobs.is_empty() { Ok(()) } else { batch.push_many(&jobs) }
    }

    /// Refuses a job from another back end that needs what this one lacks.
    pub(crate) fn check_job(&self, job: &NewJob) -> Result<()> {
        if *job.backoff != Backoff::default() {
            self.info().support.require(Capability::Delays)?;
        }
        let group = job.group.cloned();
        self.check_placement(&Placement { delay: job.delay, priority: job.priority, group })
    }

    #[inline]
    fn check_placement(&self, placement: &Placement) -> Result<()> {
        let support = &self.info().support;
        if placement.priority != Priority::default() {
            support.require(Capability::Priorities)?;
        }
        if !placement.delay.is_zero() {
            support.require(Capability::Delays)?;
        }
        placement.group.as_ref().map_or(Ok(()), |_| support.require(Capability::Groups))
    }

    #[inline]
    fn new_job<'a>(&'a self, id: &'a JobId, payload: &'a [u8], at: &'a Placement) -> NewJob<'a> {
        NewJob {
            id,
            payload,
            delay: at.delay,
            priority: at.priority,
            group: at.group.as_ref(),
            max_attempts: self.max_attempts,
            keep: self.keep,
            backoff: &self.backoff,
        }
    }
}

/// For a caller to ask as it encodes a batch, so that it stops at the limit.
pub fn check_batch(jobs: usize, bytes: usize) -> Result<()> {
    let limit = match () {
        () if jobs > MAX_BATCH_JOBS => format!("have at most {MAX_BATCH_JOBS} jobs, not {jobs}"),
        () if bytes > MAX_BATCH_BYTES => format!("take at most {MAX_BATCH_BYTES} bytes together"),
        () => return Ok(()),
    };
    Err(Error::invalid("payloads", format!("must {limit}: push them in several calls")))
}
