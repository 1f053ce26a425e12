//! An open connection, which sorts what arrives by channel. The thread that runs PHP shares it with
//! the background thread, which keeps its heartbeats going.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, MutexGuard, Weak};
use std::time::{Duration, Instant};

use slab::Slab;

use super::decoder::{Incoming, Refusal};
use super::handshake::{ClientOptions, log_in};
use super::method;
use super::wire::Wire;
use crate::net::{Address, describe};
use crate::os::fork::ProcessLocal;
use crate::os::{clock, random};
use crate::runtime::renewal::{self, Batch, LeaseClient, LeaseServer, RenewalReply};
use crate::{Error, Result};

/// No exchange leaves more than a few unread. A peer that does is not RabbitMQ.
const LONGEST_INBOX: usize = 16;
/// For the broker to confirm the end of the connection.
const LONGEST_FAREWELL: Duration = Duration::from_secs(1);

pub struct Connection {
    pub address: Address,
    pub serial: u64,
    pub version: String,
    pub timeout: Duration,
    pub channel_max: u16,
    /// In a forked child it is the default, which is closed.
    state: ProcessLocal<State>,
    /// Threads that wait for `state`.
    waiting: AtomicUsize,
}

#[derive(Default)]
pub struct State {
    /// `None` once the connection has ended.
    pub wire: Option<Wire>,
    pub why_ended: String,
    /// The alarm for which the broker has stopped reading.
    pub blocked_by: Option<String>,
    /// A channel's number is its key plus one.
    pub channels: Slab<ChannelState>,
    /// The keys of open channels that nobody uses.
    pub idle: Vec<usize>,
}

#[derive(Default)]
pub struct ChannelState {
    pub inbox: VecDeque<Incoming>,
    /// Why the broker has closed it.
    pub refusal: Option<Refusal>,
    pub awaits_reply: bool,
    /// Until then, what comes is meant for the last channel of its number.
    pub is_confirmed_open: bool,
    /// It has no user, and is forgotten once the broker agrees.
    pub is_closing: bool,
}

impl Connection {
    pub fn open(
        address: &Address,
        options: &ClientOptions,
        deadline: Instant,
    ) -> Result<Arc<Self>> {
        let session = log_in(address, options, deadline)?;
        let heartbeat = session.wire.heartbeat;
        let connection = Arc::new(Self {
            address: address.clone(),
            serial: random::token()[0],
            version: session.version,
            timeout: options.timeout,
            channel_max: session.channel_max,
            state: ProcessLocal::new(),
            waiting: AtomicUsize::new(0),
        });
        connection.lock().wire = Some(session.wire);
        if let Some(interval) = heartbeat {
            renewal::repeat(Arc::new(Heartbeats(interval)), Arc::downgrade(&connection))?;
        }
        Ok(connection)
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.waiting.fetch_add(1, Relaxed);
        let state = self.state.lock();
        self.waiting.fetch_sub(1, Relaxed);
        state
    }

    /// For a caller that sleeps with the lock again and again, and would starve the others.
    pub fn lock_last(&self) -> MutexGuard<'_, State> {
        if self.waiting.load(Relaxed) > 0 {
            clock::nap(Duration::from_millis(1));
        }
        self.lock()
    }

    /// An outage, after which nothing has changed unless the caller says so.
    pub fn no_reply(&self, why: &str) -> Error {
        Error::backend(format!("No reply from RabbitMQ at {}: {why}", self.address)).transient()
    }

    pub fn alarm(&self, reason: &str) -> Error {
        let address = &self.address;
        let message =
            format!("RabbitMQ at {address} takes no messages during an alarm: {reason:?}");
        Error::backend(message).transient()
    }
}

impl State {
    pub fn channels_in_use(&self) -> usize {
        self.channels.iter().filter(|(_, channel)| !channel.is_closing).count() - self.idle.len()
    }

    pub fn end(&mut self, why: impl Into<String>) {
        if self.wire.take().is_some() {
            (self.why_ended, self.blocked_by) = (why.into(), None);
        }
    }

    pub fn queue(&mut self, channel: u16, method: amq_protocol::protocol::AMQPClass) {
        if let Some(wire) = &mut self.wire {
            wire.queue(channel, method);
        }
    }

    /// False unless all is sent.
    pub fn flush(&mut self, deadline: Instant) -> bool {
        let Some(wire) = &mut self.wire else { return false };
        let Err(cause) = wire.flush(deadline) else { return true };
        // What the broker said last tells more.
        self.catch_up();
        if cause.kind() != std::io::ErrorKind::TimedOut {
            self.end(describe(&cause));
        }
        false
    }

