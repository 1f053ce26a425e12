//! Paging through the jobs in one state: a merge of ranges of the treaps that hold them.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::file::{QueueFile, SnapshotState};
use super::layout::{Stage, TreapName};
use super::record::JobRef;
use super::report::{SeenJob, unix_time, until_whole};
use super::treap::{CANCELLED_DELIVERY, LATER, SortKey, Treap};
use super::undo_log::Snapshot;
use super::workers;
use crate::Result;
use crate::backend::shm::storage::{Checked, Heap, NEVER, WriteResult, check};
use crate::queue::{Backoff, Group, JobId, JobState, ListedJob, Priority, bad_cursor};

/// Bounds the time for which a page may keep writers out.
const PAGE_JOBS: usize = 32;
/// A page ends with the job that takes it past this many bytes.
const PAGE_BYTES: usize = 1 << 20;

/// A job's place in a listing: a section, and its key there.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListPosition(u8, SortKey);

impl ListPosition {
    /// The first position after that cursor.
    pub fn after(cursor: Option<&[u8]>) -> Result<Self> {
        let Some(cursor) = cursor else { return Ok(Self::default()) };
        let Some((&section, (&[major, sequence], []))) =
            cursor.split_first().map(|(section, key)| (section, key.as_chunks()))
        else {
            return Err(bad_cursor());
        };
        Ok(Self(
            section,
            (u64::from_be_bytes(major), u64::from_be_bytes(sequence).saturating_add(1)),
        ))
    }

    fn cursor(self) -> Vec<u8> {
        let Self(section, (major, sequence)) = self;
        [&[section][..], &major.to_be_bytes(), &sequence.to_be_bytes()].concat()
    }
}

/// The jobs of a treap whose keys start within bounds.
struct KeyRange<'a, 's> {
    section: u8,
    treap: Treap<'a, &'s Snapshot<'a>>,
    bounds: RangeInclusive<u64>,
    next: Option<JobRef<'a>>,
}

impl KeyRange<'_, '_> {
    fn position(&self) -> Option<ListPosition> {
        let key = self.treap.key(self.next?);
        self.bounds.contains(&key.0).then_some(ListPosition(self.section, key))
    }
}

fn ranges<'a, 's>(state: &SnapshotState<'a, 's>, wanted: JobState) -> Vec<KeyRange<'a, 's>> {
    let range =
        |section, treap, bounds| KeyRange { section: section as u8, treap, bounds, next: None };
    let (all, due, later) = (|| 0..=u64::MAX, 0..=state.now.0, || state.now.0 + 1..=u64::MAX);
    match wanted {
        JobState::Ready => Vec::from_iter(state.levels().flat_map(|level| {
            [
                range(level, state.ready(level), all()),
                range(level, state.delayed(level), due.clone()),
            ]
        })),
        JobState::Delayed => {
            let delayed = state.levels().map(|level| range(0, state.delayed(level), later()));
            Vec::from_iter(delayed.chain([range(1, state.treap(TreapName::Held), all())]))
        }
        JobState::Running => {
            vec![range(0, state.treap(TreapName::Deliveries), 0..=CANCELLED_DELIVERY - 1)]
        }
        JobState::Done => vec![range(0, state.treap(TreapName::Done), later())],
        JobState::Failed => vec![range(0, state.treap(TreapName::Failed), all())],
    }
}

/// A job of a page, but for its texts.
struct PageEntry<'a> {
    position: ListPosition,
    seen: SeenJob<'a>,
    id: JobId,
    priority: Priority,
    group: Option<Group>,
    pushed_at: u64,
    due_at: Option<u64>,
    worker: Option<u32>,
    max_attempts: u32,
    keep: u64,
    backoff: Backoff,
}

impl<'a> PageEntry<'a> {
    fn of(state: &SnapshotState<'a, '_>, job: JobRef<'a>, position: ListPosition) -> Checked<Self> {
        let (record, stage) = (job.record, state.stage(job)?);
        let is_done = stage == Stage::Done;
        Ok(Self {
            position,
            seen: SeenJob::of(state, job)?,
            id: job.id(state.heap)?,
            priority: job.priority()?,
            group: job.group(state.heap)?,
            pushed_at: state.get(&record.pushed_at),
            due_at: match stage {
                Stage::Ready | Stage::Delayed => Some(state.time(job)),
                Stage::Held | Stage::Running => Some(state.get(&record.due_at)),
                _ => None,
            },
            worker: (stage == Stage::Running).then(|| state.get(&record.worker)),
            max_attempts: if is_done { 0 } else { state.get(&record.max_attempts) },
            keep: match state.time(job) {
                until if is_done && until != NEVER => until.saturating_sub(state.now.0),
                _ => state.get(&record.keep),
            },
            backoff: if is_done { Backoff::default() } else { job.backoff(state.heap)? },
        })
    }

    fn copy(self, heap: &'a Heap) -> Checked<ListedJob> {
        let is_done = self.seen.state == JobState::Done;
        Ok(ListedJob {
            id: self.id,
            cursor: self.position.cursor(),
            payload: if is_done { None } else { self.seen.value.value(heap)? },
            status: self.seen.status(heap)?,
            priority: self.priority,
            group: self.group,
            pushed_at: (self.pushed_at != 0).then(|| unix_time(self.pushed_at)),
            due_at: self.due_at.map(unix_time),
            worker: self.worker.map_or(Ok(None), |worker| workers::name_of(heap, worker))?,
            max_attempts: Some(self.max_attempts).filter(|&most| most != 0),
            keep: (self.keep != NEVER).then(|| Duration::from_nanos(self.keep)),
            backoff: self.backoff,
        })
    }
}

fn find_page<'a>(
    state: &SnapshotState<'a, '_>,
    wanted: JobState,
    ListPosition(section, key): ListPosition,
    limit: usize,
) -> Checked<Vec<PageEntry<'a>>> {
    let mut ranges = ranges(state, wanted);
    for range in ranges.iter_mut().filter(|range| range.section >= section) {
        let from = if range.section == section { key } else { (0, 0) };
        range.next = range.treap.seek(from.max((*range.bounds.start(), 0)))?;
    }
    let mut page = Vec::new();
    while page.len() < limit
        && let Some((position, job, range)) = ranges
            .iter_mut()
            .filter_map(|range| Some((range.position()?, range.next?, range)))
            .min_by_key(|(position, ..)| *position)
    {
        // Only damage puts a treap out of order, and a caller would then page for ever.
        let last = page.last().map_or(ListPosition(section, key), |it: &PageEntry| it.position);
        check(position >= last && position.1.1 != u64::MAX)?;
        page.push(PageEntry::of(state, job, position)?);
        range.next = range.treap.neighbour(job, LATER)?;
    }
    Ok(page)
}

pub fn page(
    file: &QueueFile,
    wanted: JobState,
    from: ListPosition,
    limit: usize,
) -> WriteResult<Vec<ListedJob>> {
    until_whole(file, || {
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        for entry in file.read(|state| find_page(state, wanted, from, limit.min(PAGE_JOBS)))? {
            let job = match entry.copy(&file.heap) {
                // The job has changed since, and the next page starts with it.
                Err(_) if !jobs.is_empty() => break,
                copied => copied?,
            };
            let texts = [&job.payload, &job.status.result, &job.status.error, &job.status.trace];
            bytes += texts.into_iter().flatten().map(Vec::len).sum::<usize>();
            jobs.push(job);
            if bytes > PAGE_BYTES {
                break;
            }
        }
        Ok(jobs)
    })
}
