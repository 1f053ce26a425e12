//! One delivery: a job is its worker's for as long as it bears that worker's token.

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::file::QueueFile;
use super::handle::{IfAbsent, QueueHandle};
use super::layout::{GIVEN_UP, Stage};
use super::record::JobRef;
use super::text::{NewText, TextRef};
use super::transition::{DeliveryTerms, Transition};
use super::writer::{EXPIRY_BATCH, LatchWait, QueueWriter};
use super::{reap, workers};
use crate::Result;
use crate::backend::shm::storage::{Checked, Corrupt, HeapWriter, NEVER, WriteError, WriteResult};
use crate::os::clock::Moment;
use crate::os::random;
use crate::queue::{Answer, Delivery, JobLease, ProgressReport, TakeResult};

struct ShmJobLease {
    queue: Rc<QueueHandle>,
    /// As it was opened when the job was taken. Its liveness lock proves this worker alive.
    file: Rc<QueueFile>,
    job: LeasedJob,
    ttl: Option<Duration>,
    has_ended: bool,
}

#[derive(Clone, Copy)]
struct LeasedJob {
    address: u32,
    sequence: u64,
    token: u64,
    hash: u32,
    is_kept: bool,
}

impl LeasedJob {
    /// `None` when the delivery has ended. The record may then have been reused.
    #[inline]
    fn find<'a>(self, transition: &Transition<'a, '_>) -> Checked<Option<JobRef<'a>>> {
        let state = &transition.state;
        if self.sequence < state.get(&state.root.first_sequence) {
            return Ok(None);
        }
        let job = JobRef::at(state.heap, self.address)?;
        Ok((state.get(&job.record.token) == self.token).then_some(job))
    }
}

/// What the step of a `take` found.
enum TakeStep<'a> {
    Job(Delivery, TextRef<'a>, LeasedJob),
    Nothing(Option<Duration>),
    ReapFirst,
}

#[inline]
pub fn take(queue: &Rc<QueueHandle>, ttl: Option<Duration>) -> Result<TakeResult> {
    let taken = queue.write(IfAbsent::Skip, LatchWait::Short, |writer, file| {
        if !file.has_named_worker.get() {
            workers::register(writer)?;
        }
        let mut may_reap = true;
        loop {
            let lease = |job| {
                let (queue, file) = (queue.clone(), file.clone());
                Box::new(ShmJobLease { queue, file, job, ttl, has_ended: false }) as _
            };
            match writer.step(|transition| take_step(transition, ttl, may_reap, lease))? {
                TakeStep::Nothing(retry_in) => return Ok(TakeResult::Nothing { retry_in }),
                TakeStep::ReapFirst => reap::reap(writer).map(|()| may_reap = false)?,
                TakeStep::Job(delivery, payload, job) => {
                    if let Some(payload) = copy_payload(writer, payload, job)? {
                        return Ok(TakeResult::Job(Delivery { payload, ..delivery }));
                    }
                }
            }
        }
    })?;
    Ok(taken.unwrap_or(TakeResult::Nothing { retry_in: None }))
}

#[inline(always)]
fn take_step<'a>(
    transition: &mut Transition<'a, '_>,
    ttl: Option<Duration>,
    may_reap: bool,
    lease: impl FnOnce(LeasedJob) -> Box<dyn JobLease>,
) -> Checked<TakeStep<'a>> {
    let state = transition.state;
    if may_reap && reap::is_due(&state)? {
        return Ok(TakeStep::ReapFirst);
    }
    let Some(job @ JobRef { address, record }) = state.next_to_run()? else {
        // An idle worker is back at once for as long as there are jobs to forget.
        let is_busy = transition.forget_expired(EXPIRY_BATCH)?;
        return Ok(TakeStep::Nothing(if is_busy {
            Some(Duration::ZERO)
        } else {
            state.next_event()?
        }));
    };
    // Random, so that whatever reuses the record's memory cannot be mistaken for this delivery.
    let token = (random::token()[0] & !GIVEN_UP).max(1);
    let (heap, deadline) = (state.heap, deadline(state.now, ttl));
    transition.take(job, DeliveryTerms { worker: heap.segment.me(), token, deadline })?;
    let leased = LeasedJob {
        address,
        sequence: state.get(&record.sequence),
        token,
        hash: heap.extent(address)?.hash(),
        is_kept: state.get(&record.keep) != 0,
    };
    let (id, backoff, payload) = (job.id(heap)?, job.backoff(heap)?, state.text(&record.value)?);
    let (attempts, lease) = (state.get(&record.attempts), lease(leased));
    Ok(TakeStep::Job(
        Delivery { id, payload: Vec::new(), attempts, backoff, lease },
        payload,
        leased,
    ))
}

