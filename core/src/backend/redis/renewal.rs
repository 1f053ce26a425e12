//! Sends the background thread's calls, on connections of its own, in one pipeline to each server.
//!
//! A call replies 0 when the server does not have what it names.

use std::any::Any;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use redis::Value;

use super::client::{Call, ClientOptions, Pipeline, Router};
use crate::dsn::Dsn;
use crate::os::deadline::turn_of;
use crate::os::fork::ProcessLocal;
use crate::runtime::renewal::{Batch, LeaseClient, LeaseServer, RenewalReply};

/// Bounds how long one batch keeps the server from others.
const BATCH: usize = 500;

pub struct RedisLeaseServer {
    pub options: Arc<ClientOptions>,
    pub lease: Duration,
}

static SERVERS: ProcessLocal<Vec<(Dsn, Weak<RedisLeaseServer>)>> = ProcessLocal::new();

impl RedisLeaseServer {
    /// The one that other threads have for `dsn`, if any, so that all share its connections and batches.
    pub fn shared_for(self, dsn: Dsn) -> Arc<Self> {
        let mut servers = SERVERS.lock();
        servers.retain(|(_, server)| server.strong_count() > 0);
        let known = servers.iter().find(|(its, _)| *its == dsn);
        known.and_then(|(_, server)| server.upgrade()).unwrap_or_else(|| {
            let server = Arc::new(self);
            servers.push((dsn, Arc::downgrade(&server)));
            server
        })
    }
}

struct RedisLeaseClient {
    router: Router,
    timeout: Duration,
}

impl LeaseServer for RedisLeaseServer {
    fn lease_time(&self) -> Duration {
        self.lease
    }

    fn client(&self) -> Box<dyn LeaseClient> {
        Box::new(RedisLeaseClient {
            router: Router::new(self.options.clone()),
            timeout: self.options.timeout,
        })
    }
}

impl LeaseClient for RedisLeaseClient {
    fn send(&mut self, requests: &[&dyn Any], end: Instant, report: &mut dyn FnMut(Batch)) {
        let Self { router, timeout } = self;
        let calls: Option<Vec<&Call>> = requests.iter().map(|it| it.downcast_ref()).collect();
        let calls = calls.expect("Redis schedules only calls");
        let deadline = end.min(Instant::now() + *timeout);
        let mapped = router.master_of(b"", deadline).map(drop);
        let route = |position: usize| {
            let key = calls[position].key();
            let server = mapped.is_ok().then(|| router.master_of(key, deadline).ok().cloned());
            (server.flatten(), position)
        };
        let mut routed: Vec<_> = (0..requests.len()).map(route).collect();
        routed.sort();

        let servers: Vec<_> = routed.chunk_by(|(one, _), (other, _)| one == other).collect();
        for (left, of_server) in (1..=servers.len()).rev().zip(servers) {
            let deadline = turn_of(end, left).min(Instant::now() + *timeout);
            for batch in of_server.chunks(BATCH) {
                let (sent, positions) =
                    (Instant::now(), batch.iter().map(|&(_, position)| position));
                let mut values = vec![Value::Nil; batch.len()];
                let calls = positions.clone().map(|position| calls[position]);
                let outcome = mapped
                    .clone()
                    .and_then(|()| Pipeline::run(router, calls, &mut values, deadline));
                let replies = positions.zip(values.iter().map(interpret)).collect();
                report(Batch { sent, replies, error: outcome.err() });
            }
        }
    }
}

fn interpret(value: &Value) -> RenewalReply {
    match value {
        Value::Nil => RenewalReply::Failed,
        Value::Int(0) => RenewalReply::NotFound,
        _ => RenewalReply::Applied,
    }
}
