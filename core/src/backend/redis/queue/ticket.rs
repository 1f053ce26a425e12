//! One delivery: a lease that the background thread renews until the worker answers.

use std::rc::Rc;
use std::time::Duration;

use super::keys::{QueueKeys, micros};
use super::scripts;
use crate::Result;
use crate::backend::redis::Redis;
use crate::backend::redis::call::{Call, Script};
use crate::backend::redis::renewal::Lease;
use crate::queue::{Answer, JobId, Ticket};

/// What tells a delivery from every other of the same job.
pub type Token = [u8; 8];

pub struct RedisTicket {
    pub redis: Rc<Redis>,
    pub keys: Rc<QueueKeys>,
    pub id: JobId,
    pub token: Token,
    pub ttl: Option<Duration>,
    pub lease: Option<Lease>,
}

impl RedisTicket {
    /// Gives the job back if its lease cannot be kept up.
    pub fn start_renewing(&mut self) -> Result<()> {
        match self.redis.lease(self.call(&scripts::RENEW).arg(self.lease_micros())) {
            Ok(lease) => self.lease = Some(lease),
            Err(error) => {
                self.answer(Answer::Release { delay: Duration::ZERO })?;
                return Err(error);
            }
        }
        Ok(())
    }

    fn call(&self, script: &'static Script) -> Call {
        self.keys.call(script).arg(self.id.as_bytes()).arg(&self.token[..])
    }

    fn lease_micros(&self) -> u64 {
        micros(Some(self.redis.lease_time()))
    }
}

impl Ticket for RedisTicket {
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool> {
        let call = self.call(&scripts::PROGRESS).arg(self.lease_micros()).arg(micros(self.ttl));
        self.redis.call(&call.arg(fraction).arg(message))
    }

    fn answer(&mut self, answer: Answer) -> Result<bool> {
        let (kind, delay, text) = match answer {
            Answer::Done { result } => ("done", Duration::ZERO, result),
            Answer::Retry { delay, error } => ("retry", delay, error),
            Answer::Release { delay } => ("release", delay, &b""[..]),
            Answer::Fail { reason } => ("fail", Duration::ZERO, reason),
            Answer::Lost { reason } => ("lost", Duration::ZERO, reason),
        };
        self.redis.call(&self.call(&scripts::ANSWER).arg(kind).arg(micros(Some(delay))).arg(text))
    }
}
