//! The arrays in which `RsQueue` describes itself and its jobs.

use rsipc_core::Result;
use rsipc_core::queue::{JobCounts, JobState, JobStatus, ListedJob, QueueStats};

use crate::engine::values::Codec;
use crate::engine::{Array, Output, Zval, catch, record};

type Field = (&'static str, Zval);

/// As `RsQueue::counts()` gives them.
pub fn describe(counts: JobCounts) -> [Field; 5] {
    [
        ("ready", counts.ready.into_zval()),
        ("delayed", counts.of(JobState::Delayed).into_zval()),
        ("running", counts.of(JobState::Running).into_zval()),
        ("failed", counts.of(JobState::Failed).into_zval()),
        ("oldestReadyAt", counts.oldest_ready_at.into_zval()),
    ]
}

pub fn describe_stats(stats: QueueStats) -> Array {
    record(describe(stats.counts).into_iter().chain(beyond_counts(stats)))
}

pub fn beyond_counts(stats: QueueStats) -> [Field; 11] {
    let totals = stats.totals;
    [
        ("paused", stats.is_paused.into_zval()),
        ("size", stats.size.into_zval()),
        ("used", stats.used.into_zval()),
        ("limit", stats.limit.into_zval()),
        ("pushed", totals.pushed.into_zval()),
        ("started", totals.started.into_zval()),
        ("done", totals.done.into_zval()),
        ("retried", totals.retried.into_zval()),
        ("failures", totals.failures.into_zval()),
        ("waitTime", totals.wait_time.into_zval()),
        ("runTime", totals.run_time.into_zval()),
    ]
}

pub fn describe_status(status: JobStatus, codec: &Codec) -> Result<Array> {
    let result = codec.decode_result(status.result.as_deref().unwrap_or_default())?;
    Ok(record(status_fields(status, result)))
}

pub fn describe_job(job: ListedJob, codec: &Codec) -> Result<Array> {
    let value = |stored: &Option<Vec<u8>>| match stored.as_deref() {
        None | Some([]) => Ok(Zval::new()),
        Some(stored) => payload_or_null(stored, codec),
    };
    let (payload, result) = (value(&job.payload)?, value(&job.status.result)?);
    Ok(record(status_fields(job.status, result).chain([
        ("id", job.id.into_zval()),
        ("cursor", job.cursor.into_zval()),
        ("payload", payload),
        ("priority", i64::from(job.priority.get()).into_zval()),
        ("group", job.group.as_ref().map(|group| group.as_bytes()).into_zval()),
        ("pushedAt", job.pushed_at.into_zval()),
        ("dueAt", job.due_at.into_zval()),
        ("worker", job.worker.into_zval()),
    ])))
}

/// For a list, where one value that cannot be decoded must not hide the other jobs.
pub fn payload_or_null(stored: &[u8], codec: &Codec) -> Result<Zval> {
    codec.decode(stored).or_else(|undecodable| catch(undecodable).map(|_| Zval::new()))
}

fn status_fields(status: JobStatus, result: Zval) -> impl Iterator<Item = Field> {
    let fields = [
        ("state", status.state.name().into_zval()),
        ("attempts", status.attempts.into_zval()),
        ("progress", status.progress.into_zval()),
        ("message", status.message.into_zval()),
        ("result", result),
        ("error", status.error.into_zval()),
    ];
    fields.into_iter().chain(status.trace.map(|trace| ("trace", trace.into_zval())))
}