    /// Takes in what has arrived, without waiting.
    pub fn catch_up(&mut self) {
        let now = Instant::now();
        let most = LONGEST_INBOX * (self.channels.len() + 1);
        (0..most).all(|_| self.receive(now));
    }

    /// False when nothing came by the deadline, or the connection has ended.
    pub fn receive(&mut self, deadline: Instant) -> bool {
        match self.wire.as_mut().map(|wire| wire.receive(deadline)) {
            Some(Ok(Some((0, incoming)))) => self.on_connection(incoming),
            Some(Ok(Some((channel, incoming)))) => self.on_channel(channel, incoming),
            Some(Err(cause)) => self.end(describe(&cause)),
            Some(Ok(None)) | None => return false,
        }
        self.wire.is_some()
    }

    fn on_connection(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Method(method!(connection::Blocked { reason })) => {
                self.blocked_by = Some(reason.into());
            }
            Incoming::Method(method!(connection::Unblocked {})) => self.blocked_by = None,
            Incoming::Method(method!(connection::CloseOk {})) => self.end("it is closed"),
            Incoming::Close(Refusal { text, .. }) => {
                if let Some(wire) = &mut self.wire {
                    wire.queue(0, method!(connection::CloseOk {}));
                    let _ = wire.flush(Instant::now());
                }
                self.end(format!("it closed the connection: {text:?}"));
            }
            _ => self.end("it sent a frame out of turn"),
        }
    }

    fn on_channel(&mut self, number: u16, incoming: Incoming) {
        let key = usize::from(number) - 1;
        // Past a `consumer_timeout`, the broker closes a channel again and again until it is answered.
        let is_open = |it: &ChannelState| it.is_confirmed_open && it.refusal.is_none();
        if matches!(incoming, Incoming::Close(_)) && !self.channels.get(key).is_some_and(is_open) {
            return;
        }
        let Some(channel) = self.channels.get_mut(key).filter(|it| it.inbox.len() < LONGEST_INBOX)
        else {
            return self.end("it sent a frame out of turn");
        };
        match incoming {
            Incoming::Close(refusal) => {
                channel.refusal = Some(refusal);
                self.queue(number, method!(channel::CloseOk {}));
            }
            Incoming::Method(method!(channel::CloseOk {})) if channel.is_closing => {
                self.channels.remove(key);
            }
            Incoming::Method(method!(channel::OpenOk {})) => channel.is_confirmed_open = true,
            Incoming::Method(method!(basic::QosOk {})) => {}
            _ if channel.is_closing => {}
            incoming => channel.inbox.push_back(incoming),
        }
    }
}

/// Once the broker has agreed, it has acted on every acknowledgement.
impl Drop for State {
    fn drop(&mut self) {
        if self.blocked_by.is_none() {
            let (reply_code, reply_text, class_id, method_id) = (200, "".into(), 0, 0);
            let close = method!(connection::Close { reply_code, reply_text, class_id, method_id });
            self.queue(0, close);
            let deadline = Instant::now() + LONGEST_FAREWELL;
            while self.flush(deadline) && self.receive(deadline) && Instant::now() < deadline {}
        }
    }
}

/// A connection is a lease of one heartbeat interval.
#[derive(Clone, Copy)]
struct Heartbeats(Duration);

impl LeaseServer for Heartbeats {
    fn lease_time(&self) -> Duration {
        self.0
    }

    fn client(&self) -> Box<dyn LeaseClient> {
        Box::new(*self)
    }
}

impl LeaseClient for Heartbeats {
    fn send(&mut self, requests: &[&dyn Any], _: Instant, report: &mut dyn FnMut(Batch)) {
        let beat = |request: &dyn Any| {
            let connection = request.downcast_ref::<Weak<Connection>>()?.upgrade()?;
            // Whoever has the lock sends the heartbeats meanwhile.
            let Some(mut state) = connection.state.try_lock() else { return Some(()) };
            state.catch_up();
            state.wire.as_ref().map(drop)
        };
        let reply = |it| beat(it).map_or(RenewalReply::NotFound, |()| RenewalReply::Applied);
        let replies = requests.iter().copied().map(reply).enumerate().collect();
        report(Batch { sent: Instant::now(), replies, error: None });
    }
}
