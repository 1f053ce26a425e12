//! Waiting until a write would outlast a failover.
//!
//! `WAIT` covers only the writes of its own connection, so it follows on that of the last call.

use std::time::{Duration, Instant};

use super::call::{Call, millis};
use super::connection::Connection;
use super::discovery::Discovery;
use super::info::Replication;
use super::router::Router;
use super::sentinel::LONGEST_PROMOTION;
use crate::net::Address;
use crate::os::deadline::left_until;
use crate::{Error, Result};

/// How soon a wait notices that the last replica has gone.
const WAIT_SLICE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct ReplicaWait {
    /// Which master was last found to have lost its only replica, and when.
    last_replica_left: Option<(Address, Instant)>,
}

impl ReplicaWait {
    /// Fails unless enough replicas have what the last call wrote. `key` is that call's.
    pub fn run(&mut self, router: &mut Router, key: &[u8], deadline: Instant) -> Result<()> {
        // The server ends a WAIT late, on one of its ticks.
        let limit = router.options().timeout / 2;
        match router.options().replicas {
            None => self.await_any(router, key, Instant::now() + limit, deadline),
            Some(0) => Ok(()),
            Some(wanted) => {
                match router.on_last_used(|open| wait(open, wanted, limit, deadline))? {
                    confirmed if confirmed >= wanted => Ok(()),
                    confirmed => Err(Error::backend(format!(
                        "Only {confirmed} of the {wanted} Redis replicas that the DSN asks for confirmed in time"
                    ))),
                }
            }
        }
    }

    fn await_any(
        &mut self,
        router: &mut Router,
        key: &[u8],
        end: Instant,
        deadline: Instant,
    ) -> Result<()> {
        let can_fail_over = router.discovery().can_fail_over();
        let last = router.last_used();
        let known = last.known_replication();
        // A plain server with no replica keeps to one round trip.
        if !can_fail_over && known.is_none_or(|known| known == Replication::NoReplica) {
            return Ok(());
        }
        let server = last.address.clone();
        let deposed =
            || Error::backend(format!("Redis at {server} is no longer the master")).transient();
        let is_replicated = router.on_last_used(|open| {
            let mut replication = match known {
                Some(Replication::Online) => known,
                _ => open.read_replication(deadline)?,
            };
            while replication == Some(Replication::Online) {
                if left_until(end).is_zero() {
                    return Err(Error::backend(format!(
                        "No replica of Redis at {server} confirmed in time, though one is online. \
                         Repair it, or accept the loss of writes in a failover with replicas=0 in the DSN"
                    )).transient());
                }
                if wait(open, 1, WAIT_SLICE.min(left_until(end)), deadline)? > 0 {
                    return Ok(true);
                }
                replication = open.read_replication(deadline)?;
            }
            if replication == Some(Replication::Demoted) { Err(deposed()) } else { Ok(false) }
        })?;
        if is_replicated {
            return Ok(());
        }
        // The replica may have left to become the master. A Cluster's map would not show that yet, and
        // rightly names another node after an `ASK`.
        if !router.options().is_cluster() && *router.master_of(key, deadline)? != server {
            return Err(deposed());
        }
        if known == Some(Replication::Online) {
            self.last_replica_left = Some((server.clone(), Instant::now()));
        }
        let has_just_left = (self.last_replica_left.as_ref())
            .is_some_and(|(left, at)| *left == server && at.elapsed() < LONGEST_PROMOTION);
        match router.discovery() {
            Discovery::Sentinel(sentinels) if sentinels.may_hide_failover() && has_just_left => Err(Error::backend(format!(
                "Redis at {server} has lost its last replica, and a Sentinel does not tell whether it is failing over. \
                 Allow the Sentinels' user +sentinel|master, or accept the risk with replicas=0 in the DSN"
            )).transient()),
            _ => Ok(()),
        }
    }
}

fn wait(open: &mut Connection, replicas: u32, limit: Duration, deadline: Instant) -> Result<u32> {
    // A limit of 0 is none.
    let wait = Call::keyless("WAIT").arg(replicas).arg(millis(limit).max(1));
    open.ask(&wait, deadline).map_err(|error| {
        if error.is_transient() {
            return error;
        }
        Error::backend(format!(
            "{error}. That was the WAIT for replicas, which replicas=0 turns off"
        ))
    })
}
