//! Emptying a queue that can list its jobs.

use std::time::Duration;

use super::target::{NOT_YET, Target};
use super::{PAGE, PROBE, same_queue};
use crate::os::clock::wall_micros;
use crate::queue::{JobId, JobState, ListedJob, NewJob, Placement, Queue};
use crate::runtime::host::host;
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

/// The source is paused meanwhile, so that no job runs in both places, nor before its group's head.
pub fn drain(source: &Queue, target: &Target, timeout: Option<Duration>) -> Result<u64> {
    let was_paused = source.stats()?.is_paused;
    source.set_paused(true)?;
    let moved = refuse_same(source, &target.queue)
        .and_then(|()| await_workers(source, timeout))
        .and_then(|()| move_all(source, target));
    let resumed = source.set_paused(was_paused && moved.is_err());
    moved.and_then(|moved| resumed.map(|()| moved))
}

/// Two DSNs may name one server. Each job would then be known there, and be forgotten.
fn refuse_same(source: &Queue, target: &Queue) -> Result<()> {
    let probe = JobId::new(PROBE)?;
    source.forget(&probe)?;
    if !target
        .raw()
        .clone()
        .statistics()
        .map_or(Ok(false), |it| it.stats().map(|it| it.is_paused))?
    {
        return Ok(());
    }
    source.push(&probe, b"", &Placement::after(NOT_YET))?;
    let is_same = target.status(&probe)?.is_some();
    source.forget(&probe)?;
    if is_same { Err(same_queue()) } else { Ok(()) }
}

fn await_workers(source: &Queue, timeout: Option<Duration>) -> Result<()> {
    let is_idle = |_| Ok((source.counts()?.running == 0).then_some(()));
    wait::until(Deadline::after(timeout), is_idle, wait::backing_off())?.ok_or_else(|| {
        let message = "Timed out waiting for jobs that are running. Nothing was moved";
        Error::new(ErrorKind::Timeout, message)
    })
}

fn move_all(source: &Queue, target: &Target) -> Result<u64> {
    let page = |state| {
        let mut jobs = Vec::new();
        let mut collect = |job| {
            jobs.push(job);
            Ok(())
        };
        source.jobs(state, None, PAGE, &mut collect).map(|()| jobs)
    };
    let mut moved = 0;
    loop {
        let mut jobs = page(JobState::Ready)?;
        if jobs.is_empty() {
            jobs = page(JobState::Delayed)?;
            // A group's head that has just fallen due is not in that page, but its followers are.
            if source.counts()?.ready > 0 {
                continue;
            }
        }
        if jobs.is_empty() {
            jobs = page(JobState::Failed)?;
        }
        let mut forgotten = 0;
        for job in &jobs {
            copy(job, target)?;
            forgotten += u64::from(source.forget(&job.id)?);
        }
        if jobs.is_empty() {
            return Ok(moved);
        }
        // A job that was cancelled stays for as long as its worker does.
        if forgotten == 0 {
            let message =
                format!("The job {} is still a worker's. Run this again later", jobs[0].id);
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        moved += forgotten;
        host().run_interrupts()?;
    }
}

fn copy(job: &ListedJob, target: &Target) -> Result<()> {
    let has_failed = job.status.state == JobState::Failed;
    let due_at = job.due_at.filter(|_| job.status.state == JobState::Delayed).unwrap_or(0.0);
    let attempts_made = if has_failed { 0 } else { job.status.attempts };
    let new = NewJob {
        id: &job.id,
        payload: job.payload.as_deref().unwrap_or_default(),
        delay: Duration::from_secs_f64((due_at - wall_micros() as f64 / 1e6).max(0.0)),
        priority: job.priority,
        group: job.group.as_ref(),
        max_attempts: job.max_attempts.map(|most| most.saturating_sub(attempts_made).max(1)),
        keep: job.keep,
        backoff: &job.backoff,
    };
    let error = has_failed.then(|| job.status.error.as_deref().unwrap_or_default());
    target.add(&new, error).map(drop)
}
