//! The steps of a job's life, as [`crate::queue::RawQueue`] lists them.

use std::time::Duration;

use super::failure::Outcome;
use super::rows::{JobRow, NEVER, QueueRow, State, micros};
use super::transaction::{Job, Transaction, select_jobs};
use crate::backend::queue_control::Events;
use crate::os::random;
use crate::queue::{Answer, NewJob, retry, worker_name};

/// A job as it would be stored, but for its place and its value.
pub fn row_of(new: &NewJob) -> JobRow {
    JobRow {
        id: new.id.as_bytes().to_vec(),
        priority: new.priority.get(),
        grp: new.group.map(|group| group.as_bytes().to_vec()),
        max_attempts: new.max_attempts,
        keep: new.keep.map(micros),
        backoff: new.backoff.as_bytes().to_vec(),
        ..JobRow::default()
    }
}

impl Transaction<'_> {
    /// False when the id is known.
    pub fn push(&mut self, new: &NewJob) -> Outcome<bool> {
        if !self.free_id(new.id.as_bytes())? {
            return Ok(false);
        }
        let mut job = Job::new(row_of(new));
        (job.seq, job.pushed_at) = (self.next_seq(), Some(self.now));
        self.set_value(&mut job, Some(new.payload))?;
        self.queue.pushed += 1;
        self.enqueue(job, self.after(new.delay)).map(|()| true)
    }

    /// False when a job has it.
    pub fn free_id(&mut self, id: &[u8]) -> Outcome<bool> {
        match self.find_row(id)? {
            Some(job) if self.has_expired(&job) => self.remove(job).map(|()| true),
            found => Ok(found.is_none()),
        }
    }

    fn after(&self, delay: Duration) -> i64 {
        self.now.saturating_add(micros(delay))
    }

    /// For a job with the highest `seq`.
    fn enqueue(&mut self, mut job: Job, ready_at: i64) -> Outcome<()> {
        let Some(group) = &job.grp else { return self.schedule(job, ready_at) };
        let is_head = self.head_of(group)?.is_none();
        self.run("INSERT INTO group_members VALUES (?, ?)", (group, job.seq))?;
        if is_head {
            return self.schedule(job, ready_at);
        }
        job.ready_at = ready_at;
        let seq = job.seq;
        job.place(State::Held, seq);
        self.save(&mut job)
    }

    pub fn schedule(&mut self, mut job: Job, ready_at: i64) -> Outcome<()> {
        job.ready_at = ready_at;
        job.place(if ready_at <= self.now { State::Ready } else { State::Delayed }, ready_at);
        self.events.jobs = self.events.jobs.saturating_add(1);
        self.save(&mut job)
    }

    fn head_of(&self, group: &[u8]) -> Outcome<Option<i64>> {
        let sql = "SELECT seq FROM group_members WHERE grp = ? ORDER BY seq LIMIT 1";
        self.first_number(sql, [group])
    }

    fn leave_group(&mut self, job: &JobRow) -> Outcome<()> {
        let Some(group) = &job.grp else { return Ok(()) };
        self.run("DELETE FROM group_members WHERE grp = ? AND seq = ?", (group, job.seq))?;
        let Some(head) = self.head_of(group)? else { return Ok(()) };
        match self.job(head)? {
            Some(head) if head.state == State::Held => {
                let ready_at = head.ready_at.max(self.now);
                self.schedule(head, ready_at)
            }
            _ => Ok(()),
        }
    }

    pub fn next_ready(&self) -> Outcome<Option<Job>> {
        if !self.has_job_to_take() {
            return Ok(None);
        }
        let sql = select_jobs!("WHERE state = ? ORDER BY rank, at, seq LIMIT 1");
        self.first_job(sql, [State::Ready])
    }

    pub fn has_job_to_take(&self) -> bool {
        self.queue.paused == 0 && self.queue.ready > 0
    }

    pub fn start(&mut self, job: &mut Job, worker: i64, ttl: Option<Duration>) -> Outcome<()> {
        self.queue.started += 1;
        add_time(&mut self.queue.wait_time, job.ready_at, self.now);
        job.attempts = job.attempts.saturating_add(1);
        (job.worker, job.token) = (Some(worker), Some(random::token()[0] as i64));
        job.worker_name = Some(worker_name().to_vec());
        job.place(State::Running, self.now);
        self.report_progress(job, 0.0, None, ttl)
    }

    pub fn report_progress(
        &mut self,
        job: &mut Job,
        fraction: f64,
        message: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Outcome<()> {
        (job.progress, job.message) = (fraction, message.map(<[u8]>::to_vec));
        job.stalls_at = ttl.map(|ttl| self.moment.saturating_add(ttl.as_nanos() as i64));
        self.save(job)
    }

    /// Ends a delivery. False when the job was cancelled, so that only its group moves on. A result is
    /// dropped unless it `has_room`.
    pub fn answer(&mut self, mut job: Job, answer: Answer, has_room: bool) -> Outcome<bool> {
        (job.worker, job.token, job.worker_name, job.stalls_at) = (None, None, None, None);
        if job.state != State::Running {
            self.save(&mut job)?;
            return self.leave_group(&job).map(|()| false);
        }
        add_time(&mut self.queue.run_time, job.at, self.now);
        match answer {
            Answer::Done { result } => self.finish(job, has_room.then_some(result)),
            Answer::Retry { delay, error, trace } => {
                job.set_error(error, trace);
                self.retry(job, self.after(delay))
            }
            Answer::Release { delay } => {
                job.attempts = job.attempts.saturating_sub(1);
                self.schedule(job, self.after(delay))
            }
            Answer::Fail { reason } => {
                job.set_error(reason, b"");
                self.fail(job)
            }
            Answer::Lost { reason } => {
                job.set_error(reason, b"");
                job.losses = job.losses.saturating_add(1);
                let ready_at = match job.losses {
                    1 => job.ready_at.min(self.now),
                    losses => self.after(retry::after_loss(losses)),
                };
                self.retry(job, ready_at)
            }
        }?;
        Ok(true)
    }

    fn retry(&mut self, job: Job, ready_at: i64) -> Outcome<()> {
        if job.max_attempts.is_some_and(|most| job.attempts >= most) {
            return self.fail(job);
        }
        self.queue.retried += 1;
        self.schedule(job, ready_at)
    }

    fn finish(&mut self, mut job: Job, result: Option<&[u8]>) -> Outcome<()> {
        self.queue.done += 1;
        if job.keep == Some(0) {
            return self.remove(job);
        }
        self.set_value(&mut job, result)?;
        (job.progress, job.error, job.trace) = (1.0, None, None);
        let until = job.keep.map_or(NEVER, |keep| self.now.saturating_add(keep));
        self.end(job, State::Done, until)
    }

    fn fail(&mut self, job: Job) -> Outcome<()> {
        self.queue.failures += 1;
        // Jobs that fail in one microsecond still keep their order.
        let sql = "SELECT at FROM jobs WHERE state = ? ORDER BY rank DESC, at DESC LIMIT 1";
        let last = self.first_number(sql, [State::Failed])?.unwrap_or(0);
        self.end(job, State::Failed, self.now.max(last.saturating_add(1)))
    }

    fn end(&mut self, mut job: Job, state: State, at: i64) -> Outcome<()> {
        job.place(state, at);
        self.save(&mut job)?;
        self.events.ends |= 1 << Events::slot_of(&job.id);
        if job.is_in_group() { Ok(()) } else { self.leave_group(&job) }
    }

    pub fn remove(&mut self, mut job: Job) -> Outcome<()> {
        self.set_value(&mut job, None)?;
        self.delete_row(&mut job)?;
        if job.state != State::Done {
            self.events.ends |= 1 << Events::slot_of(&job.id);
        }
        if job.is_in_group() { self.leave_group(&job) } else { Ok(()) }
    }

    pub fn cancel(&mut self, mut job: Job, error: &[u8]) -> Outcome<()> {
        if job.state == State::Running {
            add_time(&mut self.queue.run_time, job.at, self.now);
        }
        job.worker_name = None;
        if job.grp.is_none() {
            (job.worker, job.token, job.stalls_at) = (None, None, None);
        }
        job.set_error(error, b"");
        self.fail(job)
    }

    pub fn requeue(&mut self, mut job: Job) -> Outcome<()> {
        self.delete_row(&mut job)?;
        let seq = self.next_seq();
        self.run("UPDATE job_values SET seq = ? WHERE seq = ?", [seq, job.seq])?;
        (job.seq, job.attempts, job.losses, job.error, job.trace) = (seq, 0, 0, None, None);
        self.enqueue(job, self.now)
    }

    /// Gives how many jobs had not ended.
    pub fn clear(&mut self) -> Outcome<u64> {
        for sql in ["DELETE FROM jobs", "DELETE FROM job_values", "DELETE FROM group_members"] {
            self.run(sql, [])?;
        }
        let old @ QueueRow { imported, paused, has_reserve, pages, last_seq, .. } = self.queue;
        self.queue =
            QueueRow { imported, paused, has_reserve, pages, last_seq, ..QueueRow::default() };
        self.events = Events::ALL;
        Ok((old.delayed + old.ready + old.running) as u64)
    }
}

fn add_time(total: &mut i64, from: i64, to: i64) {
    *total = total.saturating_add(to.saturating_sub(from).max(0));
}
