//! A job in a worker's hands. It has a connection to itself, and returns when that closes.

use std::rc::Rc;
use std::time::Duration;

use super::alarm::Alarm;
use super::connection::Connection;
use super::functions;
use super::marks::Marks;
use super::queue::GearmanQueue;
use super::record::LONGEST_UNIQUE;
use super::take::Grabbed;
use super::wire::{self, Reply, Request, split};
use crate::Result;
use crate::broker::Verdict;
use crate::queue::{
    Answer, Delivery, JobLease, JobTerms, ProgressReport, WORKER_DIED, WORKER_STALLED,
};
use crate::runtime::host::host;

/// Progress goes to clients as a fraction with this denominator.
const WHOLE: u32 = 1000;
/// `show jobs` lists every job of the server, which does nothing else meanwhile.
const MOST_SHOWN: u64 = 10_000;

pub struct Held {
    pub server: usize,
    pub connection: Connection,
    pub job: Grabbed,
    pub marks: Marks,
}

impl Held {
    /// Applies the deliveries that ended without finishing the job. `None` if it is not to run now.
    pub fn count_losses(mut self, queue: &GearmanQueue) -> Result<Option<Self>> {
        let Some(earlier) = self.marks.count.checked_sub(1) else { return Ok(Some(self)) };
        let attempts = &mut self.job.record.attempts;
        attempts.made = attempts.made.saturating_add(self.marks.count);
        attempts.losses = attempts.losses.saturating_add(earlier);
        let reason = if self.marks.has_stalled() { WORKER_STALLED } else { WORKER_DIED };
        self.connection.renew_deadline();
        match attempts.after(Answer::Lost { reason: reason.as_bytes() }) {
            Verdict::Return { delay } if delay.is_zero() || self.has_client()? => Ok(Some(self)),
            verdict => self.finish(queue, verdict).map(|()| None),
        }
    }

    pub fn deliver(mut self, queue: Rc<GearmanQueue>, ttl: Option<Duration>) -> Result<Delivery> {
        let alarm = ttl.map(|_| Alarm::new(&self.connection)).transpose()?.zip(ttl);
        self.marks.add(&mut self.connection)?;
        let record = &mut self.job.record;
        record.attempts.made = record.attempts.made.saturating_add(1);
        let (id, attempts) = (record.id.clone(), record.attempts.made);
        let (backoff, payload) = (record.backoff.clone(), self.job.payload.clone());
        let lease = GearmanLease { queue, alarm, held: Some(self) };
        lease.start_ttl();
        Ok(Delivery { id, payload, attempts, backoff, lease: Box::new(lease) })
    }

    fn answer(mut self, queue: &GearmanQueue, answer: Answer) -> Result<()> {
        match self.job.record.attempts.after(answer) {
            Verdict::Return { delay } if self.has_client()? => {
                if let Answer::Release { .. } = answer {
                    self.marks.subtract(&mut self.connection);
                }
                self.give_back(queue, delay)
            }
            verdict => self.finish(queue, verdict),
        }
    }

    /// Ends this copy of the job, once any that follows it is confirmed.
    fn finish(mut self, queue: &GearmanQueue, verdict: Verdict) -> Result<()> {
        let (connection, Grabbed { handle, record, payload, .. }) =
            (&mut self.connection, &self.job);
        match verdict {
            Verdict::Done { result } => connection.send(Request::WorkComplete, &[handle, result]),
            Verdict::Return { delay } => {
                queue.put_back(connection, record, payload, delay)?;
                connection.send(Request::WorkFail, &[handle]);
            }
            Verdict::Fail { error } => {
                queue.submit_failed(connection, record, payload, error)?;
                // gearmand passes a WORK_EXCEPTION on in a form that leaves its own clients waiting.
                connection.send(Request::WorkWarning, &[handle, error]);
                connection.send(Request::WorkFail, &[handle]);
            }
        }
        if let Verdict::Done { .. } = verdict {
            // Gearman has no reply to a result. If one is lost on the way, the job runs again.
            connection.flush()?;
            // This goes with the next request. Until then the marks do no harm: their handle is gone.
            self.marks.remove(connection);
        } else {
            self.marks.remove(connection);
            connection.confirm()?;
        }
        queue.gearman.servers.all[self.server].keep(self.connection);
        Ok(())
    }

