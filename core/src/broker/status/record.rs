//! What the table has for one id, and how it decides which of that id's messages is the job.
//!
//! A push draws a serial number from the record, publishes a message with it, and then *admits* it.
//! Only that makes the id known, so a producer that dies earlier leaves the id free. If it dies after
//! publishing, the worker that takes the message admits it.
//!
//! The first message to be admitted is the job. Those of rival pushes, and that of a job which was
//! forgotten, are *strays*, which the worker that takes them drops.
//!
//! ```text
//! first              pending_from        next
//!   │ admitted or stray   │    pending     │
//! ```

use std::time::Duration;

use crate::broker::{Attempts, Verdict};
use crate::os::clock::wall_micros;
use crate::os::random;
use crate::queue::{Answer, JobId, JobState};

/// How long after its due time a stray is still recognised.
const STRAYS_LAST: Duration = Duration::from_secs(7 * 86_400);
/// How long after it was dropped. The broker delivers it again if the acknowledgement is lost.
const DROPPED_LAST: Duration = Duration::from_secs(3600);

/// Times are Unix times in microseconds.
#[derive(Clone, Default, PartialEq)]
pub struct Record {
    pub job: Option<Job>,
    /// Only where the key is a hash.
    pub id: Option<JobId>,
    pub first: u32,
    pub pending_from: u32,
    pub next: u32,
    /// One bit for each of the latest serial numbers that was admitted, the last in bit 0.
    pub admitted: u64,
    /// Those that the broker may still have.
    pub strays: u32,
    /// Of the latest push.
    pub terms: Terms,
    pub last_due: u64,
    pub lingers_until: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Terms {
    pub max_attempts: Option<u32>,
    pub keep: Option<Duration>,
}

/// Tells the messages with one id apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tag {
    Serial(u32),
    /// A hash of the body of another program's message.
    Foreign(u32),
}

#[derive(Clone, PartialEq)]
pub struct Job {
    pub tag: Tag,
    /// Never `Delayed`: that is a ready job whose time has not come.
    pub state: JobState,
    /// When a ready job is due, a running one's ttl ends, and a done one is forgotten. 0 for none.
    pub time: u64,
    pub attempts: Attempts,
    pub keep: Option<Duration>,
    /// Names the latest delivery, and its worker's lock.
    pub delivery: u64,
    /// Whether a failed job's message can have come from the dead letters. If not, its worker died
    /// before it got there.
    pub may_be_requeued: bool,
    pub progress: f64,
    pub message: Option<Vec<u8>>,
    pub result: Option<Vec<u8>>,
    pub error: Option<Vec<u8>>,
    pub trace: Option<Vec<u8>>,
}

/// The time after `span`, as records have it.
pub fn time_in(span: Duration) -> u64 {
    wall_micros() + span.as_micros() as u64
}

impl Job {
    pub fn new(tag: Tag, terms: Terms) -> Self {
        Self {
            tag,
            state: JobState::Ready,
            time: 0,
            attempts: Attempts { most: terms.max_attempts, ..Attempts::default() },
            keep: terms.keep,
            delivery: 0,
            may_be_requeued: false,
            progress: 0.0,
            message: None,
            result: None,
            error: None,
            trace: None,
        }
    }

    /// As a requeue leaves it.
    pub fn afresh(&self) -> Self {
        Self::new(self.tag, Terms { max_attempts: self.attempts.most, keep: self.keep })
    }

    pub fn is_past_its_time(&self) -> bool {
        self.time != 0 && self.time <= wall_micros()
    }

    pub fn conclude(&mut self, answer: Answer) {
        match answer {
            Answer::Retry { error, trace, .. } => self.set_error(error, trace),
            Answer::Fail { reason } | Answer::Lost { reason } => self.set_error(reason, b""),
            Answer::Done { .. } => (self.error, self.trace) = (None, None),
            Answer::Release { .. } => {}
        }
        (self.state, self.time) = match self.attempts.after(answer) {
            Verdict::Done { result } => {
                (self.progress, self.result) = (1.0, Some(result.to_vec()));
                (JobState::Done, self.keep.map_or(0, time_in))
            }
            Verdict::Return { delay } if delay.is_zero() => (JobState::Ready, 0),
            Verdict::Return { delay } => (JobState::Ready, time_in(delay)),
            Verdict::Fail { .. } => (JobState::Failed, 0),
        };
    }

