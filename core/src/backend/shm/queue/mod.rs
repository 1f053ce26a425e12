//! Queues: job records in the [storage layer](super::storage), found by id in its index and ordered in
//! treaps.
//!
//! One process at a time changes the order, under a latch, in short steps that a survivor can undo.
//! All that takes long happens outside: allocating, copying, indexing, freeing, and testing workers.
//!
//! | Module | Has |
//! |---|---|
//! | [`layout`], [`record`], [`text`] | What is stored |
//! | [`undo_log`], [`treap`] | Atomic steps and snapshots, and ordered sets on top of them |
//! | [`state`], [`transition`] | What a queue looks like, and the steps of a job's life |
//! | [`file`], [`writer`], [`handle`] | Running a read or a step, on the file that has the name now |
//! | [`push`], [`lease`], [`report`], [`listing`], [`survey`] | The calls |
//! | [`reap`], [`audit`], [`workers`] | What a daemon would do: dead workers' jobs, and dead writers' memory |
//! | [`wake`], [`watch`] | Event counts |
//! | [`version_1`], [`upgrade`] | The previous format |

mod audit;
mod file;
mod handle;
mod layout;
mod lease;
mod listing;
mod push;
mod reap;
mod record;
mod report;
mod state;
mod survey;
mod text;
mod transition;
mod treap;
mod undo_log;
mod upgrade;
pub mod version_1;
mod wake;
mod watch;
mod workers;
mod writer;

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

pub use self::file::QueueFile;
pub use self::handle::SUFFIX;
use self::handle::{IfAbsent, QueueHandle};
use self::layout::Stage;
use self::listing::ListPosition;
use self::record::JobRef;
pub use self::survey::inspect;
use self::text::NewText;
use self::transition::Transition;
use self::watch::{EndWatch, JobWatch};
use self::writer::{LatchWait, QueueWriter};
use super::Shm;
use super::storage::{Checked, order_audit};
use crate::Result;
use crate::backend::file_name;
use crate::os::clock::Moment;
use crate::queue::{
    BatchPush, Cancellation, DeadLetters, FailedJob, JobCounts, JobId, JobListing, JobLookup,
    JobState, JobStatus, ListedJob, NewJob, Pausing, QueueAdmin, QueueSpec, QueueStats, QueueWatch,
    RawQueue, Statistics, TakeResult, WorkerSign,
};

pub struct ShmQueue(Rc<QueueHandle>);

impl ShmQueue {
    pub fn open(shm: Rc<Shm>, spec: QueueSpec) -> Result<Self> {
        QueueHandle::open(shm, spec).map(|handle| Self(handle.into()))
    }

    /// False when the job is unknown, or in a stage that does not allow the change. That gets
    /// `error` as a text, and must link it.
    fn change(
        &self,
        id: &JobId,
        error: &[u8],
        allows: fn(Stage) -> bool,
        change: for<'a> fn(&mut Transition<'a, '_>, JobRef<'a>, NewText<'a>) -> Checked<()>,
    ) -> Result<bool> {
        let changed = self.0.write(IfAbsent::Skip, LatchWait::Short, |writer, file| {
            reap::reap(writer)?;
            let error =
                NewText::remark(&mut writer.storage, file.heap.hash(id.as_bytes()), error, &[])?;
            let is_changed = writer.step(|transition| match transition.state.find(id)? {
                Some((job, stage)) if allows(stage) => {
                    change(transition, job, error).map(|()| true)
                }
                _ => Ok(false),
            })?;
            if is_changed {
                error.keep(&mut writer.storage);
            }
            Ok(is_changed)
        })?;
        Ok(changed == Some(true))
    }
}

impl RawQueue for ShmQueue {
    fn namespace(&self) -> &str {
        &self.0.shm.namespace
    }

    fn push(&self, job: &NewJob) -> Result<bool> {
        let (bytes, wait) = (job.payload.len(), LatchWait::Short);
        let is_new =
            self.0.add(bytes, IfAbsent::Create, wait, |writer, _| push::push(writer, job))?;
        Ok(is_new == Some(true))
    }

    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        lease::take(&self.0, ttl)
    }

    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>> {
        let others =
            others.iter().filter_map(|other| (&**other as &dyn Any).downcast_ref::<Self>());
        Ok(Box::new(JobWatch::start([&*self].into_iter().chain(others).map(|it| it.0.clone()))?))
    }

    fn announce_worker(&self) -> Option<Box<dyn WorkerSign>> {
        self.0.shm.roster.join(&file_name::shown(&self.0.spec.name, SUFFIX))
    }
}

