//! A message that this process has been given, until it is acknowledged.
//!
//! A job returns or fails as a copy with new headers. The broker confirms the copy before the original
//! is acknowledged, so a kill in between leaves both, and never neither.

use std::sync::Arc;

use super::client::{Channel, Message, method};
use super::envelope;
use super::names::FAILED;
use super::publish::{Outgoing, Target};
use super::topology::Topology;
use crate::Result;
use crate::broker::{Attempts, Verdict};
use crate::queue::{Answer, JobId};

/// Dropped before it is settled, it returns to its queue as it came, and then counts as a loss.
pub struct Held {
    topology: Arc<Topology>,
    channel: Arc<Channel>,
    pub message: Message,
    pub id: JobId,
    pub attempts: Attempts,
    copy: Option<Outgoing>,
    is_settled: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Settlement {
    Done,
    /// The broker had taken the message back, for this reason.
    TooLate(String),
    /// An alarm keeps the copy out. Try again later.
    HeldUp,
}

impl Held {
    /// `most` is for a message that names no limit of attempts.
    pub fn new(
        topology: Arc<Topology>,
        channel: Arc<Channel>,
        message: Message,
        most: Option<u32>,
    ) -> Self {
        let id = envelope::id(&message.properties).unwrap_or_else(JobId::random);
        let attempts = envelope::attempts(&message.properties, most);
        Self { topology, channel, message, id, attempts, copy: None, is_settled: false }
    }

    /// Counts an answer and the next delivery, with no copy. False if the job has failed instead.
    pub fn carry_on_after(&mut self, answer: Answer) -> bool {
        let mut attempts = self.attempts;
        let returns = matches!(attempts.after(answer), Verdict::Return { .. });
        if returns {
            self.attempts = Attempts { made: attempts.made.saturating_add(1), ..attempts };
        }
        returns
    }

    /// Replaces any earlier decision.
    pub fn decide(&mut self, answer: Answer) {
        let mut attempts = self.attempts;
        let verdict = attempts.after(answer);
        let copy = || envelope::copy(&self.message.properties, &self.id, attempts);
        self.copy = match verdict {
            Verdict::Done { .. } => None,
            Verdict::Return { delay } => {
                Some(Outgoing::new(Target::Ready { after: delay }, copy()))
            }
            Verdict::Fail { error } => {
                let mut copy = copy();
                envelope::set_error(&mut copy, error);
                Some(Outgoing::new(Target::Companion(FAILED), copy))
            }
        };
    }

    /// Carries out the decision. After an error it may be called again.
    pub fn settle(&mut self) -> Result<Settlement> {
        if let Some(copy) = &mut self.copy {
            if let Some(why) = self.channel.ended() {
                return Ok(Settlement::TooLate(why));
            }
            match copy.send_back(&self.topology, &self.message.body) {
                Err(_) if self.topology.server.publishing.is_blocked() => {
                    return Ok(Settlement::HeldUp);
                }
                outcome => outcome?,
            }
        }
        self.is_settled = true;
        let ack = method!(basic::Ack { delivery_tag: self.message.tag, multiple: false });
        if self.channel.send(ack) || self.copy.is_some() {
            return Ok(Settlement::Done);
        }
        // An acknowledgement that is merely slow is still on its way.
        Ok(self.ended().map_or(Settlement::Done, Settlement::TooLate))
    }

    /// Why the broker has taken the message back, if it has.
    pub fn ended(&self) -> Option<String> {
        self.channel.ended()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if !self.is_settled {
            self.channel
                .send(method!(basic::Reject { delivery_tag: self.message.tag, requeue: true }));
        }
    }
}
