//! How a server is set up, as far as that decides whether it keeps what it is given.
//!
//! This reads `INFO`, since hosted servers forbid `CONFIG`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Instant;

use redis::{InfoDict, Value};

use super::call::Call;
use super::options::{ClientOptions, Topology};
use super::reply::decode;
use crate::Error;
use crate::net::Address;

/// The `maxmemory` of the servers, as this process last saw it.
#[derive(Default)]
pub struct MemoryLimits {
    read_at: Cell<Option<Instant>>,
    by_server: RefCell<BTreeMap<Address, u64>>,
}

impl MemoryLimits {
    pub fn note(&self, server: &Address, max_memory: Option<u64>) {
        match max_memory {
            Some(max) => self.by_server.borrow_mut().insert(server.clone(), max),
            None => self.by_server.borrow_mut().remove(server),
        };
        self.read_at.set(Some(Instant::now()));
    }

    pub fn are_recent(&self, options: &ClientOptions) -> bool {
        self.read_at.get().is_some_and(|read_at| read_at.elapsed() < options.info_max_age)
    }

    pub fn lowest(&self) -> Option<u64> {
        self.by_server.borrow().values().min().copied()
    }
}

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
    pub fn parse(reply: Value) -> Option<Self> {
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
    /// The commands whose replies [`Self::parse`] takes. Redis 6 gives one section at a time.
    pub fn queries() -> [Call; 3] {
        [
            Call::keyless("INFO").arg("memory"),
            Call::keyless("INFO").arg("replication"),
            Call::keyless("EVAL").arg("return redis.pcall('TIME').err ~= nil").arg(0),
        ]
    }

    pub fn parse([memory, replication, forbids_time]: [Value; 3]) -> Self {
        let memory = decode(memory).unwrap_or_else(|_| InfoDict::new(""));
        Self {
            eviction_policy: memory.get("maxmemory_policy"),
            max_memory: memory.get("maxmemory"),
            replication: Replication::parse(replication),
            forbids_time: forbids_time == Value::Int(1),
            read_at: Instant::now(),
        }
    }

    pub fn is_recent(&self, options: &ClientOptions) -> bool {
        self.read_at.elapsed() < options.info_max_age
    }

    /// Why the server cannot be trusted with a durable call, if it cannot.
    pub fn refusal_reason(&self, server: &Address, options: &ClientOptions) -> Option<Error> {
        let policy = self.eviction_policy.as_deref().unwrap_or("noeviction");
        if policy != "noeviction" && self.max_memory != Some(0) && !options.allows_eviction {
            return Some(Error::backend(format!(
                "Redis at {server} has the maxmemory-policy {policy}, so it may evict locks and jobs. \
                 Set maxmemory-policy noeviction, or accept that with allow_eviction=1 in the DSN"
            )));
        }
        let can_fail_over = !matches!(options.topology, Topology::Single(_));
        if can_fail_over && self.replication.is_none() && options.replicas.is_none() {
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
