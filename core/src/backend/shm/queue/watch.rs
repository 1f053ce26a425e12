//! Sleeping on an event count until there is a job, or until one has ended.

use std::rc::Rc;
use std::time::Duration;

use super::file::QueueFile;
use super::handle::{IfAbsent, QueueHandle};
use super::wake::{EventFile, Wakeups, end_event_of};
use crate::Result;
use crate::backend::idle::{IdlePace, LONGEST_IDLE_SLEEP, Promise, WATCH_INTERVAL};
use crate::backend::shm::segment::WaitKey;
use crate::os::clock::Moment;
use crate::queue::{JobId, QueueWatch};

/// A queue that a sleeper waits for.
struct WatchedQueue {
    handle: Rc<QueueHandle>,
    file: Option<Rc<QueueFile>>,
    promise: Promise,
}

impl WatchedQueue {
    fn renew_promise(&mut self) -> bool {
        self.file.as_ref().is_some_and(|file| self.promise.renew(&file.root.watched_until))
    }
}

impl Drop for WatchedQueue {
    fn drop(&mut self) {
        if let Some(file) = self.file.as_ref().filter(|file| file.heap.segment.is_mine())
            && self.promise.end(&file.root.watched_until)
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
    pace: IdlePace,
}

impl JobWatch {
    pub fn start(handles: impl Iterator<Item = Rc<QueueHandle>>) -> Result<Self> {
        let mut queues = Vec::from_iter(handles.map(|handle| WatchedQueue {
            handle,
            file: None,
            promise: Promise::default(),
        }));
        Ok(Self { event: prepare_wait(&mut queues)?, queues, pace: IdlePace::default() })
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
    fn longest_sleep(&self) -> Duration {
        LONGEST_IDLE_SLEEP
    }

    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        let is_watching = self.queues.iter_mut().fold(false, |any, it| it.renew_promise() | any);
        let (event, key) = match &self.event {
            JobEvent::OfQueue(file, key) => (&file.root.job_event, *key),
            JobEvent::OfNamespace(shared, key) => (&*shared.event, *key),
        };
        let (span, peers) = self.pace.next_sleep(is_watching, || {
            let shm = &self.queues[0].handle.shm;
            let names = Vec::from_iter(self.queues.iter().map(|it| &it.handle.spec.name));
            shm.peer_words.of(&shm.dir, &names)
        });
        event.wait_beside(peers, key, at_most.min(span));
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
