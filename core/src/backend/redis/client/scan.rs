//! Finds each key with a given start exactly once, in steps that do not stall a server.
//!
//! `SCAN` gives at least once each key that stays on one server. So this drops repeats, starts a
//! server again when its cursor may be another's, and goes round again when a Cluster moved slots.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::call::Call;
use super::handle::Client;
use super::options::Topology;
use crate::Result;
use crate::net::Address;
use crate::os::random;

const KEYS_PER_STEP: usize = 1000;
/// A key is missed only if it changes servers during every round.
const MOST_ROUNDS: usize = 3;

pub struct KeyScan {
    pattern: Vec<u8>,
    /// The hashes of the keys given so far.
    seen: HashSet<u128>,
    seed: u64,
    rounds: usize,
    /// As it was when this round began.
    discovery: Option<SlotLayout>,
    /// Still to do in this round. The cursor belongs to the last.
    servers: Vec<Address>,
    cursor: u64,
    /// The connection that gave the cursor.
    serial: u64,
}

/// For `MATCH`: every key with this start.
pub fn pattern_for(start: &[u8]) -> Vec<u8> {
    let escape = |&c| b"*?[]\\".contains(&c).then_some(b'\\').into_iter().chain([c]);
    start.iter().flat_map(escape).chain([b'*']).collect()
}

impl KeyScan {
    pub fn new(start: impl AsRef<[u8]>) -> Self {
        Self::matching(pattern_for(start.as_ref()))
    }

    pub fn matching(pattern: Vec<u8>) -> Self {
        Self {
            pattern,
            seen: HashSet::new(),
            seed: random::token()[0],
            rounds: 0,
            discovery: None,
            servers: Vec::new(),
            cursor: 0,
            serial: 0,
        }
    }

    pub fn match_from_now_on(&mut self, pattern: &[u8]) {
        pattern.clone_into(&mut self.pattern);
    }

    /// Some more keys, perhaps none. `None` at the end. Anything may run between two steps.
    pub fn step(&mut self, client: &Client) -> Result<Option<Vec<Vec<u8>>>> {
        if self.servers.is_empty() {
            self.plan_round(client)?;
        }
        let Some(server) = self.servers.last_mut() else { return Ok(None) };
        let deadline = client.deadline();
        if matches!(client.options().topology, Topology::Sentinel { .. }) {
            server.clone_from(client.session().router.master_of(b"", deadline)?);
        }
        let (serial, (cursor, mut keys)): (_, (u64, Vec<Vec<u8>>)) =
            client.session().router.on(server, deadline, |open| {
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
    fn plan_round(&mut self, client: &Client) -> Result<()> {
        if self.rounds == MOST_ROUNDS {
            return Ok(());
        }
        let discovery = SlotLayout::read(client)?;
        if self.discovery.as_ref() == Some(&discovery) && !discovery.is_moving() {
            self.rounds = MOST_ROUNDS;
            return Ok(());
        }
        self.rounds += 1;
        self.servers = discovery.servers.clone();
        self.discovery = Some(discovery);
        Ok(())
    }
}

/// Which servers may have keys, and on a Cluster which slots each claims.
#[derive(Debug, PartialEq)]
struct SlotLayout {
    servers: Vec<Address>,
    slots: Vec<String>,
}

impl SlotLayout {
    fn read(client: &Client) -> Result<Self> {
        let router = &mut client.session().router;
        let masters = router.masters(client.deadline())?;
        let mut discovery = Self { servers: masters.clone(), slots: Vec::new() };
        if client.options().is_cluster() {
            for master in masters {
                let (ask, deadline) = (Call::keyless("CLUSTER").arg("NODES"), client.deadline());
                let nodes: String =
                    router.on(&master, deadline, |open| open.ask(&ask, deadline))?;
                discovery.add_view(&nodes);
            }
        }
        Ok(discovery)
    }

    /// Takes one master's reply to `CLUSTER NODES`.
    fn add_view(&mut self, nodes: &str) {
        let nodes: Vec<_> = nodes.lines().filter_map(ClusterNode::parse).collect();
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

struct ClusterNode<'a> {
    id: &'a str,
    address: Address,
    is_myself: bool,
    slots: &'a str,
}

impl<'a> ClusterNode<'a> {
    /// `id host:port@bus flags master ping pong epoch router slots…`
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.splitn(9, ' ');
        let id = fields.next()?;
        let (host, port) = fields.next()?.split_once('@')?.0.rsplit_once(':')?;
        let address = Address::Tcp { host: host.to_owned(), port: port.parse().ok()? };
        let is_myself = fields.next()?.contains("myself");
        Some(Self { id, address, is_myself, slots: fields.nth(5).unwrap_or_default() })
    }
}
