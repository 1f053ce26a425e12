//! Queues on Redis: sorted sets of ids by time, and one script for each step of a job's life.
//!
//! docs/formats/redis.md has the keys, and says why they are not a Stream.

mod idle;
mod keys;
mod lease;
mod push;
mod report;
mod scripts;
mod workers;

use std::any::Any;
use std::rc::Rc;
use std::time::{Duration, Instant};

use redis::Value;

use self::idle::IdleWorker;
pub use self::keys::QueueKeys;
use self::keys::micros;
use self::lease::RedisJobLease;
pub use self::report::inspect;
use super::client::{Script, Subscription, decode};
use super::handle::Redis;
use crate::Result;
use crate::os::random;
use crate::queue::{
    Backoff, Cancellation, DeadLetters, Delivery, FailedJob, JobCounts, JobId, JobListing,
    JobLookup, JobState, JobStatus, ListedJob, NewJob, Pausing, QueueAdmin, QueueSpec, QueueWatch,
    RawQueue, TakeResult, WorkerSign, worker_name,
};

type Bytes = Vec<u8>;

pub struct RedisQueue {
    redis: Rc<Redis>,
    keys: Rc<QueueKeys>,
    spec: QueueSpec,
}

impl RedisQueue {
    pub fn new(redis: Rc<Redis>, spec: QueueSpec) -> Self {
        Self { keys: Rc::new(QueueKeys::new(&redis, &spec.name)), redis, spec }
    }

    /// With the `channel` of an idle worker, it also gives how long that may go without a look.
    fn take_as(
        &self,
        channel: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Result<(TakeResult, Duration)> {
        let token = random::token()[0].to_ne_bytes();
        let lease = micros(Some(self.redis.lease_time()));
        let call = self.keys.call(&scripts::TAKE).arg(&token[..]).arg(lease).arg(micros(ttl));
        let call = call.arg(&worker_name()[..]).arg(channel).durable();
        let sent = Instant::now();
        let reply: Value = self.redis.run(&call)?;
        if reply.as_sequence().is_some_and(|fields| fields.len() == 2) {
            let (soonest, nap): (Option<u64>, u64) = decode(reply)?;
            let retry_in = if nap > 0 { Some(nap) } else { soonest }.map(Duration::from_micros);
            return Ok((TakeResult::Nothing { retry_in }, Duration::from_micros(nap)));
        }
        let (id, payload, attempts, backoff): (Bytes, _, _, _) = decode(reply)?;
        let (redis, keys, id) = (self.redis.clone(), self.keys.clone(), JobId::new(&id)?);
        let mut lease = Box::new(RedisJobLease {
            redis,
            keys,
            id: id.clone(),
            token,
            ttl,
            lease: None,
            stalls_at: ttl.map(|ttl| sent + ttl),
            lost_answer: None,
        });
        lease.start_renewing(sent)?;
        let backoff = Backoff::from_bytes(backoff);
        Ok((TakeResult::Job(Delivery { id, payload, attempts, backoff, lease }), Duration::ZERO))
    }

    fn change(&self, script: &'static Script, id: &JobId) -> Result<bool> {
        self.redis.run(&self.keys.call(script).arg(id.as_bytes()))
    }

    fn remove_all(&self, keeps_pause: bool) -> Result<u64> {
        self.redis.run(&self.keys.call(&scripts::CLEAR).arg(keeps_pause))
    }
}

impl RawQueue for RedisQueue {
    fn namespace(&self) -> &str {
        self.redis.namespace()
    }

    fn push(&self, job: &NewJob) -> Result<bool> {
        Ok(self.push_all(&[*job])? == 1)
    }

    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        Ok(self.take_as(None, ttl)?.0)
    }

    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>> {
        let others = others.iter().filter_map(|it| (it.clone() as Rc<dyn Any>).downcast().ok());
        Ok(Box::new(IdleWorker::new(others.chain([self]).collect())?))
    }

    fn announce_worker(&self) -> Option<Box<dyn WorkerSign>> {
        workers::announce(&self.redis, &self.spec.name, &self.keys)
    }
}

impl QueueAdmin for RedisQueue {
    fn counts(&self) -> Result<JobCounts> {
        report::counts(&self.redis, &self.keys)
    }

    fn clear(&self) -> Result<u64> {
        self.remove_all(true)
    }

    fn destroy(&self) -> Result<()> {
        self.remove_all(false).map(drop)
    }
}

impl JobLookup for RedisQueue {
    fn watch_for_end(self: Rc<Self>, id: &JobId) -> Result<Box<dyn QueueWatch>> {
        let (done, own) = (self.keys.done(), self.keys.channel_for_end_of(id));
        Ok(Box::new(self.redis.subscribe(&[(done, done), (done, &own)])?))
    }

    fn status(&self, id: &JobId) -> Result<Option<JobStatus>> {
        let call = self.keys.call(&scripts::STATUS).arg(id.as_bytes());
        self.redis.run::<Option<Value>>(&call)?.map(report::decode_status).transpose()
    }

    fn forget(&self, id: &JobId) -> Result<bool> {
        self.change(&scripts::FORGET, id)
    }
}

impl DeadLetters for RedisQueue {
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        let (mut left, mut after) = (limit, None);
        while left > 0 {
            let page = self.jobs(JobState::Failed, after.as_deref(), left)?;
            if page.is_empty() {
                break;
            }
            for ListedJob { id, cursor, payload, status, .. } in page {
                visit(FailedJob { id, payload: payload.unwrap_or_default(), error: status.error })?;
                (left, after) = (left.saturating_sub(1), Some(cursor));
            }
        }
        Ok(())
    }

    fn requeue(&self, id: &JobId) -> Result<bool> {
        self.change(&scripts::REQUEUE, id)
    }
}

impl Cancellation for RedisQueue {
    fn cancel(&self, id: &JobId, error: &[u8]) -> Result<bool> {
        self.redis.run(&self.keys.call(&scripts::CANCEL).arg(id.as_bytes()).arg(error))
    }
}

impl Pausing for RedisQueue {
    fn set_paused(&self, is_paused: bool) -> Result<()> {
        self.redis.call(&self.keys.call(&scripts::PAUSE).arg(is_paused))
    }
}

impl QueueWatch for Subscription {
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        Subscription::sleep(self, at_most).map(drop)
    }
}
