//! Waking those who wait for a job, or for the end of one. With no waiter it costs one load.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use super::file::QueueFile;
use super::layout::END_EVENTS;
use crate::Result;
use crate::backend::shm::segment::{BODY, EventCount, Format, Segment, SegmentDir};
use crate::os::clock::Moment;
use crate::os::mapping::View;

pub const EVENT_FILE: &str = "queues.hall";
pub const EVENT_FORMAT: Format = Format { content: *b"hall    ", version: 1, upgrade: None };

/// Whom a step has news for. If its writer dies before sending them, sleepers find out late.
#[derive(Clone, Copy, Default)]
pub struct Wakeups {
    jobs: u32,
    /// A bit for each of the end events.
    ends: u64,
}

impl Wakeups {
    pub const ONE_WORKER: Self = Self { jobs: 1, ends: 0 };
    pub const EVERYONE: Self = Self { jobs: u32::MAX, ends: u64::MAX };

    #[inline]
    pub fn add_jobs(&mut self, count: u32) {
        self.jobs = self.jobs.saturating_add(count);
    }

    #[inline]
    pub fn add_end(&mut self, hash: u32) {
        self.ends |= 1 << end_event_of(hash);
    }

    #[inline]
    pub fn send(mut self, file: &QueueFile) {
        let root = &*file.root;
        if self.jobs > 0 {
            match root.job_event.has_waiters() {
                true if self.jobs == 1 => root.job_event.notify_one(),
                true => drop(root.job_event.notify_all()),
                false => {}
            }
            if root.wakes_namespace.load(SeqCst) != 0 && root.wakes_namespace.swap(0) != 0 {
                file.namespace_event.notify(file.heap.segment.dir());
            }
        }
        while self.ends != 0 {
            let event = &root.end_events[self.ends.trailing_zeros() as usize];
            if event.has_waiters() {
                event.notify_all();
            }
            self.ends &= self.ends - 1;
        }
    }
}

#[inline]
pub fn end_event_of(hash: u32) -> usize {
    hash as usize % END_EVENTS
}

/// The namespace's own event count. A sleeper has only one futex, so this is for those who wait for
/// several queues, or for one that does not exist yet.
#[derive(Default)]
pub struct NamespaceEvent(RefCell<Option<Rc<EventFile>>>);

pub struct EventFile {
    pub event: View<EventCount>,
    segment: Segment,
}

impl NamespaceEvent {
    /// Creates its file.
    pub fn open(&self, dir: &Rc<SegmentDir>) -> Result<Rc<EventFile>> {
        let length = BODY + size_of::<EventCount>();
        let create = || Segment::open(dir, EVENT_FILE.as_ref(), &EVENT_FORMAT, length, |_| {});
        self.if_open().map_or_else(|| self.remember(create()?), Ok)
    }

    /// Without a file there is no sleeper. The job is in the queue, so this must not fail.
    #[cold]
    fn notify(&self, dir: &Rc<SegmentDir>) {
        let existing = || Segment::open_existing(dir, EVENT_FILE.as_ref(), &EVENT_FORMAT).ok()?;
        if let Some(file) = self.if_open().or_else(|| self.remember(existing()?).ok()) {
            file.event.notify_all();
        }
    }

    fn if_open(&self) -> Option<Rc<EventFile>> {
        let open = self.0.borrow().clone();
        open.filter(|file| file.segment.is_current(Moment::roughly()))
    }

    fn remember(&self, segment: Segment) -> Result<Rc<EventFile>> {
        let file =
            Rc::new(EventFile { event: segment.view(BODY)?, segment: segment.without_liveness() });
        self.0.replace(Some(file.clone()));
        Ok(file)
    }
}
