//! A transaction, and the writes that keep the queue's counts equal to its rows.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use rusqlite::{OptionalExtension, Params, Row, params_from_iter};

use super::database::Database;
use super::failure::Outcome;
use super::rows::{JobRow, QueueRow, State};
use crate::backend::queue_control::Events;
use crate::os::clock::{self, Moment};

/// A query for whole jobs.
macro_rules! select_jobs {
    ($rest:literal) => {{
        static SQL: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
            format!("SELECT {} FROM jobs {}", super::rows::JobRow::COLUMNS.join(", "), $rest)
        });
        SQL.as_str()
    }};
}
pub(super) use select_jobs;

static SELECT_QUEUE: LazyLock<String> =
    LazyLock::new(|| format!("SELECT {} FROM queue", QueueRow::COLUMNS.join(", ")));
static UPDATE_QUEUE: LazyLock<String> =
    LazyLock::new(|| format!("UPDATE queue SET {} = ?", QueueRow::COLUMNS.join(" = ?, ")));
static INSERT_JOB: LazyLock<String> = LazyLock::new(|| {
    let marks = ["?"; JobRow::COLUMNS.len()].join(", ");
    format!("INSERT INTO jobs ({}) VALUES ({marks})", JobRow::COLUMNS.join(", "))
});
static UPDATE_JOB: LazyLock<String> = LazyLock::new(|| {
    let changing = JobRow::COLUMNS[JobRow::FIRST_CHANGING..].join(" = ?, ");
    format!("UPDATE jobs SET {changing} = ? WHERE seq = ?")
});

/// It is rolled back unless it is committed.
pub struct Transaction<'a> {
    pub database: &'a Database,
    /// Written back at the commit.
    pub queue: QueueRow,
    stored: QueueRow,
    pub now: i64,
    pub moment: i64,
    pub events: Events,
}

/// A job's row, with what the counts hold for it.
pub struct Job {
    row: JobRow,
    stored: Option<(State, i64)>,
}

impl Job {
    pub fn new(row: JobRow) -> Self {
        Self { row, stored: None }
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        JobRow::read(row).map(|row| Self { stored: Some((row.state, row.size())), row })
    }

    pub fn into_row(self) -> JobRow {
        self.row
    }
}

impl Deref for Job {
    type Target = JobRow;

    fn deref(&self) -> &JobRow {
        &self.row
    }
}

impl DerefMut for Job {
    fn deref_mut(&mut self) -> &mut JobRow {
        &mut self.row
    }
}

impl<'a> Transaction<'a> {
    /// `None` when the file was replaced or removed.
    pub fn begin_read(database: &'a Database) -> Outcome<Option<Self>> {
        Self::begin(database, "BEGIN")
    }

    pub fn begin_write(database: &'a Database) -> Outcome<Option<Self>> {
        Self::begin(database, "BEGIN IMMEDIATE")
    }

    fn begin(database: &'a Database, sql: &str) -> Outcome<Option<Self>> {
        let (queue, events) = (QueueRow::default(), Events::default());
        let mut this = Self { database, queue, stored: queue, now: 0, moment: 0, events };
        let queue = this
            .run(sql, [])
            .and_then(|()| Ok(this.first(&SELECT_QUEUE, [], QueueRow::read)?.ok_or(NO_ROW)?));
        // Only now, because a replacement holds the write lock.
        if !database.is_in_place() {
            return Ok(None);
        }
        this.queue = queue?;
        this.stored = this.queue;
        (this.now, this.moment) = (clock::wall_micros() as i64, Moment::now().0 as i64);
        Ok(Some(this))
    }

    pub fn commit(&mut self) -> Outcome<()> {
        self.allocate_pages()?;
        if self.queue != self.stored {
            self.run(&UPDATE_QUEUE, &self.queue.values()[..])?;
        }
        self.run("COMMIT", [])
    }

    pub fn run(&self, sql: &str, params: impl Params) -> Outcome<()> {
        self.database.connection().prepare_cached(sql)?.execute(params)?;
        Ok(())
    }

