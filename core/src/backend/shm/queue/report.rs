//! What readers learn of a queue: counts, and single jobs. They need the latch only to reap.

use std::cell::Cell;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use super::file::{QueueFile, SnapshotState};
use super::layout::{Stage, Total, TreapName};
use super::reap;
use super::record::JobRef;
use super::text::TextRef;
use super::writer::QueueWriter;
use crate::backend::shm::storage::{Checked, Corrupt, Heap, WriteError, WriteResult};
use crate::os::clock::{Moment, wall_micros};
use crate::queue::{JobCounts, JobId, JobState, JobStatus, QueueStats, Totals};

/// Nanoseconds by which the offset may be out.
const SLACK: i128 = 1_000_000;

thread_local! {
    /// Nanoseconds from the monotonic clock to the wall clock.
    static WALL_OFFSET: Cell<i128> = const { Cell::new(0) };
}

/// The offset stays until a reading disproves it, or the gaps between readings would reorder times.
pub fn unix_time(time: u64) -> f64 {
    let (before, wall, after) = (Moment::now().0, wall_micros(), Moment::now().0);
    let wall = i128::from(wall) * 1000;
    let (lowest, highest) = (wall - i128::from(after), wall + 1000 - i128::from(before));
    if !(lowest - SLACK..=highest + SLACK).contains(&WALL_OFFSET.get()) {
        WALL_OFFSET.set(lowest.midpoint(highest));
    }
    (i128::from(time) + WALL_OFFSET.get()) as f64 / 1e9
}

/// A job as a snapshot showed it. Its texts are copied afterwards, so that a long one keeps no writer out.
pub struct SeenJob<'a> {
    pub state: JobState,
    attempts: u32,
    progress: f64,
    pub value: TextRef<'a>,
    message: TextRef<'a>,
    error: TextRef<'a>,
}

impl<'a> SeenJob<'a> {
    pub fn of(state: &SnapshotState<'a, '_>, job: JobRef<'a>) -> Checked<Self> {
        let (record, stage) = (job.record, state.stage(job)?);
        Ok(Self {
            state: match stage {
                Stage::Delayed if state.is_due(job) => JobState::Ready,
                Stage::Ready => JobState::Ready,
                Stage::Delayed | Stage::Held => JobState::Delayed,
                Stage::Running => JobState::Running,
                Stage::Failed | Stage::Cancelled => JobState::Failed,
                Stage::Done => JobState::Done,
                Stage::Unborn | Stage::Gone => return Err(Corrupt),
            },
            attempts: state.get(&record.attempts),
            progress: if stage == Stage::Done {
                1.0
            } else {
                f64::from_bits(state.get(&record.progress))
            },
            value: state.text(&record.value)?,
            message: state.text(&record.message)?,
            error: state.text(&record.error)?,
        })
    }

    /// Fails if a text was overwritten since the snapshot.
    pub fn status(&self, heap: &'a Heap) -> Checked<JobStatus> {
        let Self { state, attempts, progress, .. } = *self;
        let ([message, _], [error, trace]) = (self.message.remark(heap)?, self.error.remark(heap)?);
        let result = if state == JobState::Done { self.value.value(heap)? } else { None };
        heap.confirm().map(|()| JobStatus {
            state,
            attempts,
            progress,
            message,
            result,
            error,
            trace,
        })
    }
}

/// Repeats `copy` for as long as it fails while steps commit. Without one, the failure is damage.
pub fn until_whole<T>(
    file: &QueueFile,
    mut copy: impl FnMut() -> WriteResult<T>,
) -> WriteResult<T> {
    const MOST_TRIES: u32 = 16;
    for _ in 0..MOST_TRIES {
        let mark = file.root.log.mark.load(Acquire);
        match copy() {
            Err(WriteError::Corrupt) if file.root.log.mark.load(Acquire) != mark => {
                file.heap.confirm()?
            }
            outcome => return outcome,
        }
    }
    Err(WriteError::Stalled)
}

pub fn status(writer: &mut QueueWriter<'_>, id: &JobId) -> WriteResult<Option<JobStatus>> {
    let (file, mut may_reap) = (writer.file, true);
    until_whole(file, || {
        loop {
            let found = file.read(|state| {
                let Some((job, stage)) = state.find(id)? else { return Ok(None) };
                // A job that is held back may be waiting for a head whose worker has died.
                let is_in_doubt = stage == Stage::Held
                    || stage == Stage::Running && reap::lapse(state, job)?.is_some();
                let worker = (stage == Stage::Running).then(|| state.get(&job.record.worker));
                Ok(Some((SeenJob::of(state, job)?, is_in_doubt, worker)))
            })?;
            let Some((seen, is_in_doubt, worker)) = found else { return Ok(None) };
            let is_alive = |worker| reap::is_alive(file, worker);
            if !may_reap || !is_in_doubt && worker.map_or(Ok(true), is_alive)? {
                return Ok(Some(seen.status(&file.heap)?));
            }
            reap::reap_if_possible(writer)?;
            may_reap = false;
        }
    })
}

/// Its time grows with the number of workers and priorities, and the logarithm of that of the jobs.
pub fn counts(writer: &mut QueueWriter<'_>) -> WriteResult<JobCounts> {
    reap::reap_if_possible(writer)?;
    writer.file.read(count)
}

/// Whether it has no job but done ones.
pub fn is_empty(file: &QueueFile) -> WriteResult<bool> {
    Ok(file.read(count)? == JobCounts::default())
}

fn count(state: &SnapshotState<'_, '_>) -> Checked<JobCounts> {
    let (mut ready, mut oldest) = (0, None);
    for level in state.levels() {
        let due = state.delayed(level).count_up_to(state.now.0)?;
        ready += u64::from(state.ready(level).count()) + u64::from(due);
        oldest =
            state.first_ready(level)?.map(|job| state.time(job)).into_iter().chain(oldest).min();
    }
    Ok(JobCounts {
        ready,
        delayed: state.waiting().saturating_sub(ready),
        running: state.running(),
        failed: state.treap(TreapName::Failed).count().into(),
        oldest_ready_at: oldest.map(unix_time),
        unknown: &[],
    })
}

pub fn stats(writer: &mut QueueWriter<'_>) -> WriteResult<QueueStats> {
    match reap::reap(writer).and_then(|()| writer.forget_expired(u32::MAX)) {
        Ok(_) | Err(WriteError::Stalled) => {}
        Err(error) => return Err(error),
    }
    stats_as_they_are(writer.file)
}

pub fn stats_as_they_are(file: &QueueFile) -> WriteResult<QueueStats> {
    let stats = file.read(|state| {
        let total = |total: Total| state.get(&state.root.totals[total as usize]);
        let totals = Totals {
            pushed: total(Total::Pushed),
            started: total(Total::Started),
            done: total(Total::Done),
            retried: total(Total::Retried),
            failures: total(Total::Failures),
            wait_time: Duration::from_micros(total(Total::WaitMicros)),
            run_time: Duration::from_micros(total(Total::RunMicros)),
        };
        let (is_paused, used) =
            (state.get(&state.root.is_paused) != 0, state.get(&state.root.used));
        Ok(QueueStats { counts: count(state)?, is_paused, used, totals, ..Default::default() })
    })?;
    Ok(QueueStats { size: file.heap.segment.allocated_bytes()?.max(stats.used), ..stats })
}
