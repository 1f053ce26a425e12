//! How a server is set up, as far as that decides whether it keeps what it is given.
//!
//! This reads `INFO`, since hosted servers forbid `CONFIG`.

use std::time::Instant;

use redis::{InfoDict, Value};

use super::connection::{Connection, harmless};
use super::decode;
use crate::backend::redis::call::Call;
use crate::backend::redis::settings::{Address, Settings, Topology};
use crate::{Error, Result};

/// A change to a server is noticed within this part of a lease.
const READS_PER_LEASE: u32 = 10;

/// `None` is what the server would not tell.
#[derive(Clone)]
pub struct ServerInfo {
    pub eviction_policy: Option<String>,
    pub max_memory: Option<u64>,
    pub replication: Option<Replication>,
    forbids_time: bool,
    read_at: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Replication {
    NoReplica,
    /// There are replicas, and none is online yet.
    Syncing,
    Online,
    /// The server has become a replica itself.
    Demoted,
}

impl Replication {
    fn parse(reply: Value) -> Option<Self> {
        let info: InfoDict = decode(reply).ok()?;
        let state_of = |replica| info.get::<String>(&format!("slave{replica}"));
        let mut states = (0..).map_while(state_of).peekable();
        Some(match states.peek() {
            _ if info.get::<String>("role")? != "master" => Self::Demoted,
            None => Self::NoReplica,
            Some(_) => match states.any(|state| state.contains("state=online")) {
                true => Self::Online,
                false => Self::Syncing,
            },
        })
    }
}

impl ServerInfo {
    /// Why the server cannot be trusted with a durable call, if it cannot.
    fn objection(&self, server: &Address, settings: &Settings) -> Option<Error> {
        let policy = self.eviction_policy.as_deref().unwrap_or("noeviction");
        if policy != "noeviction" && self.max_memory != Some(0) && !settings.allows_eviction {
            return Some(Error::backend(format!(
                "Redis at {server} has the maxmemory-policy {policy}, so it may evict locks and jobs. \
                 Set maxmemory-policy noeviction, or accept that with allow_eviction=1 in the DSN"
            )));
        }
        let can_fail_over = !matches!(settings.topology, Topology::Single(_));
        if can_fail_over && self.replication.is_none() && settings.replicas.is_none() {
            return Some(Error::backend(format!(
                "Redis at {server} does not tell whether it has replicas to wait for. \
                 Allow this user INFO, or give their number with replicas= in the DSN"
            )));
        }
        self.time_is_forbidden(server)
    }

    pub fn time_is_forbidden(&self, server: &Address) -> Option<Error> {
        self.forbids_time.then(|| {
            Error::backend(format!(
                "Redis at {server} forbids TIME in scripts, which need the server's clock. \
                 Allow it with +time in the user's ACL, and do not rename the command"
            ))
        })
    }
}

impl Connection {
    /// One round trip.
    pub fn read_info(&mut self, deadline: Instant) -> Result<ServerInfo> {
        // Redis 6 takes one section at a time.
        self.queue(&Call::keyless("INFO").arg("memory"));
        self.queue(&Call::keyless("INFO").arg("replication"));
        self.queue(&Call::keyless("EVAL").arg("return redis.pcall('TIME').err ~= nil").arg(0));
        self.flush(deadline).map_err(harmless)?;
        let mut receive = || self.receive(deadline).map_err(harmless);
        let memory = decode(receive()?).unwrap_or_else(|_| InfoDict::new(""));
        let info = ServerInfo {
            eviction_policy: memory.get("maxmemory_policy"),
            max_memory: memory.get("maxmemory"),
            replication: Replication::parse(receive()?),
            forbids_time: receive()? == Value::Int(1),
            read_at: Instant::now(),
        };
        Ok(self.info.insert(info).clone())
    }

    pub fn read_replication(&mut self, deadline: Instant) -> Result<Option<Replication>> {
        let reply = self.exchange(&Call::keyless("INFO").arg("replication"), deadline);
        let replication = Replication::parse(reply.map_err(harmless)?);
        self.info.iter_mut().for_each(|info| info.replication = replication);
        Ok(replication)
    }

    /// Why a durable call must not be sent. Only a recent approval spares the round trip.
    pub fn objection(&mut self, settings: &Settings, deadline: Instant) -> Result<Option<Error>> {
        let is_approved = self.info.as_ref().is_some_and(|info| {
            info.read_at.elapsed() < settings.lease / READS_PER_LEASE
                && info.objection(&self.address, settings).is_none()
        });
        if is_approved {
            return Ok(None);
        }
        Ok(self.read_info(deadline)?.objection(&self.address, settings))
    }
}
