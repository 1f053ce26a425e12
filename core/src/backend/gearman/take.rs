//! Taking a job from the first server that has one.

use std::rc::Rc;
use std::time::Duration;

use super::connection::Connection;
use super::delayed::{self, Promotion};
use super::functions::{self, Part};
use super::lease::Held;
use super::marks::{CROWD, Marks, Orphans};
use super::queue::GearmanQueue;
use super::record::{LONGEST_UNIQUE, Record};
use super::servers::{Server, Step};
use super::wire::Assignment;
use crate::broker::PayloadFormat;
use crate::os::random;
use crate::queue::{JobId, TakeResult};
use crate::{Result, value};

/// Jobs in a row from one server, before the next is asked first.
const STREAK: usize = 8;

/// A job that a connection holds.
pub struct Grabbed {
    pub handle: Vec<u8>,
    /// That of another program's job, for which a client may be waiting.
    pub foreign_unique: Option<Vec<u8>>,
    pub record: Record,
    pub payload: Vec<u8>,
}

/// Short-lived objects must not all prefer one server.
pub fn random_turn() -> usize {
    usize::from(random::token()[0] as u16) * STREAK
}

impl GearmanQueue {
    pub fn take_job(self: &Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        let servers = &self.gearman.servers;
        loop {
            let (mut held, second) = (None, delayed::second());
            if self.promoted_in.replace(second) != second {
                let kept_up =
                    servers.search(0, |server, connection| self.keep_up(server, connection));
                held = kept_up.inspect_err(|_| self.promoted_in.set(0))?;
            }
            if held.is_none() {
                let first = self.turn.get() / STREAK % servers.all.len();
                held = servers.search(first, |server, connection| self.grab(server, connection))?;
                match &held {
                    Some(held) if held.server != first => self.turn.set(held.server * STREAK),
                    _ => self.turn.set(self.turn.get().wrapping_add(1)),
                }
            }
            let Some(held) = held else {
                let is_behind = self.promoted_in.get() == 0;
                let wait = if is_behind { Duration::ZERO } else { delayed::until_next_second() };
                return Ok(TakeResult::Nothing { retry_in: Some(wait) });
            };
            if let Some(held) = held.count_losses(self)? {
                return held.deliver(self.clone(), ttl).map(TakeResult::Job);
            }
        }
    }

    /// The work of each second. It finds a job only if one is due that cannot be made ready.
    fn keep_up(&self, server: &Server, mut connection: Connection) -> Result<Step<Held>> {
        let (mut orphans, mut rows) = (Orphans::default(), 0);
        let tally = self.functions.tally(&mut connection, |row| {
            rows += 1;
            orphans.note(row);
        })?;
        server.is_crowded.set(rows > CROWD);
        orphans.sweep(&mut connection)?;
        if tally.delayed + tally.cleared == 0 {
            return Ok(Step::Next(connection));
        }
        let promotion = self.promote(&mut connection);
        if !matches!(promotion, Ok(Promotion::Done) | Err(_)) {
            self.promoted_in.set(0);
        }
        let Promotion::Stuck(job) = promotion? else { return Ok(Step::Next(connection)) };
        let marks = Marks::ask(server, &mut connection, &job.handle)?;
        Ok(Step::Found(Held { server: server.position, connection, job, marks }))
    }

    fn grab(&self, server: &Server, mut connection: Connection) -> Result<Step<Held>> {
        loop {
            let has_list = !server.is_crowded.get();
            connection.send_grab(&[self.functions.name(Part::Ready)]);
            if has_list {
                connection.send_line(&[b"status"]);
            }
            let skip_list = |connection: &mut Connection| match has_list {
                true => functions::read_list(connection, |_| {}),
                false => Ok(()),
            };
            let Some((job, unread)) = connection.any_assignment()? else {
                return skip_list(&mut connection).map(|()| Step::Next(connection));
            };
            let stored = Record::of_ready(&job.unique, &job.data);
            let start = stored.as_ref().map_or(0, |(_, start)| *start);
            if job.data.len() - start + unread > value::MAX_SIZE {
                self.set_aside(server, &mut connection, &job, unread)?;
                skip_list(&mut connection)?;
                continue;
            }
            let find = if has_list { Marks::read } else { Marks::ask };
            let marks = find(server, &mut connection, &job.handle)?;
            let job = self.grabbed(job, stored);
            return Ok(Step::Found(Held { server: server.position, connection, job, marks }));
        }
    }

    /// `stored` is its record, and where its payload starts.
    pub fn grabbed(&self, job: Assignment, stored: Option<(Record, usize)>) -> Grabbed {
        let Assignment { handle, unique, data: mut payload } = job;
        if let Some((record, start)) = stored {
            payload.drain(..start);
            return Grabbed { handle, foreign_unique: None, record, payload };
        }
        // gearmand cuts a unique id of 64 bytes, such as a SHA-256, and puts a NUL before the data.
        let may_be_cut =
            self.gearman.payload != PayloadFormat::Raw || unique.iter().all(u8::is_ascii_hexdigit);
        if unique.len() == LONGEST_UNIQUE && may_be_cut && payload.first() == Some(&0) {
            payload.remove(0);
        }
        // "-" asks gearmand to merge jobs with equal data.
        let given = JobId::new(&unique).ok().filter(|_| unique != b"-");
        let id = given.or_else(|| JobId::new(&handle).ok()).unwrap_or_else(JobId::random);
        Grabbed { handle, foreign_unique: Some(unique), record: self.default_record(id), payload }
    }
}
