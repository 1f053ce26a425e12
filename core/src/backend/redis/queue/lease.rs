//! One delivery: a lease that the background thread renews until the worker answers.

use std::rc::Rc;
use std::time::{Duration, Instant};

use super::keys::{QueueKeys, micros};
use super::scripts;
use crate::backend::redis::client::{Call, Script};
use crate::backend::redis::handle::Redis;
use crate::queue::{Answer, JobId, JobLease, ProgressReport};
use crate::runtime::renewal::Lease;
use crate::{Error, Result};

/// What tells a delivery from every other of the same job.
pub type DeliveryToken = [u8; 8];

pub struct RedisJobLease {
    pub redis: Rc<Redis>,
    pub keys: Rc<QueueKeys>,
    pub id: JobId,
    pub token: DeliveryToken,
    pub ttl: Option<Duration>,
    pub lease: Option<Lease>,
    /// The earliest that the ttl can end.
    pub stalls_at: Option<Instant>,
    /// The kind of an answer whose reply was lost.
    pub lost_answer: Option<&'static str>,
}

impl RedisJobLease {
    /// Gives the job back if its lease cannot be kept up. `sent` is when the job was asked for.
    pub fn start_renewing(&mut self, sent: Instant) -> Result<()> {
        match self.redis.lease(self.call(&scripts::RENEW).arg(self.lease_micros())) {
            Ok(lease) => self.lease = Some(lease.counted_from(sent)),
            Err(error) => {
                self.answer(Answer::Release { delay: Duration::ZERO })?;
                return Err(error);
            }
        }
        Ok(())
    }

    /// Whether a delivery that has ended did so before its lease or its ttl could end it.
    fn has_ended_early(&self, is_known_over: bool) -> bool {
        let Some(lease) = &self.lease else { return false };
        let ended = lease.ended_early();
        let ended = ended.or_else(|| (is_known_over && !lease.has_lapsed()).then(Instant::now));
        ended.is_some_and(|ended| self.stalls_at.is_none_or(|stalls_at| ended < stalls_at))
    }

    fn call(&self, script: &'static Script) -> Call {
        self.keys.call(script).arg(self.id.as_bytes()).arg(&self.token[..])
    }

    fn lease_micros(&self) -> u64 {
        micros(Some(self.redis.lease_time()))
    }
}

impl JobLease for RedisJobLease {
    fn answer(&mut self, answer: Answer) -> Result<bool> {
        let (kind, delay, text) = match answer {
            Answer::Done { result } => ("done", Duration::ZERO, result),
            Answer::Retry { delay, error, .. } => ("retry", delay, error),
            Answer::Release { delay } => ("release", delay, &b""[..]),
            Answer::Fail { reason } => ("fail", Duration::ZERO, reason),
            Answer::Lost { reason } => ("lost", Duration::ZERO, reason),
        };
        let call = self.call(&scripts::ANSWER).arg(kind).arg(micros(Some(delay))).arg(text);
        let call = match answer {
            Answer::Retry { trace, .. } if !trace.is_empty() => call.arg(trace),
            _ => call,
        };
        let outcome = match self.redis.call::<i64>(&call) {
            Ok(..0) => return Ok(false),
            reply => reply.map(|counts| counts == 1),
        };
        // The server's receipt goes with the job's record or its next delivery. But if the delivery
        // ended early after an answer whose reply was lost, that answer is what ended it.
        if self.lost_answer == Some(kind) && self.has_ended_early(outcome.is_ok()) {
            return Ok(true);
        }
        if outcome.as_ref().is_err_and(Error::may_have_run) {
            self.lost_answer = Some(kind);
        }
        outcome
    }

    fn has_lapsed(&self) -> bool {
        self.lease.as_ref().is_none_or(Lease::has_lapsed)
    }
}

impl ProgressReport for RedisJobLease {
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool> {
        let call = self.call(&scripts::PROGRESS).arg(self.lease_micros()).arg(micros(self.ttl));
        let stalls_at = self.ttl.map(|ttl| Instant::now() + ttl);
        let is_mine = self.redis.call(&call.arg(fraction).arg(message))?;
        self.stalls_at = stalls_at;
        Ok(is_mine)
    }
}
