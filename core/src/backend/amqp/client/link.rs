//! A connection that is made on first use, and again after a failure or a fork.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::channel::Channel;
use super::connection::Connection;
use super::handshake::ClientOptions;
use crate::Result;
use crate::os::deadline::turn_of;
use crate::os::fork::ProcessLocal;

pub struct Link {
    options: Arc<ClientOptions>,
    current: ProcessLocal<Option<Arc<Connection>>>,
    shared: ProcessLocal<Weak<Channel>>,
}

impl Link {
    pub fn new(options: Arc<ClientOptions>) -> Self {
        Self { options, current: ProcessLocal::new(), shared: ProcessLocal::new() }
    }

    pub fn timeout(&self) -> Duration {
        self.options.timeout
    }

    /// Fails at once while the broker is known to read nothing.
    pub fn channel(&self) -> Result<Channel> {
        let mut current = self.current.lock();
        if let Some(connection) = &*current {
            let mut state = connection.lock();
            state.catch_up();
            if let Some(reason) = &state.blocked_by {
                return Err(connection.alarm(reason));
            }
            if state.wire.is_some() {
                return Channel::on(connection, &mut state);
            }
        }
        let connection = current.insert(self.connect()?);
        Channel::on(connection, &mut connection.lock())
    }

    /// For a message that may be held for long. A process that holds very many shares one channel
    /// between the rest, since the broker allows only so many.
    pub fn channel_to_hold(&self) -> Result<Arc<Channel>> {
        let mut shared = self.shared.lock();
        if let Some(channel) = shared.upgrade().filter(|channel| channel.is_ready()) {
            return Ok(channel);
        }
        let channel = Arc::new(self.channel()?);
        if channel.is_among_many() {
            *shared = Arc::downgrade(&channel);
        }
        Ok(channel)
    }

    pub fn is_blocked(&self) -> bool {
        self.current.lock().as_ref().is_some_and(|connection| {
            let mut state = connection.lock();
            state.catch_up();
            state.blocked_by.is_some()
        })
    }

    /// To the first node that answers.
    fn connect(&self) -> Result<Arc<Connection>> {
        let deadline = Instant::now() + self.options.timeout;
        let mut addresses = &self.options.addresses[..];
        loop {
            let until = turn_of(deadline, addresses.len());
            match Connection::open(&addresses[0], &self.options, until) {
                Err(error) if error.is_transient() && addresses.len() > 1 => {
                    addresses = &addresses[1..];
                }
                outcome => return outcome,
            }
        }
    }
}
