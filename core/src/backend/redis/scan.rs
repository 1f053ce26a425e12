//! Finds each key with a given start exactly once, in steps that do not stall a server.
//!
//! `SCAN` gives at least once each key that stays on one server. So this drops repeats, starts a
//! server again when its cursor may be another's, and goes round again when a Cluster moved slots.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::Redis;
use super::call::Call;
use super::settings::{Address, Topology};
use crate::Result;
use crate::os::random;

const KEYS_PER_STEP: usize = 1000;
/// A key is missed only if it changes servers during every round.
const MOST_ROUNDS: usize = 3;

pub struct Scan {
    pattern: Vec<u8>,
    /// The hashes of the keys given so far.
    seen: HashSet<u128>,
    seed: u64,
    rounds: usize,
    /// As it was when this round began.
    placement: Option<Placement>,
    /// Still to do in this round. The cursor belongs to the last.
    servers: Vec<Address>,
    cursor: u64,
    /// The connection that gave the cursor.
    serial: u64,
}

impl Scan {
    pub fn new(start: impl AsRef<[u8]>) -> Self {
        let escape = |&c| b"*?[]\\".contains(&c).then_some(b'\\').into_iter().chain([c]);
        Self {
            pattern: start.as_ref().iter().flat_map(escape).chain([b'*']).collect(),
            seen: HashSet::new(),
            seed: random::token()[0],
            rounds: 0,
            placement: None,
            servers: Vec::new(),
            cursor: 0,
            serial: 0,
        }
    }

    /// Some more keys, perhaps none. `None` at the end. Anything may run between two steps.
    pub fn step(&mut self, redis: &Redis) -> Result<Option<Vec<Vec<u8>>>> {
        if self.servers.is_empty() {
            self.plan_round(redis)?;
        }
        let Some(server) = self.servers.last_mut() else { return Ok(None) };
        let deadline = redis.deadline();
        if matches!(redis.settings.topology, Topology::Sentinel { .. }) {
            server.clone_from(redis.session().link.master_of(b"", deadline)?);
        }
        let (serial, (cursor, mut keys)): (_, (u64, Vec<Vec<u8>>)) =
            redis.session().link.on(server, deadline, |open| {
                let cursor = if open.serial == self.serial { self.cursor } else { 0 };
                let step = Call::keyless("SCAN").arg(cursor).arg("MATCH").arg(&self.pattern);
                Ok((open.serial, open.ask(&step.arg("COUNT").arg(KEYS_PER_STEP), deadline)?))
            })?;
        (self.serial, self.cursor) = (serial, cursor);
        if cursor == 0 {
            self.servers.pop();
        }
        keys.retain(|key| self.seen.insert(xxh3_128_with_seed(key, self.seed)));
        Ok(Some(keys))
    }

    /// Leaves no servers to do when the last round can have missed nothing.
    fn plan_round(&mut self, redis: &Redis) -> Result<()> {
        if self.rounds == MOST_ROUNDS {
            return Ok(());
        }
        let placement = Placement::survey(redis)?;
        if self.placement.as_ref() == Some(&placement) && !placement.is_moving() {
            self.rounds = MOST_ROUNDS;
            return Ok(());
        }
        self.rounds += 1;
        self.servers = placement.servers.clone();
        self.placement = Some(placement);
        Ok(())
    }
}

/// Which servers may have keys, and on a Cluster which slots each claims.
#[derive(Debug, PartialEq)]
struct Placement {
    servers: Vec<Address>,
    slots: Vec<String>,
}

impl Placement {
    fn survey(redis: &Redis) -> Result<Self> {
        let link = &mut redis.session().link;
        let masters = link.masters(redis.deadline())?;
        let mut placement = Self { servers: masters.clone(), slots: Vec::new() };
        if matches!(redis.settings.topology, Topology::Cluster { .. }) {
            for master in masters {
                let (ask, deadline) = (Call::keyless("CLUSTER").arg("NODES"), redis.deadline());
                let nodes: String = link.on(&master, deadline, |open| open.ask(&ask, deadline))?;
                placement.add_view(&nodes);
            }
        }
        Ok(placement)
    }

    /// Takes one master's reply to `CLUSTER NODES`.
    fn add_view(&mut self, nodes: &str) {
        let nodes: Vec<_> = nodes.lines().filter_map(Node::parse).collect();
        let Some(own) = nodes.iter().find(|node| node.is_myself) else { return };
        self.slots.push(own.slots.to_owned());
        // A node that is being given its first slot has keys before it counts as a master.
        let newcomers =
            nodes.iter().filter(|node| node.slots.is_empty() && own.slots.contains(node.id));
        self.servers.extend(newcomers.map(|node| node.address.clone()));
    }

    /// A slot on its way is written `[slot->-id]` or `[slot-<-id]`.
    fn is_moving(&self) -> bool {
        self.slots.iter().any(|slots| slots.contains('['))
    }
}

struct Node<'a> {
    id: &'a str,
    address: Address,
    is_myself: bool,
    slots: &'a str,
}

impl<'a> Node<'a> {
    /// `id host:port@bus flags master ping pong epoch link slots…`
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.splitn(9, ' ');
        let id = fields.next()?;
        let (host, port) = fields.next()?.split_once('@')?.0.rsplit_once(':')?;
        let address = Address::Tcp { host: host.to_owned(), port: port.parse().ok()? };
        let is_myself = fields.next()?.contains("myself");
        Some(Self { id, address, is_myself, slots: fields.nth(5).unwrap_or_default() })
    }
}