impl QueueAdmin for ShmQueue {
    fn counts(&self) -> Result<JobCounts> {
        self.0.read(report::counts).map(Option::unwrap_or_default)
    }

    /// One short step for a queue of any size. An audit then frees the jobs, with no latch.
    fn clear(&self) -> Result<u64> {
        let cleared = self.0.write(IfAbsent::Skip, LatchWait::Short, |writer, file| {
            reap::reap(writer)?;
            writer.storage.take_marker();
            let unfinished = writer.step(|transition| Ok(transition.clear()))?;
            order_audit(&file.heap);
            // What this cannot free, later pushes do.
            let _ = writer.storage.tidy();
            Ok(unfinished)
        });
        cleared.map(Option::unwrap_or_default)
    }

    fn destroy(&self) -> Result<()> {
        self.0.destroy()
    }

    fn destroy_if_empty(&self) -> Result<bool> {
        let Some(file) = self.0.current(IfAbsent::Skip, Moment::now())? else { return Ok(true) };
        let Some(latch) = file.wait_for_latch(file.short_wait())? else { return Ok(false) };
        // A writer looks at the file's status once it has the latch.
        let is_retired = report::is_empty(&file).unwrap_or(false) && file.heap.segment.retire()?;
        drop(latch);
        if is_retired {
            handle::discard(&file)?;
        }
        Ok(is_retired)
    }
}

impl JobLookup for ShmQueue {
    fn status(&self, id: &JobId) -> Result<Option<JobStatus>> {
        self.0.read(|writer| report::status(writer, id)).map(Option::flatten)
    }

    fn watch_for_end(self: Rc<Self>, id: &JobId) -> Result<Box<dyn QueueWatch>> {
        Ok(Box::new(EndWatch::start(self.0.clone(), id.clone())?))
    }

    fn forget(&self, id: &JobId) -> Result<bool> {
        let has_no_worker = |stage| !matches!(stage, Stage::Running | Stage::Cancelled);
        self.change(id, &[], has_no_worker, |transition, job, _| transition.forget(job))
    }
}

impl DeadLetters for ShmQueue {
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        let (mut left, mut after) = (limit, None);
        while left > 0 {
            let page = self.jobs(JobState::Failed, after.as_deref(), left)?;
            left = if page.is_empty() { 0 } else { left - page.len() };
            for ListedJob { id, cursor, payload, status, .. } in page {
                after = Some(cursor);
                visit(FailedJob { id, payload: payload.unwrap_or_default(), error: status.error })?;
            }
        }
        Ok(())
    }

    fn requeue(&self, id: &JobId) -> Result<bool> {
        self.change(
            id,
            &[],
            |stage| stage == Stage::Failed,
            |transition, job, _| transition.requeue(job),
        )
    }
}

impl BatchPush for ShmQueue {
    fn push_many(&self, jobs: &[NewJob]) -> Result<()> {
        let (bytes, wait) = (jobs.iter().map(record::footprint_of).sum::<u64>(), LatchWait::Short);
        let push = |writer: &mut QueueWriter<'_>, _: &_| push::push_many(writer, jobs);
        self.0.add(bytes as usize, IfAbsent::Create, wait, push).map(drop)
    }
}

impl JobListing for ShmQueue {
    fn jobs(&self, state: JobState, after: Option<&[u8]>, limit: usize) -> Result<Vec<ListedJob>> {
        let from = ListPosition::after(after)?;
        let page = self.0.read(|writer| {
            reap::reap_if_possible(writer)?;
            listing::page(writer.file, state, from, limit)
        });
        page.map(Option::unwrap_or_default)
    }
}

impl Cancellation for ShmQueue {
    fn cancel(&self, id: &JobId, error: &[u8]) -> Result<bool> {
        use Stage::{Delayed, Held, Ready, Running};
        let has_not_ended = |stage| matches!(stage, Ready | Delayed | Held | Running);
        self.change(id, error, has_not_ended, |transition, job, error| {
            transition.cancel(job, error)
        })
    }
}

impl Pausing for ShmQueue {
    fn set_paused(&self, is_paused: bool) -> Result<()> {
        let if_absent = if is_paused { IfAbsent::Create } else { IfAbsent::Skip };
        let set = |writer: &mut QueueWriter<'_>, _: &_| {
            writer.step(|transition| {
                transition.set_paused(is_paused);
                Ok(())
            })
        };
        self.0.write(if_absent, LatchWait::Short, set).map(drop)
    }
}

impl Statistics for ShmQueue {
    fn stats(&self) -> Result<QueueStats> {
        let stats = self.0.read(report::stats)?.unwrap_or_default();
        Ok(QueueStats { limit: Some(self.0.limit().0), ..stats })
    }
}
