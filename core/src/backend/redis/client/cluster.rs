//! Which master of a Cluster serves which slot.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::time::Instant;

use redis::{RedisError, ServerError, Value};

use super::call::Call;
use super::connection::Connection;
use super::options::ClientOptions;
use super::reply::decode;
use super::retry::first_answer;
use super::slot::slot;
use crate::net::Address;
use crate::os::deadline::share_of;
use crate::{Error, Result};

type SlotRange = (RangeInclusive<usize>, Address);

pub struct Cluster {
    /// The DSN's nodes and the masters last seen. The last to answer comes first.
    known_nodes: Vec<Address>,
    /// In ascending order.
    ranges: Vec<SlotRange>,
    /// What `MOVED` replies have said of single slots. It overrules `ranges`, which may lag.
    moved: HashMap<usize, Address>,
    /// The node in the last of them, until it has been asked what else has moved.
    redirected_to: Option<Address>,
    is_stale: bool,
}

impl Cluster {
    pub fn new(seeds: &[Address]) -> Self {
        Self {
            known_nodes: seeds.to_vec(),
            ranges: Vec::new(),
            moved: HashMap::new(),
            redirected_to: None,
            is_stale: true,
        }
    }

    pub fn invalidate(&mut self, suspect: &Address) {
        self.is_stale = true;
        self.known_nodes.sort_by_key(|node| node == suspect);
    }

    pub fn follow(&mut self, key: &[u8], to: Address) {
        self.moved.insert(slot(key), to.clone());
        self.redirected_to = Some(to);
    }

    pub fn find_masters(
        &mut self,
        options: &ClientOptions,
        seeds: &[Address],
        deadline: Instant,
    ) -> Result<()> {
        let ask = |node: &Address, deadline| ask_for_slots(node, options, deadline);
        match self.redirected_to.take() {
            _ if self.is_stale => {
                self.ranges = first_answer(&mut self.known_nodes, deadline, ask)?;
                self.moved.clear();
            }
            // The redirected call does not depend on this answer.
            Some(node) => match ask(&node, share_of(deadline, 2)) {
                Ok(ranges) => self.ranges = ranges,
                Err(_) => return Ok(()),
            },
            None => return Ok(()),
        }
        self.ranges.sort_by_key(|(slots, _)| *slots.start());
        self.is_stale = false;

        let masters = self.masters();
        self.known_nodes.retain(|node| seeds.contains(node) || masters.contains(node));
        for master in masters {
            if !self.known_nodes.contains(&master) {
                self.known_nodes.push(master);
            }
        }
        Ok(())
    }

    /// For a slot that nobody is known to serve, a node that can say more.
    pub fn master_of(&self, key: &[u8]) -> &Address {
        let slot = slot(key);
        if let Some(master) = self.moved.get(&slot) {
            return master;
        }
        let position = self.ranges.partition_point(|(slots, _)| *slots.end() < slot);
        self.ranges.get(position).map_or(&self.known_nodes[0], |(_, master)| master)
    }

    pub fn masters(&self) -> Vec<Address> {
        let mut masters: Vec<_> = self.ranges.iter().map(|(_, master)| master.clone()).collect();
        masters.sort();
        masters.dedup();
        masters
    }
}

fn ask_for_slots(
    node: &Address,
    options: &ClientOptions,
    deadline: Instant,
) -> Result<Vec<SlotRange>> {
    let mut connection = Connection::to_master(node, options, deadline)?;
    let ranges: Vec<Vec<Value>> =
        connection.ask(&Call::keyless("CLUSTER").arg("SLOTS"), deadline)?;
    if ranges.is_empty() {
        return Err(Error::backend(format!("The Cluster at {node} serves no slots")));
    }
    ranges.into_iter().map(|range| parse_range(range, node)).collect()
}

fn parse_range(range: Vec<Value>, source: &Address) -> Result<SlotRange> {
    let mut fields = range.into_iter();
    let mut field = || fields.next().unwrap_or_default();
    let slots = decode(field())?..=decode(field())?;
    let mut master = decode::<Vec<Value>>(field())?.into_iter();
    let host: Option<String> = decode(master.next().unwrap_or_default())?;
    let port = decode(master.next().unwrap_or_default())?;
    Ok((slots, node(&host.unwrap_or_default(), port, source)))
}

/// The node that a `MOVED` or `ASK` reply names.
pub fn redirection(reply: &ServerError, source: &Address) -> Option<Address> {
    let reply = RedisError::from(reply.clone());
    let (host, port) = reply.redirect_node()?.0.rsplit_once(':')?;
    Some(node(host, port.parse().ok()?, source))
}

/// A node that gives no host means the one on which it was reached.
fn node(host: &str, port: u16, source: &Address) -> Address {
    match source {
        Address::Tcp { host: own, .. } if host.is_empty() => {
            Address::Tcp { host: own.clone(), port }
        }
        _ => Address::Tcp { host: host.to_owned(), port },
    }
}
