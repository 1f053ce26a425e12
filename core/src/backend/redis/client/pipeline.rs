//! Gets each call run once, through redirections, failovers and a flushed script cache.
//!
//! Each round sends the calls that are left, in one write to each server. A call is sent again only
//! when the server has said that it did not run it.

use std::time::Instant;

use redis::{ServerError, Value};
use smallvec::SmallVec;

use super::call::{Call, REPLY_BUDGET};
use super::cluster::redirection;
use super::connection::Connection;
use super::discovery::Discovery;
use super::reply::{as_maybe_run, refusal};
use super::retry::{RETRY_PAUSE, is_time_for_retry};
use super::router::Router;
use crate::net::Address;
use crate::{Error, Result};

/// Enough for a redirection and a script to load. Later rounds wait for the servers to recover.
const ROUNDS_WITHOUT_PAUSE: u32 = 3;

/// A call that has not run yet.
struct PendingCall<'a> {
    call: &'a Call,
    position: usize,
    /// The node that an `ASK` reply named.
    ask_target: Option<Address>,
    needs_source: bool,
}

type PendingCalls<'a> = SmallVec<[PendingCall<'a>; 1]>;

pub struct Pipeline<'a> {
    router: &'a mut Router,
    replies: &'a mut [Value],
    answered: usize,
    /// The calls for the next round.
    unsent: PendingCalls<'a>,
    /// Why the last round left some.
    last_error: Option<Error>,
    /// The first error reply that is final. It does not keep the other calls from running.
    refused: Option<Error>,
    deadline: Instant,
}

impl<'a> Pipeline<'a> {
    /// Puts each call's reply at its position in `replies`. After an error, those that arrived are there.
    pub fn run<'call: 'a>(
        router: &'a mut Router,
        calls: impl IntoIterator<Item = &'call Call>,
        replies: &'a mut [Value],
        deadline: Instant,
    ) -> Result<()> {
        let pending = |(position, call)| PendingCall {
            call,
            position,
            ask_target: None,
            needs_source: false,
        };
        let unsent = calls.into_iter().enumerate().map(pending).collect();
        let mut pipeline = Self {
            router,
            replies,
            answered: 0,
            unsent,
            last_error: None,
            refused: None,
            deadline,
        };
        let outcome = pipeline.run_rounds();
        let outcome = match (outcome, pipeline.refused.take()) {
            (Err(error), _) if error.may_have_run() => Err(error),
            (outcome, refused) => refused.map_or(outcome, Err),
        };
        outcome.map_err(|error| match pipeline.answered {
            0 => error,
            _ => as_maybe_run(error),
        })
    }

    fn run_rounds(&mut self) -> Result<()> {
        let mut rounds = 0;
        loop {
            self.run_round()?;
            let Some(error) = self.last_error.take() else { return Ok(()) };
            rounds += 1;
            if rounds >= ROUNDS_WITHOUT_PAUSE {
                if !is_time_for_retry(self.deadline) {
                    return Err(error);
                }
                std::thread::sleep(RETRY_PAUSE);
            }
        }
    }

    fn run_round(&mut self) -> Result<()> {
        let discovery = self.router.update(self.deadline)?;
        let mut batches: SmallVec<[(Address, PendingCalls); 1]> = SmallVec::new();
        for pending in std::mem::take(&mut self.unsent) {
            let server = pending
                .ask_target
                .as_ref()
                .unwrap_or_else(|| discovery.master_of(pending.call.key()));
            match batches.iter_mut().find(|(address, _)| address == server) {
                Some((_, batch)) => batch.push(pending),
                None => batches.push((server.clone(), [pending].into())),
            }
        }
        batches.into_iter().try_for_each(|(server, batch)| self.run_batch(&server, batch))
    }

