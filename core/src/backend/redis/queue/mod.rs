//! Queues on Redis: sorted sets of ids by time, and one script for each step of a job's life.
//!
//! docs/formats/redis.md has the keys, and says why they are not a Stream.

mod keys;
mod lease;
mod scripts;

use std::any::Any;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub use self::keys::QueueKeys;
use self::keys::{KIND, micros};
use self::lease::RedisJobLease;
use crate::backend::redis::client::{Subscription, as_maybe_run, decode};
use crate::backend::redis::damage::unless_damaged;
use crate::backend::redis::handle::Redis;
use crate::inventory::{QueueReport, Unreadable};
use crate::name::Name;
use crate::os::random;
use crate::queue::{
    DeadLetters, Delivery, FailedJob, JobCounts, JobId, JobLookup, JobState, JobStatus, NewJob,
    QueueAdmin, QueueExtensions, QueueWatch, RawQueue, TakeResult,
};
use crate::{Error, ErrorKind, Result};

/// Bounds how many batches of done jobs one push forgets, in case they are not what fills the server.
const MOST_TRIES_FOR_ROOM: usize = 100;

/// The time, id, payload and error of a failed job.
type FailedRow = (u64, Vec<u8>, Vec<u8>, Option<Vec<u8>>);

pub struct RedisQueue {
    redis: Rc<Redis>,
    keys: Rc<QueueKeys>,
    name: Name,
}

impl RedisQueue {
    pub fn new(redis: Rc<Redis>, name: Name) -> Self {
        Self { keys: Rc::new(QueueKeys::new(&redis, &name)), redis, name }
    }

    fn full(&self) -> Error {
        let message = format!(
            "The queue {} is full: Redis has used up its maxmemory. Drain the queue or raise that setting",
            self.name
        );
        Error::new(ErrorKind::Full, message)
    }
}

impl RawQueue for RedisQueue {
    fn namespace(&self) -> &str {
        self.redis.namespace()
    }

    fn push(&self, job: &NewJob) -> Result<bool> {
        let call = self.keys.call(&scripts::PUSH).arg(job.id.as_bytes()).arg(job.payload);
        let call = call.arg(micros(Some(job.delay))).arg(job.max_attempts.unwrap_or(0));
        let call = call.arg(micros(job.keep)).durable();
        let mut tries = (0..MOST_TRIES_FOR_ROOM).map(|_| self.redis.run_once(&call));
        let Some(outcome @ 1..) = tries.find_map(Result::<Option<u8>>::transpose).transpose()?
        else {
            return Err(self.full());
        };
        self.redis.client().await_replicas(self.keys.waiting()).map_err(as_maybe_run).map(|()| outcome == 1)
    }

    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        let token = random::token()[0].to_ne_bytes();
        let lease = micros(Some(self.redis.lease_time()));
        let call = self.keys.call(&scripts::TAKE).arg(&token[..]).arg(lease).arg(micros(ttl));
        let stalls_at = ttl.map(|ttl| Instant::now() + ttl);
        let reply = self.redis.run(&call.durable())?;
        if !matches!(reply, redis::Value::Array(_)) {
            let retry_in = decode::<Option<u64>>(reply)?.map(Duration::from_micros);
            return Ok(TakeResult::Nothing { retry_in });
        }
        let (id, payload, attempts): (Vec<u8>, _, _) = decode(reply)?;
        let (redis, keys, id) = (self.redis.clone(), self.keys.clone(), JobId::new(&id)?);
        let mut lease = RedisJobLease {
            redis,
            keys,
            id: id.clone(),
            token,
            ttl,
            lease: None,
            stalls_at,
            lost_answer: None,
        };
        lease.start_renewing()?;
        let (backoff, lease) = (Default::default(), Box::new(lease));
        Ok(TakeResult::Job(Delivery { id, payload, attempts, backoff, lease }))
    }

    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>> {
        let others = others.iter().filter_map(|other| (&**other as &dyn Any).downcast_ref());
        let keys = others.chain([&*self]).map(|queue: &Self| queue.keys.waiting());
        let topics: Vec<_> = keys.map(|key| (key, key)).collect();
        Ok(Box::new(self.redis.subscribe(&topics)?))
    }
}

