//! `RsQueue`.

use std::rc::Rc;

use rsipc_core::name::Name;
use rsipc_core::queue::{
    self, ConsumeLimits, HandlerOutcome, JobCounts, JobId, JobStatus, QueueOptions, QueueSpec,
};
use rsipc_core::value::ArrayKey;
use rsipc_core::{Error, Result, time};

use super::job::{RsJob, decode_result, encode_result};
use crate::engine::values::{AllowedClasses, Scratch, decode, encode, entries};
use crate::engine::{
    Array, ArrayOrBool, Callable, Class, Function, Instance, Output, Registration, ZendHashTable,
    Zval, argument_type_error, catch, functions, open_backend, record, state_of,
};

pub struct RsQueue {
    queue: queue::Queue,
    allowed: AllowedClasses,
}

impl Class for RsQueue {
    const NAME: &'static str = "RsQueue";

    #[inline]
    fn registration() -> &'static Registration {
        static REGISTRATION: Registration = Registration::new();
        &REGISTRATION
    }

    fn methods() -> Vec<Function> {
        functions! {
            constructor __construct(
                name: &[u8],
                maxAttempts: Option<i64> = 3,
                keep: f64 = 3600.0,
                size: i64 = 8388608,
                allowedClasses: ArrayOrBool = true,
                backend: Option<&[u8]> = null,
            ) => Self::new;
            method push(payload: &Zval, delay: f64 = 0.0, id: Option<&[u8]> = null) => Self::push;
            method pop(timeout: Option<f64> = null, ttl: Option<f64> = null) => Self::pop;
            static popAny(queues: &ZendHashTable, timeout: Option<f64> = null, ttl: Option<f64> = null)
                => Self::pop_any;
            method consume(
                handler: Callable,
                maxJobs: Option<i64> = null,
                idleTimeout: Option<f64> = null,
                ttl: Option<f64> = null,
            ) => Self::consume;
            method stop() => Self::stop;
            method status(id: &[u8]) => Self::status;
            method await(id: &[u8], timeout: Option<f64> = null) => Self::await_result;
            method counts() => |it: &Self| Ok(record(describe(it.queue.counts()?)));
            method failed(limit: i64 = 100) => Self::failed;
            method requeue(id: &[u8]) => |it: &Self, id| it.queue.requeue(&JobId::new(id)?);
            method forget(id: &[u8]) => |it: &Self, id| it.queue.forget(&JobId::new(id)?);
            method clear() => |it: &Self| it.queue.clear();
            method destroy() => |it: &Self| it.queue.destroy();
        }
    }
}

impl RsQueue {
    fn new(
        name: &[u8],
        max_attempts: Option<i64>,
        keep: f64,
        size: i64,
        allowed: ArrayOrBool,
        backend: Option<&[u8]>,
    ) -> Result<Self> {
        let name = Name::new(name)?;
        let max_attempts = max_attempts.map(|most| at_least(1, "maxAttempts", most)).transpose()?;
        let options = QueueOptions {
            max_attempts: max_attempts.map(|most| most.try_into().unwrap_or(u32::MAX)),
            keep: time::span("keep", Some(keep))?,
            address: QueueSpec { name, size: Some(rsipc_core::size::limit(size)?) },
            backoff: Default::default(),
        };
        let allowed = AllowedClasses::new(allowed)?;
        Ok(Self { queue: open_backend(backend)?.queue(options)?, allowed })
    }

    #[inline]
    fn push(&self, payload: &Zval, delay: f64, id: Option<&[u8]>) -> Result<JobId> {
        let delay = time::delay("delay", delay)?;
        let id = id.map_or_else(|| Ok(JobId::random()), JobId::new)?;
        let mut encoded = Scratch::take();
        encode(payload, "payload", &mut encoded)?;
        self.queue.push(&id, &encoded, &queue::Placement::after(delay))?;
        Ok(id)
    }

    #[inline]
    fn pop(&self, timeout: Option<f64>, ttl: Option<f64>) -> Result<Option<Instance<RsJob>>> {
        let job = self.queue.pop(time::span("timeout", timeout)?, time::ttl("ttl", ttl)?)?;
        Ok(job.map(|job| self.object_for(job)))
    }

