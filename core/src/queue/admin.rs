//! Looking at a queue's jobs, awaiting one, and repairing.

use std::rc::Rc;
use std::time::Duration;

use super::waiting::{Poll, Watching, wait_with};
use super::{
    CANCELLED, DeadLetters, FailedJob, JobCounts, JobId, JobLookup, JobState, JobStatus, Queue,
    QueueStats,
};
use crate::capability::Capability;
use crate::{Error, ErrorKind, Result};

impl Queue {
    pub fn counts(&self) -> Result<JobCounts> {
        self.raw().counts()
    }

    pub fn clear(&self) -> Result<u64> {
        self.grant(Capability::Clearing, Some(self.raw()))?.clear()
    }

    pub fn destroy(&self) -> Result<()> {
        self.grant(Capability::Clearing, Some(self.raw()))?.destroy()
    }

    pub fn status(&self, id: &JobId) -> Result<Option<JobStatus>> {
        self.job_lookup()?.status(id)
    }

    pub fn forget(&self, id: &JobId) -> Result<bool> {
        self.job_lookup()?.forget(id)
    }

    pub fn failed(
        &self,
        limit: usize,
        visit: &mut dyn FnMut(FailedJob) -> Result<()>,
    ) -> Result<()> {
        self.dead_letters()?.failed(limit, visit)
    }

    pub fn requeue(&self, id: &JobId) -> Result<bool> {
        self.dead_letters()?.requeue(id)
    }

    pub fn cancel(&self, id: &JobId) -> Result<bool> {
        self.cancel_with(id, CANCELLED.as_bytes())
    }

    pub(crate) fn cancel_with(&self, id: &JobId, error: &[u8]) -> Result<bool> {
        self.grant(Capability::Cancellation, self.raw().clone().cancellation())?.cancel(id, error)
    }

    pub fn set_paused(&self, is_paused: bool) -> Result<()> {
        self.grant(Capability::Pausing, self.raw().clone().pausing())?.set_paused(is_paused)
    }

    pub fn stats(&self) -> Result<QueueStats> {
        self.grant(Capability::QueueStats, self.raw().clone().statistics())?.stats()
    }

    /// Waits for the job to be done, and gives its result.
    pub fn await_result(&self, id: &JobId, timeout: Option<Duration>) -> Result<Vec<u8>> {
        let lookup = self.job_lookup()?;
        let job = || format!("job {id} in the queue {}", self.info().name);
        let mut state = JobState::Ready;
        let attempt = |_: Watching| {
            let Some(status) = lookup.status(id)? else {
                let why = "it was never pushed, was removed, or is done and no longer kept";
                return Err(Error::new(
                    ErrorKind::Missing,
                    format!("There is no {}: {why}", job()),
                ));
            };
            state = status.state;
            match state {
                JobState::Done => status.result.map(Poll::Ready).ok_or_else(|| {
                    let message =
                        format!("The {} is done, but there was no room for its result", job());
                    Error::new(ErrorKind::Missing, message)
                }),
                JobState::Failed => {
                    let reason = String::from_utf8_lossy(status.error.as_deref().unwrap_or(b""));
                    Err(Error::new(ErrorKind::JobFailed, format!("The {} failed: {reason}", job())))
                }
                _ => Ok(Poll::Pending { within: None }),
            }
        };
        let watch = || lookup.clone().watch_for_end(id);
        wait_with(timeout, attempt, watch, |_| false)?.ok_or_else(|| {
            let message = format!("Timed out waiting for the {}, which is {}", job(), state.name());
            Error::new(ErrorKind::Timeout, message)
        })
    }

    fn job_lookup(&self) -> Result<Rc<dyn JobLookup>> {
        self.grant(Capability::JobLookup, self.raw().clone().job_lookup())
    }

    fn dead_letters(&self) -> Result<Rc<dyn DeadLetters>> {
        self.grant(Capability::DeadLetters, self.raw().clone().dead_letters())
    }
}