impl QueueExtensions for RedisQueue {
    fn job_lookup(self: Rc<Self>) -> Option<Rc<dyn JobLookup>> {
        Some(self)
    }

    fn dead_letters(self: Rc<Self>) -> Option<Rc<dyn DeadLetters>> {
        Some(self)
    }
}

impl QueueAdmin for RedisQueue {
    fn counts(&self) -> Result<JobCounts> {
        counts(&self.redis, &self.keys)
    }

    fn clear(&self) -> Result<u64> {
        self.redis.run(&self.keys.call(&scripts::CLEAR))
    }

    fn destroy(&self) -> Result<()> {
        self.clear().map(drop)
    }
}

impl JobLookup for RedisQueue {
    fn watch_for_end(self: Rc<Self>, id: &JobId) -> Result<Box<dyn QueueWatch>> {
        let (done, own) = (self.keys.done(), self.keys.channel_for_end_of(id));
        Ok(Box::new(self.redis.subscribe(&[(done, done), (done, &own)])?))
    }

    fn status(&self, id: &JobId) -> Result<Option<JobStatus>> {
        let reply = self.redis.run(&self.keys.call(&scripts::STATUS).arg(id.as_bytes()))?;
        let Some((state, attempts, progress, message, result, error)) = reply else {
            return Ok(None);
        };
        Ok(Some(JobStatus {
            state: parse_state(state)?,
            attempts,
            progress,
            message,
            result,
            error,
            trace: None,
        }))
    }

    fn forget(&self, id: &JobId) -> Result<bool> {
        self.redis.run(&self.keys.call(&scripts::FORGET).arg(id.as_bytes()))
    }
}

impl DeadLetters for RedisQueue {
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        let (mut left, mut after) = (limit, 0);
        while left > 0 {
            let call = self.keys.call(&scripts::FAILED).arg(after).arg(left);
            let page: Vec<FailedRow> = self.redis.run(&call)?;
            if page.is_empty() {
                break;
            }
            for (failed_at, id, payload, error) in page {
                visit(FailedJob { id: JobId::new(&id)?, payload, error })?;
                (left, after) = (left.saturating_sub(1), failed_at);
            }
        }
        Ok(())
    }

    fn requeue(&self, id: &JobId) -> Result<bool> {
        self.redis.run(&self.keys.call(&scripts::REQUEUE).arg(id.as_bytes()))
    }
}

impl QueueWatch for Subscription {
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        Subscription::sleep(self, at_most).map(drop)
    }
}

pub fn inspect(redis: &Redis, unreadable: &mut Vec<Unreadable>) -> Result<Vec<QueueReport>> {
    let mut reports = Vec::new();
    for name in redis.names(KIND)? {
        let checked = Name::new(&name)?;
        let (keys, stem) = (QueueKeys::new(redis, &checked), redis.keys().stem(KIND, &checked));
        let counts = unless_damaged(counts(redis, &keys), (KIND, &name, &stem), unreadable)?;
        reports.extend(counts.map(|counts| QueueReport { name, counts }));
    }
    Ok(reports)
}

fn counts(redis: &Redis, keys: &QueueKeys) -> Result<JobCounts> {
    let (ready, delayed, running, failed, oldest): (_, _, _, _, Option<u64>) =
        redis.run(&keys.call(&scripts::COUNTS))?;
    let oldest_ready_at = oldest.map(|time| Duration::from_micros(time).as_secs_f64());
    Ok(JobCounts { ready, delayed, running, failed, oldest_ready_at })
}

fn parse_state(state: String) -> Result<JobState> {
    Ok(match &*state {
        "delayed" => JobState::Delayed,
        "ready" => JobState::Ready,
        "running" => JobState::Running,
        "done" => JobState::Done,
        "failed" => JobState::Failed,
        _ => return Err(Error::backend("A job on Redis is damaged: its state is unknown")),
    })
}
