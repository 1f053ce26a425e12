//! Moving a queue's jobs to another back end.
//!
//! Each job is pushed there under its id, and only then forgotten here. After a kill, the next run
//! finds the id known and goes on.

use std::time::Duration;

use super::Backend;
use crate::capability::Capability;
use crate::error::Defect;
use crate::name::Name;
use crate::os::clock::wall_micros;
use crate::queue::{
    Backoff, JobCounts, JobId, JobState, ListedJob, NewJob, Placement, Queue, QueueOptions,
    QueueSpec,
};
use crate::runtime::host::host;
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

const PAGE: usize = 64;
/// Keeps a job from running that is about to be failed or forgotten.
const NOT_YET: Duration = Duration::from_secs(50 * 365 * 86_400);
const PROBE: &[u8] = b"rsipc-move-probe";

impl Backend {
    /// Waits up to `timeout` for the jobs that are running. Gives how many jobs moved.
    pub fn move_queue(&self, name: &Name, to: &Self, timeout: Option<Duration>) -> Result<u64> {
        // `shm://` and `local://` of one namespace cannot both have the name.
        let staged = format!("rsipc-move-{}", hex::encode(&name.digest()[..8]));
        let staged = Name::new(staged.as_bytes())?;
        let staging = to.plain_queue(&staged)?;
        let is_name_shared = memory_of(&self.plain_queue(&staged)?) == memory_of(&staging);
        let has_name = |error: &Error| is_name_shared && error.defect() == Some(Defect::Elsewhere);
        let mut moved = 0;
        match (self.counted_queue(name), to.counted_queue(name)) {
            (Ok((source, counts)), Ok(_)) if counts == JobCounts::default() => {
                source.set_paused(false)?
            }
            (Ok((source, _)), Ok((target, _))) => moved += drain(&source, &target, timeout)?,
            (Ok((source, _)), Err(error)) if has_name(&error) => {
                drain(&source, &staging, timeout)?;
                source.destroy()?;
            }
            // An earlier run got that far.
            (Err(error), Ok(_)) if has_name(&error) => {}
            (Err(error), _) | (_, Err(error)) => return Err(error),
        }
        if to.capabilities().has(Capability::JobListing) {
            if staging.counts()? != JobCounts::default() {
                moved += drain(&staging, &to.plain_queue(name)?, timeout)?;
            }
            staging.destroy()?;
        }
        Ok(moved)
    }

    fn plain_queue(&self, name: &Name) -> Result<Queue> {
        let spec = QueueSpec { name: name.clone(), size: None };
        self.queue(QueueOptions {
            address: spec,
            max_attempts: None,
            keep: None,
            backoff: Backoff::default(),
        })
    }

    fn counted_queue(&self, name: &Name) -> Result<(Queue, JobCounts)> {
        let queue = self.plain_queue(name)?;
        queue.counts().map(|counts| (queue, counts))
    }
}

/// The namespace, without the data folder that `local://` adds to that of `shm://`.
fn memory_of(queue: &Queue) -> Option<&str> {
    queue.raw().namespace().split('\0').next()
}

/// The source is paused meanwhile, so that no job runs in both places, nor before its group's head.
fn drain(source: &Queue, target: &Queue, timeout: Option<Duration>) -> Result<u64> {
    let was_paused = source.stats()?.is_paused;
    source.set_paused(true)?;
    let moved = refuse_same(source, target)
        .and_then(|()| await_workers(source, timeout))
        .and_then(|()| move_all(source, target));
    let resumed = source.set_paused(was_paused && moved.is_err());
    moved.and_then(|moved| resumed.map(|()| moved))
}

/// Two DSNs may name one server. Each job would then be known there, and be forgotten.
fn refuse_same(source: &Queue, target: &Queue) -> Result<()> {
    let probe = JobId::new(PROBE)?;
    source.forget(&probe)?;
    if !target.stats()?.is_paused {
        return Ok(());
    }
    source.push(&probe, b"", &Placement::after(NOT_YET))?;
    let is_same = target.status(&probe)?.is_some();
    source.forget(&probe)?;
    if is_same {
        Err(Error::invalid("to", "must be another back end than the queue's"))
    } else {
        Ok(())
    }
}

fn await_workers(source: &Queue, timeout: Option<Duration>) -> Result<()> {
    let is_idle = |_| Ok((source.counts()?.running == 0).then_some(()));
    wait::until(Deadline::after(timeout), is_idle, wait::backing_off())?.ok_or_else(|| {
        let message = "Timed out waiting for jobs that are running. Nothing was moved";
        Error::new(ErrorKind::Timeout, message)
    })
}

fn move_all(source: &Queue, target: &Queue) -> Result<u64> {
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

fn copy(job: &ListedJob, target: &Queue) -> Result<()> {
    let has_failed = job.status.state == JobState::Failed;
    let delay = match job.due_at.filter(|_| job.status.state == JobState::Delayed) {
        _ if has_failed => NOT_YET,
        Some(due_at) => Duration::from_secs_f64((due_at - wall_micros() as f64 / 1e6).max(0.0)),
        None => Duration::ZERO,
    };
    let attempts_made = if has_failed { 0 } else { job.status.attempts };
    let is_new = target.raw().push(&NewJob {
        id: &job.id,
        payload: job.payload.as_deref().unwrap_or_default(),
        delay,
        priority: job.priority,
        group: job.group.as_ref(),
        max_attempts: job.max_attempts.map(|most| most.saturating_sub(attempts_made).max(1)),
        keep: job.keep,
        backoff: &job.backoff,
    })?;
    if has_failed && (is_new || is_left_waiting(&job.id, target)?) {
        target.cancel_with(&job.id, job.status.error.as_deref().unwrap_or_default())?;
    }
    Ok(())
}

/// Whether a run that was killed pushed this job and did not fail it. A job of the target's own with the
/// same id is due sooner, and must not be cancelled.
fn is_left_waiting(id: &JobId, target: &Queue) -> Result<bool> {
    if target.status(id)?.is_none_or(|it| it.state != JobState::Delayed || it.attempts > 0) {
        return Ok(false);
    }
    let far_ahead = wall_micros() as f64 / 1e6 + NOT_YET.as_secs_f64() / 2.0;
    let mut is_left = false;
    target.jobs(JobState::Delayed, None, usize::MAX, &mut |job| {
        is_left |= job.id == *id && job.due_at.is_some_and(|due_at| due_at > far_ahead);
        Ok(())
    })?;
    Ok(is_left)
}
