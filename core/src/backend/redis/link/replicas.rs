//! Waiting until a write would outlast a failover.

use std::time::{Duration, Instant};

use super::connection::Connection;
use super::info::Replication;
use super::layout::Layout;
use super::{Link, left_until};
use crate::backend::redis::call::{Call, millis};
use crate::{Error, Result};

/// How soon a wait notices that the last replica has gone.
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);
/// A Sentinel names the replica that it has promoted within this time.
const LONGEST_PROMOTION: Duration = Duration::from_secs(3);

impl Link {
    /// Fails unless enough replicas have what the last call wrote. `key` is that call's.
    pub fn await_replicas(&mut self, key: &[u8], deadline: Instant) -> Result<()> {
        // The server ends a WAIT late, on one of its ticks.
        let limit = self.settings.timeout / 2;
        match self.settings.replicas {
            None => self.await_any_replica(key, Instant::now() + limit, deadline),
            Some(0) => Ok(()),
            Some(wanted) => match self.on_last(|open| wait(open, wanted, limit, deadline))? {
                confirmed if confirmed >= wanted => Ok(()),
                confirmed => Err(Error::backend(format!(
                    "Only {confirmed} of the {wanted} Redis replicas that the DSN asks for confirmed in time"
                ))),
            },
        }
    }

    fn await_any_replica(&mut self, key: &[u8], end: Instant, deadline: Instant) -> Result<()> {
        let can_fail_over = self.layout.can_fail_over();
        let last = self.connections.last().expect("a call has just succeeded");
        let known = last.info.as_ref().and_then(|info| info.replication);
        // A plain server with no replica keeps to one round trip.
        if !can_fail_over && known.is_none_or(|known| known == Replication::NoReplica) {
            return Ok(());
        }
        let server = last.address.clone();
        let deposed =
            || Error::backend(format!("Redis at {server} is no longer the master")).transient();
        let is_replicated = self.on_last(|open| {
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
                if wait(open, 1, LOOK_AGAIN_AFTER.min(left_until(end)), deadline)? > 0 {
                    return Ok(true);
                }
                replication = open.read_replication(deadline)?;
            }
            if replication == Some(Replication::Demoted) { Err(deposed()) } else { Ok(false) }
        })?;
        if is_replicated {
            return Ok(());
        }
        // The replica may have left to become the master.
        if *self.master_of(key, deadline)? != server {
            return Err(deposed());
        }
        if known == Some(Replication::Online) {
            self.last_replica_left = Some((server.clone(), Instant::now()));
        }
        let has_just_left = (self.last_replica_left.as_ref())
            .is_some_and(|(left, at)| *left == server && at.elapsed() < LONGEST_PROMOTION);
        match &self.layout {
            Layout::Sentinel(sentinels) if sentinels.may_hide_failover() && has_just_left => Err(Error::backend(format!(
                "Redis at {server} has lost its last replica, and a Sentinel does not tell whether it is failing over. \
                 Allow the Sentinels' user +sentinel|master, or accept the risk with replicas=0 in the DSN"
            )).transient()),
            _ => Ok(()),
        }
    }

    /// `WAIT` covers only the writes of its own connection, so this never makes a new one.
    fn on_last<T>(&mut self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connections.pop().expect("a call has just succeeded");
        let outcome = work(&mut connection)?;
        self.connections.push(connection);
        Ok(outcome)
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
