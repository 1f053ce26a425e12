//! One delivery: a job is its worker's for as long as it bears that worker's token.

use std::rc::Rc;
use std::time::Duration;

use super::arena::{Arena, Stored};
use super::handle::{ShmQueue, Wait};
use super::journal::{Word, Writer};
use super::layout::{BlockId, GIVEN_UP, Stage};
use crate::Result;
use crate::os::clock::Moment;
use crate::os::random;
use crate::queue::{Answer, Delivery, JobLease, ProgressReport, TakeResult};

struct ShmJobLease {
    queue: Rc<ShmQueue>,
    /// As it was opened when the job was taken. Its presence proves this worker alive.
    arena: Rc<Arena>,
    era: u32,
    block: BlockId,
    token: u64,
    ttl: Option<Duration>,
    has_ended: bool,
}

#[inline]
pub fn take(queue: Rc<ShmQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
    queue.write(Wait::Interruptibly, |writer, arena| {
        writer.patrol_now_and_then()?;
        let Some(job) = writer.next_to_run()? else {
            return Ok(TakeResult::Nothing { retry_in: writer.next_event()? });
        };
        let id = writer.id_of(job)?;
        let payload = writer.read(writer.text(&job.head.value))?.ok_or_else(|| arena.damaged())?;
        // Random, so that whatever reuses the block cannot be mistaken for this delivery.
        let token = (random::token()[0] & !GIVEN_UP).max(1);
        writer.start(job, token, ttl)?;
        writer.prefetch_first(Stage::Ready);
        writer.prefetch_first(Stage::Delayed);
        let ticket = Box::new(ShmJobLease {
            queue: queue.clone(),
            arena: arena.clone(),
            era: writer.root.era.read(),
            block: job.block,
            token,
            ttl,
            has_ended: false,
        });
        Ok(TakeResult::Job(Delivery {
            id,
            payload,
            attempts: job.head.attempts.read(),
            backoff: Default::default(),
            lease: ticket,
        }))
    })
}

impl ShmJobLease {
    /// False when the delivery has ended.
    #[inline]
    fn with_job(
        &self,
        step: impl for<'a> FnOnce(&Writer<'a>, Stored<'a>) -> Result<()>,
    ) -> Result<bool> {
        if !self.arena.segment.is_current(Moment::roughly()) {
            // Going on would create a destroyed queue anew.
            return Ok(false);
        }
        self.queue.write(Wait::Quietly, |writer, arena| {
            if arena.seed != self.arena.seed || writer.root.era.read() != self.era {
                return Ok(false);
            }
            let job = writer.arena.job(self.block)?;
            if job.head.token.read() != self.token || writer.is_due(job) {
                return Ok(false);
            }
            step(writer, job).map(|()| true)
        })
    }
}

impl JobLease for ShmJobLease {
    fn answer(&mut self, answer: Answer) -> Result<bool> {
        let was_mine = self.with_job(|writer, job| writer.answer(job, answer))?;
        self.has_ended = true;
        Ok(was_mine)
    }
}

impl ProgressReport for ShmJobLease {
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool> {
        let is_mine =
            self.with_job(|writer, job| writer.note_progress(job, fraction, message, self.ttl))?;
        self.has_ended = !is_mine;
        Ok(is_mine)
    }
}

impl Drop for ShmJobLease {
    /// Behind a stopped writer: one store, with no latch, has the next patrol take the job back.
    #[inline]
    fn drop(&mut self) {
        if !self.has_ended
            && self.arena.segment.is_current(Moment::roughly())
            && let Ok(job) = self.arena.job(self.block)
        {
            job.head.token.cas(self.token, self.token | GIVEN_UP);
        }
    }
}
