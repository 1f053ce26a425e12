//! One thread's connections to the servers of one DSN.
//!
//! `delivery.rs` gets calls to the right server, which `layout.rs` knows. A call is sent again only
//! when the server has said that it did not run it.

mod certificate;
mod cluster;
mod connection;
mod delivery;
mod info;
mod layout;
mod replicas;
mod sentinel;
mod socket;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use connection::{Connection, harmless, unconfirmed};
use redis::{FromRedisValue, ServerError, Value};
pub use tls::Tls;

use self::layout::Layout;
use super::settings::{Address, Settings};
use crate::error::Defect;
pub use crate::os::deadline::{left_until, share_of, turn_of};
use crate::{Error, Result};

/// Between tries, while the servers recover.
const RETRY_PAUSE: Duration = Duration::from_millis(20);

pub struct Link {
    settings: Arc<Settings>,
    layout: Layout,
    /// The most recently used comes last.
    connections: Vec<Connection>,
    /// Which master was last found to have lost its only replica, and when.
    last_replica_left: Option<(Address, Instant)>,
}

impl Link {
    pub fn new(settings: Arc<Settings>) -> Self {
        Self {
            layout: Layout::new(&settings.topology),
            settings,
            connections: Vec::new(),
            last_replica_left: None,
        }
    }

    pub fn master_of(&mut self, key: &[u8], deadline: Instant) -> Result<&Address> {
        self.layout.update(&self.settings, deadline)?;
        Ok(self.layout.master_of(key))
    }

    /// As the servers see it now.
    pub fn masters(&mut self, deadline: Instant) -> Result<Vec<Address>> {
        if let (Layout::Cluster(cluster), Some(last)) = (&mut self.layout, self.connections.last())
        {
            cluster.doubt(&last.address);
        }
        self.layout.update(&self.settings, deadline)?;
        Ok(self.layout.masters())
    }

    /// Lends the connection to one server, and keeps it if `work` succeeds.
    pub fn on<T>(
        &mut self,
        server: &Address,
        deadline: Instant,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.connect(server, deadline).and_then(work);
        outcome.inspect_err(|_| self.disconnect(server))
    }

    /// Replaces a connection that was closed while idle, before anything is lost on it.
    fn connect(&mut self, server: &Address, deadline: Instant) -> Result<&mut Connection> {
        if let Some(position) = self.connections.iter().position(|open| open.address == *server) {
            self.connections[position..].rotate_left(1);
            self.connections.pop_if(|open| !open.is_quiet(Instant::now()));
        }
        if self.connections.last().is_none_or(|open| open.address != *server) {
            self.connections.push(Connection::to_master(server, &self.settings, deadline)?);
        }
        Ok(self.connections.last_mut().expect("it was found or added"))
    }

    fn disconnect(&mut self, server: &Address) {
        self.connections.retain(|open| open.address != *server);
        self.layout.doubt(server);
    }
}

pub fn decode<T: FromRedisValue>(reply: Value) -> Result<T> {
    // The crate's message would quote the reply, which is the user's data.
    T::from_redis_value(reply).map_err(|_| {
        Error::backend(
            "Redis gave a reply of an unknown format: does another program use this prefix?",
        )
        .with_defect(Defect::Damaged)
    })
}

fn refusal(server: &Address, error: &ServerError) -> Error {
    let words = format!("{} {}", error.code(), error.details().unwrap_or_default());
    // Redis 6 wraps the code of an error inside a script.
    let is_full = error.code() == "OOM" || words.contains("-OOM ");
    let start = if is_full { "Redis is out of memory" } else { "Redis refused a command" };
    let refusal = Error::backend(format!("{start} at {server}: {:?}", words.trim_end()));
    if matches!(error.code(), "BUSY" | "LOADING") {
        return refusal.transient();
    }
    // Lua's own errors, as over a record that does not unpack, have no @ before the place.
    let is_damage = words.contains("WRONGTYPE") || words.contains(" user_script:");
    if is_damage { refusal.with_defect(Defect::Damaged) } else { refusal }
}

/// A last try with no time for its reply would hide the cause.
fn is_time_for_retry(deadline: Instant) -> bool {
    left_until(deadline) >= 5 * RETRY_PAUSE
}

/// Asks each server in turn, so that a silent one leaves time for the rest. The one that answers
/// is moved to the front.
fn first_answer<T>(
    servers: &mut [Address],
    deadline: Instant,
    mut ask: impl FnMut(&Address, Instant) -> Result<T>,
) -> Result<T> {
    let mut untried = servers.len();
    loop {
        let answer = ask(&servers[0], turn_of(deadline, untried));
        untried -= 1;
        if answer.is_ok() || untried == 0 {
            return answer.map_err(harmless);
        }
        servers.rotate_left(1);
    }
}
