//! `RsQueue`.

use std::rc::Rc;

use rsipc_core::name::Name;
use rsipc_core::queue::{
    self, Backoff, ConsumeLimits, Exception, Group, HandlerOutcome, JobId, JobState, Placement,
    Priority, QueueOptions, QueueSpec,
};
use rsipc_core::value::{self, ArrayKey};
use rsipc_core::{Error, Result, time};

use super::job::RsJob;
use super::queue_reports::{
    describe, describe_job, describe_stats, describe_status, payload_or_null,
};
use crate::engine::values::{AllowedClasses, Codec, Scratch, entries};
use crate::engine::{
    Array, ArrayOrBool, Callable, Class, Function, Instance, Output, Registration, Size,
    ZendHashTable, Zval, argument_type_error, catch, functions, list, open_backend, pending_trace,
    record, state_of,
};

pub struct RsQueue {
    queue: queue::Queue,
    codec: Codec,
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
                size: Option<Size> = null,
                allowedClasses: ArrayOrBool = true,
                backend: Option<&[u8]> = null,
                backoff: Option<&ZendHashTable> = null,
            ) => Self::new;
            method push(
                payload: &Zval,
                delay: f64 = 0.0,
                id: Option<&[u8]> = null,
                priority: i64 = 0,
                group: Option<&[u8]> = null,
            ) => Self::push;
            method add(
                id: &[u8],
                payload: &Zval,
                delay: f64 = 0.0,
                priority: i64 = 0,
                group: Option<&[u8]> = null,
            ) => Self::add;
            method pushMany(
                payloads: &ZendHashTable,
                delay: f64 = 0.0,
                priority: i64 = 0,
                group: Option<&[u8]> = null,
            ) => Self::push_many;
            method pop(timeout: Option<f64> = null, ttl: Option<f64> = null) => Self::pop;
            static popAny(queues: &ZendHashTable, timeout: Option<f64> = null, ttl: Option<f64> = null)
                => Self::pop_any;
            method consume(
                handler: Callable,
                maxJobs: Option<i64> = null,
                idleTimeout: Option<f64> = null,
                ttl: Option<f64> = null,
            ) => Self::consume;
            static consumeAny(
                queues: &ZendHashTable,
                handler: Callable,
                maxJobs: Option<i64> = null,
                idleTimeout: Option<f64> = null,
                ttl: Option<f64> = null,
            ) => Self::consume_any;
            method stop() => Self::stop;
            method status(id: &[u8]) => Self::status;
            method await(id: &[u8], timeout: Option<f64> = null) => Self::await_result;
            method counts() => |it: &Self| Ok(record(describe(it.queue.counts()?)));
            method stats() => |it: &Self| Ok(describe_stats(it.queue.stats()?));
            method jobs(state: &[u8], limit: i64 = 100, after: Option<&[u8]> = null) => Self::jobs;
            method failed(limit: i64 = 100) => Self::failed;
            method requeue(id: &[u8]) => |it: &Self, id| it.queue.requeue(&JobId::new(id)?);
            method cancel(id: &[u8]) => |it: &Self, id| it.queue.cancel(&JobId::new(id)?);
            method forget(id: &[u8]) => |it: &Self, id| it.queue.forget(&JobId::new(id)?);
            method pause() => |it: &Self| it.queue.set_paused(true);
            method resume() => |it: &Self| it.queue.set_paused(false);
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
        size: Option<Size>,
        allowed: ArrayOrBool,
        backend: Option<&[u8]>,
        backoff: Option<&ZendHashTable>,
    ) -> Result<Self> {
        let name = Name::new(name)?;
        let max_attempts = max_attempts.map(|most| at_least(1, "maxAttempts", most)).transpose()?;
        let options = QueueOptions {
            max_attempts: max_attempts.map(|most| most.try_into().unwrap_or(u32::MAX)),
            keep: time::span("keep", Some(keep))?,
            address: QueueSpec { name, size: size.map(Size::bytes).transpose()? },
            backoff: backoff.map(read_backoff).transpose()?.unwrap_or_default(),
        };
        let allowed = AllowedClasses::new(allowed)?;
        let backend = open_backend(backend)?;
        let (queue, format) = (backend.queue(options)?, backend.payload_format());
        let queue = if format.is_none() { queue.passing_over(value::is_too_new) } else { queue };
        Ok(Self { queue, codec: Codec { format, allowed } })
    }

    #[inline]
    fn push(
        &self,
        payload: &Zval,
        delay: f64,
        id: Option<&[u8]>,
        priority: i64,
        group: Option<&[u8]>,
    ) -> Result<JobId> {
        let placement = placement(delay, priority, group)?;
        let Some(id) = id.map(JobId::new).transpose()? else {
            let id = JobId::random();
            return self.queue.push(&id, &self.encoded(payload)?, &placement).map(|_| id);
        };
        self.queue.add(&id, &self.encoded(payload)?, &placement).map(|_| id)
    }

    fn add(
        &self,
        id: &[u8],
        payload: &Zval,
        delay: f64,
        priority: i64,
        group: Option<&[u8]>,
    ) -> Result<bool> {
        let (id, placement) = (JobId::new(id)?, placement(delay, priority, group)?);
        self.queue.add(&id, &self.encoded(payload)?, &placement)
    }

    #[inline]
    fn encoded(&self, payload: &Zval) -> Result<Scratch> {
        let mut encoded = Scratch::take();
        self.codec.encode(payload, "payload", &mut encoded).map(|()| encoded)
    }

    fn push_many(
        &self,
        payloads: &ZendHashTable,
        delay: f64,
        priority: i64,
        group: Option<&[u8]>,
    ) -> Result<Array> {
        let (count, placement) = (payloads.len(), placement(delay, priority, group)?);
        queue::check_batch(count, 0)?;
        let (mut all, mut parts) = (Scratch::take(), Vec::with_capacity(count));
        for (key, payload) in entries(payloads) {
            let id = match key {
                ArrayKey::Int(_) => JobId::random(),
                ArrayKey::String(id) => JobId::new(id).map_err(|error| {
                    Error::invalid("payloads", format!("has a key that is no id: it {error}"))
                })?,
            };
            let start = all.len();
            self.codec.encode(payload, "payloads", &mut all)?;
            queue::check_batch(count, all.len())?;
            parts.push((id, start..all.len()));
        }
        let jobs = Vec::from_iter(parts.iter().map(|(id, part)| (id, &all[part.clone()])));
        self.queue.push_many(&jobs, &placement)?;
        Ok(list(parts.into_iter().map(|(id, _)| id)))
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
        Self::with_all(queues, |objects, queues| {
            let (timeout, ttl) = (time::span("timeout", timeout)?, time::ttl("ttl", ttl)?);
            let popped = queue::Queue::pop_any(queues, timeout, ttl)?;
            Ok(popped.map(|(position, job)| objects[position].object_for(job)))
        })
    }

    fn with_all<T>(
        queues: &ZendHashTable,
        work: impl FnOnce(&[&Self], &[&queue::Queue]) -> Result<T>,
    ) -> Result<T> {
        // An element may be a reference, through which a signal handler could free its queue.
        let kept: Vec<Zval> =
            entries(queues).map(|(_, it)| it.dereference().shallow_clone()).collect();
        let objects: Option<Vec<&Self>> = kept.iter().map(state_of).collect();
        let objects = objects
            .ok_or_else(|| argument_type_error("queues", "must contain only RsQueue objects"))?;
        work(&objects, &Vec::from_iter(objects.iter().map(|object| &object.queue)))
    }

    #[inline]
    fn object_for(&self, job: Rc<queue::Job>) -> Instance<RsJob> {
        Instance(RsJob { job, codec: self.codec.clone() })
    }

    fn consume(
        &self,
        handler: Callable,
        max_jobs: Option<i64>,
        idle_timeout: Option<f64>,
        ttl: Option<f64>,
    ) -> Result<u64> {
        let limits = consume_limits(max_jobs, idle_timeout, ttl)?;
        self.queue.consume(limits, |job| self.handle(job, &handler))
    }

    fn consume_any(
        queues: &ZendHashTable,
        handler: Callable,
        max_jobs: Option<i64>,
        idle_timeout: Option<f64>,
        ttl: Option<f64>,
    ) -> Result<u64> {
        let limits = consume_limits(max_jobs, idle_timeout, ttl)?;
        Self::with_all(queues, |objects, queues| {
            let handle = |position: usize, job: &_| objects[position].handle(job, &handler);
            queue::Queue::consume_any(queues, limits, handle)
        })
    }

    fn handle(&self, job: &Rc<queue::Job>, handler: &Callable) -> Result<HandlerOutcome> {
        let returned = match handler.call(&mut [self.object_for(job.clone()).into_zval()]) {
            Ok(returned) => returned,
            Err(error) => {
                let trace = pending_trace();
                return Ok(HandlerOutcome::Threw(Exception { reason: catch(error)?, trace }));
            }
        };
        let mut result = Vec::new();
        if job.wants_result()
            && let Err(error) = self.codec.encode_result(&returned, &mut result)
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
        let status = self.queue.status(&JobId::new(id)?)?;
        status.map(|status| describe_status(status, &self.codec)).transpose()
    }

    fn await_result(&self, id: &[u8], timeout: Option<f64>) -> Result<Zval> {
        let result = self.queue.await_result(&JobId::new(id)?, time::span("timeout", timeout)?)?;
        self.codec.decode_result(&result)
    }

    fn jobs(&self, state: &[u8], limit: i64, after: Option<&[u8]>) -> Result<Array> {
        let state = JobState::named(state).ok_or_else(|| {
            Error::invalid("state", "must be 'delayed', 'ready', 'running', 'done' or 'failed'")
        })?;
        let (mut jobs, mut count) = (Array::new(), 0);
        self.queue.jobs(state, after, at_least(0, "limit", limit)? as usize, &mut |job| {
            count += 1;
            jobs.insert(ArrayKey::Int(count - 1), describe_job(job, &self.codec)?.into_zval())
        })?;
        Ok(jobs)
    }

    fn failed(&self, limit: i64) -> Result<Array> {
        let mut jobs = Array::new();
        self.queue.failed(at_least(0, "limit", limit)? as usize, &mut |job| {
            let payload = payload_or_null(&job.payload, &self.codec)?;
            let entry = record([("payload", payload), ("error", job.error.into_zval())]);
            jobs.insert(ArrayKey::of(job.id.as_bytes()), entry.into_zval())
        })?;
        Ok(jobs)
    }
}

