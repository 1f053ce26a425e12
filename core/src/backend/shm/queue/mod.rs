//! Queues: jobs in blocks of one size, found by id ([`index`]) and ordered by time ([`line`]).
//!
//! One process writes at a time, in short steps that a survivor can undo ([`journal`]). A running
//! job names its worker, and whoever finds that worker dead takes the job back ([`patrol`]).

mod arena;
mod bell;
mod blocks;
mod handle;
mod index;
mod journal;
mod layout;
mod life;
mod line;
mod patrol;
mod report;
mod room;
mod ticket;
mod watch;

use std::any::Any;
use std::rc::Rc;
use std::time::Duration;

pub use self::arena::Arena;
use self::arena::{SUFFIX, Stored};
pub use self::bell::OpenHall;
use self::bell::{HALL_FILE, HALL_FORMAT, News};
pub use self::handle::ShmQueue;
use self::handle::Wait;
use self::journal::Writer;
use self::layout::{FIRST_PAGE, FORMAT, Stage};
use self::life::blocks_of_new;
use self::report::SHORT_WAIT;
use self::watch::Interest;
use super::segment::Segment;
use super::survey::Survey;
use crate::backend::file_name;
use crate::inventory::QueueReport;
use crate::queue::{
    DeadLetters, FailedJob, JobCounts, JobId, JobLookup, JobStatus, NewJob, QueueAdmin,
    QueueExtensions, QueueWatch, RawQueue, TakeResult,
};
use crate::{Error, ErrorKind, Result};

impl RawQueue for ShmQueue {
    fn namespace(&self) -> &str {
        &self.shm.namespace
    }

    fn push(&self, job: &NewJob) -> Result<bool> {
        self.write(Wait::Interruptibly, |writer, arena| {
            Ok(writer.push(job)?.ok_or_else(|| self.refusal(arena, job)))
        })?
    }

    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        ticket::take(self, ttl)
    }

    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>> {
        if others.is_empty() {
            return Interest::Job(self).watch();
        }
        let others =
            others.iter().filter_map(|other| (other.clone() as Rc<dyn Any>).downcast().ok());
        Interest::JobInAny(others.chain([self]).collect()).watch()
    }
}

impl QueueExtensions for ShmQueue {
    fn job_lookup(self: Rc<Self>) -> Option<Rc<dyn JobLookup>> {
        Some(self)
    }

    fn dead_letters(self: Rc<Self>) -> Option<Rc<dyn DeadLetters>> {
        Some(self)
    }
}

impl QueueAdmin for ShmQueue {
    fn counts(&self) -> Result<JobCounts> {
        self.read(|reader| reader.counts())
    }

    fn clear(&self) -> Result<u64> {
        self.write(Wait::Interruptibly, |writer, _| {
            writer.patrol()?;
            writer.clear()
        })
    }

    fn destroy(&self) -> Result<()> {
        let file = file_name::encode(&self.address.name, SUFFIX);
        let Some(segment) = Segment::open_existing(&self.shm.dir, &file, &FORMAT)? else {
            return Ok(());
        };
        let arena = Arena::over(segment)?;
        arena.segment.retire()?;
        News::EVERYTHING.spread(&arena, &self.shm);
        // No writer may be under way when the pages go.
        if let Some(_latch) = arena.root.latch.lock_quietly(&arena.segment, SHORT_WAIT)? {
            arena.segment.release_memory(FIRST_PAGE);
        }
        Ok(())
    }
}

impl JobLookup for ShmQueue {
    fn watch_for_end(self: Rc<Self>, id: &JobId) -> Result<Box<dyn QueueWatch>> {
        Interest::End(self, id.clone()).watch()
    }

    fn status(&self, id: &JobId) -> Result<Option<JobStatus>> {
        self.read(|reader| reader.status(id))
    }

    fn forget(&self, id: &JobId) -> Result<bool> {
        self.change(id, |stage| stage != Stage::Running, |writer, job| writer.remove(job))
    }
}

impl DeadLetters for ShmQueue {
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        let mut cursor = report::FailedCursor::new(limit);
        loop {
            let page = self.read(|reader| reader.failed(&cursor))?;
            for (failed_at, job) in page.jobs {
                cursor.pass(failed_at, &job.id);
                visit(job)?;
            }
            if page.is_last {
                return Ok(());
            }
        }
    }

    fn requeue(&self, id: &JobId) -> Result<bool> {
        self.change(id, |stage| stage == Stage::Failed, |writer, job| writer.requeue(job))
    }
}

impl ShmQueue {
    /// False when the job is unknown, or in a stage that does not allow the change.
    fn change(
        &self,
        id: &JobId,
        allows: impl FnOnce(Stage) -> bool,
        change: impl for<'a> FnOnce(&Writer<'a>, Stored<'a>) -> Result<()>,
    ) -> Result<bool> {
        self.write(Wait::Interruptibly, |writer, arena| {
            writer.patrol()?;
            match writer.find(id, arena.hash(id))? {
                Some(job) if allows(writer.stage(job)?) && !writer.is_forgotten(job)? => {
                    change(writer, job).map(|()| true)
                }
                _ => Ok(false),
            }
        })
    }

    #[cold]
    fn refusal(&self, arena: &Arena, job: &NewJob) -> Error {
        let (name, size) = (&self.address.name, arena.segment.length());
        let message = match blocks_of_new(job) > arena.allowance {
            true => format!(
                "A payload of {} bytes is too large for the queue {name}, which has {size} bytes. \
                 Raise $size",
                job.payload.len()
            ),
            false => format!(
                "The queue {name} is full: it has {size} bytes. Raise $size, run more workers, or \
                 forget failed jobs"
            ),
        };
        Error::new(ErrorKind::Full, message)
    }
}

pub fn report(survey: &mut Survey) -> Result<Vec<QueueReport>> {
    let shm = survey.shm;
    let open_hall = || Segment::open_existing(&shm.dir, HALL_FILE.as_ref(), &HALL_FORMAT).map(drop);
    survey.shared_file(HALL_FILE, open_hall)?;
    let reports = survey.each(SUFFIX, &FORMAT, |name, segment| {
        let mut next = Some(segment);
        while let Some(segment) = next {
            let arena = Arena::over(segment)?;
            if let Some(counts) = arena.read(shm, |reader| reader.counts())? {
                return Ok(Some(QueueReport { name, counts }));
            }
            next = Segment::open_existing(&shm.dir, arena.segment.file(), &FORMAT)?;
        }
        Ok(None)
    });
    Ok(reports?.into_iter().flatten().collect())
}
