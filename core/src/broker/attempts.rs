//! What an answer does to a job, for a back end whose server does not decide that.

use std::time::Duration;

use crate::queue::{Answer, retry};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attempts {
    /// With the present delivery.
    pub made: u32,
    /// Deliveries that ended without an answer.
    pub losses: u32,
    /// `None` for no limit.
    pub most: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict<'a> {
    Done { result: &'a [u8] },
    Return { delay: Duration },
    Fail { error: &'a [u8] },
}

impl Attempts {
    pub fn are_used_up(&self) -> bool {
        self.most.is_some_and(|most| self.made >= most)
    }

    /// Counts the answer, and says what becomes of the job.
    pub fn after<'a>(&mut self, answer: Answer<'a>) -> Verdict<'a> {
        let (delay, error) = match answer {
            Answer::Done { result } => return Verdict::Done { result },
            Answer::Fail { reason } => return Verdict::Fail { error: reason },
            Answer::Release { delay } => {
                self.made = self.made.saturating_sub(1);
                return Verdict::Return { delay };
            }
            Answer::Retry { delay, error, .. } => (delay, error),
            Answer::Lost { reason } => {
                self.losses = self.losses.saturating_add(1);
                (retry::after_loss(self.losses), reason)
            }
        };
        match self.are_used_up() {
            true => Verdict::Fail { error },
            false => Verdict::Return { delay },
        }
    }
}
