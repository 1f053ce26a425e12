//! The rows of the tables `queue` and `jobs`. Times are Unix microseconds.

use std::time::Duration;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, ToSql};

use crate::queue::JobState;

pub const NEVER: i64 = i64::MAX;
/// About what SQLite needs for a job beside its texts.
const JOB_OVERHEAD: usize = 64;

pub fn micros(span: Duration) -> i64 {
    span.as_nanos().div_ceil(1000) as i64
}

pub fn span(micros: i64) -> Duration {
    Duration::from_micros(micros.max(0) as u64)
}

/// A struct whose fields are columns, with the SQL that names them in order.
macro_rules! columns {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl $name {
            pub const COLUMNS: &[&str] = &[$(stringify!($field)),*];

            pub fn read(row: &Row) -> rusqlite::Result<Self> {
                let mut columns = 0..;
                Ok(Self { $($field: row.get(columns.next().unwrap_or(0))?,)* })
            }

            pub fn values(&self) -> [&dyn ToSql; Self::COLUMNS.len()] {
                [$(&self.$field),*]
            }
        }
    };
}

columns! {
    #[derive(Clone, Copy, Default, PartialEq)]
    QueueRow {
        imported: i64,
        paused: i64,
        has_reserve: i64,
        pages: i64,
        last_seq: i64,
        used: i64,
        /// The `$size` of the latest push, or 0. Only for operators to see.
        size_limit: i64,
        /// No job falls due before this. Likewise for the next two.
        next_due: i64,
        next_stall: i64,
        next_expiry: i64,
        delayed: i64,
        ready: i64,
        running: i64,
        failed: i64,
        pushed: i64,
        started: i64,
        done: i64,
        retried: i64,
        failures: i64,
        wait_time: i64,
        run_time: i64,
    }
}

columns! {
    #[derive(Clone, Default)]
    JobRow {
        seq: i64,
        id: Vec<u8>,
        priority: i8,
        grp: Option<Vec<u8>>,
        pushed_at: Option<i64>,
        max_attempts: Option<u32>,
        keep: Option<i64>,
        backoff: Vec<u8>,
        state: State,
        /// With `at` and `seq`, the order within the state.
        rank: i64,
        at: i64,
        ready_at: i64,
        attempts: u32,
        losses: u32,
        /// Of the payload or the result. `None` for a result that had no room.
        value_size: Option<i64>,
        /// The byte that its worker locks. A job that was cancelled keeps it until the worker lets go.
        worker: Option<i64>,
        token: Option<i64>,
        worker_name: Option<Vec<u8>>,
        /// In nanoseconds on the monotonic clock, since no delivery outlasts a boot.
        stalls_at: Option<i64>,
        progress: f64,
        message: Option<Vec<u8>>,
        error: Option<Vec<u8>>,
        trace: Option<Vec<u8>>,
    }
}

impl JobRow {
    /// The columns before this one never change, so an update leaves their index alone.
    pub const FIRST_CHANGING: usize = 8;

    pub fn size(&self) -> i64 {
        let texts = [&self.grp, &self.message, &self.error, &self.trace].into_iter().flatten();
        let texts: usize = texts.chain([&self.id, &self.backoff]).map(Vec::len).sum();
        ((JOB_OVERHEAD + texts) as i64).saturating_add(self.value_size.unwrap_or(0))
    }

    pub fn is_in_group(&self) -> bool {
        self.grp.is_some() && (self.state < State::Failed || self.worker.is_some())
    }

    pub fn place(&mut self, state: State, at: i64) {
        let rank = if state == State::Ready { -i64::from(self.priority) } else { 0 };
        (self.state, self.rank, self.at) = (state, rank, at);
    }

    pub fn set_error(&mut self, error: &[u8], trace: &[u8]) {
        self.error = Some(error.to_vec());
        self.trace = (!trace.is_empty()).then(|| trace.to_vec());
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    #[default]
    Delayed,
    /// Behind the head of its group.
    Held,
    Ready,
    Running,
    Failed,
    Done,
}

impl State {
    pub fn shown(self) -> JobState {
        match self {
            Self::Delayed | Self::Held => JobState::Delayed,
            Self::Ready => JobState::Ready,
            Self::Running => JobState::Running,
            Self::Failed => JobState::Failed,
            Self::Done => JobState::Done,
        }
    }

    pub const ALL: [Self; 6] =
        [Self::Delayed, Self::Held, Self::Ready, Self::Running, Self::Failed, Self::Done];
}

impl ToSql for State {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        (*self as i64).to_sql(target)
    }
}

impl FromSql for State {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let number = value.as_i64()?;
        Self::ALL.get(number as usize).copied().ok_or(FromSqlError::OutOfRange(number))
    }
}
