//! What readers learn of a queue. They take the latch only to put it in order, and only if it is free.

use std::collections::HashSet;
use std::time::Duration;

use super::arena::{Arena, Stored};
use super::blocks::Text;
use super::journal::{Reader, Writer};
use super::layout::Stage;
use super::patrol::BATCH;
use crate::Result;
use crate::backend::shm::Shm;
use crate::os::clock::{Moment, wall_micros};
use crate::os::shared::Word64;
use crate::queue::{FailedJob, JobCounts, JobId, JobState, JobStatus};

/// How long those who can do without the latch wait for it.
pub const SHORT_WAIT: Duration = Duration::from_millis(20);

const DROPPED_REMARK: &str = "(The queue was too full to keep this text)";

/// A page of failed jobs ends with the job that takes it past this many bytes.
const PAGE_BYTES: usize = 1 << 20;

/// Where a listing of failed jobs goes on.
pub struct FailedCursor {
    left: usize,
    /// When the last job listed failed.
    time: u64,
    /// The jobs listed so far that failed at that very time.
    listed: HashSet<JobId>,
}

impl FailedCursor {
    pub fn new(limit: usize) -> Self {
        Self { left: limit, time: 0, listed: HashSet::new() }
    }

    pub fn pass(&mut self, failed_at: u64, id: &JobId) {
        if failed_at != self.time {
            self.listed.clear();
        }
        self.listed.insert(id.clone());
        (self.left, self.time) = (self.left - 1, failed_at);
    }
}

pub struct FailedPage {
    /// Each with the time at which it failed.
    pub jobs: Vec<(u64, FailedJob)>,
    pub is_last: bool,
}

/// What a reader saw.
pub struct Sighting<T> {
    seen: T,
    /// False when the latch or a patrol would change it, or make it cheaper to see.
    is_settled: bool,
}

impl Arena {
    /// `None` when the segment must be opened again, or a write overtook this.
    pub fn read<T>(
        &self,
        shm: &Shm,
        look: impl Fn(&Reader<'_>) -> Result<Sighting<T>>,
    ) -> Result<Option<T>> {
        let attempt = |has_latch| {
            let reader = Reader::begin(self, has_latch);
            let sighting = look(&reader);
            reader.is_valid().then_some(sighting).transpose()
        };
        if let Some(Sighting { seen, is_settled: true }) = attempt(false)? {
            return Ok(Some(seen));
        }
        // Without the latch, its holder is stopped and so cannot overtake the second attempt either.
        let latch = self.root.latch.lock_quietly(&self.segment, SHORT_WAIT)?;
        if latch.is_some() && self.segment.is_unchanged() {
            let writer = Writer::begin(self, Moment::now())?;
            writer.patrol()?;
            writer.promote_due_jobs()?;
            writer.finish().spread(self, shm);
        }
        Ok(attempt(latch.is_some())?.map(|sighting| sighting.seen))
    }
}

impl Reader<'_> {
    pub fn status(&self, id: &JobId) -> Result<Sighting<Option<JobStatus>>> {
        let job = match self.find(id, self.arena.hash(id))? {
            Some(job) if !self.is_forgotten(job)? => job,
            _ => return Ok(Sighting { seen: None, is_settled: true }),
        };
        let (head, state) = (job.head, self.state(job)?);
        let is_done = state == JobState::Done;
        let status = JobStatus {
            state,
            attempts: self.get(&head.attempts),
            progress: if is_done { 1.0 } else { f64::from_bits(self.get(&head.progress)) },
            message: self.remark(&head.message)?,
            result: if is_done { self.read(self.text(&head.value))? } else { None },
            error: self.remark(&head.error)?,
            trace: None,
        };
        let is_settled =
            state != JobState::Running || !self.awaits_result(job) && self.lapse(job)?.is_none();
        Ok(Sighting { seen: Some(status), is_settled })
    }

    fn state(&self, job: Stored<'_>) -> Result<JobState> {
        Ok(match self.stage(job)? {
            Stage::Delayed if !self.is_due(job) => JobState::Delayed,
            Stage::Delayed | Stage::Ready => JobState::Ready,
            Stage::Running => JobState::Running,
            Stage::Failed => JobState::Failed,
            Stage::Done if self.awaits_result(job) => JobState::Running,
            Stage::Done => JobState::Done,
        })
    }

    fn awaits_result(&self, job: Stored<'_>) -> bool {
        !self.has_latch() && self.text(&job.head.value) == Text::COMING
    }

    fn remark(&self, field: &Word64) -> Result<Option<Vec<u8>>> {
        match self.text(field) {
            Text::DROPPED => Ok(Some(DROPPED_REMARK.into())),
            text => self.read(text),
        }
    }

    pub fn counts(&self) -> Result<Sighting<JobCounts>> {
        let mut due = 0;
        self.walk(Stage::Delayed, |job| {
            due += u32::from(self.is_due(job));
            Ok(self.is_due(job))
        })?;
        let unix_time = |job| {
            let age = Moment::now().since(Moment(self.time(job)));
            wall_micros() as f64 / 1e6 - age.as_secs_f64()
        };
        let counts = JobCounts {
            ready: u64::from(self.count(Stage::Ready)) + u64::from(due),
            delayed: self.count(Stage::Delayed).saturating_sub(due).into(),
            running: self.count(Stage::Running).into(),
            failed: self.count(Stage::Failed).into(),
            oldest_ready_at: self.next_to_run()?.map(unix_time),
        };
        Ok(Sighting { seen: counts, is_settled: due < BATCH && self.lapsed_jobs()?.is_empty() })
    }

    pub fn failed(&self, cursor: &FailedCursor) -> Result<Sighting<FailedPage>> {
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        self.walk_from(Stage::Failed, cursor.time, |job| {
            if jobs.len() == cursor.left || bytes > PAGE_BYTES || !self.is_valid() {
                return Ok(false);
            }
            let (time, id) = (self.time(job), self.id_of(job)?);
            if time != cursor.time || !cursor.listed.contains(&id) {
                let payload = self.read(self.text(&job.head.value))?.unwrap_or_default();
                let error = self.remark(&job.head.error)?;
                bytes +=
                    size_of::<FailedJob>() + payload.len() + error.as_ref().map_or(0, Vec::len);
                jobs.push((time, FailedJob { id, payload, error }));
            }
            Ok(true)
        })?;
        let page = FailedPage { jobs, is_last: bytes <= PAGE_BYTES };
        Ok(Sighting { seen: page, is_settled: self.lapsed_jobs()?.is_empty() })
    }
}
