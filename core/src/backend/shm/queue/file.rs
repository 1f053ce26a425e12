//! A queue's file as this process has it mapped, and reading it with no latch.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::layout::QueueRoot;
use super::state::QueueState;
use super::undo_log::Snapshot;
use super::wake::NamespaceEvent;
use crate::backend::shm::segment::Segment;
use crate::backend::shm::segment::cache::Cached;
use crate::backend::shm::segment::latch::LatchGuard;
use crate::backend::shm::storage::{CLIENT_ROOT, Checked, Heap, PAGE, WriteResult};
use crate::os::clock::Moment;
use crate::os::mapping::{Mapping, View};
use crate::{Error, Result};

/// The bytes that a new file has memory for.
pub const ROOTS: usize = (CLIENT_ROOT + size_of::<QueueRoot>()).next_multiple_of(PAGE);

/// How long those who can do without the latch wait for it, and the others before signal handlers and
/// fibers may run. A holder that takes longer is not merely preempted.
pub const SHORT_WAIT: Duration = Duration::from_millis(20);

pub type SnapshotState<'a, 's> = QueueState<'a, &'s Snapshot<'a>>;

pub struct QueueFile {
    pub root: View<QueueRoot>,
    pub heap: Heap,
    pub namespace_event: NamespaceEvent,
    /// Whether this process has stored its name for those who list its jobs.
    pub has_named_worker: Cell<bool>,
    /// The sequence numbers of the batch that this process is staging, which its own sweeps spare.
    pub own_batch: Cell<(u64, u64)>,
}

impl Cached for QueueFile {
    fn segment(&self) -> &Segment {
        &self.heap.segment
    }
}

impl QueueFile {
    pub fn initialise(mapping: &Rc<Mapping>) {
        Heap::initialise(mapping);
        let root: View<QueueRoot> = mapping.view(CLIENT_ROOT).expect("a new file has its root");
        // Those who wait for a queue that does not exist sleep on the namespace's event count.
        root.wakes_namespace.store(1, Relaxed);
    }

    pub fn over(segment: Segment) -> Result<Self> {
        let (namespace_event, has_named_worker, own_batch) = Default::default();
        let (root, heap) = (segment.view(CLIENT_ROOT)?, Heap::over(segment)?);
        Ok(Self { root, heap, namespace_event, has_named_worker, own_batch })
    }

    pub fn short_wait(&self) -> Duration {
        SHORT_WAIT.min(self.heap.segment.timeout())
    }

    /// Runs none of the user's code. `None` on timeout.
    #[cold]
    pub fn wait_for_latch(&self, timeout: Duration) -> Result<Option<LatchGuard<'_>>> {
        self.root.latch.lock_quietly(&self.heap.segment, timeout)
    }

    /// What `look` makes of the queue as of the last commit. Once writes have overtaken it, it keeps
    /// them out with the latch. A holder that is too slow for that is too slow to overtake it.
    pub fn read<'a, T>(
        &'a self,
        mut look: impl FnMut(&SnapshotState<'a, '_>) -> Checked<T>,
    ) -> WriteResult<T> {
        let mut latch = None;
        loop {
            let snapshot = Snapshot::begin(&self.heap, &self.root.log);
            let (heap, root, now) = (&self.heap, &*self.root, Moment::now());
            let seen = look(&QueueState { words: &snapshot, heap, root, now });
            heap.confirm()?;
            if snapshot.is_valid() {
                return Ok(seen?);
            }
            drop(latch);
            latch = self.wait_for_latch(self.short_wait())?;
        }
    }

    #[cold]
    pub fn damaged(&self) -> Error {
        damaged(&self.heap.segment)
    }
}

#[cold]
pub fn damaged(segment: &Segment) -> Error {
    segment.damaged("its jobs are not linked as they must be")
}
