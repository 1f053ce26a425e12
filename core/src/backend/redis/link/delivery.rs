//! Gets each call run once, through redirections, failovers and a flushed script cache.

use std::time::{Duration, Instant};

use redis::{ServerError, Value};
use smallvec::SmallVec;

use super::connection::Connection;
use super::{Link, cluster, left_until, refusal, unconfirmed};
use crate::backend::redis::call::{Call, REPLY_BUDGET};
use crate::backend::redis::settings::Address;
use crate::{Error, Result};

/// Enough for a redirection and a script to load. Later rounds wait for the servers to recover.
const ROUNDS_WITHOUT_PAUSE: u32 = 3;
const PAUSE: Duration = Duration::from_millis(20);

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
                // A last round with no time for its reply would hide the cause.
                if left_until(delivery.deadline) < 5 * PAUSE {
                    return Err(obstacle);
                }
                std::thread::sleep(PAUSE);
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
        let replies = match self.on(server, deadline, |open| exchange(open, &batch, deadline)) {
            Ok(replies) => replies,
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
            } else {
                outcome = Err(refusal(server, error));
            }
        }
        outcome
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
            "MOVED" | "CLUSTERDOWN" => {
                parcel.detour = None;
                self.layout.doubt(server);
            }
            "TRYAGAIN" | "LOADING" => parcel.detour = None,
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
