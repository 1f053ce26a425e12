//! Counts the deliveries of a job, which gearmand hands out again without a word when its worker dies.
//!
//! Before a handler runs, its worker registers the function `rsipc:taken:<count>:<handle>`, and it
//! drops that *mark* with its answer. gearmand remembers a function whose worker has gone, so the next
//! worker finds the mark in the `status` that it asks for along with the job. That takes no further
//! round trip, and nothing is written to a persistent queue.
//!
//! A job with marks has that of the count 1 too. So where `status` is long, dropping that one tells
//! whether the list is worth fetching.

use percent_encoding::{percent_decode, percent_encode};

use super::connection::Connection;
use super::functions::{self, Row};
use super::record::ESCAPED;
use super::servers::Server;
use super::wire::{Reply, Request, number, split};
use crate::Result;

const TAKEN: &str = "taken";
/// The worker's last word when the ttl passed.
const STALLED: &str = "stalled";
/// With more functions than this, `status` takes longer than a round trip.
pub const CROWD: usize = 64;

pub struct Mark<'a> {
    kind: &'a [u8],
    count: u32,
    /// Percent-encoded.
    handle: &'a [u8],
}

impl<'a> Mark<'a> {
    pub fn parse(function: &'a [u8]) -> Option<Self> {
        let [kind, count, handle] =
            split(function.strip_prefix(functions::OURS.as_bytes())?, b':')?;
        let is_mark = [TAKEN, STALLED].iter().any(|it| it.as_bytes() == kind);
        let is_word = handle.iter().all(u8::is_ascii_graphic) && !handle.is_empty();
        Some(Self { kind, count: number(count)?, handle }).filter(|_| is_mark && is_word)
    }
}

/// The marks of one job.
pub struct Marks {
    handle: String,
    /// Its deliveries since it was submitted.
    pub count: u32,
    stalled_in: Option<u32>,
    /// Those that earlier deliveries left.
    old: Vec<Vec<u8>>,
}

impl Marks {
    fn none(handle: &[u8]) -> Self {
        let handle = percent_encode(handle, ESCAPED).to_string();
        Self { handle, count: 0, stalled_in: None, old: Vec::new() }
    }

    /// From the reply to a `status` that was sent after the grab.
    pub fn read(server: &Server, connection: &mut Connection, handle: &[u8]) -> Result<Self> {
        let (mut marks, mut rows) = (Self::none(handle), 0);
        functions::read_list(connection, |row| {
            rows += 1;
            marks.note(row.function);
        })?;
        server.is_crowded.set(rows > CROWD);
        Ok(marks)
    }

    /// Where no `status` was sent. The mark that it drops is put back by the same write.
    pub fn ask(server: &Server, connection: &mut Connection, handle: &[u8]) -> Result<Self> {
        let marks = Self::none(handle);
        let first = marks.name(TAKEN, 1);
        connection.send_line(&[b"drop function", &first]);
        connection.send(Request::CanDo, &[&first]);
        if connection.line()?.starts_with(b"ERR function not found") {
            return Ok(marks);
        }
        connection.send_line(&[b"status"]);
        Self::read(server, connection, handle)
    }

    fn note(&mut self, function: &[u8]) {
        let Some(mark) = Mark::parse(function) else { return };
        if mark.handle == self.handle.as_bytes() {
            self.count = self.count.max(mark.count);
            if mark.kind == STALLED.as_bytes() {
                self.stalled_in = self.stalled_in.max(Some(mark.count));
            }
            self.old.push(function.to_vec());
        }
    }

    /// Whether the last delivery ended by its ttl.
    pub fn has_stalled(&self) -> bool {
        self.stalled_in == Some(self.count)
    }

    /// Counts this delivery.
    pub fn add(&mut self, connection: &mut Connection) -> Result<()> {
        self.count = self.count.saturating_add(1);
        let first = self.name(TAKEN, 1);
        connection.send(Request::CanDo, &[&first]);
        if self.count == 1 {
            return connection.flush();
        }
        connection.send(Request::CanDo, &[&self.name(TAKEN, self.count)]);
        self.old.drain(..).filter(|it| *it != first).for_each(|it| drop_function(connection, &it));
        connection.confirm()
    }

    /// Takes this delivery back, for a job that stays on the server.
    pub fn subtract(&mut self, connection: &mut Connection) {
        let last = self.name(TAKEN, self.count);
        self.count -= 1;
        if self.count > 1 {
            connection.send(Request::CanDo, &[&self.name(TAKEN, self.count)]);
        }
        connection.send(Request::CantDo, &[&last]);
        drop_function(connection, &last);
    }

    /// Follows the packet that finishes the job.
    pub fn remove(&mut self, connection: &mut Connection) {
        connection.send(Request::ResetAbilities, &[]);
        if self.old.is_empty() {
            drop_function(connection, &self.name(TAKEN, 1));
            self.old.extend((self.count > 1).then(|| self.name(TAKEN, self.count)));
        }
        self.old.drain(..).for_each(|name| drop_function(connection, &name));
    }

    pub fn stalled(&self) -> Vec<u8> {
        self.name(STALLED, self.count)
    }

    fn name(&self, kind: &str, count: u32) -> Vec<u8> {
        format!("{}{kind}:{count}:{}", functions::OURS, self.handle).into_bytes()
    }
}

fn drop_function(connection: &mut Connection, name: &[u8]) {
    connection.send_line(&[b"drop function", name]);
    connection.ignore_reply();
}

/// Marks that no worker holds. Their job may have ended in another program's hands.
#[derive(Default)]
pub struct Orphans {
    names: Vec<Vec<u8>>,
    seen: usize,
}

impl Orphans {
    const MOST: usize = 32;

    /// Keeps a random sample, so that marks of waiting jobs cannot hide the others for ever.
    pub fn note(&mut self, row: &Row) {
        if row.workers > 0 || row.jobs > 0 || Mark::parse(row.function).is_none() {
            return;
        }
        self.seen += 1;
        if self.names.len() < Self::MOST {
            self.names.push(row.function.to_vec());
        } else if let Some(name) = self.names.get_mut(fastrand::usize(..self.seen)) {
            *name = row.function.to_vec();
        }
    }

    /// Drops those whose job is gone. gearmand never uses a handle again.
    pub fn sweep(self, connection: &mut Connection) -> Result<()> {
        for mark in self.names.iter().filter_map(|name| Mark::parse(name)) {
            let handle = Vec::from_iter(percent_decode(mark.handle).take(63));
            connection.send(Request::GetStatus, &[&handle]);
        }
        let mut gone = Vec::new();
        for name in &self.names {
            match connection.reply()? {
                Reply::Status { is_known } => gone.extend((!is_known).then_some(name)),
                other => return Err(connection.unexpected(&other)),
            }
        }
        gone.into_iter().for_each(|name| drop_function(connection, name));
        connection.flush()
    }
}