    fn pop_any(
        queues: &ZendHashTable,
        timeout: Option<f64>,
        ttl: Option<f64>,
    ) -> Result<Option<Instance<RsJob>>> {
        // An element may be a reference, through which a signal handler could free its queue.
        let kept: Vec<Zval> =
            entries(queues).map(|(_, it)| it.dereference().shallow_clone()).collect();
        let objects: Option<Vec<&Self>> = kept.iter().map(state_of).collect();
        let objects = objects
            .ok_or_else(|| argument_type_error("queues", "must contain only RsQueue objects"))?;
        let queues: Vec<_> = objects.iter().map(|object| &object.queue).collect();
        let (timeout, ttl) = (time::span("timeout", timeout)?, time::ttl("ttl", ttl)?);
        let popped = queue::Queue::pop_any(&queues, timeout, ttl)?;
        Ok(popped.map(|(position, job)| objects[position].object_for(job)))
    }

    #[inline]
    fn object_for(&self, job: Rc<queue::Job>) -> Instance<RsJob> {
        Instance(RsJob { job, allowed: self.allowed.clone() })
    }

    fn consume(
        &self,
        handler: Callable,
        max_jobs: Option<i64>,
        idle_timeout: Option<f64>,
        ttl: Option<f64>,
    ) -> Result<u64> {
        let limits = ConsumeLimits {
            max_jobs: max_jobs.map(|most| at_least(0, "maxJobs", most)).transpose()?,
            idle_timeout: time::span("idleTimeout", idle_timeout)?,
            ttl: time::ttl("ttl", ttl)?,
        };
        self.queue.consume(limits, |job| self.handle(job, &handler))
    }

    fn handle(&self, job: &Rc<queue::Job>, handler: &Callable) -> Result<HandlerOutcome> {
        let returned = match handler.call(&mut [self.object_for(job.clone()).into_zval()]) {
            Ok(returned) => returned,
            Err(error) => return catch(error).map(HandlerOutcome::Threw),
        };
        let mut result = Vec::new();
        if job.is_open()
            && let Err(error) = encode_result(&returned, &mut result)
        {
            let reason = [b"The result cannot be stored. ", &catch(error)?[..]].concat();
            return Ok(HandlerOutcome::Failed(reason));
        }
        Ok(HandlerOutcome::Returned(result))
    }

    fn stop(&self) -> Result<()> {
        self.queue.stop();
        Ok(())
    }

    fn status(&self, id: &[u8]) -> Result<Option<Array>> {
        let Some(status) = self.queue.status(&JobId::new(id)?)? else { return Ok(None) };
        let JobStatus { state, attempts, progress, message, result, error, .. } = status;
        Ok(Some(record([
            ("state", state.name().into_zval()),
            ("attempts", attempts.into_zval()),
            ("progress", progress.into_zval()),
            ("message", message.into_zval()),
            ("result", decode_result(&result.unwrap_or_default(), &self.allowed)?),
            ("error", error.into_zval()),
        ])))
    }

    fn await_result(&self, id: &[u8], timeout: Option<f64>) -> Result<Zval> {
        let result = self.queue.await_result(&JobId::new(id)?, time::span("timeout", timeout)?)?;
        decode_result(&result, &self.allowed)
    }

    fn failed(&self, limit: i64) -> Result<Array> {
        let mut jobs = Array::new();
        self.queue.failed(at_least(0, "limit", limit)? as usize, &mut |job| {
            // That may be why it failed, and must not hide the others.
            let payload = decode(&job.payload, &self.allowed)
                .or_else(|undecodable| catch(undecodable).map(|_| Zval::new()))?;
            let entry = record([("payload", payload), ("error", job.error.into_zval())]);
            jobs.insert(ArrayKey::of(job.id.as_bytes()), entry.into_zval())
        })?;
        Ok(jobs)
    }
}

fn at_least(least: u64, argument: &'static str, given: i64) -> Result<u64> {
    let count = u64::try_from(given).ok().filter(|&count| count >= least);
    count.ok_or_else(|| Error::invalid(argument, format!("must be {least} or more")))
}

/// As `RsQueue::counts()` gives them.
pub fn describe(counts: JobCounts) -> [(&'static str, Zval); 5] {
    [
        ("ready", counts.ready.into_zval()),
        ("delayed", counts.delayed.into_zval()),
        ("running", counts.running.into_zval()),
        ("failed", counts.failed.into_zval()),
        ("oldestReadyAt", counts.oldest_ready_at.into_zval()),
    ]
}
