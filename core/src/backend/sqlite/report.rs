//! Looking at a queue. Each read is short, so none keeps the log from starting again.

use std::time::Duration;

use super::failure::{Outcome, damaged};
use super::rows::{JobRow, NEVER, State, span};
use super::space::PAGE;
use super::transaction::{Job, Transaction, select_jobs};
use crate::queue::{
    Backoff, Group, JobCounts, JobId, JobState, JobStatus, ListedJob, Priority, QueueStats, Totals,
    bad_cursor,
};
use crate::{Error, Result};

const PAGE_JOBS: usize = 128;
/// A page ends with the job that takes it past this.
const PAGE_BYTES: i64 = 1 << 20;

/// A job's `state`, `rank`, `at` and `seq`.
#[derive(Clone, Copy)]
pub struct Cursor([i64; 4]);

impl Cursor {
    pub fn parse(state: JobState, bytes: &[u8]) -> Result<Self> {
        let (words, []) = bytes.as_chunks() else { return Err(bad_cursor()) };
        let words: [[u8; 8]; 4] = words.try_into().map_err(|_| bad_cursor())?;
        let key = words.map(i64::from_be_bytes);
        let is_in_state = State::ALL.get(key[0] as usize).is_some_and(|it| it.shown() == state);
        is_in_state.then_some(Self(key)).ok_or_else(bad_cursor)
    }

    fn bytes_of(job: &JobRow) -> Vec<u8> {
        [job.state as i64, job.rank, job.at, job.seq].map(i64::to_be_bytes).concat()
    }
}

fn seconds(micros: i64) -> f64 {
    micros as f64 / 1e6
}

impl Transaction<'_> {
    pub fn status(&self, job: &JobRow) -> Outcome<JobStatus> {
        Ok(JobStatus {
            state: job.state.shown(),
            attempts: job.attempts,
            progress: job.progress,
            message: job.message.clone(),
            result: if job.state == State::Done { self.value(job)? } else { None },
            error: job.error.clone(),
            trace: job.trace.clone(),
        })
    }

    pub fn counts(&self) -> Outcome<JobCounts> {
        // A skip scan over the priorities.
        let sql =
            "SELECT rank, at FROM jobs WHERE state = ? AND rank > ? ORDER BY rank, at LIMIT 1";
        let (mut oldest, mut last) = (NEVER, i64::MIN);
        while let Some((rank, at)) = self.first(sql, (State::Ready, last), |row| row.try_into())? {
            (oldest, last) = (oldest.min(at), rank);
        }
        let queue = &self.queue;
        Ok(JobCounts {
            ready: queue.ready as u64,
            delayed: queue.delayed as u64,
            running: queue.running as u64,
            failed: queue.failed as u64,
            oldest_ready_at: (oldest != NEVER).then(|| seconds(oldest)),
            unknown: &[],
        })
    }

    pub fn stats(&self) -> Outcome<QueueStats> {
        let queue = &self.queue;
        Ok(QueueStats {
            counts: self.counts()?,
            is_paused: queue.paused != 0,
            size: queue.used.max(queue.pages.saturating_mul(PAGE)) as u64,
            used: queue.used as u64,
            limit: (queue.size_limit > 0).then_some(queue.size_limit as u64),
            totals: Totals {
                pushed: queue.pushed as u64,
                started: queue.started as u64,
                done: queue.done as u64,
                retried: queue.retried as u64,
                failures: queue.failures as u64,
                wait_time: span(queue.wait_time),
                run_time: span(queue.run_time),
            },
        })
    }

    /// When a delayed job falls due or a ttl ends.
    pub fn next_change(&self) -> Option<Duration> {
        let (due, stall) = (self.queue.next_due, self.queue.next_stall);
        let due = (due != NEVER).then(|| span(due.saturating_sub(self.now)));
        let stall = (stall != NEVER).then(|| span(stall.saturating_sub(self.moment) / 1000 + 1));
        due.into_iter().chain(stall).min()
    }

    pub fn list(
        &self,
        state: JobState,
        after: Option<Cursor>,
        limit: usize,
    ) -> Outcome<Vec<ListedJob>> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        for job in self.jobs_after(state, after, limit.min(PAGE_JOBS) as i64)? {
            bytes += job.size();
            page.push(self.listed(job.into_row())?);
            if bytes > PAGE_BYTES {
                break;
            }
        }
        Ok(page)
    }

    /// One query for each part of the key, since SQLite seeks by `seq` only among equals.
    fn jobs_after(&self, shown: JobState, after: Option<Cursor>, limit: i64) -> Outcome<Vec<Job>> {
        let same_time = select_jobs!(
            "WHERE state = ? AND rank = ? AND at = ? AND seq > ? ORDER BY seq LIMIT ?"
        );
        let same_rank =
            select_jobs!("WHERE state = ? AND rank = ? AND at > ? ORDER BY at, seq LIMIT ?");
        let same_state =
            select_jobs!("WHERE state = ? AND rank > ? ORDER BY rank, at, seq LIMIT ?");
        for state in State::ALL.into_iter().filter(|state| state.shown() == shown) {
            let start = [state as i64, i64::MIN, 0, 0];
            let mut key = match after {
                Some(Cursor(key)) if key[0] > start[0] => continue,
                Some(Cursor(key)) if key[0] == start[0] => key,
                _ => start,
            };
            if state == State::Done {
                key = key.max([start[0], 0, self.now, i64::MAX]);
            }
            for (sql, parts) in [(same_time, 4), (same_rank, 3), (same_state, 2)] {
                let params = key[..parts].iter().chain([&limit]);
                let jobs = self.jobs(sql, rusqlite::params_from_iter(params))?;
                if !jobs.is_empty() {
                    return Ok(jobs);
                }
            }
        }
        Ok(Vec::new())
    }

    fn listed(&self, job: JobRow) -> Outcome<ListedJob> {
        let (invalid, is_done) = (|error| self.invalid(error), job.state == State::Done);
        Ok(ListedJob {
            id: self.id_of(&job)?,
            cursor: Cursor::bytes_of(&job),
            status: self.status(&job)?,
            payload: if is_done { None } else { self.value(&job)? },
            priority: Priority::new(job.priority.into()).map_err(invalid)?,
            group: job.grp.as_deref().map(Group::new).transpose().map_err(invalid)?,
            pushed_at: job.pushed_at.map(seconds),
            due_at: (job.state < State::Failed).then(|| seconds(job.ready_at)),
            max_attempts: job.max_attempts.filter(|_| !is_done),
            keep: job.keep.map(|keep| span(if is_done { job.at - self.now } else { keep })),
            backoff: if is_done { Backoff::default() } else { Backoff::from_bytes(job.backoff) },
            worker: job.worker_name,
        })
    }

    pub fn id_of(&self, job: &JobRow) -> Result<JobId> {
        JobId::new(&job.id).map_err(|error| self.invalid(error))
    }

    fn invalid(&self, error: Error) -> Error {
        damaged(self.database.path(), &format!("a field of a job {error}"))
    }
}
