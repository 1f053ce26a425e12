//! What time and deaths do to a queue. There is no daemon, so each write first catches up.

use super::failure::Outcome;
use super::rows::{NEVER, State};
use super::transaction::{Job, Transaction, select_jobs};
use crate::queue::{Answer, WORKER_DIED, WORKER_STALLED};

/// Jobs of each kind in one transaction. Their pages must fit the log's reserve.
const STEP: usize = 64;

impl Transaction<'_> {
    /// Whether a job's state is not what it should be by now. Tests each worker if `checks_workers`.
    pub fn is_behind(&self, checks_workers: bool) -> Outcome<bool> {
        Ok(self.queue.next_due <= self.now
            || self.queue.next_stall <= self.moment
            || (checks_workers && !self.dead_workers()?.is_empty()))
    }

    pub fn has_expired_jobs(&self) -> bool {
        self.queue.next_expiry <= self.now
    }

    /// One step. False when [`Self::is_behind`] may still be true.
    pub fn catch_up(&mut self, checks_workers: bool) -> Outcome<bool> {
        if self.has_expired_jobs() {
            self.queue.next_expiry = self.each_until_now(State::Done, Self::remove)?;
        }
        if self.queue.next_due <= self.now {
            self.queue.next_due = self.each_until_now(State::Delayed, |this, job| {
                let ready_at = job.at;
                this.schedule(job, ready_at)
            })?;
        }
        // First, because a `stalls_at` from before a reboot means nothing.
        let has_stalled = self.queue.next_stall <= self.moment;
        if (checks_workers || has_stalled) && !self.take_from_dead_workers()? {
            return Ok(false);
        }
        if has_stalled {
            self.take_from_stalled_workers()?;
        }
        Ok(!self.is_behind(false)?)
    }

    /// Gives the time of the first job that is left.
    fn each_until_now(
        &mut self,
        state: State,
        change: fn(&mut Self, Job) -> Outcome<()>,
    ) -> Outcome<i64> {
        let sql = select_jobs!("WHERE state = ? AND rank = 0 AND at <= ? ORDER BY at LIMIT ?");
        for job in self.jobs(sql, (state, self.now, STEP as i64))? {
            change(self, job)?;
        }
        let sql = "SELECT at FROM jobs WHERE state = ? AND rank = 0 ORDER BY at LIMIT 1";
        Ok(self.first_number(sql, [state])?.unwrap_or(NEVER))
    }

    fn take_from_stalled_workers(&mut self) -> Outcome<()> {
        let sql = select_jobs!("WHERE stalls_at <= ? ORDER BY stalls_at LIMIT ?");
        for job in self.jobs(sql, [self.moment, STEP as i64])? {
            self.answer(job, Answer::Lost { reason: WORKER_STALLED.as_bytes() }, true)?;
        }
        let sql = "SELECT stalls_at FROM jobs WHERE stalls_at NOT NULL ORDER BY stalls_at LIMIT 1";
        self.queue.next_stall = self.first_number(sql, [])?.unwrap_or(NEVER);
        Ok(())
    }

    /// False when there may be more.
    fn take_from_dead_workers(&mut self) -> Outcome<bool> {
        let mut left = STEP;
        for worker in self.dead_workers()? {
            for job in self.jobs(select_jobs!("WHERE worker = ? LIMIT ?"), [worker, left as i64])? {
                self.answer(job, Answer::Lost { reason: WORKER_DIED.as_bytes() }, true)?;
                left -= 1;
            }
        }
        Ok(left > 0)
    }

    /// A skip scan, since one worker may hold any number of jobs.
    fn dead_workers(&self) -> Outcome<Vec<i64>> {
        let sql = "SELECT worker FROM jobs WHERE worker > ? ORDER BY worker LIMIT 1";
        let (mut dead, mut last) = (Vec::new(), -1);
        while let Some(worker) = self.first_number(sql, [last])? {
            if !self.database.workers.is_alive(&self.database.name, worker)? {
                dead.push(worker);
            }
            last = worker;
        }
        Ok(dead)
    }
}
