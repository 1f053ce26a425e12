//! Delayed jobs, which wait in a function of their own until a worker moves them to the queue.
//!
//! gearmand's `SUBMIT_JOB_EPOCH` would do harm in the queue itself: such a job has no priority, holds
//! back all jobs of low priority until it is due, and makes each grab step over it. Nor does its time
//! wake a worker. So workers look once a second, which is as fine as gearmand's times are.

use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::connection::{Connection, Submission};
use super::functions::Part;
use super::queue::GearmanQueue;
use super::record::{self, Record};
use super::take::Grabbed;
use super::wire::{Request, number, split};
use crate::Result;
use crate::os::clock::wall_micros;
use crate::os::deadline::Deadline;

const SECOND: u64 = 1_000_000;
/// gearmand reads a coarse clock, whose seconds begin up to this many microseconds late.
const LAG: u64 = 15_000;
/// Bounds one call.
const LONGEST_PROMOTION: Duration = Duration::from_millis(100);

/// The second that gearmand's clock has surely reached.
pub fn second() -> u64 {
    (wall_micros() - LAG) / SECOND
}

pub fn until_next_second() -> Duration {
    Duration::from_micros(SECOND - (wall_micros() - LAG) % SECOND)
}

pub enum Promotion {
    /// None is due.
    Done,
    Unfinished,
    /// This one is due, but cannot be made ready. The connection holds it.
    Stuck(Grabbed),
}

impl GearmanQueue {
    pub fn submit_delayed(
        &self,
        to: &mut Connection,
        record: &Record,
        payload: &[u8],
        delay: Duration,
    ) -> Result<()> {
        let due = match delay {
            Duration::ZERO => 0,
            delay => (wall_micros() + delay.as_micros() as u64 + 1).div_ceil(SECOND),
        };
        if due == 0 {
            self.promoted_in.set(0);
        }
        let unique = format!("{}:{}:{due}", record::new_unique(), self.tag());
        to.submit(&self.at(due, Part::Delayed, unique.as_bytes(), &record.before(payload)))
            .map(drop)
    }

    pub fn at<'a>(
        &'a self,
        due: u64,
        part: Part,
        unique: &'a [u8],
        data: &'a [u8],
    ) -> Submission<'a> {
        let (request, function) = (Request::SubmitAt, self.functions.name(part));
        Submission { request, function, unique, due: Some(due), data }
    }

    /// gearmand lists unique ids without their functions.
    pub fn tag(&self) -> String {
        format!("{:016x}", xxh3_64(self.functions.name(Part::Ready)))
    }

    /// Makes the jobs ready that are due.
    pub fn promote(&self, connection: &mut Connection) -> Result<Promotion> {
        let functions = [Part::Delayed, Part::Cleared].map(|part| self.functions.name(part));
        let end = Deadline::after(Some(LONGEST_PROMOTION));
        while !end.has_passed() {
            connection.renew_deadline();
            connection.send_grab(&functions);
            let Some(job) = connection.assignment()? else { return Ok(Promotion::Done) };
            // An empty one is left by a `clear` that was cut short.
            if job.data.is_empty() {
                connection.send(Request::WorkFail, &[&job.handle]);
                continue;
            }
            let stored = Record::in_body(&job.data);
            let job = self.grabbed(job, stored);
            if !self.try_ready(connection, &job.record, &job.payload)? {
                return Ok(Promotion::Stuck(job));
            }
            connection.send(Request::WorkFail, &[&job.handle]);
        }
        connection.confirm().map(|()| Promotion::Unfinished)
    }

    /// For a caller that takes no job.
    pub fn promote_for_others(&self, connection: &mut Connection) -> Result<()> {
        if let Promotion::Stuck(job) = self.promote(connection)? {
            self.submit_delayed(connection, &job.record, &job.payload, Duration::ZERO)?;
            connection.send(Request::WorkFail, &[&job.handle]);
        }
        Ok(())
    }
}

/// When the job with this unique id is due, if it is a delayed one of the queue with this tag.
pub fn due_of(unique: &[u8], tag: &str) -> Option<u64> {
    let [_, _, its_tag, due] = split(unique, b':')?;
    number(due).filter(|_| its_tag == tag.as_bytes())
}
