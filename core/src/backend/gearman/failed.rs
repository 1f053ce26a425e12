//! Failed jobs, which wait in a function that no worker serves.
//!
//! Gearman shows a job only by handing it out. To give it back would count against `--job-retries`,
//! which drops jobs. So a reader takes each in turn, and submits a copy behind the others.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_128;

use super::connection::{Connection, Submission};
use super::functions::Part;
use super::queue::GearmanQueue;
use super::record::{self, Failure, Record};
use super::servers::Step;
use super::wire::Request;
use crate::os::clock::wall_micros;
use crate::queue::{DeadLetters, FailedJob, JobId};
use crate::runtime::wait::poll_until;
use crate::{Error, Result};

/// Jobs that a listing takes in one round trip.
const BATCH: u64 = 32;

/// The right to go through the failed jobs, so that two readers do not each miss the other's share.
struct Reading {
    /// The job that is the lock. It is held by the reader's connection, and returns if that closes.
    lock: Vec<u8>,
    jobs: u64,
}

impl Reading {
    fn end(self, connection: &mut Connection) -> Result<()> {
        connection.send(Request::WorkFail, &[&self.lock]);
        connection.send(Request::ResetAbilities, &[]);
        connection.confirm()
    }
}

impl GearmanQueue {
    pub fn submit_failed(
        &self,
        to: &mut Connection,
        record: &Record,
        payload: &[u8],
        error: &[u8],
    ) -> Result<()> {
        let failure = Failure { record: record.clone(), at: wall_micros(), error, payload };
        self.send_failed(to, &failure.body());
        to.created().map(drop)
    }

    /// Finishes the first failed job with this id, after `before` has had it.
    pub fn remove_failed(
        &self,
        id: &JobId,
        before: impl Fn(&mut Connection, Failure) -> Result<()>,
    ) -> Result<bool> {
        let first = self.failed_on.borrow_mut().remove(id).unwrap_or(0);
        let servers = &self.gearman.servers;
        let found = servers.search(first, |server, mut connection| {
            let Some(reading) = self.start_reading(&mut connection)? else {
                return Ok(Step::Next(connection));
            };
            let mut is_found = false;
            // One at a time: then the next to have failed comes first, for whoever requeues them all.
            for _ in 0..reading.jobs {
                connection.renew_deadline();
                connection.send(Request::GrabJob, &[]);
                let Some(job) = connection.assignment()? else { break };
                let failure = self.failure_in(&job.data);
                is_found = failure.record.id == *id;
                if is_found {
                    before(&mut connection, failure)?;
                } else {
                    self.send_failed(&mut connection, &job.data);
                    connection.created()?;
                }
                connection.send(Request::WorkFail, &[&job.handle]);
                if is_found {
                    break;
                }
            }
            if !is_found {
                return reading.end(&mut connection).map(|()| Step::Next(connection));
            }
            reading.end(&mut connection).map_err(Error::after_a_change)?;
            server.keep(connection);
            Ok(Step::Found(()))
        })?;
        found.map_or_else(|| servers.require_all("look for the job").map(|()| false), |()| Ok(true))
    }

    fn send_failed(&self, to: &mut Connection, data: &[u8]) {
        let (function, unique) = (self.functions.name(Part::Failed), record::new_unique());
        let (request, unique) = (Request::SubmitNormal, unique.as_bytes());
        to.send_job(&Submission { request, function, unique, due: None, data });
    }

    /// What another program put there is all payload.
    fn failure_in<'a>(&self, body: &'a [u8]) -> Failure<'a> {
        Failure::parse(body).unwrap_or_else(|| {
            let id = JobId::new(format!("{:032x}", xxh3_128(body)).as_bytes()).expect("32 bytes");
            Failure { record: self.default_record(id), at: 0, error: b"", payload: body }
        })
    }

    /// `None` if no job has failed. Else the connection's grabs give the failed ones.
    fn start_reading(&self, connection: &mut Connection) -> Result<Option<Reading>> {
        if self.functions.tally(connection, |_| {})?.failed == 0 {
            return Ok(None);
        }
        let function = self.functions.name(Part::Reading);
        let request = Request::SubmitNormal;
        let lock = Submission { request, function, unique: b"lock", due: None, data: b"" };
        let held = poll_until(self.gearman.servers.timeout, || {
            connection.renew_deadline();
            connection.submit(&lock)?;
            connection.send_grab(&[function]);
            connection.assignment()
        })?;
        let busy = "Another process has been reading the failed jobs for the DSN's timeout";
        let lock = held.ok_or_else(|| Error::backend(busy))?.handle;
        connection.send(Request::CanDo, &[self.functions.name(Part::Failed)]);
        Ok(Some(Reading { lock, jobs: self.functions.tally(connection, |_| {})?.failed }))
    }

    /// Shows `visit` each failed job of one server once, with a hash of it.
    fn rotate(
        &self,
        connection: &mut Connection,
        mut visit: impl FnMut(u128, &[u8]),
    ) -> Result<()> {
        let Some(reading) = self.start_reading(connection)? else { return Ok(()) };
        let (mut seen, mut copies, mut left) = (HashSet::new(), HashSet::new(), reading.jobs);
        while left > 0 {
            let batch = left.min(BATCH);
            left -= batch;
            (0..batch).for_each(|_| connection.send(Request::GrabJob, &[]));
            let (mut taken, mut sent) = (Vec::new(), 0);
            for _ in 0..batch {
                connection.renew_deadline();
                let Some(job) = connection.assignment()? else {
                    left = 0;
                    continue;
                };
                let hash = xxh3_128(&job.data);
                let is_new = seen.insert(hash);
                if is_new {
                    visit(hash, &job.data);
                }
                // What is neither is the twin that a killed reader left.
                if is_new || copies.contains(&job.handle) {
                    self.send_failed(connection, &job.data);
                    sent += 1;
                }
                taken.push(job.handle);
            }
            for _ in 0..sent {
                connection.renew_deadline();
                copies.insert(connection.created()?);
            }
            taken.iter().for_each(|handle| connection.send(Request::WorkFail, &[handle]));
        }
        reading.end(connection)
    }
}

impl DeadLetters for GearmanQueue {
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        let mut oldest = BTreeMap::new();
        self.gearman.servers.each(|server, connection| {
            self.rotate(connection, |hash, body| {
                let Failure { record, at, error, payload } = self.failure_in(body);
                let (payload, error) = (payload.to_vec(), Some(error.to_vec()));
                let job = FailedJob { id: record.id, payload, error };
                oldest.insert((at, hash), (server.position, job));
                if oldest.len() > limit {
                    oldest.pop_last();
                }
            })
        })?;
        self.failed_on.replace(oldest.values().map(|(on, job)| (job.id.clone(), *on)).collect());
        oldest.into_values().try_for_each(|(_, job)| visit(job))
    }

    fn requeue(&self, id: &JobId) -> Result<bool> {
        self.remove_failed(id, |connection, Failure { mut record, payload, .. }| {
            (record.attempts.made, record.attempts.losses) = (0, 0);
            self.put_back(connection, &record, payload, Duration::ZERO)
        })
    }
}
