//! One thread's connections to the masters of one DSN, and which of them has a key.

use std::sync::Arc;
use std::time::Instant;

use super::connection::Connection;
use super::discovery::Discovery;
use super::options::ClientOptions;
use crate::Result;
use crate::net::Address;

pub struct Router {
    options: Arc<ClientOptions>,
    discovery: Discovery,
    /// The most recently used comes last.
    connections: Vec<Connection>,
}

impl Router {
    pub fn new(options: Arc<ClientOptions>) -> Self {
        Self { discovery: Discovery::new(&options.topology), options, connections: Vec::new() }
    }

    pub(super) fn options(&self) -> &Arc<ClientOptions> {
        &self.options
    }

    pub(super) fn discovery(&mut self) -> &mut Discovery {
        &mut self.discovery
    }

    /// Brings the discovery up to date, which as a rule takes no round trip.
    pub(super) fn update(&mut self, deadline: Instant) -> Result<&Discovery> {
        self.discovery.update(&self.options, deadline)?;
        Ok(&self.discovery)
    }

    pub fn master_of(&mut self, key: &[u8], deadline: Instant) -> Result<&Address> {
        Ok(self.update(deadline)?.master_of(key))
    }

    /// As the servers see it now.
    pub fn masters(&mut self, deadline: Instant) -> Result<Vec<Address>> {
        if let (Discovery::Cluster(cluster), Some(last)) =
            (&mut self.discovery, self.connections.last())
        {
            cluster.invalidate(&last.address);
        }
        Ok(self.update(deadline)?.masters())
    }

    /// Lends the connection to one server, and keeps it if `work` succeeds.
    pub(super) fn on<T>(
        &mut self,
        server: &Address,
        deadline: Instant,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.connect(server, deadline).and_then(work);
        outcome.inspect_err(|_| self.disconnect(server))
    }

    /// The connection of the last call, which must have succeeded.
    pub(super) fn last_used(&self) -> &Connection {
        self.connections.last().expect("a call has just succeeded")
    }

    /// Lends that connection, and never makes a new one in its place.
    pub(super) fn on_last_used<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> Result<T>,
    ) -> Result<T> {
        let mut connection = self.connections.pop().expect("a call has just succeeded");
        let outcome = work(&mut connection)?;
        self.connections.push(connection);
        Ok(outcome)
    }

    /// Replaces a connection that was closed while idle, before anything is lost on it.
    fn connect(&mut self, server: &Address, deadline: Instant) -> Result<&mut Connection> {
        if let Some(position) = self.connections.iter().position(|open| open.address == *server) {
            self.connections[position..].rotate_left(1);
            self.connections.pop_if(|open| !open.is_idle());
        }
        if self.connections.last().is_none_or(|open| open.address != *server) {
            self.connections.push(Connection::to_master(server, &self.options, deadline)?);
        }
        Ok(self.connections.last_mut().expect("it was found or added"))
    }

    pub(super) fn disconnect(&mut self, server: &Address) {
        self.connections.retain(|open| open.address != *server);
        self.discovery.invalidate(server);
    }
}
