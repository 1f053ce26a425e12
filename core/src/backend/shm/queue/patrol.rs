//! What a daemon would do, done by whoever calls next: noticing dead workers and due jobs.

use std::time::Duration;

use super::arena::Stored;
use super::journal::{Access, Mode, Word, Writer};
use super::layout::{GIVEN_UP, NEVER, Stage};
use crate::Result;
use crate::os::clock::Moment;
use crate::queue::{Answer, WORKER_DIED, WORKER_LET_GO, WORKER_STALLED};

/// Testing a worker is a system call. This pause for each keeps patrols to a small share of the time.
const PAUSE_PER_JOB: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// Bounds the time under the latch when many delayed jobs fall due together.
pub const BATCH: u32 = 1024;

impl<'a, M: Mode> Access<'a, M> {
    /// Why a running job's delivery has ended, if it has.
    pub fn lapse(&self, job: Stored<'_>) -> Result<Option<&'static str>> {
        Ok(match () {
            () if self.get(&job.head.token) & GIVEN_UP != 0 => Some(WORKER_LET_GO),
            () if !self.arena.segment.is_alive(self.get(&job.head.worker))? => Some(WORKER_DIED),
            () if self.is_due(job) => Some(WORKER_STALLED),
            () => None,
        })
    }

    pub fn lapsed_jobs(&self) -> Result<Vec<(Stored<'a>, &'static str)>> {
        let mut lapsed = Vec::new();
        self.walk(Stage::Running, |job| {
            lapsed.extend(self.lapse(job)?.map(|reason| (job, reason)));
            Ok(true)
        })?;
        Ok(lapsed)
    }

    #[inline]
    pub fn is_due(&self, job: Stored<'_>) -> bool {
        self.time(job) <= self.now.0
    }

    #[inline]
    fn first_due(&self, stage: Stage) -> Result<Option<Stored<'a>>> {
        Ok(self.first(stage)?.filter(|job| self.is_due(*job)))
    }

    /// The job that has been ready for longest.
    #[inline]
    pub fn next_to_run(&self) -> Result<Option<Stored<'a>>> {
        Ok(match (self.first(Stage::Ready)?, self.first_due(Stage::Delayed)?) {
            (Some(ready), Some(due)) if self.time(ready) < self.time(due) => Some(ready),
            (ready, due) => due.or(ready),
        })
    }

    /// Until a delayed job falls due or a ttl passes.
    pub fn next_event(&self) -> Result<Option<Duration>> {
        let firsts = [self.first(Stage::Delayed)?, self.first(Stage::Running)?];
        let times = firsts.into_iter().flatten().map(|job| self.time(job));
        Ok(times.filter(|&time| time != NEVER).min().map(|time| Moment(time).since(self.now)))
    }
}

impl Writer<'_> {
    #[inline]
    pub fn patrol_now_and_then(&self) -> Result<()> {
        let Some(first) = self.first(Stage::Running)? else { return Ok(()) };
        if self.is_due(first) || self.root.next_patrol.read() <= self.now.0 {
            self.patrol()?;
        }
        Ok(())
    }

    /// Takes back the jobs whose deliveries have ended, each in a step of its own.
    #[cold]
    pub fn patrol(&self) -> Result<()> {
        for (job, reason) in self.lapsed_jobs()? {
            self.answer(job, Answer::Lost { reason: reason.as_bytes() })?;
        }
        let pause = LONGEST_PAUSE.min(PAUSE_PER_JOB * self.count(Stage::Running));
        self.root.next_patrol.write((self.now + pause).0);
        Ok(())
    }

    /// Moves due jobs among the ready ones, so that counting them is cheap from then on.
    pub fn promote_due_jobs(&self) -> Result<()> {
        for _ in 0..BATCH {
            let Some(job) = self.first_due(Stage::Delayed)? else { break };
            self.move_to(job, Stage::Ready, self.time(job))?;
            self.commit();
        }
        Ok(())
    }
}