    /// A client waits for this very handle, so the job cannot move. Its delay passes in this process.
    fn give_back(mut self, queue: &GearmanQueue, delay: Duration) -> Result<()> {
        if !delay.is_zero() {
            self.connection.confirm()?;
            return queue.gearman.parked.add(self.connection, delay);
        }
        self.connection.send(Request::ResetAbilities, &[]);
        self.connection.confirm()?;
        queue.gearman.servers.all[self.server].keep(self.connection);
        Ok(())
    }

    /// Whether a foreground client waits for the result.
    fn has_client(&mut self) -> Result<bool> {
        let (connection, handle) = (&mut self.connection, &self.job.handle);
        let Some(unique) = &self.job.foreign_unique else { return Ok(false) };
        if (1..=LONGEST_UNIQUE).contains(&unique.len()) {
            connection.send(Request::GetUniqueStatus, &[unique]);
            match connection.reply()? {
                Reply::UniqueStatus { is_running: true, clients } => return Ok(clients > 0),
                Reply::UniqueStatus { .. } => {}
                other => return Err(connection.unexpected(&other)),
            }
        }
        let (mut jobs, mut has_client) = (0, false);
        functions::list(connection, |row| jobs += row.jobs)?;
        if jobs <= MOST_SHOWN {
            connection.send_line(&[b"show jobs"]);
            connection.each_line(|line| {
                // The handle, its retries, whether it is abandoned, and whether it is in the background.
                has_client |=
                    matches!(split(line, b'\t'), Some([it, _, b"0", b"0"]) if it == handle);
            })?;
        }
        Ok(has_client)
    }
}

struct GearmanLease {
    queue: Rc<GearmanQueue>,
    alarm: Option<(Alarm, Duration)>,
    /// `None` once the delivery has ended.
    held: Option<Held>,
}

impl GearmanLease {
    fn start_ttl(&self) {
        if let (Some((alarm, ttl)), Some(held)) = (&self.alarm, &self.held) {
            let mut last_words = Vec::new();
            wire::write(&mut last_words, Request::CanDo, &[&held.marks.stalled()]);
            alarm.set(*ttl, last_words);
        }
    }

    /// Stops the ttl, and gives the job if it is still this worker's.
    fn claim(&mut self) -> Option<Held> {
        let is_in_time = self.alarm.as_ref().is_none_or(|(alarm, _)| alarm.unset());
        let mut held = self.held.take().filter(|_| is_in_time)?;
        if !held.connection.is_open() {
            let (id, server) = (&held.job.record.id, &self.queue.gearman.servers.all[held.server]);
            let address = &server.address;
            host().log(&format!("the job {id} lost its connection to gearmand at {address}"));
            self.alarm = None;
            return None;
        }
        held.connection.renew_deadline();
        Some(held)
    }
}

impl JobLease for GearmanLease {
    fn answer(&mut self, answer: Answer) -> Result<bool> {
        let held = self.claim();
        self.alarm = None;
        held.map_or(Ok(false), |held| held.answer(&self.queue, answer).map(|()| true))
    }

    fn has_lapsed(&self) -> bool {
        self.held.is_none()
    }

    fn wants_result(&self) -> bool {
        self.held.as_ref().is_some_and(|held| held.job.foreign_unique.is_some())
    }

    fn terms(&self) -> Option<JobTerms> {
        let record = &self.held.as_ref()?.job.record;
        Some(JobTerms { priority: record.priority, max_attempts: record.attempts.most })
    }
}

impl ProgressReport for GearmanLease {
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool> {
        let Some(mut held) = self.claim() else { return Ok(false) };
        let (connection, handle) = (&mut held.connection, &held.job.handle);
        let [done, whole] = [(fraction * f64::from(WHOLE)) as u32, WHOLE].map(|it| it.to_string());
        connection.send(Request::WorkStatus, &[handle, done.as_bytes(), whole.as_bytes()]);
        // Clients would take WORK_DATA for a part of the result.
        if let Some(message) = message.filter(|message| !message.is_empty()) {
            connection.send(Request::WorkWarning, &[handle, message]);
        }
        connection.flush().inspect_err(|_| self.alarm = None)?;
        self.held = Some(held);
        self.start_ttl();
        Ok(true)
    }
}
