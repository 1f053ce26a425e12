//! One queue object: pushing, counting, and the copies by which a job moves.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::Gearman;
use super::connection::{Connection, Submission};
use super::functions::{Functions, Part};
use super::record::{self, Record};
use super::servers::Step;
use super::watch::Sleeper;
use crate::broker::{Attempts, BrokerQueue};
use crate::queue::{
    Backoff, DeadLetters, JobCounts, JobId, NewJob, Priority, QueueAdmin, QueueExtensions,
    QueueOptions, QueueWatch, RawQueue, TakeResult,
};
use crate::{Error, ErrorKind, Result};

pub struct GearmanQueue {
    pub gearman: Rc<Gearman>,
    pub functions: Functions,
    /// These two are for other programs' jobs.
    max_attempts: Option<u32>,
    backoff: Backoff,
    /// The second in which no delayed job was left that is due.
    pub promoted_in: Cell<u64>,
    /// Counts the jobs taken, and so picks the server to ask first.
    pub turn: Cell<usize>,
    /// The server of each failed job that was listed last.
    pub failed_on: RefCell<HashMap<JobId, usize>>,
}

impl GearmanQueue {
    pub fn new(gearman: Rc<Gearman>, functions: Functions, options: &QueueOptions) -> Self {
        Self {
            gearman,
            functions,
            max_attempts: options.max_attempts,
            backoff: options.backoff.clone(),
            promoted_in: Cell::new(0),
            turn: Cell::new(super::take::random_turn()),
            failed_on: RefCell::default(),
        }
    }

    /// For a job that has no record.
    pub fn default_record(&self, id: JobId) -> Record {
        let attempts = Attempts { most: self.max_attempts, ..Attempts::default() };
        Record { id, priority: Priority::default(), attempts, backoff: self.backoff.clone() }
    }

    /// False, with nothing sent, if the record fits neither the unique id nor the body.
    pub fn submit_ready(
        &self,
        to: &mut Connection,
        record: &Record,
        payload: &[u8],
    ) -> Result<bool> {
        let (request, function) = (record.request(), self.functions.name(Part::Ready));
        let mut submit = |unique: String, data: &[u8]| {
            to.submit(&Submission { request, function, unique: unique.as_bytes(), due: None, data })
        };
        match record.as_unique() {
            Some(unique) => submit(unique, payload)?,
            None if self.gearman.has_plain_bodies() => return Ok(false),
            None => submit(record::new_unique(), &record.before(payload))?,
        };
        Ok(true)
    }

    /// As [`Self::submit_ready`], but also false if the queue is full.
    pub fn try_ready(&self, to: &mut Connection, record: &Record, payload: &[u8]) -> Result<bool> {
        match self.submit_ready(to, record, payload) {
            Err(error) if error.kind() == ErrorKind::Full => Ok(false),
            outcome => outcome,
        }
    }

    /// Submits a job that was accepted before. One that cannot be ready is due instead.
    pub fn put_back(
        &self,
        to: &mut Connection,
        record: &Record,
        payload: &[u8],
        delay: Duration,
    ) -> Result<()> {
        if delay.is_zero() && self.try_ready(to, record, payload)? {
            return Ok(());
        }
        self.submit_delayed(to, record, payload, delay)
    }

    /// On the first server that is up, so that jobs keep their order.
    fn add(&self, submit: impl Fn(&mut Connection) -> Result<()>) -> Result<()> {
        let servers = &self.gearman.servers;
        let deadline = Instant::now() + servers.timeout;
        let outcome = servers.search(0, |server, mut connection| {
            // No other server is tried once the job is sent, so this one has all the time left.
            connection.set_deadline(deadline);
            let outcome = submit(&mut connection);
            if outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Full) {
                server.keep(connection);
            }
            outcome.map(Step::Found)
        });
        outcome.map(drop)
    }
}

fn record_of(job: &NewJob) -> Result<Record> {
    if job.priority.get().abs() > 1 {
        let message = "gearman:// has three priorities: use -1, 0 or 1";
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let attempts = Attempts { most: job.max_attempts, ..Attempts::default() };
    let (id, backoff) = (job.id.clone(), job.backoff.clone());
    Ok(Record { id, priority: job.priority, attempts, backoff })
}

impl RawQueue for GearmanQueue {
    fn namespace(&self) -> &str {
        &self.gearman.namespace
    }

    fn push(&self, job: &NewJob) -> Result<bool> {
        let record = record_of(job)?;
        if self.gearman.has_plain_bodies() && record.as_unique().is_none() {
            let message = "With payload=json or raw, a job's maxAttempts and backoff must fit in \
                 Gearman's unique id: use fewer or shorter delays, or payload=php";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        self.add(|connection| match job.delay {
            Duration::ZERO => self.submit_ready(connection, &record, job.payload).map(drop),
            delay => self.submit_delayed(connection, &record, job.payload, delay),
        })?;
        Ok(true)
    }

    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        self.take_job(ttl)
    }

    fn watch_for_jobs(self: Rc<Self>, others: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>> {
        let others = others.iter().filter_map(|other| (&**other as &dyn Any).downcast_ref());
        let names = others.chain([&*self]).map(|it: &Self| it.functions.name(Part::Ready).to_vec());
        Ok(Box::new(Sleeper::new(self.gearman.clone(), names.collect())))
    }
}

impl QueueAdmin for GearmanQueue {
    fn counts(&self) -> Result<JobCounts> {
        let mut counts = JobCounts::default();
        self.gearman.servers.each(|server, connection| {
            server.settle(connection.deadline());
            let mut tally = self.functions.tally(connection, |_| {})?;
            if tally.delayed + tally.cleared > 0 {
                self.promote_for_others(connection)?;
                tally = self.functions.tally(connection, |_| {})?;
            }
            tally.add_to(&mut counts);
            Ok(())
        })?;
        Ok(counts)
    }

    fn clear(&self) -> Result<u64> {
        self.remove_all()
    }

    /// The functions stay, empty: gearmand would drop one even as a job arrives in it.
    fn destroy(&self) -> Result<()> {
        self.remove_all().map(drop)
    }
}

impl QueueExtensions for GearmanQueue {
    fn dead_letters(self: Rc<Self>) -> Option<Rc<dyn DeadLetters>> {
        Some(self)
    }
}

impl BrokerQueue for GearmanQueue {
    fn push_failed(&self, job: &NewJob, error: &[u8]) -> Result<()> {
        let record = record_of(job)?;
        self.add(|connection| self.submit_failed(connection, &record, job.payload, error))
    }

    fn discard_failed(&self, id: &JobId) -> Result<bool> {
        self.remove_failed(id, |_, _| Ok(()))
    }
}
