//! Which master has a key, in whichever topology.

use std::time::Instant;

use super::cluster::Cluster;
use super::options::{ClientOptions, Topology};
use super::sentinel::Sentinels;
use crate::Result;
use crate::net::Address;

pub enum Discovery {
    Single(Address),
    Sentinel(Box<Sentinels>),
    Cluster(Cluster),
}

impl Discovery {
    pub fn new(topology: &Topology) -> Self {
        match topology {
            Topology::Single(address) => Self::Single(address.clone()),
            Topology::Sentinel { sentinels, .. } => {
                Self::Sentinel(Box::new(Sentinels::new(sentinels)))
            }
            Topology::Cluster { seeds } => Self::Cluster(Cluster::new(seeds)),
        }
    }

    /// Asks the servers only when what is known may be stale.
    pub fn update(&mut self, options: &ClientOptions, deadline: Instant) -> Result<()> {
        match (self, &options.topology) {
            (Self::Sentinel(sentinels), Topology::Sentinel { master, credentials, .. }) => {
                sentinels.find_master(options, (master, credentials), deadline)
            }
            (Self::Cluster(cluster), Topology::Cluster { seeds }) => {
                cluster.find_masters(options, seeds, deadline)
            }
            _ => Ok(()),
        }
    }

    /// Notes that a server failed, or said that a key is not its own.
    pub fn invalidate(&mut self, suspect: &Address) {
        match self {
            Self::Single(_) => {}
            Self::Sentinel(sentinels) => sentinels.invalidate(),
            Self::Cluster(cluster) => cluster.invalidate(suspect),
        }
    }

    pub fn can_fail_over(&self) -> bool {
        !matches!(self, Self::Single(_))
    }

    /// Only after an `update` has succeeded, as is `masters`.
    pub fn master_of(&self, key: &[u8]) -> &Address {
        match self {
            Self::Single(address) => address,
            Self::Sentinel(sentinels) => sentinels.master.as_ref().expect("it was updated"),
            Self::Cluster(cluster) => cluster.master_of(key),
        }
    }

    pub fn masters(&self) -> Vec<Address> {
        match self {
            Self::Cluster(cluster) => cluster.masters(),
            _ => vec![self.master_of(b"").clone()],
        }
    }
}