/// `None` when the job was taken from this worker, and its payload freed, before the copy was whole.
#[inline(always)]
fn copy_payload<'a>(
    writer: &mut QueueWriter<'a>,
    payload: TextRef<'a>,
    job: LeasedJob,
) -> WriteResult<Option<Vec<u8>>> {
    let heap = &writer.file.heap;
    let copied = payload.value(heap);
    // The pages of a queue that was destroyed turn into zeros. Growth does no harm.
    let is_intact = heap.confirm().is_ok() || heap.segment.is_current(writer.now);
    match copied {
        Ok(Some(payload)) if is_intact => Ok(Some(payload)),
        _ if writer.step(|transition| job.find(transition))?.is_some() => Err(Corrupt.into()),
        _ => Ok(None),
    }
}

#[inline]
fn deadline(now: Moment, ttl: Option<Duration>) -> u64 {
    ttl.map_or(NEVER, |ttl| (now + ttl).0)
}

impl ShmJobLease {
    /// Stores a text, and then runs `change` with it if the delivery goes on. That gives whether it
    /// has linked the text.
    #[inline(always)]
    fn change(
        &self,
        store: impl for<'a> Fn(&mut HeapWriter<'a>) -> WriteResult<NewText<'a>>,
        change: impl for<'a> Fn(&mut Transition<'a, '_>, JobRef<'a>, NewText<'a>) -> Checked<bool>,
    ) -> Result<bool> {
        if !self.file.heap.segment.is_mine() {
            return Ok(false);
        }
        let changed =
            self.queue.write(IfAbsent::Skip, LatchWait::UntilTimeout, |writer, file| {
                if file.heap.seed() != self.file.heap.seed() {
                    return Ok(false);
                }
                let mut text = store(&mut writer.storage)?;
                if text.is_dropped() && writer.forget_expired(u32::MAX)? {
                    text = store(&mut writer.storage)?;
                }
                let is_linked = writer.step(|transition| match self.job.find(transition)? {
                    Some(job) => change(transition, job, text),
                    None => Ok(false),
                })?;
                if is_linked {
                    text.keep(&mut writer.storage);
                }
                Ok::<_, WriteError>(is_linked)
            })?;
        Ok(changed == Some(true))
    }
}

impl JobLease for ShmJobLease {
    fn answer(&mut self, answer: Answer) -> Result<bool> {
        let LeasedJob { hash, is_kept, .. } = self.job;
        let was_mine = self.change(
            |writer| match answer {
                Answer::Done { result } if is_kept => NewText::result(writer, hash, result),
                Answer::Done { .. } | Answer::Release { .. } => Ok(NewText::ABSENT),
                Answer::Retry { error, trace, .. } => NewText::remark(writer, hash, error, trace),
                Answer::Fail { reason } | Answer::Lost { reason } => {
                    NewText::remark(writer, hash, reason, &[])
                }
            },
            |transition, job, text| match transition.state.stage(job)? {
                Stage::Running if transition.state.is_due(job) => Ok(false),
                Stage::Running => transition.answer(job, answer, text).map(|()| true),
                Stage::Cancelled => transition.release_group(job).map(|()| false),
                _ => Err(Corrupt),
            },
        )?;
        self.has_ended = true;
        Ok(was_mine)
    }
}

impl ProgressReport for ShmJobLease {
    fn progress(&mut self, fraction: f64, message: Option<&[u8]>) -> Result<bool> {
        let (hash, ttl) = (self.job.hash, self.ttl);
        self.change(
            |writer| {
                message.map_or(Ok(NewText::ABSENT), |it| NewText::remark(writer, hash, it, &[]))
            },
            |transition, job, message| {
                let state = transition.state;
                if state.stage(job)? != Stage::Running || state.is_due(job) {
                    return Ok(false);
                }
                transition.set_progress(job, fraction, message)?;
                transition.set_deadline(job, deadline(state.now, ttl)).map(|()| true)
            },
        )
    }
}

impl Drop for ShmJobLease {
    /// Behind a stopped writer: two stores, with no latch, have the next reaping take the job back.
    #[inline]
    fn drop(&mut self) {
        let (file, LeasedJob { address, token, .. }) = (&self.file, self.job);
        if !self.has_ended
            && file.heap.segment.is_current(Moment::roughly())
            && let Ok(job) = JobRef::at(&file.heap, address)
            && job.record.token.load(Relaxed) == token
            && job.record.token.cas(token, token | GIVEN_UP)
        {
            file.root.given_up.fetch_add(1);
        }
    }
}