    fn run_batch(&mut self, server: &Address, batch: PendingCalls<'a>) -> Result<()> {
        let deadline = self.deadline;
        let durable = batch.iter().any(|pending| pending.call.is_durable);
        let durable = durable.then(|| self.router.options().clone());
        let send = |open: &mut Connection| {
            if let Some(options) = &durable
                && let Some(reason) = open.refusal_reason(options, deadline)?
            {
                return Ok(Err(reason));
            }
            exchange(open, &batch, deadline).map(Ok)
        };
        let replies = match self.router.on(server, deadline, send) {
            // A refusal is final: another round would meet it again.
            Ok(replies) => replies?,
            Err(error) if !error.may_have_run() && self.router.discovery().can_fail_over() => {
                self.unsent.extend(batch);
                self.last_error = Some(error);
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        for (mut pending, reply) in batch.into_iter().zip(replies) {
            let Value::ServerError(error) = &reply else {
                self.replies[pending.position] = reply;
                self.answered += 1;
                continue;
            };
            if self.prepare_retry(&mut pending, server, error) {
                self.unsent.push(pending);
                self.last_error = Some(refusal(server, error).transient());
            } else if self.refused.is_none() {
                self.refused = Some(self.diagnose(server, error));
            }
        }
        Ok(())
    }

    /// The error of a script does not say which of its commands is forbidden.
    fn diagnose(&mut self, server: &Address, error: &ServerError) -> Error {
        let deadline = self.deadline;
        let is_from_script = error.details().is_some_and(|details| details.contains("script"));
        let info = is_from_script
            .then(|| self.router.on(server, deadline, |open| open.read_info(deadline)));
        let cause = info.and_then(|info| info.ok()?.time_is_forbidden(server));
        cause.unwrap_or_else(|| refusal(server, error))
    }

    /// False unless the reply says that the call did not run, and might later or elsewhere.
    fn prepare_retry(
        &mut self,
        pending: &mut PendingCall,
        server: &Address,
        error: &ServerError,
    ) -> bool {
        let details = error.details().unwrap_or_default();
        match error.code() {
            "NOSCRIPT" => pending.needs_source = true,
            "ASK" => pending.ask_target = redirection(error, server),
            "MOVED" => {
                pending.ask_target = None;
                match (self.router.discovery(), redirection(error, server)) {
                    (Discovery::Cluster(cluster), Some(to)) => {
                        cluster.follow(pending.call.key(), to)
                    }
                    (discovery, _) => discovery.invalidate(server),
                }
            }
            "CLUSTERDOWN" => {
                pending.ask_target = None;
                self.router.discovery().invalidate(server);
            }
            "TRYAGAIN" | "LOADING" => pending.ask_target = None,
            // It comes at a script's first write. Redis 6 wraps the code.
            code if code == "NOREPLICAS" || details.contains("-NOREPLICAS") => {}
            // A managed failover only moves a DNS name, so connect afresh. Redis 6 wraps the code.
            code if matches!(code, "READONLY" | "MASTERDOWN") || details.contains("-READONLY") => {
                self.router.disconnect(server);
            }
            _ => return false,
        }
        true
    }
}

fn exchange(
    connection: &mut Connection,
    batch: &[PendingCall],
    deadline: Instant,
) -> Result<SmallVec<[Value; 1]>> {
    if let [PendingCall { call, ask_target: None, needs_source: false, .. }] = batch {
        return Ok([connection.round_trip(call, deadline)?].into());
    }
    let mut last_loaded: Option<&Call> = None;
    for pending in batch {
        if pending.ask_target.is_some() {
            connection.queue(&Call::keyless("ASKING"));
        }
        if pending.needs_source && !last_loaded.is_some_and(|call| call.has_script_of(pending.call))
        {
            connection.queue(&pending.call.with_source());
            last_loaded = Some(pending.call);
        } else {
            connection.queue(pending.call);
        }
    }
    connection.flush(deadline)?;
    let mut kept = 0;
    let receive = |pending: &PendingCall| {
        if pending.ask_target.is_some() {
            connection.receive(deadline)?;
        }
        let reply = connection.receive(deadline)?;
        if pending.call.follower.is_some() {
            connection.receive(deadline)?;
        }
        if let (Value::BulkString(bytes), true) = (&reply, pending.call.is_deferrable) {
            if kept > 0 && kept + bytes.len() > REPLY_BUDGET {
                return Ok(Value::Int(bytes.len() as i64));
            }
            kept += bytes.len();
        }
        Ok(reply)
    };
    batch.iter().map(receive).collect()
}
