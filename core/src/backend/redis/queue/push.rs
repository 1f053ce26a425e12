//! Pushing: one script for one job or many.

use super::keys::micros;
use super::{RedisQueue, scripts};
use crate::backend::redis::client::as_maybe_run;
use crate::queue::{BatchPush, Group, NewJob};
use crate::{Error, ErrorKind, Result};

/// The script's refusals.
pub const AT_LIMIT: i64 = -1;
pub const TOO_LARGE: i64 = -2;
pub const OUT_OF_MEMORY: i64 = -3;

impl RedisQueue {
    /// Gives how many were new.
    pub(super) fn push_all(&self, jobs: &[NewJob]) -> Result<u64> {
        let Some(first) = jobs.first() else { return Ok(0) };
        let call = (self.keys.call(&scripts::PUSH).durable())
            .arg(micros(Some(first.delay)))
            .arg(first.max_attempts.unwrap_or(0))
            .arg(micros(first.keep))
            .arg(first.backoff.as_bytes())
            .arg(i64::from(first.priority.get()))
            .arg(first.group.map_or(&b""[..], Group::as_bytes))
            .arg(self.spec.size.unwrap_or(0));
        let call = jobs.iter().fold(call, |call, job| call.arg(job.id.as_bytes()).arg(job.payload));
        let reply: i64 = self.redis.run(&call)?;
        let added = u64::try_from(reply).map_err(|_| self.refusal(reply, jobs))?;
        self.redis.client().await_replicas(self.keys.any()).map_err(as_maybe_run)?;
        Ok(added)
    }

    #[cold]
    fn refusal(&self, reply: i64, jobs: &[NewJob]) -> Error {
        let (name, size) = (&self.spec.name, self.spec.size.unwrap_or(0));
        let remedies = "run more workers, forget failed jobs, or lower $keep";
        let bytes: usize = jobs.iter().map(|job| job.payload.len()).sum();
        let message = match reply {
            TOO_LARGE => format!(
                "A push of {bytes} bytes is too large for the queue {name}, whose limit is {size} \
                 bytes. Raise $size"
            ),
            AT_LIMIT => {
                format!(
                    "The queue {name} is full: its limit is {size} bytes. Raise $size, {remedies}"
                )
            }
            _ => format!(
                "The queue {name} is full: Redis has used up its maxmemory. Raise that, {remedies}"
            ),
        };
        Error::new(ErrorKind::Full, message)
    }
}

impl BatchPush for RedisQueue {
    fn push_many(&self, jobs: &[NewJob]) -> Result<()> {
        self.push_all(jobs).map(drop)
    }
}
