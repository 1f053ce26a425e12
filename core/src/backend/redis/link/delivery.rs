//! Gets each call run once, through redirections, failovers and a flushed script cache.

use std::time::Instant;

use redis::{ServerError, Value};
use smallvec::SmallVec;

use super::connection::Connection;
use super::layout::Layout;
use super::{Link, RETRY_PAUSE, cluster, is_time_for_retry, refusal, unconfirmed};
use crate::backend::redis::call::{Call, REPLY_BUDGET};
use crate::backend::redis::settings::Address;
use crate::{Error, Result};

/// Enough for a redirection and a script to load. Later rounds wait for the servers to recover.
const ROUNDS_WITHOUT_PAUSE: u32 = 3;

/// A call that has not run yet.
struct Parcel<'a> {
    call: &'a Call,
    position: usize,
    /// The node that an `ASK` reply named.
    detour: Option<Address>,
    needs_source: bool,
}

type Parcels<'a> = SmallVec<[Parcel<'a>; 1]>;

struct Delivery<'a> {
    replies: &'a mut [Value],
    answered: usize,
    /// For the next round, and why.
    returned: Parcels<'a>,
    obstacle: Option<Error>,
    round: u32,
    deadline: Instant,
}

impl Link {
    pub fn call(&mut self, call: &Call, deadline: Instant) -> Result<Value> {
        let mut reply = [Value::Nil];
        self.deliver([call], &mut reply, deadline)?;
        Ok(std::mem::take(&mut reply[0]))
    }

