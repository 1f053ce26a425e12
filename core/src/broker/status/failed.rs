//! The broker's dead letters, under the ids of their jobs.

use super::message_id::Key;
use super::queue::{StatusQueue, message_id};
use super::record::{Job, Tag};
use crate::broker::BrokerQueue;
use crate::queue::{DeadLetters, FailedJob, JobId, JobState, NewJob};
use crate::{Error, Result};

impl StatusQueue {
    /// The id of a message's job, and what the table has of that message.
    fn identify(&self, message: &JobId) -> Result<(JobId, Option<Job>)> {
        let Some((key, serial)) = Key::of_message(message, self.longest_id) else {
            return Ok((message.clone(), None));
        };
        let record = self.store.read(key.as_bytes())?;
        let job = record.job.filter(|job| job.tag == Tag::Serial(serial));
        Ok((record.id.unwrap_or_else(|| key.id()), job))
    }

    /// The first dead letter with this job's id that the table does not know.
    fn find_unrecorded(&self, id: &JobId) -> Result<Option<JobId>> {
        let (key, mut found) = (self.key(id), None);
        self.inner.failed(usize::MAX, &mut |letter| {
            let is_its = match Key::of_message(&letter.id, self.longest_id) {
                Some((its, _)) => its == key || its.id() == *id,
                None => letter.id == *id,
            };
            if is_its && found.is_none() && self.identify(&letter.id)?.1.is_none() {
                found = Some(letter.id);
            }
            Ok(())
        })?;
        Ok(found)
    }
}

impl DeadLetters for StatusQueue {
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        self.inner.failed(limit, &mut |letter| {
            let (id, job) = self.identify(&letter.id)?;
            let error = job.and_then(|job| job.error).or(letter.error);
            visit(FailedJob { id, payload: letter.payload, error })
        })
    }

    /// The job stays failed in the table until its message is back. After a kill between the two, the
    /// worker that takes it starts it afresh.
    fn requeue(&self, id: &JobId) -> Result<bool> {
        let key = self.key(id);
        let failed = self.store.update(key.as_bytes(), |record| {
            let job = record.job.as_mut().filter(|job| job.state == JobState::Failed)?;
            job.may_be_requeued = true;
            Some((job.tag, job.delivery))
        })?;
        let Some((tag, delivery)) = failed else {
            return self.find_unrecorded(id)?.map_or(Ok(false), |it| self.inner.requeue(&it));
        };
        if !self.inner.requeue(&message_id(&key, id, tag))? {
            return Ok(false);
        }
        let noted = self.store.update(key.as_bytes(), |record| {
            if let Some(job) = record.job_with(tag).filter(|job| job.delivery == delivery) {
                *job = job.afresh();
            }
            true
        });
        noted.map_err(Error::after_a_change)
    }
}

impl BrokerQueue for StatusQueue {
    fn push_failed(&self, job: &NewJob, error: &[u8]) -> Result<()> {
        self.publish(job, Some(error)).map(drop)
    }

    fn has_unique_id(&self, id: &JobId) -> Result<bool> {
        let job = self.store.read(self.key(id).as_bytes())?.job;
        Ok(job.is_some_and(|job| matches!(job.tag, Tag::Serial(_))))
    }

    fn discard_failed(&self, id: &JobId) -> Result<bool> {
        let key = self.key(id);
        let job = self.store.read(key.as_bytes())?.job.filter(|job| job.state == JobState::Failed);
        let Some(job) = job else {
            return self
                .find_unrecorded(id)?
                .map_or(Ok(false), |it| self.inner.discard_failed(&it));
        };
        let was_there = self.inner.discard_failed(&message_id(&key, id, job.tag))?;
        self.store.update(key.as_bytes(), |record| {
            record.job.take_if(|it| it.state == JobState::Failed && it.delivery == job.delivery);
            was_there
        })
    }
}
