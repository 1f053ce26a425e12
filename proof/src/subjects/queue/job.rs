//! One job in the model.

use rsipc_core::queue::JobState as Shown;

use super::{Id, MAX_ATTEMPTS, Place};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// Ready, at this place among the jobs whose order is certain.
    InLine(usize),
    /// Ready since a moment that cannot be told from those of other jobs.
    Ready,
    Delayed,
    /// Behind the head of its group, at this place among all such jobs.
    Held(usize),
    /// Delayed by less than a lapse, so it may be either.
    BackingOff,
    Running {
        process: usize,
        expires: bool,
    },
    /// Its delivery has ended, and nobody has noticed.
    Orphaned {
        process: usize,
    },
    Failed,
    Done,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Job {
    pub stage: Stage,
    pub id: Id,
    pub place: Place,
    pub attempts: u32,
    pub losses: u32,
    /// It has failed, but its delivery goes on and keeps it the head of its group.
    pub is_cancelled: bool,
}

impl Job {
    /// `last` is the stage of a job that becomes ready now.
    pub fn new(id: Id, place: Place, last: Stage) -> Self {
        let stage = if place.group.is_some() { Stage::Held(usize::MAX) } else { last };
        Self { stage, id, place, attempts: 0, losses: 0, is_cancelled: false }
    }

    pub fn take_back(&mut self) {
        self.losses += 1;
        self.stage = match () {
            () if self.attempts >= MAX_ATTEMPTS || self.is_cancelled => Stage::Failed,
            () if self.losses > 1 => Stage::BackingOff,
            () => Stage::Ready,
        };
        self.is_cancelled = false;
    }

    pub fn cancel(&mut self) {
        self.is_cancelled = self.is_delivered() && self.place.group.is_some();
        if !self.is_cancelled {
            self.stage = Stage::Failed;
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.stage <= Stage::BackingOff
    }

    pub fn is_held(&self) -> bool {
        matches!(self.stage, Stage::Held(_))
    }

    pub fn is_delivered(&self) -> bool {
        matches!(self.stage, Stage::Running { .. } | Stage::Orphaned { .. })
    }

    pub fn is_running(&self) -> bool {
        self.is_delivered() && !self.is_cancelled
    }

    pub fn has_failed(&self) -> bool {
        self.stage == Stage::Failed || self.is_cancelled
    }

    pub fn is_head_of(&self, group: Option<u32>) -> bool {
        self.place.group == group && (self.is_delivered() || self.is_waiting() && !self.is_held())
    }

    /// The states in which a call may see it. One that `spans_a_lapse` may go by an earlier time.
    pub fn shown(&self, spans_a_lapse: bool) -> &'static [Shown] {
        match self.stage {
            _ if self.has_failed() => &[Shown::Failed],
            Stage::Ready if spans_a_lapse => &[Shown::Ready, Shown::Delayed],
            Stage::InLine(_) | Stage::Ready => &[Shown::Ready],
            Stage::Delayed | Stage::Held(_) => &[Shown::Delayed],
            Stage::BackingOff => &[Shown::Ready, Shown::Delayed],
            Stage::Done => &[Shown::Done],
            _ => &[Shown::Running],
        }
    }
}