    /// One round trip for each server. After an error, `replies` has those that did arrive.
    pub fn deliver<'a>(
        &mut self,
        calls: impl IntoIterator<Item = &'a Call>,
        replies: &'a mut [Value],
        deadline: Instant,
    ) -> Result<()> {
        let parcel =
            |(position, call)| Parcel { call, position, detour: None, needs_source: false };
        let returned = calls.into_iter().enumerate().map(parcel).collect();
        let mut delivery =
            Delivery { replies, answered: 0, returned, obstacle: None, round: 0, deadline };
        self.complete(&mut delivery).map_err(|error| match delivery.answered {
            0 => error,
            _ => unconfirmed(error),
        })
    }

    fn complete(&mut self, delivery: &mut Delivery) -> Result<()> {
        loop {
            self.run_round(delivery)?;
            let Some(obstacle) = delivery.obstacle.take() else { return Ok(()) };
            delivery.round += 1;
            if delivery.round >= ROUNDS_WITHOUT_PAUSE {
                if !is_time_for_retry(delivery.deadline) {
                    return Err(obstacle);
                }
                std::thread::sleep(RETRY_PAUSE);
            }
        }
    }

    fn run_round(&mut self, delivery: &mut Delivery) -> Result<()> {
        self.layout.update(&self.settings, delivery.deadline)?;
        let mut batches: SmallVec<[(Address, Parcels); 1]> = SmallVec::new();
        for parcel in std::mem::take(&mut delivery.returned) {
            let server =
                parcel.detour.as_ref().unwrap_or_else(|| self.layout.master_of(parcel.call.key()));
            match batches.iter_mut().find(|(address, _)| address == server) {
                Some((_, batch)) => batch.push(parcel),
                None => batches.push((server.clone(), [parcel].into())),
            }
        }
        batches.into_iter().try_for_each(|(server, batch)| self.run_batch(&server, batch, delivery))
    }

    fn run_batch<'a>(
        &mut self,
        server: &Address,
        batch: Parcels<'a>,
        delivery: &mut Delivery<'a>,
    ) -> Result<()> {
        let deadline = delivery.deadline;
        let durable = batch.iter().any(|parcel| parcel.call.is_durable);
        let durable = durable.then(|| self.settings.clone());
        let send = |open: &mut Connection| {
            if let Some(settings) = &durable
                && let Some(objection) = open.objection(settings, deadline)?
            {
                return Ok(Err(objection));
            }
            exchange(open, &batch, deadline).map(Ok)
        };
        let replies = match self.on(server, deadline, send) {
            // An objection is final: another round would meet it again.
            Ok(replies) => replies?,
            Err(error) if !error.may_have_run() && self.layout.can_fail_over() => {
                delivery.returned.extend(batch);
                delivery.obstacle = Some(error);
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        let mut outcome = Ok(());
        for (mut parcel, reply) in batch.into_iter().zip(replies) {
            let Value::ServerError(error) = &reply else {
                delivery.replies[parcel.position] = reply;
                delivery.answered += 1;
                continue;
            };
            if self.prepare_retry(&mut parcel, server, error) {
                delivery.returned.push(parcel);
                delivery.obstacle = Some(refusal(server, error).transient());
            } else if outcome.is_ok() {
                outcome = Err(self.explain(server, error, deadline));
            }
        }
        outcome
    }

    /// The error of a script does not say which of its commands is forbidden.
    fn explain(&mut self, server: &Address, error: &ServerError, deadline: Instant) -> Error {
        let is_from_script = error.details().is_some_and(|details| details.contains("script"));
        let info =
            is_from_script.then(|| self.on(server, deadline, |open| open.read_info(deadline)));
        let cause = info.and_then(|info| info.ok()?.time_is_forbidden(server));
        cause.unwrap_or_else(|| refusal(server, error))
    }

    /// False unless the reply says that the call did not run, and might later or elsewhere.
    fn prepare_retry(
        &mut self,
        parcel: &mut Parcel,
        server: &Address,
        error: &ServerError,
    ) -> bool {
        let details = error.details().unwrap_or_default();
        match error.code() {
            "NOSCRIPT" => parcel.needs_source = true,
            "ASK" => parcel.detour = cluster::redirection(details, server),
            "MOVED" => {
                parcel.detour = None;
                match (&mut self.layout, cluster::redirection(details, server)) {
                    (Layout::Cluster(cluster), Some(to)) => cluster.follow(parcel.call.key(), to),
                    (layout, _) => layout.doubt(server),
                }
            }
            "CLUSTERDOWN" => {
                parcel.detour = None;
                self.layout.doubt(server);
            }
            "TRYAGAIN" | "LOADING" => parcel.detour = None,
            // It comes at a script's first write. Redis 6 wraps the code.
            code if code == "NOREPLICAS" || details.contains("-NOREPLICAS") => {}
            // A managed failover only moves a DNS name, so connect afresh. Redis 6 wraps the code.
            code if matches!(code, "READONLY" | "MASTERDOWN") || details.contains("-READONLY") => {
                self.disconnect(server);
            }
            _ => return false,
        }
        true
    }
}

fn exchange(
    connection: &mut Connection,
    batch: &[Parcel],
    deadline: Instant,
) -> Result<SmallVec<[Value; 1]>> {
    let mut last_loaded: Option<&Call> = None;
    for parcel in batch {
        if parcel.detour.is_some() {
            connection.queue(&Call::keyless("ASKING"));
        }
        if parcel.needs_source && !last_loaded.is_some_and(|call| call.has_script_of(parcel.call)) {
            connection.queue(&parcel.call.with_source());
            last_loaded = Some(parcel.call);
        } else {
            connection.queue(parcel.call);
        }
    }
    connection.flush(deadline)?;
    let mut kept = 0;
    let receive = |parcel: &Parcel| {
        if parcel.detour.is_some() {
            connection.receive(deadline)?;
        }
        let reply = connection.receive(deadline)?;
        if let (Value::BulkString(bytes), true) = (&reply, parcel.call.is_deferrable) {
            if kept > 0 && kept + bytes.len() > REPLY_BUDGET {
                return Ok(Value::Int(bytes.len() as i64));
            }
            kept += bytes.len();
        }
        Ok(reply)
    };
    batch.iter().map(receive).collect()
}
