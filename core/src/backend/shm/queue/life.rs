//! The steps of a job's life, as [`crate::queue::RawQueue`] lists them.

use std::time::Duration;

use super::arena::Stored;
use super::bell::News;
use super::blocks::{Text, blocks_for};
use super::journal::{Word, Writer};
use super::layout::{NEVER, NO_BLOCK, SHORT_ID, Stage};
use crate::Result;
use crate::os::shared::store_bytes;
use crate::queue::{Answer, NewJob, retry};

#[inline]
pub fn blocks_of_new(job: &NewJob) -> u32 {
    let rest_of_id = job.id.as_bytes().len().saturating_sub(SHORT_ID);
    blocks_for(job.payload.len()).saturating_add(1 + blocks_for(rest_of_id))
}

impl<'a> Writer<'a> {
    /// Whether the id was new. `None` when the queue is full.
    #[inline]
    pub fn push(&self, new: &NewJob) -> Result<Option<bool>> {
        let hash = self.arena.hash(new.id);
        match self.find(new.id, hash)? {
            Some(job) if self.is_forgotten(job)? => self.remove(job)?,
            Some(_) => return Ok(Some(false)),
            None => {}
        }
        let blocks = blocks_of_new(new);
        if self.needed_blocks().saturating_add(blocks) > self.arena.allowance {
            return Ok(None);
        }
        self.extend_index()?;
        self.make_room(blocks)?;
        let job = self.build(new, hash)?;
        self.enter_in_index(job)?;
        self.line_up(job, new.delay)?;
        Ok(Some(true))
    }

    /// In blocks that stay free until the commit, so these stores need no undoing.
    #[inline]
    fn build(&self, new: &NewJob, hash: u32) -> Result<Stored<'a>> {
        let id = new.id.as_bytes();
        let job @ Stored { head, .. } = self.arena.job(self.take_block()?)?;
        head.hash.write(hash);
        head.next_in_bucket.write(NO_BLOCK);
        head.attempts.write(0);
        head.max_attempts.write(new.max_attempts.unwrap_or(0));
        head.losses.write(0);
        head.token.write(0);
        head.keep.write(new.keep.map_or(NEVER, |keep| keep.as_nanos() as u64));
        head.progress.write(0);
        head.value.write(self.store(new.payload)?.0);
        head.message.write(Text::ABSENT.0);
        head.error.write(Text::ABSENT.0);
        head.id_length.write(id.len() as u32);
        let (start, rest) = id.split_at(id.len().min(SHORT_ID));
        store_bytes(&head.id, start);
        head.rest_of_id.write(if rest.is_empty() { Text::ABSENT } else { self.store(rest)? }.0);
        Ok(job)
    }

    #[inline]
    fn line_up(&self, job: Stored<'a>, delay: Duration) -> Result<()> {
        self.announce(News::JOB);
        let stage = if delay.is_zero() { Stage::Ready } else { Stage::Delayed };
        self.join(job, stage, (self.now + delay).0)
    }

    /// `token` is not 0, and not given up.
    #[inline]
    pub fn start(&self, job: Stored<'a>, token: u64, ttl: Option<Duration>) -> Result<()> {
        let head = job.head;
        self.set(&head.ready_at, self.time(job));
        self.set(&head.token, token);
        self.set(&head.worker, self.arena.segment.me());
        self.add(&head.attempts, 1);
        self.set(&head.progress, 0);
        self.replace(&head.message, Text::ABSENT)?;
        self.move_to(job, Stage::Running, ttl.map_or(NEVER, |ttl| (self.now + ttl).0))
    }

    pub fn note_progress(
        &self,
        job: Stored<'a>,
        fraction: f64,
        message: Option<&[u8]>,
        ttl: Option<Duration>,
    ) -> Result<()> {
        let message = message.map_or(Ok(Text::ABSENT), |message| self.store_remark(message))?;
        self.replace(&job.head.message, message)?;
        self.set(&job.head.progress, fraction.to_bits());
        ttl.map_or(Ok(()), |ttl| self.move_to(job, Stage::Running, (self.now + ttl).0))
    }

    /// Ends a delivery, and the step.
    #[inline]
    pub fn answer(&self, job: Stored<'a>, answer: Answer) -> Result<()> {
        match answer {
            Answer::Done { result } => return self.finish_job(job, result),
            Answer::Release { delay } => {
                self.leave(job)?;
                self.add(&job.head.attempts, -1);
                self.line_up(job, delay)?;
            }
            Answer::Retry { error: reason, .. }
            | Answer::Fail { reason }
            | Answer::Lost { reason } => {
                self.replace(&job.head.error, self.store_remark(reason)?)?;
                self.leave(job)?;
                self.after_setback(job, answer)?;
            }
        }
        self.set(&job.head.token, 0);
        self.commit();
        Ok(())
    }

    fn after_setback(&self, job: Stored<'a>, answer: Answer) -> Result<()> {
        let head = job.head;
        let limit = head.max_attempts.read();
        let may_return = limit == 0 || head.attempts.read() < limit;
        match answer {
            Answer::Retry { delay, .. } if may_return => self.line_up(job, delay),
            Answer::Lost { .. } if may_return => {
                self.add(&head.losses, 1);
                let delay = retry::after_loss(head.losses.read());
                if !delay.is_zero() {
                    return self.line_up(job, delay);
                }
                self.announce(News::JOB);
                // It was first in line, so this is ahead even of jobs that were ready at the same time.
                self.join(job, Stage::Ready, head.ready_at.read().saturating_sub(1))
            }
            _ => {
                self.announce(News::end_of(job));
                self.join(job, Stage::Failed, self.now.0)
            }
        }
    }

    #[inline]
    fn finish_job(&self, job: Stored<'a>, result: &[u8]) -> Result<()> {
        let (head, keep) = (job.head, job.head.keep.read());
        if keep == 0 {
            self.set(&head.token, 0);
            return self.remove(job);
        }
        let blocks = blocks_for(result.len());
        let has_room = self.make_room(blocks)?;
        self.replace(&head.value, if has_room { self.store(result)? } else { Text::DROPPED })?;
        self.replace(&head.error, Text::ABSENT)?;
        self.set(&head.token, 0);
        self.move_to(job, Stage::Done, self.now.0.saturating_add(keep))?;
        self.add(&self.root.kept, self.blocks_of(job));
        self.announce(News::end_of(job));
        // The room that the payload leaves can be used only by the next step.
        let is_coming = !has_room && blocks <= self.free_blocks();
        if is_coming {
            self.set(&head.value, Text::COMING.0);
        }
        self.commit();
        if is_coming {
            self.replace(&head.value, self.store(result)?)?;
            self.add(&self.root.kept, blocks as i32);
        }
        Ok(())
    }

    pub fn requeue(&self, job: Stored<'a>) -> Result<()> {
        self.set(&job.head.attempts, 0);
        self.set(&job.head.losses, 0);
        self.replace(&job.head.error, Text::ABSENT)?;
        self.leave(job)?;
        self.line_up(job, Duration::ZERO)
    }
}
