//! Sleeping until a job comes or ends.
//!
//! A commit wakes sleepers through shared memory. One of a queue's idle workers looks for dead ones, as
//! [`crate::backend::idle`] tells. That also heals a wake-up which a killed process never sent.

use std::rc::Rc;
use std::time::Duration;

use super::handle::{DiskQueue, WORKER_CHECK_INTERVAL};
use crate::Result;
use crate::backend::idle::{IdlePace, LONGEST_IDLE_SLEEP, Promise};
use crate::backend::queue_control::{Control, Events, Listener};
use crate::os::deadline::Deadline;
use crate::queue::{JobId, QueueWatch, RawQueue, TakeResult};

pub enum Interest {
    Job,
    JobInAny,
    End(JobId),
}

/// A queue from which a sleeper would take a job.
struct WatchedQueue {
    queue: Rc<DiskQueue>,
    control: Option<Rc<dyn Control>>,
    promise: Promise,
}

impl WatchedQueue {
    fn new(queue: Rc<DiskQueue>) -> Self {
        Self { queue, control: None, promise: Promise::default() }
    }

    fn renew_promise(&mut self) -> bool {
        self.control = self.queue.if_open().map(|open| open.control.clone());
        self.control.as_ref().is_some_and(|it| self.promise.renew(it.watched_until()))
    }
}

impl Drop for WatchedQueue {
    fn drop(&mut self) {
        if let Some(control) = self.control.as_ref().filter(|control| control.is_current())
            && self.promise.end(control.watched_until())
        {
            control.notify(Events { jobs: 1, ends: 0 });
        }
    }
}

pub struct DiskWatch {
    queue: Rc<DiskQueue>,
    /// Empty in a wait for a job's end.
    watched: Vec<WatchedQueue>,
    pace: IdlePace,
    interest: Interest,
    listener: Box<dyn Listener>,
    /// The last sleep ended with no event and nothing due.
    is_quiet: bool,
    next_change: Option<Deadline>,
}

impl DiskWatch {
    pub fn start(
        queue: Rc<DiskQueue>,
        others: &[Rc<dyn RawQueue>],
        interest: Interest,
    ) -> Result<Box<dyn QueueWatch>> {
        let others = others.iter().cloned().filter_map(DiskQueue::downcast);
        let watched = match interest {
            Interest::End(_) => Vec::new(),
            _ => others.chain([queue.clone()]).map(WatchedQueue::new).collect(),
        };
        Ok(Box::new(Self {
            listener: listen(&queue, &interest)?,
            queue,
            watched,
            pace: IdlePace::default(),
            interest,
            is_quiet: false,
            next_change: None,
        }))
    }

    fn retry_in(&self) -> Option<Duration> {
        self.next_change.and_then(Deadline::remaining)
    }
}

/// Finds the event anew each time, since the queue may have been created or destroyed.
fn listen(queue: &DiskQueue, interest: &Interest) -> Result<Box<dyn Listener>> {
    match (queue.current(false)?, interest) {
        (Some(open), Interest::Job) => Ok(open.control.clone().listen(None)),
        (Some(open), Interest::End(id)) => Ok(open.control.clone().listen(Some(id))),
        _ => queue.disk.controls.listen_to_all(),
    }
}

impl QueueWatch for DiskWatch {
    fn longest_sleep(&self) -> Duration {
        LONGEST_IDLE_SLEEP
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        // An awaited job's worker may die on its last attempt with no other worker there to notice.
        let mut is_watching = self.watched.is_empty();
        for queue in &mut self.watched {
            is_watching |= queue.renew_promise();
        }
        let (span, peers) = self.pace.next_sleep(is_watching, || {
            let names = Vec::from_iter(self.watched.iter().map(|it| &it.queue.spec.name));
            self.queue.disk.controls.peer_word(&names)
        });
        self.listener.sleep(peers, at_most.min(span));
        let last = std::mem::replace(&mut self.listener, listen(&self.queue, &self.interest)?);
        self.is_quiet = !last.was_notified() && self.retry_in() != Some(Duration::ZERO);
        self.next_change.take_if(|_| !self.is_quiet);
        Ok(())
    }

    /// Looks before it takes the latch, since one job may wake many.
    fn take(&mut self, raw: Rc<dyn RawQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
        let Some(queue) = DiskQueue::downcast(raw.clone()) else { return raw.take(ttl) };
        let Some(open) = queue.current(false)? else {
            return Ok(TakeResult::Nothing { retry_in: None });
        };
        if self.is_quiet && !open.control.claim_turn(WORKER_CHECK_INTERVAL) {
            return Ok(TakeResult::Nothing { retry_in: self.retry_in() });
        }
        let checks_workers = self.is_quiet;
        let idle = queue.snapshot(|it| {
            let has_work =
                it.has_job_to_take() || it.has_expired_jobs() || it.is_behind(checks_workers)?;
            Ok((!has_work).then(|| TakeResult::Nothing { retry_in: it.next_change() }))
        })?;
        let taken = idle.flatten().map_or_else(|| queue.take(ttl), Ok)?;
        if let TakeResult::Nothing { retry_in: Some(soon) } = taken
            && self.retry_in().is_none_or(|later| soon < later)
        {
            self.next_change = Some(Deadline::after(Some(soon)));
        }
        Ok(taken)
    }
}
