//! A delivery, from `take` to its answer. None of this is synced: what a power cut undoes is one more
//! delivery.

use std::rc::Rc;
use std::time::Duration;

use super::failure::Outcome;
use super::handle::{Check, DiskQueue, Write};
use super::rows::State;
use super::transaction::{Job, Transaction};
use super::workers::WorkerLock;
use crate::backend::queue_control::Wait;
use crate::queue::{Answer, Backoff, Delivery, JobLease, ProgressReport, TakeResult, cut_to};
use crate::{ErrorKind, Result};

/// A text of this length is kept even on a full disk.
const SHORT_TEXT: usize = 128;

pub fn take(queue: Rc<DiskQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
    let taken = queue.write(Write { checks_workers: Check::IfCheap, ..Write::PLAIN }, |it| {
        let Some(mut job) = it.next_ready()? else {
            return Ok(TakeResult::Nothing { retry_in: it.next_change() });
        };
        let worker = it.database.workers.lock()?;
        it.start(&mut job, worker.byte, ttl)?;
        let (id, payload) = (it.id_of(&job)?, it.value(&job)?.unwrap_or_default());
        let job = job.into_row();
        let lease = DiskLease {
            queue: queue.clone(),
            seq: job.seq,
            token: job.token,
            payload_size: payload.len(),
            ttl,
            _worker: worker,
        };
        let (attempts, backoff) = (job.attempts, Backoff::from_bytes(job.backoff));
        Ok(TakeResult::Job(Delivery { id, payload, attempts, backoff, lease: Box::new(lease) }))
    })?;
    Ok(taken.unwrap_or(TakeResult::Nothing { retry_in: None }))
}

struct DiskLease {
    queue: Rc<DiskQueue>,
    seq: i64,
    token: Option<i64>,
    payload_size: usize,
    ttl: Option<Duration>,
    _worker: Rc<WorkerLock>,
}

impl DiskLease {
    /// False when the delivery has ended. If `step` `needs_room` and the disk is full, it runs again and
    /// is told that there is none.
    fn write(
        &self,
        needs_room: bool,
        step: impl Fn(&mut Transaction, Job, bool) -> Outcome<bool>,
    ) -> Result<bool> {
        let attempt = |is_optional, has_room| {
            let (checks_workers, wait) = (Check::Never, Wait::Quietly);
            self.queue.write(Write { is_optional, checks_workers, wait, ..Write::PLAIN }, |it| {
                let job = it.job(self.seq)?.filter(|job| job.token == self.token);
                job.map_or(Ok(false), |job| step(it, job, has_room))
            })
        };
        let outcome = match attempt(needs_room, true) {
            Err(error) if needs_room && error.kind() == ErrorKind::Full => attempt(false, false),
            outcome => outcome,
        };
        Ok(outcome? == Some(true))
    }
}

impl JobLease for DiskLease {
    fn answer(&mut self, answer: Answer) -> Result<bool> {
        let short = match answer {
            Answer::Retry { error: text, .. } | Answer::Fail { reason: text } => {
                cut_to(SHORT_TEXT, text)
            }
            _ => Vec::new(),
        };
        let (needs_room, shortened) = match answer {
            Answer::Done { result } => (result.len() > self.payload_size.max(SHORT_TEXT), answer),
            Answer::Retry { delay, error, trace } => (
                error.len() + trace.len() > SHORT_TEXT,
                Answer::Retry { delay, error: &short, trace: b"" },
            ),
            Answer::Fail { reason } => (reason.len() > SHORT_TEXT, Answer::Fail { reason: &short }),
            Answer::Release { .. } | Answer::Lost { .. } => (false, answer),
        };
        self.write(needs_room, |transaction, job, has_room| {
            transaction.answer(job, if has_room { answer } else { shortened }, has_room)
        })
    }
}

impl ProgressReport for DiskLease {
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool> {
        let needs_room = message.is_some_and(|message| message.len() > SHORT_TEXT);
        self.write(needs_room, |transaction, mut job, has_room| {
            if job.state != State::Running {
                return Ok(false);
            }
            let short = message.filter(|_| !has_room).map(|text| cut_to(SHORT_TEXT, text));
            let message = short.as_deref().or(message);
            transaction.report_progress(&mut job, fraction, message, self.ttl).map(|()| true)
        })
    }
}
