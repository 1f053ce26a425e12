//! `RsJob`.

use std::rc::Rc;

use rsipc_core::queue::{self, Answer, HandlerOutcome};
use rsipc_core::{Result, time};

use crate::engine::values::{Codec, Scratch};
use crate::engine::{Class, Function, Registration, Zval, functions, reason_for};

const ASKED_TO_RETRY: &str = "The worker asked for a retry";

pub struct RsJob {
    pub job: Rc<queue::Job>,
    pub codec: Codec,
}

impl Class for RsJob {
    const NAME: &'static str = "RsJob";

    #[inline]
    fn registration() -> &'static Registration {
        static REGISTRATION: Registration = Registration::new();
        &REGISTRATION
    }

    fn methods() -> Vec<Function> {
        functions! {
            method id() => |it: &Self| Ok(it.job.id().clone());
            method queue() => |it: &Self| Ok(it.job.queue().as_bytes().to_vec());
            method payload() => Self::payload;
            method attempts() => |it: &Self| Ok(it.job.attempts());
            method progress(fraction: f64, message: Option<&[u8]> = null)
                => |it: &Self, fraction, message| it.job.progress(fraction, message);
            method ack(result: Option<&Zval> = null) => Self::ack;
            method retry(delay: f64 = 0.0, reason: Option<&[u8]> = null) => Self::retry;
            method release(delay: f64 = 0.0) => Self::release;
            method fail(reason: &[u8]) => |it: &Self, reason| it.job.answer(Answer::Fail { reason });
        }
    }
}

impl RsJob {
    #[inline]
    fn payload(&self) -> Result<Zval> {
        self.codec.decode(self.job.payload()).inspect_err(|error| {
            if let Some(reason) = reason_for(error).filter(|_| self.job.is_open()) {
                let reason = [b"The payload cannot be decoded. ", &reason[..]].concat();
                // Where this fails, the job returns as any unanswered one does.
                let _ = self.job.conclude(HandlerOutcome::Failed(reason));
            }
        })
    }

    #[inline]
    fn ack(&self, result: Option<&Zval>) -> Result<()> {
        let mut encoded = Scratch::take();
        if let Some(result) = result.filter(|_| self.job.wants_result()) {
            self.codec.encode_result(result, &mut encoded)?;
        }
        self.job.answer(Answer::Done { result: &encoded })
    }

    fn retry(&self, delay: f64, reason: Option<&[u8]>) -> Result<()> {
        let error = reason.unwrap_or(ASKED_TO_RETRY.as_bytes());
        let delay = time::delay("delay", delay)?;
        self.job.answer(Answer::Retry { delay, error, trace: b"" })
    }

    fn release(&self, delay: f64) -> Result<()> {
        self.job.answer(Answer::Release { delay: time::delay("delay", delay)? })
    }
}
