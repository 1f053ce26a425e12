//! What anyone may learn about a queue's jobs.

use super::JobId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    Delayed,
    Ready,
    Running,
    Done,
    Failed,
}

impl JobState {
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
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JobCounts {
    /// Includes delayed jobs whose time has come.
    pub ready: u64,
    pub delayed: u64,
    pub running: u64,
    pub failed: u64,
    /// The Unix time at which the longest-waiting ready job became ready.
    pub oldest_ready_at: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FailedJob {
    pub id: JobId,
    pub payload: Vec<u8>,
    pub error: Option<Vec<u8>>,
}
