//! Sleeping until a job comes or ends.
//!
//! A commit wakes sleepers through shared memory. Nothing announces a worker's death, so a queue's idle
//! workers take turns to look for one. That also heals a wake-up which a killed process never sent.

use std::rc::Rc;
use std::time::Duration;

use super::handle::{DiskQueue, WORKER_CHECK_INTERVAL};
use crate::Result;
use crate::backend::queue_control::Listener;
use crate::os::deadline::Deadline;
use crate::queue::{JobId, QueueWatch, RawQueue, TakeResult};

const LONGEST_SLEEP: Duration = Duration::from_millis(20);

pub enum Interest {
    Job,
    JobInAny,
    End(JobId),
}

pub struct DiskWatch {
    queue: Rc<DiskQueue>,
    interest: Interest,
    listener: Box<dyn Listener>,
    /// The last sleep ended with no event and nothing due.
    is_quiet: bool,
    next_change: Option<Deadline>,
}

impl DiskWatch {
    pub fn start(queue: Rc<DiskQueue>, interest: Interest) -> Result<Box<dyn QueueWatch>> {
        let listener = listen(&queue, &interest)?;
        Ok(Box::new(Self { queue, interest, listener, is_quiet: false, next_change: None }))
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
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        self.listener.sleep(at_most.min(LONGEST_SLEEP));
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
