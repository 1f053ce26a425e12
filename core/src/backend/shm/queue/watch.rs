//! Sleeping on an event count until there is a job, or until one has ended.
//!
//! Nothing notifies when a worker dies, so somebody has to look. Of the sleepers that wait for a job,
//! one at a time promises to, and wakes another when it leaves. The rest sleep for as long as they may.

use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::file::QueueFile;
use super::handle::{IfAbsent, QueueHandle};
use super::wake::{EventFile, Wakeups, end_event_of};
use crate::Result;
use crate::backend::shm::segment::WaitKey;
use crate::os::clock::Moment;
use crate::queue::{JobId, QueueWatch};

/// How often the watching sleeper looks for dead workers, and for wake-ups that were lost.
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// After this long without a sign of the watching sleeper, the next to wake takes over.
const PROMISE: Duration = Duration::from_millis(50);

/// A queue that a sleeper waits for.
struct WatchedQueue {
    handle: Rc<QueueHandle>,
    file: Option<Rc<QueueFile>>,
    /// What this sleeper last stored in `watched_until`.
    promise: u64,
}

impl WatchedQueue {
    /// Whether this sleeper is the one that watches for deaths.
    fn renew_promise(&mut self, now: Moment) -> bool {
        let Some(file) = &self.file else { return false };
        let (seen, promise) = (file.root.watched_until.load(Relaxed), (now + PROMISE).0);
        let is_mine =
            (seen == self.promise || seen <= now.0) && file.root.watched_until.cas(seen, promise);
        self.promise = if is_mine { promise } else { 0 };
        is_mine
    }
}

impl Drop for WatchedQueue {
    /// The sleeper that was woken to take over may leave too, so whoever finds nobody watching passes it on.
    fn drop(&mut self) {
        if let Some(file) = self.file.as_ref().filter(|file| file.heap.segment.is_mine())
            && (file.root.watched_until.cas(self.promise, 0)
                || file.root.watched_until.load(SeqCst) <= Moment::now().0)
        {
            Wakeups::ONE_WORKER.send(file);
        }
    }
}

enum JobEvent {
    OfQueue(Rc<QueueFile>, WaitKey),
    OfNamespace(Rc<EventFile>, WaitKey),
}

pub struct JobWatch {
    queues: Vec<WatchedQueue>,
    event: JobEvent,
}

impl JobWatch {
    pub fn start(handles: impl Iterator<Item = Rc<QueueHandle>>) -> Result<Self> {
        let mut queues =
            Vec::from_iter(handles.map(|handle| WatchedQueue { handle, file: None, promise: 0 }));
        Ok(Self { event: prepare_wait(&mut queues)?, queues })
    }
}

/// Finds the event count anew each time, since a queue may have been created or destroyed.
fn prepare_wait(queues: &mut [WatchedQueue]) -> Result<JobEvent> {
    let now = Moment::roughly();
    if let [queue] = queues {
        queue.file = queue.handle.current(IfAbsent::Skip, now)?;
        if let Some(file) = &queue.file {
            return Ok(JobEvent::OfQueue(file.clone(), file.root.job_event.prepare_wait()));
        }
    }
    let shared = queues[0].handle.namespace_event.open(&queues[0].handle.shm.dir)?;
    let key = shared.event.prepare_wait();
    for queue in queues {
        queue.file = queue.handle.current(IfAbsent::Skip, now)?;
        if let Some(file) = &queue.file {
            file.root.wakes_namespace.swap(1);
        }
    }
    Ok(JobEvent::OfNamespace(shared, key))
}

impl QueueWatch for JobWatch {
    fn sleep(&mut self, mut at_most: Duration) -> Result<()> {
        let now = Moment::now();
        for queue in &mut self.queues {
            if queue.renew_promise(now) {
                at_most = at_most.min(WATCH_INTERVAL);
            }
        }
        match &self.event {
            JobEvent::OfQueue(file, key) => file.root.job_event.wait(*key, at_most),
            JobEvent::OfNamespace(shared, key) => shared.event.wait(*key, at_most),
        }
        self.event = prepare_wait(&mut self.queues)?;
        Ok(())
    }
}

pub struct EndWatch {
    handle: Rc<QueueHandle>,
    id: JobId,
    /// The file, the number of the job's end event, and the key. `None` when the queue is gone.
    event: Option<(Rc<QueueFile>, usize, WaitKey)>,
}

impl EndWatch {
    pub fn start(handle: Rc<QueueHandle>, id: JobId) -> Result<Self> {
        let mut watch = Self { handle, id, event: None };
        watch.prepare_wait().map(|()| watch)
    }

    fn prepare_wait(&mut self) -> Result<()> {
        self.event = self.handle.current(IfAbsent::Skip, Moment::roughly())?.map(|file| {
            let number = end_event_of(file.heap.hash(self.id.as_bytes()));
            let key = file.root.end_events[number].prepare_wait();
            (file, number, key)
        });
        Ok(())
    }
}

impl QueueWatch for EndWatch {
    /// The job's worker may die on its last attempt with no other worker there to notice.
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        if let Some((file, number, key)) = &self.event {
            file.root.end_events[*number].wait(*key, at_most.min(WATCH_INTERVAL));
        }
        self.prepare_wait()
    }
}
