//! A worker that waits for a job: the client's side of the leader and followers in `lua/idle.lua`.
//!
//! Each job wakes one worker, and idle workers together look about as often as one alone.

use std::any::Any;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::{RedisQueue, scripts};
use crate::Result;
use crate::backend::redis::client::Subscription;
use crate::os::fork::Epoch;
use crate::os::random;
use crate::queue::{QueueWatch, RawQueue, TakeResult};

/// A leader that has not looked for this long is replaced.
pub const LEADER_LIFE: Duration = Duration::from_secs(2);
/// The leader learns by its own next look of a job that falls due later than this.
pub const LEADER_NOTICE: Duration = Duration::from_millis(200);
/// A follower sleeps this long times their number, so that one of them looks about this often.
pub const NAP_PER_FOLLOWER: Duration = Duration::from_millis(250);
pub const LONGEST_NAP: Duration = Duration::from_secs(10);

pub struct IdleWorker {
    subscription: Subscription,
    channel: Vec<u8>,
    queues: Vec<Watched>,
    epoch: Epoch,
}

struct Watched {
    queue: Rc<RedisQueue>,
    /// Whether the server may count on this worker.
    is_enrolled: bool,
    next_look: Option<Instant>,
}

impl IdleWorker {
    /// `queues` has at least one, and all are of one namespace.
    pub fn new(queues: Vec<Rc<RedisQueue>>) -> Result<Self> {
        let (redis, [high, low]) = (&queues[0].redis, random::token());
        let channel = format!("{}worker:{high:016x}{low:016x}", redis.keys().root).into_bytes();
        let topics = Vec::from_iter(queues.iter().map(|queue| (queue.keys.any(), &channel[..])));
        let subscription = redis.subscribe(&topics)?;
        let watch = |queue| Watched { queue, is_enrolled: false, next_look: None };
        let queues = queues.into_iter().map(watch).collect();
        Ok(Self { subscription, channel, queues, epoch: Epoch::current() })
    }
}

impl QueueWatch for IdleWorker {
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let was_woken = self.subscription.sleep(at_most);
        if !matches!(was_woken, Ok(false)) {
            self.queues.iter_mut().for_each(|watched| watched.next_look = None);
        }
        was_woken.map(drop)
    }

    fn take(&mut self, queue: Rc<dyn RawQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
        let own = (&*queue as &dyn Any).downcast_ref::<RedisQueue>();
        let is_it = |it: &&mut Watched| own.is_some_and(|own| std::ptr::eq(own, &*it.queue));
        let Some(watched) = self.queues.iter_mut().find(is_it) else { return queue.take(ttl) };
        if let Some(left) =
            watched.next_look.and_then(|at| at.checked_duration_since(Instant::now()))
        {
            return Ok(TakeResult::Nothing { retry_in: Some(left) });
        }
        // After an error, leaving would only wait for the same outage.
        watched.is_enrolled = false;
        let (taken, nap) = watched.queue.take_as(Some(&self.channel), ttl)?;
        watched.is_enrolled = matches!(taken, TakeResult::Nothing { .. });
        watched.next_look = (!nap.is_zero()).then(|| Instant::now() + nap);
        Ok(taken)
    }
}

impl Drop for IdleWorker {
    fn drop(&mut self) {
        for Watched { queue, .. } in self.queues.iter().filter(|it| it.is_enrolled) {
            if self.epoch.is_current() {
                // Where this fails, the others' own looks make up for it.
                let _ = queue
                    .redis
                    .call::<()>(&queue.keys.call(&scripts::LEAVE).arg(&self.channel[..]));
            }
        }
    }
}
