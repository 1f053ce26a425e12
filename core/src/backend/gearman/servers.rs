//! The servers of a DSN, which know nothing of each other, and the idle connections to each.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::connection::Connection;
use crate::net::Address;
use crate::os::deadline::turn_of;
use crate::runtime::host::host;
use crate::{Error, Result};

/// Each job that a process holds has a connection to itself, and a push meanwhile takes one more.
const MOST_IDLE: usize = 4;
/// A server that failed is passed over for this many times as long as the failure took, within bounds.
const PAUSE_FACTOR: u32 = 20;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct Server {
    pub address: Rc<Address>,
    pub position: usize,
    /// Its `status` is too long to fetch with every job.
    pub is_crowded: Cell<bool>,
    timeout: Duration,
    idle: RefCell<Vec<Connection>>,
    down_until: Cell<Option<Instant>>,
}

pub struct Servers {
    pub all: Vec<Server>,
    pub timeout: Duration,
}

/// What came of a step on one server.
pub enum Step<T> {
    /// No other server is asked. The step has given its connection back, or kept it.
    Found(T),
    Next(Connection),
}

impl Server {
    pub fn connection(&self, deadline: Instant) -> Result<Connection> {
        while let Some(mut connection) = self.idle.borrow_mut().pop() {
            if connection.is_open() {
                connection.set_deadline(deadline);
                return Ok(connection);
            }
        }
        Connection::open(self.address.clone(), self.timeout, deadline)
    }

    /// It must hold no job.
    pub fn keep(&self, connection: Connection) {
        let mut idle = self.idle.borrow_mut();
        if idle.len() < MOST_IDLE {
            idle.push(connection);
        }
    }

    /// Waits until the server has acted on the answers that were sent over idle connections.
    pub fn settle(&self, deadline: Instant) {
        self.idle.borrow_mut().retain_mut(|connection| {
            connection.set_deadline(deadline);
            connection.is_own() && (connection.is_settled() || connection.confirm().is_ok())
        });
    }

    pub fn is_up(&self) -> bool {
        self.down_until.get().is_none()
    }

    fn is_paused(&self, now: Instant) -> bool {
        self.down_until.get().is_some_and(|until| until > now)
    }

    fn pause(&self, tried_at: Instant) {
        let pause = (tried_at.elapsed() * PAUSE_FACTOR).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.down_until.set(Some(Instant::now() + pause));
    }
}

impl Servers {
    pub fn new(addresses: &[Address], timeout: Duration) -> Self {
        let server = |(position, address): (usize, &Address)| Server {
            address: Rc::new(address.clone()),
            position,
            is_crowded: Cell::new(false),
            timeout,
            idle: RefCell::default(),
            down_until: Cell::new(None),
        };
        Self { all: addresses.iter().enumerate().map(server).collect(), timeout }
    }

    /// Runs `step` on each server from the one at `first`, until it finds something. Servers that are
    /// down are passed over, and are an error only if no other answers. So is a step that may have run.
    pub fn search<T>(
        &self,
        first: usize,
        mut step: impl FnMut(&Server, Connection) -> Result<Step<T>>,
    ) -> Result<Option<T>> {
        let (start, count) = (Instant::now(), self.all.len());
        let mut order: smallvec::SmallVec<[_; 4]> =
            (0..count).map(|offset| &self.all[(first + offset) % count]).collect();
        order.sort_by_key(|server| server.is_paused(start));
        let (mut deadline, mut has_answered) = (start + self.timeout, false);
        let mut failures: Vec<(bool, Error)> = Vec::new();
        let mut found = None;
        for (tried, server) in order.into_iter().enumerate() {
            if found.is_some() || has_answered && server.is_paused(start) {
                break;
            }
            let (tried_at, was_up) = (Instant::now(), server.is_up());
            let (outcome, is_fatal) = match server.connection(turn_of(deadline, count - tried)) {
                Ok(connection) => (step(server, connection), true),
                Err(error) => (Err(error), false),
            };
            match outcome {
                Ok(Step::Found(value)) => found = Some(value),
                Ok(Step::Next(connection)) => server.keep(connection),
                Err(error) if is_fatal && !error.is_transient() => return Err(error),
                Err(error) => {
                    server.pause(tried_at);
                    if error.may_have_run() {
                        return Err(error);
                    }
                    failures.push((was_up, error));
                    continue;
                }
            }
            server.down_until.set(None);
            (deadline, has_answered) = (Instant::now() + self.timeout, true);
        }
        if !has_answered {
            return Err(together(failures.into_iter().map(|(_, error)| error)));
        }
        for (_, error) in failures.iter().filter(|(was_up, _)| *was_up) {
            host().log(&format!("goes on with the other Gearman servers. {error}"));
        }
        Ok(found)
    }

    /// Runs `step` on each server that is up.
    pub fn each(&self, mut step: impl FnMut(&Server, &mut Connection) -> Result<()>) -> Result<()> {
        let outcome = self.search(0, |server, mut connection| {
            step(server, &mut connection).map(|()| Step::<()>::Next(connection))
        });
        outcome.map(drop)
    }

    /// For an answer that is true only if no server was passed over.
    pub fn require_all(&self, what: &str) -> Result<()> {
        let Some(server) = self.all.iter().find(|server| !server.is_up()) else { return Ok(()) };
        Err(Error::backend(format!("Cannot {what} on {}: it is down", server.address)).transient())
    }
}

fn together(errors: impl Iterator<Item = Error>) -> Error {
    let join = |first: Error, second: Error| {
        let both = Error::backend(format!("{first}. {second}"));
        if first.is_transient() || second.is_transient() { both.transient() } else { both }
    };
    errors.reduce(join).expect("a DSN names a server")
}