#[inline]
fn placement(delay: f64, priority: i64, group: Option<&[u8]>) -> Result<Placement> {
    Ok(Placement {
        delay: time::delay("delay", delay)?,
        priority: Priority::new(priority)?,
        group: group.map(Group::new).transpose()?,
    })
}

/// Takes numeric strings too, as they come from `explode()` or the environment.
fn read_backoff(delays: &ZendHashTable) -> Result<Backoff> {
    let seconds = |delay: &Zval| {
        let number = delay.double().or(delay.long().map(|whole| whole as f64));
        number.or_else(|| delay.str()?.trim().parse().ok())
    };
    let seconds: Option<Vec<_>> =
        entries(delays).map(|(_, it)| seconds(it.dereference())).collect();
    Backoff::new(
        &seconds
            .ok_or_else(|| Error::invalid("backoff", "must contain only numbers of seconds"))?,
    )
}

fn at_least(least: u64, argument: &'static str, given: i64) -> Result<u64> {
    let count = u64::try_from(given).ok().filter(|&count| count >= least);
    count.ok_or_else(|| Error::invalid(argument, format!("must be {least} or more")))
}

fn consume_limits(
    max_jobs: Option<i64>,
    idle_timeout: Option<f64>,
    ttl: Option<f64>,
) -> Result<ConsumeLimits> {
    Ok(ConsumeLimits {
        max_jobs: max_jobs.map(|most| at_least(0, "maxJobs", most)).transpose()?,
        idle_timeout: time::span("idleTimeout", idle_timeout)?,
        ttl: time::ttl("ttl", ttl)?,
    })
}
