//! One call's changes to a queue: allocations, which take no latch, and steps, which do.

use super::audit::unlink;
use super::file::QueueFile;
use super::layout::TreapName::Done;
use super::state::QueueState;
use super::transition::{Aftermath, Transition};
use super::undo_log::Transaction;
use crate::backend::shm::segment::latch::LatchGuard;
use crate::backend::shm::storage::{Checked, HeapWriter, Limit, WriteError, WriteResult};
use crate::os::clock::Moment;

/// Done jobs that one step forgets, where no other work is waiting.
pub const EXPIRY_BATCH: u32 = 16;

/// It holds locks of chunks, so none of the user's code may run while it lives.
pub struct QueueWriter<'a> {
    pub file: &'a QueueFile,
    pub storage: HeapWriter<'a>,
    /// When the call began, or when it last had to wait for the latch.
    pub now: Moment,
    wait: LatchWait,
}

/// How long a step waits for the latch, before it fails with `Stalled` and nothing changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LatchWait {
    /// The caller can try again, after the user's code has had its turn.
    Short,
    UntilTimeout,
}

impl<'a> QueueWriter<'a> {
    #[inline(always)]
    pub fn new(file: &'a QueueFile, limit: Limit, now: Moment, wait: LatchWait) -> Self {
        let mut storage = HeapWriter::new(&file.heap, file, limit);
        // Until it pushes: a worker's object need not have the limit of the producers'.
        storage.records_limit = false;
        // One chunk of a larger limit's, even an empty one, can be all of a small limit. So a push holds
        // its own limit against the bytes in use instead.
        storage.shares_limit = true;
        Self { file, storage, now, wait }
    }

    /// Runs `change` under the latch and commits. After an error nothing has changed.
    #[inline(always)]
    pub fn step<T>(
        &mut self,
        change: impl FnOnce(&mut Transition<'a, '_>) -> Checked<T>,
    ) -> WriteResult<T> {
        let (heap, root) = (&self.file.heap, &*self.file.root);
        let latch = match root.latch.try_lock(&heap.segment) {
            Some(latch) => latch,
            None => self.wait_for_latch()?,
        };
        heap.confirm()?;
        let transaction = Transaction::begin(heap, &root.log)?;
        let mut aftermath = Aftermath::default();
        let state = QueueState { words: &transaction, heap, root, now: self.now };
        let mut transition = Transition::new(state, &mut aftermath);
        let changed = change(&mut transition);
        transition.finish();
        if let Some(&blob) = aftermath.texts.first().or(aftermath.records.first()) {
            self.storage.mark(blob);
        }
        // A queue that was destroyed meanwhile may have read as zeros.
        let committed = changed.and_then(|outcome| {
            heap.confirm().and_then(|()| transaction.commit()).map(|()| outcome)
        });
        if committed.is_err() {
            transaction.roll_back()?;
        }
        drop(latch);
        let outcome = committed?;
        self.conclude(&aftermath);
        Ok(outcome)
    }

    #[inline(always)]
    fn conclude(&mut self, aftermath: &Aftermath<'a>) {
        aftermath.wakeups.send(self.file);
        for &blob in &aftermath.texts {
            self.storage.free(blob);
        }
        for &record in &aftermath.records {
            unlink(&mut self.storage, record);
        }
    }

    #[cold]
    fn wait_for_latch(&mut self) -> WriteResult<LatchGuard<'a>> {
        let timeout = match self.wait {
            LatchWait::Short => self.file.short_wait(),
            LatchWait::UntilTimeout => self.file.heap.segment.timeout(),
        };
        let latch = self.file.wait_for_latch(timeout)?;
        self.now = Moment::now();
        latch.ok_or(WriteError::Stalled)
    }

    /// Forgets jobs whose `keep` has passed, in up to that many steps. False when there are none.
    pub fn forget_expired(&mut self, steps: u32) -> WriteResult<bool> {
        self.now = Moment::now();
        let has_any = self.has_expired_by(self.now)?;
        for _ in 0..if has_any { steps } else { 0 } {
            if !self.step(|transition| transition.forget_expired(EXPIRY_BATCH))? {
                break;
            }
        }
        Ok(has_any)
    }

    /// Whether a job is left whose `keep` had passed by then.
    pub fn has_expired_by(&self, then: Moment) -> WriteResult<bool> {
        self.file.read(|state| {
            Ok(state.treap(Done).first()?.is_some_and(|job| state.time(job) <= then.0))
        })
    }
}
