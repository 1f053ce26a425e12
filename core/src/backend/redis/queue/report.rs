//! Looking at a queue: counts, statistics, statuses and lists.

use std::collections::BTreeSet;
use std::time::Duration;

use redis::Value;

use super::keys::{KIND, QueueKeys};
use super::{Bytes, RedisQueue, scripts, workers};
use crate::backend::redis::client::{Call, decode};
use crate::backend::redis::damage::unless_damaged;
use crate::backend::redis::handle::Redis;
use crate::backend::redis::storage;
use crate::inventory::{QueueReport, Unreadable};
use crate::name::Name;
use crate::queue::{
    Backoff, Group, JobCounts, JobId, JobListing, JobState, JobStatus, ListedJob, Priority,
    QueueStats, Statistics, Totals, bad_cursor,
};
use crate::{Error, Result, time};

/// A lane, a time and an id of one byte.
const SHORTEST_CURSOR: usize = 10;
/// Where a list of running jobs ends early.
const PAGE_BYTES: usize = 4 << 20;

impl Statistics for RedisQueue {
    fn stats(&self) -> Result<QueueStats> {
        let (stats, max_memory) = stats(&self.redis, &self.keys)?;
        Ok(QueueStats { limit: self.spec.size.or(max_memory), ..stats })
    }
}

/// With the limit of the latest push, and beside it the server's.
fn stats(redis: &Redis, keys: &QueueKeys) -> Result<(QueueStats, Option<u64>)> {
    let (counts, is_paused, used, max_memory, limit, totals): (_, _, _, u64, u64, _) =
        redis.run(&keys.call(&scripts::STATS))?;
    let (pushed, started, done, retried, failures, waited, ran) = decode(totals)?;
    let span = |micros: f64| Duration::try_from_secs_f64(micros / 1e6).unwrap_or_default();
    let (wait_time, run_time) = (span(waited), span(ran));
    let stats = QueueStats {
        counts: decode_counts(counts)?,
        is_paused,
        size: used,
        used,
        limit: (limit > 0).then_some(limit),
        totals: Totals { pushed, started, done, retried, failures, wait_time, run_time },
    };
    Ok((stats, (max_memory > 0).then_some(max_memory)))
}

impl JobListing for RedisQueue {
    fn jobs(&self, state: JobState, after: Option<&[u8]>, limit: usize) -> Result<Vec<ListedJob>> {
        match after {
            _ if state == JobState::Running => self.running_jobs(after.unwrap_or_default(), limit),
            Some(cursor) if cursor.len() < SHORTEST_CURSOR => Err(bad_cursor()),
            _ => self.page(state, limit, [after.unwrap_or_default()]),
        }
    }
}

impl RedisQueue {
    /// By id, since the server's order changes with every renewal. There are about as many running
    /// jobs as workers, so sorting them here is cheaper than an index that every job would pay for.
    fn running_jobs(&self, after: &[u8], limit: usize) -> Result<Vec<ListedJob>> {
        let mut ids = self.running_ids()?;
        ids.retain(|id| &id[..] > after);
        let (mut jobs, mut bytes) = (Vec::new(), 0);
        while !ids.is_empty() && jobs.len() < limit && bytes < PAGE_BYTES {
            let asked = ids.iter().take(scripts::BATCH).map(Vec::as_slice);
            let page = self.page(JobState::Running, limit - jobs.len(), asked)?;
            let last =
                page.last().map(|job| &job.cursor).or(ids.iter().take(scripts::BATCH).next_back());
            ids = ids.split_off(&[last.map_or(&[][..], Vec::as_slice), b"\0"].concat());
            bytes += page.iter().flat_map(|job| &job.payload).map(Vec::len).sum::<usize>();
            jobs.extend(page);
        }
        Ok(jobs)
    }

    fn running_ids(&self) -> Result<BTreeSet<Bytes>> {
        let mut ids = BTreeSet::new();
        for key in self.keys.running() {
            let mut cursor = 0;
            loop {
                let call = Call::new("ZSCAN", key).arg(cursor).arg("COUNT").arg(1000);
                let (next, with_scores): (u64, Vec<Bytes>) = self.redis.call(&call)?;
                ids.extend(with_scores.into_iter().step_by(2));
                cursor = next;
                if cursor == 0 {
                    break;
                }
            }
        }
        Ok(ids)
    }

    fn page<'a>(
        &self,
        state: JobState,
        limit: usize,
        cursors: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Vec<ListedJob>> {
        let call = self.keys.call(&scripts::LIST).arg(state.name()).arg(limit);
        let page: Vec<Value> = self.redis.run(&cursors.into_iter().fold(call, Call::arg))?;
        page.into_iter().map(decode_job).collect()
    }
}

pub fn inspect(
    redis: &Redis,
    names: BTreeSet<Vec<u8>>,
    unreadable: &mut Vec<Unreadable>,
) -> Result<Vec<QueueReport>> {
    let is_durable = if names.is_empty() { None } else { storage::is_durable(redis.client())? };
    let mut reports = Vec::new();
    for name in names {
        let checked = Name::new(&name)?;
        let (keys, stem) = (QueueKeys::new(redis, &checked), redis.keys().stem(KIND, &checked));
        let subject = (KIND, &name[..], &stem[..]);
        if let Some((stats, _)) = unless_damaged(stats(redis, &keys), subject, unreadable)? {
            let workers = workers::count(redis, &checked, &keys)?;
            reports.push(QueueReport { workers, is_durable, ..QueueReport::of_stats(name, stats) });
        }
    }
    Ok(reports)
}

pub fn counts(redis: &Redis, keys: &QueueKeys) -> Result<JobCounts> {
    decode_counts(redis.run(&keys.call(&scripts::COUNTS))?)
}

fn decode_counts(reply: Value) -> Result<JobCounts> {
    let (ready, delayed, running, failed, oldest) = decode(reply)?;
    Ok(JobCounts {
        ready,
        delayed,
        running,
        failed,
        oldest_ready_at: unix_time(oldest),
        unknown: &[],
    })
}

pub fn decode_status(reply: Value) -> Result<JobStatus> {
    let (state, attempts, progress, message, result, error, trace): (Bytes, _, _, _, _, _, _) =
        decode(reply)?;
    let state = JobState::named(&state)
        .ok_or_else(|| Error::backend("A job on Redis is damaged: its state is unknown"))?;
    Ok(JobStatus { state, attempts, progress, message, result, error, trace })
}

fn decode_job(reply: Value) -> Result<ListedJob> {
    let (
        cursor,
        id,
        status,
        payload,
        priority,
        group,
        pushed_at,
        due_at,
        worker,
        most,
        keep,
        backoff,
    ) = decode(reply)?;
    let (id, group): (Bytes, Option<Bytes>) = (id, group);
    Ok(ListedJob {
        id: JobId::new(&id)?,
        cursor,
        status: decode_status(status)?,
        payload,
        priority: Priority::new(priority)?,
        group: group.as_deref().map(Group::new).transpose()?,
        pushed_at: unix_time(pushed_at),
        due_at: unix_time(due_at),
        worker,
        max_attempts: Some(most).filter(|&most| most > 0),
        keep: Some(Duration::from_micros(keep)).filter(|&keep| keep <= time::LONGEST),
        backoff: Backoff::from_bytes(backoff),
    })
}

fn unix_time(micros: Option<u64>) -> Option<f64> {
    micros.map(|time| Duration::from_micros(time).as_secs_f64())
}
