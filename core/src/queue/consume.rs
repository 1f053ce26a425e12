//! A worker's loop: pop a job, call the handler, and answer with what the handler did.

use std::fmt::{self, Display};
use std::rc::Rc;
use std::time::Duration;

use super::{Answer, Job, MAX_TEXT, Queue};
use crate::name::{CUT_MARK, Quoted};
use crate::runtime::host::{CrashGuard, host};
use crate::{ErrorKind, Result};

/// Bytes of a reason in the log. The job keeps more.
const MAX_LOGGED: usize = 1000;

/// How long a worker goes on. `None` is no limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConsumeLimits {
    pub max_jobs: Option<u64>,
    pub idle_timeout: Option<Duration>,
    /// For each job, as in [`Queue::pop`].
    pub ttl: Option<Duration>,
}

pub struct Exception {
    /// The class and the message.
    pub reason: Vec<u8>,
    /// The place, and then the calls, one on each line. Empty when unknown.
    pub trace: Vec<u8>,
}

/// What a handler did. It counts only if the handler did not answer the job itself.
pub enum HandlerOutcome {
    Returned(Vec<u8>),
    /// Worth another attempt.
    Threw(Exception),
    /// Another attempt would end the same way.
    Failed(Vec<u8>),
}

impl Queue {
    /// Gives the number of jobs handled. An error of the handler ends the loop.
    pub fn consume(
        &self,
        limits: ConsumeLimits,
        mut handler: impl FnMut(&Rc<Job>) -> Result<HandlerOutcome>,
    ) -> Result<u64> {
        Self::consume_any(&[self], limits, |_, job| handler(job))
    }

    /// Takes each job from the first queue that has one, and tells the handler that one's position.
    pub fn consume_any(
        queues: &[&Self],
        limits: ConsumeLimits,
        handler: impl FnMut(usize, &Rc<Job>) -> Result<HandlerOutcome>,
    ) -> Result<u64> {
        Self::check_together(queues)?;
        queues.iter().for_each(|queue| queue.enter());
        let outcome = Self::work(queues, limits, handler);
        queues.iter().for_each(|queue| queue.leave(outcome.is_ok()));
        outcome
    }

    fn work(
        queues: &[&Self],
        limits: ConsumeLimits,
        mut handler: impl FnMut(usize, &Rc<Job>) -> Result<HandlerOutcome>,
    ) -> Result<u64> {
        let mut count = 0;
        while limits.max_jobs != Some(count) {
            host().run_interrupts()?;
            let popped = Self::pop_first(queues, limits.idle_timeout, limits.ttl)?;
            let Some((position, job)) = popped else { break };
            let _guard = CrashGuard(&job);
            let fiber = job.fiber.take();
            // An exception may keep the job alive.
            match handler(position, &job).inspect_err(|_| job.fiber.set(fiber))? {
                outcome if job.is_open() => job.conclude(outcome)?,
                HandlerOutcome::Threw(thrown) => {
                    job.log(&format!("was no longer its worker's when it threw {thrown}"))
                }
                _ => {}
            }
            job.let_go();
            count += 1;
        }
        Ok(count)
    }
}

impl Job {
    /// Answers for a handler. A job that was taken away meanwhile is no reason to stop working.
    pub fn conclude(&self, outcome: HandlerOutcome) -> Result<()> {
        let outcome = match outcome {
            HandlerOutcome::Returned(result) => self.answer(Answer::Done { result: &result }),
            HandlerOutcome::Threw(thrown) => {
                self.log(&format!("threw {thrown}, on attempt {}", self.attempts()));
                let (error, trace) =
                    (cut_to(MAX_TEXT, &thrown.reason), cut_to(MAX_TEXT, &thrown.trace));
                self.answer(Answer::Retry {
                    delay: self.retry_delay(),
                    error: &error,
                    trace: &trace,
                })
            }
            HandlerOutcome::Failed(reason) => {
                self.log(&format!("has failed: {}", Quoted(&cut_to(MAX_LOGGED, &reason))));
                self.answer(Answer::Fail { reason: &cut_to(MAX_TEXT, &reason) })
            }
        };
        match outcome {
            Err(error) if error.kind() == ErrorKind::Lost => {
                host().log(&format!("an answer came too late. {error}"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    #[cold]
    fn log(&self, event: &str) {
        host().log(&format!("the job {} in the queue {} {event}", self.id(), self.queue()));
    }
}

/// One line for the log, whatever the message holds.
impl Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Quoted(&cut_to(MAX_LOGGED, &self.reason)).fmt(f)?;
        match self.trace.split(|&byte| byte == b'\n').next() {
            None | Some([]) => Ok(()),
            Some(place) => write!(f, " at {}", Quoted(&cut_to(MAX_LOGGED, place))),
        }
    }
}

/// For a text that cannot be refused, as an argument would be. A mark says that it was cut.
pub fn cut_to(length: usize, text: &[u8]) -> Vec<u8> {
    if text.len() <= length {
        return text.to_vec();
    }
    let room = length - CUT_MARK.len();
    let end = str::from_utf8(text).map_or(room, |text| text.floor_char_boundary(room));
    [&text[..end], CUT_MARK.as_bytes()].concat()
}
