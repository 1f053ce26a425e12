//! The way into the client, for one thread.

use std::cell::{RefCell, RefMut};
use std::sync::Arc;
use std::time::Instant;

use redis::{FromRedisValue, Value};

use super::call::Call;
use super::options::ClientOptions;
use super::pipeline::Pipeline;
use super::replicas::ReplicaWait;
use super::reply::{as_maybe_run, as_not_run, decode};
use super::router::Router;
use super::subscribers::Subscribers;
use crate::Result;
use crate::inventory::ServerReport;
use crate::net::Address;
use crate::os::fork::Epoch;

/// Bounds how long one pipeline keeps a server from others.
pub const CALLS_PER_BATCH: usize = 10_000;
/// Bounds the copies of large values, which PHP's memory limit does not see.
const BYTES_PER_BATCH: usize = 8 << 20;

pub struct Client {
    options: Arc<ClientOptions>,
    session: RefCell<Session>,
}

/// This process's connections. They are made on first use, and last across requests.
pub(super) struct Session {
    epoch: Epoch,
    pub router: Router,
    pub subscribers: Subscribers,
    replica_wait: ReplicaWait,
}

impl Session {
    fn new(options: &Arc<ClientOptions>) -> Self {
        Self {
            epoch: Epoch::current(),
            router: Router::new(options.clone()),
            subscribers: Subscribers::default(),
            replica_wait: ReplicaWait::default(),
        }
    }
}

impl Client {
    pub fn new(options: Arc<ClientOptions>) -> Self {
        Self { session: Session::new(&options).into(), options }
    }

    pub fn options(&self) -> &ClientOptions {
        &self.options
    }

    /// An error reply is an error. A call whose reply was lost is not repeated.
    pub fn call<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        let mut reply = [Value::Nil];
        Pipeline::run(&mut self.session().router, [call], &mut reply, self.deadline())?;
        decode(std::mem::take(&mut reply[0]))
    }

    /// One reply for each call, and for each batch one round trip to each server. Not atomic.
    pub fn batches<T: FromRedisValue>(
        &self,
        calls: impl IntoIterator<Item = Call>,
    ) -> Result<Vec<T>> {
        let (mut calls, mut replies) = (calls.into_iter().peekable(), Vec::new());
        while calls.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while batch.len() < CALLS_PER_BATCH && bytes < BYTES_PER_BATCH {
                let Some(call) = calls.next() else { break };
                bytes += call.size();
                batch.push(call);
            }
            let done = replies.len();
            replies.resize(done + batch.len(), Value::Nil);
            let router = &mut self.session().router;
            let sent = Pipeline::run(router, &batch, &mut replies[done..], self.deadline());
            sent.map_err(|error| if done == 0 { error } else { as_maybe_run(error) })?;
        }
        replies.into_iter().map(decode).collect()
    }

    /// The master that has this key.
    pub fn server_of(&self, key: &[u8]) -> Result<Address> {
        self.session().router.master_of(key, self.deadline()).cloned()
    }

    pub fn masters(&self) -> Result<Vec<Address>> {
        self.session().router.masters(self.deadline())
    }

    /// One round trip to one server, for calls whose loss does no harm. An error reply is a value like
    /// any other, and no redirection is followed.
    pub fn ask_each(
        &self,
        server: &Address,
        calls: impl IntoIterator<Item = Call>,
    ) -> Result<Vec<Value>> {
        let deadline = self.deadline();
        let replies = self.session().router.on(server, deadline, |open| {
            let calls = Vec::from_iter(calls);
            calls.iter().for_each(|call| open.queue(call));
            open.flush(deadline)?;
            calls.iter().map(|_| open.receive(deadline)).collect()
        });
        replies.map_err(as_not_run)
    }

    /// Fails unless enough replicas have what the last call wrote. `key` is that call's.
    pub fn await_replicas(&self, key: &[u8]) -> Result<()> {
        let Session { router, replica_wait, .. } = &mut *self.session();
        replica_wait.run(router, key, self.deadline())
    }

    /// How each master is set up.
    pub fn servers(&self) -> Result<Vec<ServerReport>> {
        let router = &mut self.session().router;
        let mut reports = Vec::new();
        for master in router.masters(self.deadline())? {
            let deadline = self.deadline();
            reports.push(router.on(&master, deadline, |open| {
                let info = open.read_info(deadline)?;
                Ok(ServerReport {
                    address: master.to_string(),
                    version: open.hello_field("version"),
                    eviction_policy: info.eviction_policy,
                    max_memory: info.max_memory,
                })
            })?);
        }
        Ok(reports)
    }

    pub(super) fn deadline(&self) -> Instant {
        Instant::now() + self.options.timeout
    }

    /// A forked child gets new connections.
    pub(super) fn session(&self) -> RefMut<'_, Session> {
        let mut session = self.session.borrow_mut();
        if !session.epoch.is_current() {
            *session = Session::new(&self.options);
        }
        session
    }
}
