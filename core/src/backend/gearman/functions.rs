//! The Gearman functions that make up a queue, and what gearmand's `status` says of them.

use std::borrow::Cow;

use percent_encoding::{percent_decode, percent_encode};

use super::connection::Connection;
use super::record::ESCAPED;
use super::wire::number;
use crate::name::Name;
use crate::queue::JobCounts;
use crate::{Error, Result};

/// Starts the name of every function that is not a queue itself.
pub const OURS: &str = "rsipc:";
/// Starts the function of a queue whose name would break a packet or a line, or pass for one of ours.
const ENCODED: &str = "rsipc:named:";
/// With the longest start below, it fits the 255 bytes that gearmand's persistent queues store.
const LONGEST_NAME: usize = 240;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Ready,
    Delayed,
    /// One empty job for each delayed job that was cleared, and that gearmand still counts.
    Cleared,
    Failed,
    /// Its one job is the lock on the failed ones.
    Reading,
    /// Other programs' jobs that are too large to run.
    Large,
}

impl Part {
    const ALL: [Self; 6] =
        [Self::Ready, Self::Delayed, Self::Cleared, Self::Failed, Self::Reading, Self::Large];

    fn start(self) -> &'static [u8] {
        match self {
            Self::Ready => b"",
            Self::Delayed => b"rsipc:delayed:",
            Self::Cleared => b"rsipc:cleared:",
            Self::Failed => b"rsipc:failed:",
            Self::Reading => b"rsipc:reading:",
            Self::Large => b"rsipc:large:",
        }
    }

    /// What a function is, and of which queue.
    pub fn of(function: &[u8]) -> Option<(Self, &[u8])> {
        if !function.starts_with(OURS.as_bytes()) || function.starts_with(ENCODED.as_bytes()) {
            return Some((Self::Ready, function));
        }
        Self::ALL[1..].iter().find_map(|&part| Some((part, function.strip_prefix(part.start())?)))
    }
}

pub struct Functions([Vec<u8>; Part::ALL.len()]);

impl Functions {
    pub fn new(prefix: &str, name: &Name) -> Result<Self> {
        let mut name = [prefix.as_bytes(), name.as_bytes()].concat();
        if name.starts_with(OURS.as_bytes()) || name.iter().any(u8::is_ascii_control) {
            name = format!("{ENCODED}{}", percent_encode(&name, ESCAPED)).into_bytes();
        }
        if name.len() > LONGEST_NAME {
            let limit =
                format!("must take at most {LONGEST_NAME} bytes on gearman://, with any prefix");
            return Err(Error::invalid("name", limit));
        }
        Ok(Self(Part::ALL.map(|part| [part.start(), &name].concat())))
    }

    pub fn name(&self, part: Part) -> &[u8] {
        &self.0[part as usize]
    }

    /// Also shows `visit` every function of the server.
    pub fn tally(&self, connection: &mut Connection, mut visit: impl FnMut(&Row)) -> Result<Tally> {
        let mut tally = Tally::default();
        list(connection, |row| {
            match Part::of(row.function) {
                Some((part, queue)) if queue == self.name(Part::Ready) => tally.add(part, row),
                _ => {}
            }
            visit(row);
        })?;
        Ok(tally)
    }
}

/// The name of the queue that is this function, with the DSN's prefix.
pub fn queue_of(function: &[u8]) -> Cow<'_, [u8]> {
    let encoded = function.strip_prefix(ENCODED.as_bytes());
    encoded.map_or(function.into(), |name| percent_decode(name).into())
}

/// A line of `status`.
pub struct Row<'a> {
    pub function: &'a [u8],
    /// With the running ones.
    pub jobs: u64,
    pub running: u64,
    pub workers: u64,
}

impl<'a> Row<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.rsplitn(4, |&byte| byte == b'\t');
        let mut count = || number::<u32>(fields.next()?).map(u64::from);
        let (workers, running, jobs) = (count()?, count()?, count()?);
        Some(Self { function: fields.next()?, jobs, running, workers })
    }
}

pub fn list(connection: &mut Connection, visit: impl FnMut(&Row)) -> Result<()> {
    connection.send_line(&[b"status"]);
    read_list(connection, visit)
}

/// Skips the pieces of another program's function that has a line break in its name.
pub fn read_list(connection: &mut Connection, mut visit: impl FnMut(&Row)) -> Result<()> {
    connection.each_line(|line| Row::parse(line).iter().for_each(&mut visit))
}

/// The jobs of one queue.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub ready: u64,
    /// With the cleared ones.
    pub delayed: u64,
    pub cleared: u64,
    pub running: u64,
    pub failed: u64,
    pub large: u64,
    pub workers: u64,
}

impl Tally {
    pub fn add(&mut self, part: Part, row: &Row) {
        let waiting = row.jobs.saturating_sub(row.running);
        match part {
            Part::Ready => {
                self.ready += waiting;
                self.running += row.running;
                self.workers += row.workers;
            }
            Part::Delayed => {
                self.delayed += waiting;
                self.running += row.running;
            }
            Part::Cleared => self.cleared += row.jobs,
            Part::Failed => self.failed += row.jobs,
            Part::Large => self.large += row.jobs,
            Part::Reading => {}
        }
    }

    pub fn add_to(&self, counts: &mut JobCounts) {
        counts.ready += self.ready;
        counts.delayed += self.delayed.saturating_sub(self.cleared);
        counts.running += self.running;
        counts.failed += self.failed;
    }
}
