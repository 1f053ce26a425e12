//! Moving a queue's jobs to another back end.
//!
//! Each job is pushed there under its id, and only then removed here. After a kill, the next run
//! finds the id known and goes on. A broker without `status=` knows no ids, so it may get that one job
//! twice.

mod from_broker;
mod from_listing;
mod target;

use std::time::Duration;

use self::target::Target;
use crate::backend::Backend;
use crate::capability::Capability;
use crate::error::Defect;
use crate::name::Name;
use crate::queue::{Backoff, JobCounts, Queue, QueueOptions, QueueSpec};
use crate::runtime::wait::{self, Deadline};
use crate::{Error, ErrorKind, Result};

/// Jobs that are read at a time.
const PAGE: usize = 64;
/// The id of a job that shows whether two DSNs name one queue.
const PROBE: &[u8] = b"rsipc-move-probe";

pub struct Move<'a> {
    pub name: &'a Name,
    pub from: &'a Backend,
    pub to: &'a Backend,
    /// How long to wait for jobs that are running, or that a broker holds back.
    pub timeout: Option<Duration>,
    /// Puts a payload into the format of `to`.
    pub transcode: &'a dyn Fn(&[u8]) -> Result<Vec<u8>>,
}

impl Move<'_> {
    /// Gives how many jobs moved.
    pub fn run(&self) -> Result<u64> {
        if !self.from.capabilities().has(Capability::JobListing) {
            return from_broker::drain(self, &self.target(self.name)?);
        }
        let staged = format!("rsipc-move-{}", hex::encode(&self.name.digest()[..8]));
        let staged = Name::new(staged.as_bytes())?;
        if memory_of(&open(self.from, &staged)?) == memory_of(&open(self.to, &staged)?) {
            return self.by_way_of(&staged);
        }
        self.drain(&counted(self.from, self.name)?, &self.target(self.name)?)
    }

    /// `shm://` and `local://` of one namespace cannot both have the name. So the jobs wait in another
    /// queue while the name changes hands, and that starts again if a producer takes it back.
    fn by_way_of(&self, staged: &Name) -> Result<u64> {
        let staging = self.target(staged)?;
        let is_elsewhere = |error: &Error| error.defect() == Some(Defect::Elsewhere);
        let attempt = |_| {
            let (mut moved, target) = match (counted(self.from, self.name), self.target(self.name))
            {
                (Ok(source), Ok(target)) => (self.drain(&source, &target)?, Ok(target)),
                (Ok(source), Err(error)) if is_elsewhere(&error) => {
                    self.drain(&source, &staging)?;
                    source.raw().destroy_if_empty()?;
                    (0, self.target(self.name))
                }
                // An earlier run got that far.
                (Err(error), Ok(target)) if is_elsewhere(&error) => (0, Ok(target)),
                (Err(error), _) | (_, Err(error)) => return Err(error),
            };
            match target.and_then(|target| self.drain(&staging.queue, &target)) {
                Err(error) if is_elsewhere(&error) => return Ok(None),
                drained => moved += drained?,
            }
            Ok(staging.queue.raw().destroy_if_empty()?.then_some(moved))
        };
        wait::until(Deadline::after(self.timeout), attempt, wait::backing_off())?.ok_or_else(|| {
            let message = format!(
                "Timed out, because the old queue is still being pushed to. Its jobs wait in the \
                 queue {staged}: stop its producers, and run this again"
            );
            Error::new(ErrorKind::Timeout, message)
        })
    }

    fn drain(&self, source: &Queue, target: &Target) -> Result<u64> {
        match source.counts()? == JobCounts::default() {
            true => source.set_paused(false).map(|()| 0),
            false => from_listing::drain(source, target, self.timeout),
        }
    }

    fn target(&self, name: &Name) -> Result<Target<'_>> {
        let broker = self.to.broker_queue(&options(name))?;
        Ok(Target { queue: counted(self.to, name)?, broker, of: self })
    }
}

fn options(name: &Name) -> QueueOptions {
    QueueOptions {
        address: QueueSpec { name: name.clone(), size: None },
        max_attempts: None,
        keep: Some(Duration::ZERO),
        backoff: Backoff::default(),
    }
}

fn open(backend: &Backend, name: &Name) -> Result<Queue> {
    backend.queue(options(name))
}

/// Fails now if the queue is out of reach.
fn counted(backend: &Backend, name: &Name) -> Result<Queue> {
    let queue = open(backend, name)?;
    queue.counts().map(|_| queue)
}

/// The namespace, without the data folder that `local://` adds to that of `shm://`.
fn memory_of(queue: &Queue) -> Option<&str> {
    queue.raw().namespace().split('\0').next()
}

fn same_queue() -> Error {
    Error::invalid("to", "must be another back end than the queue's")
}
