//! What anyone may learn about a queue's jobs.

use std::time::Duration;

use super::{Backoff, Group, JobId, Priority};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    Delayed,
    Ready,
    Running,
    Done,
    Failed,
}

impl JobState {
    pub const ALL: [Self; 5] =
        [Self::Delayed, Self::Ready, Self::Running, Self::Done, Self::Failed];

    pub fn named(name: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name().as_bytes() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Delayed => "delayed",
            Self::Ready => "ready",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobStatus {
    pub state: JobState,
    pub attempts: u32,
    /// From 0 to 1.
    pub progress: f64,
    pub message: Option<Vec<u8>>,
    /// `None` until the job is done, and after that if there was no room to keep it.
    pub result: Option<Vec<u8>>,
    /// What went wrong last.
    pub error: Option<Vec<u8>>,
    /// Where the error was thrown, if it was a handler's exception. Never empty.
    pub trace: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JobCounts {
    /// Includes delayed jobs whose time has come.
    pub ready: u64,
    /// Includes the jobs that their groups hold back.
    pub delayed: u64,
    pub running: u64,
    pub failed: u64,
    /// The earliest ready time among the ready jobs of all priorities, as a Unix time.
    pub oldest_ready_at: Option<f64>,
    /// The states whose jobs a broker cannot count. Their counts are 0. Never `Ready`.
    pub unknown: &'static [JobState],
}

impl JobCounts {
    /// `None` where it is unknown, as that of done jobs always is.
    pub fn of(&self, state: JobState) -> Option<u64> {
        match state {
            _ if self.unknown.contains(&state) => None,
            JobState::Ready => Some(self.ready),
            JobState::Delayed => Some(self.delayed),
            JobState::Running => Some(self.running),
            JobState::Failed => Some(self.failed),
            JobState::Done => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FailedJob {
    pub id: JobId,
    pub payload: Vec<u8>,
    pub error: Option<Vec<u8>>,
}

/// Times are Unix times.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedJob {
    pub id: JobId,
    pub cursor: Vec<u8>,
    pub status: JobStatus,
    /// `None` once the job is done.
    pub payload: Option<Vec<u8>>,
    pub priority: Priority,
    pub group: Option<Group>,
    /// A requeue does not change it. `None` where the job's format had no such field.
    pub pushed_at: Option<f64>,
    /// The ready time, or for a job that is held back the earliest that it can be. `None` once the job
    /// is done or has failed.
    pub due_at: Option<f64>,
    /// The [`super::worker_name`] of a running job. `None` for any other.
    pub worker: Option<Vec<u8>>,
    /// These three are as in [`super::NewJob`]. A done job has only what is left of its `keep`.
    pub max_attempts: Option<u32>,
    pub keep: Option<Duration>,
    pub backoff: Backoff,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct QueueStats {
    pub counts: JobCounts,
    pub is_paused: bool,
    /// The bytes that the back end has allocated for the queue.
    pub size: u64,
    /// The bytes that its jobs take, kept ones included. At most `size`.
    pub used: u64,
    /// [`super::QueueSpec::size`], or else the back end's own limit, if that is known.
    pub limit: Option<u64>,
    pub totals: Totals,
}

/// Since the queue was created or cleared. Each changes in the same atomic step as the job does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Jobs added: not known ids, and not requeues.
    pub pushed: u64,
    /// Deliveries begun.
    pub started: u64,
    /// Jobs done, whatever their `keep`.
    pub done: u64,
    /// Retries and losses after which the job returned. A release is neither.
    pub retried: u64,
    /// Times that a job became failed, for whatever reason.
    pub failures: u64,
    /// For each delivery begun, from the job's ready time to the `take`.
    pub wait_time: Duration,
    /// For each delivery ended, from the `take` to the answer or the cancel, or until it was found lost.
    pub run_time: Duration,
}