    pub fn set_error(&mut self, error: &[u8], trace: &[u8]) {
        (self.error, self.trace) =
            (Some(error.to_vec()), (!trace.is_empty()).then(|| trace.into()));
    }
}

impl Record {
    /// Its serial numbers start anywhere, so that they differ from those of an earlier record.
    pub fn new() -> Self {
        let first = random::token()[0] as u32;
        Self { first, pending_from: first, next: first, ..Self::default() }
    }

    pub fn job_with(&mut self, tag: Tag) -> Option<&mut Job> {
        self.job.as_mut().filter(|job| job.tag == tag)
    }

    pub fn draw(&mut self, terms: Terms, due: u64) -> u32 {
        let serial = self.next;
        (self.next, self.admitted) = (serial.wrapping_add(1), self.admitted << 1);
        (self.terms, self.last_due) = (terms, self.last_due.max(due));
        serial
    }

    /// Takes back a serial number whose message was surely not published.
    pub fn withdraw(&mut self, serial: u32) {
        if self.is_pending(serial) && serial.wrapping_add(1) == self.next {
            (self.next, self.admitted) = (serial, self.admitted >> 1);
        }
    }

    pub fn has_drawn(&self, tag: Tag) -> bool {
        matches!(tag, Tag::Serial(serial) if self.is_between(self.first, serial))
    }

    pub fn is_pending(&self, serial: u32) -> bool {
        self.is_between(self.pending_from, serial)
    }

    fn is_between(&self, start: u32, serial: u32) -> bool {
        serial.wrapping_sub(start) < self.next.wrapping_sub(start)
    }

    /// Makes this the id's job, and any other message that is pending a stray.
    pub fn admit(&mut self, job: Job) -> &mut Job {
        let mut rivals = self.next.wrapping_sub(self.pending_from);
        if let Tag::Serial(serial) = job.tag
            && self.is_pending(serial)
        {
            self.admitted |= self.bit_of(serial);
            rivals -= 1;
        }
        (self.strays, self.pending_from) = (self.strays.saturating_add(rivals), self.next);
        self.job.insert(job)
    }

    /// Whether a rival push won.
    pub fn has_passed_over(&self, serial: u32) -> bool {
        self.has_drawn(Tag::Serial(serial)) && self.admitted & self.bit_of(serial) == 0
    }

    fn bit_of(&self, serial: u32) -> u64 {
        1u64.unbounded_shl(self.next.wrapping_sub(serial).wrapping_sub(1))
    }

    /// Forgets a job whose message is still in the broker.
    pub fn abandon_job(&mut self) {
        if let Some(job) = self.job.take() {
            self.strays = self.strays.saturating_add(1);
            self.last_due = self.last_due.max(job.time).max(wall_micros());
            if !self.has_drawn(job.tag) {
                // The table was lost since its push. The range must name it now.
                let Tag::Serial(serial) = job.tag else { return };
                self.first = serial;
                (self.next, self.pending_from) = (serial.wrapping_add(1), serial.wrapping_add(1));
            }
        }
    }

    pub fn note_dropped_stray(&mut self) {
        (self.strays, self.lingers_until) = (self.strays.saturating_sub(1), time_in(DROPPED_LAST));
    }

    /// When nothing in it is of use any more. `None` for never.
    pub fn expiry(&self) -> Option<u64> {
        let kept_until = match &self.job {
            Some(job) if job.state == JobState::Done && job.time != 0 => job.time,
            Some(_) => return None,
            None => 0,
        };
        let expects_messages = self.strays > 0 || self.pending_from != self.next;
        let expected_until =
            if expects_messages { self.last_due + STRAYS_LAST.as_micros() as u64 } else { 0 };
        Some(kept_until.max(expected_until).max(self.lingers_until))
    }
}
