//! The queue that a move fills.

use std::rc::Rc;
use std::time::Duration;

use super::Move;
use crate::broker::BrokerQueue;
use crate::capability::Capability;
use crate::os::clock::wall_micros;
use crate::queue::{JobId, JobState, NewJob, Queue};
use crate::{Error, ErrorKind, Result};

/// Keeps a job from running that is about to be failed or forgotten.
pub const NOT_YET: Duration = Duration::from_secs(50 * 365 * 86_400);

pub struct Target<'a> {
    pub queue: Queue,
    pub broker: Option<Rc<dyn BrokerQueue>>,
    pub of: &'a Move<'a>,
}

impl Target<'_> {
    /// With an `error`, as a failed job. False when the id is known.
    pub fn add(&self, job: &NewJob, error: Option<&[u8]>) -> Result<bool> {
        self.add_as_it_is(job, error).map_err(|error| {
            let problem = match error.kind() {
                ErrorKind::Invalid(argument) => format!("Its {argument} {error}"),
                ErrorKind::Unsupported => error.to_string(),
                _ => return error,
            };
            Error::new(ErrorKind::Unsupported, format!("The job {} cannot move. {problem}", job.id))
        })
    }

    fn add_as_it_is(&self, job: &NewJob, error: Option<&[u8]>) -> Result<bool> {
        let (payload, id) = ((self.of.transcode)(job.payload)?, self.id_for(job.id));
        let job = NewJob { id: &id, payload: &payload, ..*job };
        self.queue.check_job(&job)?;
        let Some(error) = error else { return self.queue.raw().push(&job) };
        if let Some(broker) = &self.broker {
            let is_known = self.knows_ids() && self.queue.status(&id)?.is_some();
            return broker.push_failed(&job, error).map(|()| !is_known);
        }
        let is_new = self.queue.raw().push(&NewJob { delay: NOT_YET, ..job })?;
        let is_ours = is_new || is_left_waiting(&id, &self.queue)?;
        if is_ours {
            self.queue.cancel_with(&id, error)?;
        }
        Ok(is_ours)
    }

    pub fn knows_ids(&self) -> bool {
        self.of.to.capabilities().has(Capability::JobLookup)
    }

    /// A broker cannot carry every id.
    fn id_for(&self, id: &JobId) -> JobId {
        let fits = |longest| id.as_bytes().len() <= longest;
        let is_plain = id.as_bytes().iter().all(u8::is_ascii_graphic);
        match self.knows_ids() || is_plain && self.of.to.longest_id().is_none_or(fits) {
            true => id.clone(),
            false => JobId::random(),
        }
    }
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