    pub fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Outcome<Option<T>> {
        Ok(self.database.connection().prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    pub fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Outcome<Vec<T>> {
        let mut statement = self.database.connection().prepare_cached(sql)?;
        Ok(statement.query_map(params, read)?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn first_number(&self, sql: &str, params: impl Params) -> Outcome<Option<i64>> {
        self.first(sql, params, |row| row.get(0))
    }

    pub fn number(&self, sql: &str, params: impl Params) -> Outcome<i64> {
        Ok(self.first_number(sql, params)?.ok_or(NO_ROW)?)
    }

    /// For a query from [`select_jobs`].
    pub fn first_job(&self, sql: &str, params: impl Params) -> Outcome<Option<Job>> {
        self.first(sql, params, Job::read)
    }

    pub fn jobs(&self, sql: &str, params: impl Params) -> Outcome<Vec<Job>> {
        self.all(sql, params, Job::read)
    }

    pub fn job(&self, seq: i64) -> Outcome<Option<Job>> {
        self.first_job(select_jobs!("WHERE seq = ?"), [seq])
    }

    /// Also one that is no longer kept.
    pub fn find_row(&self, id: &[u8]) -> Outcome<Option<Job>> {
        self.first_job(select_jobs!("WHERE id = ?"), [id])
    }

    pub fn find(&self, id: &[u8]) -> Outcome<Option<Job>> {
        Ok(self.find_row(id)?.filter(|job| !self.has_expired(job)))
    }

    pub fn has_expired(&self, job: &JobRow) -> bool {
        job.state == State::Done && job.at <= self.now
    }

    /// The payload, or the result of a job that is done.
    pub fn value(&self, job: &JobRow) -> Outcome<Option<Vec<u8>>> {
        if job.value_size.is_none_or(|size| size == 0) {
            return Ok(job.value_size.map(|_| Vec::new()));
        }
        let sql = "SELECT value FROM job_values WHERE seq = ?";
        Ok(Some(self.first(sql, [job.seq], |row| row.get(0))?.ok_or(NO_ROW)?))
    }

    pub fn set_value(&self, job: &mut JobRow, value: Option<&[u8]>) -> Outcome<()> {
        if job.value_size > Some(0) {
            self.run("DELETE FROM job_values WHERE seq = ?", [job.seq])?;
        }
        job.value_size = value.map(|value| value.len() as i64);
        match value {
            None | Some([]) => Ok(()),
            Some(value) => self.run("INSERT INTO job_values VALUES (?, ?)", (job.seq, value)),
        }
    }

    pub fn next_seq(&mut self) -> i64 {
        self.queue.last_seq += 1;
        self.queue.last_seq
    }

    pub fn save(&mut self, job: &mut Job) -> Outcome<()> {
        let values = job.values();
        match job.stored {
            None => self.run(&INSERT_JOB, &values[..])?,
            Some(_) => {
                let values = values[JobRow::FIRST_CHANGING..].iter().chain(&values[..1]);
                self.run(&UPDATE_JOB, params_from_iter(values))?
            }
        }
        self.uncount(job);
        let (state, size) = *job.stored.insert((job.state, job.size()));
        self.count(state, size, 1);
        let queue = &mut self.queue;
        match job.state {
            State::Delayed => queue.next_due = queue.next_due.min(job.at),
            State::Done => queue.next_expiry = queue.next_expiry.min(job.at),
            _ => queue.next_stall = queue.next_stall.min(job.stalls_at.unwrap_or(i64::MAX)),
        }
        Ok(())
    }

    /// Leaves its value, and its place in a group.
    pub fn delete_row(&mut self, job: &mut Job) -> Outcome<()> {
        self.uncount(job);
        self.run("DELETE FROM jobs WHERE seq = ?", [job.seq])
    }

    fn uncount(&mut self, job: &mut Job) {
        if let Some((state, size)) = job.stored.take() {
            self.count(state, size, -1);
        }
    }

    fn count(&mut self, state: State, size: i64, sign: i64) {
        let queue = &mut self.queue;
        queue.used += sign * size;
        match state {
            State::Delayed | State::Held => queue.delayed += sign,
            State::Ready => queue.ready += sign,
            State::Running => queue.running += sign,
            State::Failed => queue.failed += sign,
            State::Done => {}
        }
    }
}

const NO_ROW: rusqlite::Error = rusqlite::Error::QueryReturnedNoRows;

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        let connection = self.database.connection();
        if !connection.is_autocommit() && self.run("ROLLBACK", []).is_err() {
            let _ = connection.execute_batch("ROLLBACK");
        }
    }
}
