//! A channel, lent to one user for one exchange or one delivery.
//!
//! The broker refuses a method by closing its channel, which also returns the channel's deliveries.
//! With a channel for each, a refusal or a `consumer_timeout` harms nothing else.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use amq_protocol::protocol::AMQPClass;

use super::connection::{ChannelState, Connection, State};
use super::decoder::{Incoming, Message, Refusal};
use super::method;
use super::wire::Wire;
use crate::net::TIMED_OUT;
use crate::{Error, ErrorKind, Result};

/// The outer error is an outage.
pub type Reply<T> = Result<std::result::Result<T, Refusal>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confirmation {
    Stored,
    NoSuchQueue,
    /// The queue is full, or has failed.
    Rejected,
}

/// Its publishes are confirmed, and a consumer on it has a prefetch of one.
pub struct Channel {
    connection: Arc<Connection>,
    key: usize,
}

impl Channel {
    pub(super) fn on(connection: &Arc<Connection>, state: &mut State) -> Result<Self> {
        while let Some(key) = state.idle.pop() {
            if state.channels[key].refusal.is_none() {
                state.channels[key].inbox.clear();
                return Ok(Self { connection: connection.clone(), key });
            }
            state.channels.remove(key);
        }
        let (address, most) = (&connection.address, connection.channel_max);
        if state.channels.len() >= most.into() {
            let message =
                format!("RabbitMQ at {address} allows only {most} channels: raise channel_max");
            return Err(Error::backend(message));
        }
        let key = state.channels.insert(ChannelState::default());
        let channel = Self { connection: connection.clone(), key };
        state.queue(channel.number(), method!(channel::Open {}));
        state.queue(channel.number(), method!(confirm::Select { nowait: true }));
        state.queue(channel.number(), method!(basic::Qos { prefetch_count: 1, global: false }));
        Ok(channel)
    }

    fn number(&self) -> u16 {
        self.key as u16 + 1
    }

    /// Tells its connection from every other.
    pub fn connection(&self) -> u64 {
        self.connection.serial
    }

    /// The node's address, and its version.
    pub fn version(&self) -> (String, String) {
        (self.connection.address.to_string(), self.connection.version.clone())
    }

    /// Whether its connection should spare the channels that are left.
    pub fn is_among_many(&self) -> bool {
        self.connection.lock().channels_in_use() >= 64.min(self.connection.channel_max / 2).into()
    }

    /// Whether the broker still owes a reply that some channel of its connection has given up on.
    pub fn is_broker_late(&self) -> bool {
        self.connection
            .lock()
            .channels
            .iter()
            .any(|(_, it)| it.awaits_reply && it.refusal.is_none())
    }

    pub fn refused(&self, action: &str, refusal: &Refusal) -> Error {
        let (address, text) = (&self.connection.address, &refusal.text);
        let error = Error::backend(format!("RabbitMQ at {address} refuses to {action}: {text:?}"));
        // A queue is not found while its node is down.
        if refusal.code == Refusal::NOT_FOUND { error.transient() } else { error }
    }

    /// `pick` gives `None` for a reply that makes no sense.
    pub fn call<T>(
        &self,
        method: AMQPClass,
        pick: impl FnOnce(AMQPClass) -> Option<T>,
    ) -> Reply<T> {
        self.exchange(method, |reply| match reply {
            Incoming::Method(method) => pick(method),
            _ => None,
        })
    }

    /// The message stays the channel's until it is acknowledged or rejected.
    pub fn get(&self, queue: &str) -> Reply<Option<Message>> {
        self.exchange(method!(basic::Get { queue: queue.into(), no_ack: false }), |it| match it {
            Incoming::Fetched(message) => Some(Some(message)),
            Incoming::Method(method!(basic::GetEmpty {})) => Some(None),
            _ => None,
        })
    }

    fn exchange<T>(&self, method: AMQPClass, pick: impl FnOnce(Incoming) -> Option<T>) -> Reply<T> {
        let mut state = self.connection.lock();
        self.queue_on(&mut state, method);
        match self.reply(&mut state)?.map(pick) {
            Ok(None) => Err(self.out_of_turn(&mut state)),
            Ok(Some(picked)) => Ok(Ok(picked)),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    /// For a method that has no reply. It goes with whatever is sent next.
    pub fn queue(&self, method: AMQPClass) {
        self.queue_on(&mut self.connection.lock(), method);
    }

    /// For a method that has no reply. False when the channel is known to have ended.
    pub fn send(&self, method: AMQPClass) -> bool {
        let mut state = self.connection.lock();
        state.catch_up();
        self.queue_on(&mut state, method) && state.flush(self.deadline())
    }

    fn queue_on(&self, state: &mut State, method: AMQPClass) -> bool {
        let is_open = self.end_in(state).is_none();
        if is_open {
            state.queue(self.number(), method);
        }
        is_open
    }

    /// The most bytes that the properties of a publish may take.
    pub fn room_for_properties(&self) -> usize {
        self.connection.lock().wire.as_ref().map_or(usize::MAX, |wire| wire.room_for_properties())
    }

    /// [`Self::confirmation`] sends it.
    pub fn publish(&self, queue: &str, properties: &[u8], body: &[u8]) {
        let (exchange, routing_key) = ("".into(), queue.into());
        let publish =
            method!(basic::Publish { exchange, routing_key, mandatory: true, immediate: false });
        let mut state = self.connection.lock();
        if self.queue_on(&mut state, publish)
            && let Some(wire) = &mut state.wire
        {
            wire.queue_content(self.number(), properties, body);
        }
    }

    /// After an alarm it may be called again, and does not wait while that lasts.
    pub fn confirmation(&self) -> Reply<Confirmation> {
        let mut state = self.connection.lock();
        if state.blocked_by.is_some() {
            state.catch_up();
        }
        let may_have_run =
            |error: Error| error.with_kind(ErrorKind::Backend { may_have_run: true });
        let mut reply = self.reply(&mut state).map_err(may_have_run)?;
        let is_returned = matches!(reply, Ok(Incoming::Returned));
        if is_returned {
            reply = self.reply(&mut state)?;
        }
        Ok(Ok(match reply {
            Err(refusal) => return Ok(Err(refusal)),
            Ok(_) if is_returned => Confirmation::NoSuchQueue,
            Ok(Incoming::Method(method!(basic::Ack { .. }))) => Confirmation::Stored,
            Ok(Incoming::Method(method!(basic::Nack { .. }))) => Confirmation::Rejected,
            Ok(_) => return Err(may_have_run(self.out_of_turn(&mut state))),
        }))
    }

    /// What its consumer has been given, as of the last [`Self::ended`] on its connection.
    pub fn delivery(&self) -> Option<Message> {
        let mut state = self.connection.lock();
        let inbox = &mut state.channels.get_mut(self.key)?.inbox;
        match inbox.remove(inbox.iter().position(|it| matches!(it, Incoming::Delivered(_)))?)? {
            Incoming::Delivered(message) => Some(message),
            _ => None,
        }
    }

    /// Whether its consumer has ended with its queue.
    pub fn is_cancelled(&self) -> bool {
        let state = self.connection.lock();
        state.channels.get(self.key).is_some_and(|channel| channel.inbox.iter().any(is_cancel))
    }

    /// Sleeps until one of the channels may have news. DSNs that differ in an option share no connection.
    pub fn sleep(channels: &[&Self], at_most: Duration) {
        let connections =
            BTreeMap::from_iter(channels.iter().map(|it| (it.connection(), &it.connection)));
        let states = BTreeMap::from_iter(
            connections.into_iter().map(|(serial, it)| (serial, it.lock_last())),
        );
        let is_quiet = |channel: &&Self| {
            let state = &states[&channel.connection()];
            channel.end_in(state).is_none()
                && state.channels.get(channel.key).is_some_and(|it| it.inbox.is_empty())
        };
        if channels.iter().all(is_quiet) {
            Wire::sleep(states.values().filter_map(|state| state.wire.as_ref()), at_most);
        }
    }

    /// False once it has ended, or a reply has failed to come.
    pub(super) fn is_ready(&self) -> bool {
        self.ended().is_none() && !self.connection.lock().channels[self.key].awaits_reply
    }

    /// Why the channel has ended, going by all that has arrived.
    pub fn ended(&self) -> Option<String> {
        let mut state = self.connection.lock();
        state.catch_up();
        self.end_in(&state)
    }

    fn end_in(&self, state: &State) -> Option<String> {
        match state.channels.get(self.key).and_then(|channel| channel.refusal.as_ref()) {
            Some(refusal) => Some(format!("it closed the channel: {:?}", refusal.text)),
            None => state.wire.is_none().then(|| state.why_ended.clone()),
        }
    }

    fn reply(&self, state: &mut State) -> Reply<Incoming> {
        let deadline = if state.blocked_by.is_some() { Instant::now() } else { self.deadline() };
        let is_reply = |it: &Incoming| !matches!(it, Incoming::Delivered(_)) && !is_cancel(it);
        let mut has_time = state.flush(deadline);
        while let Some(channel) = state.channels.get_mut(self.key) {
            let reply = channel.inbox.iter().position(is_reply);
            let reply = reply.and_then(|position| channel.inbox.remove(position));
            let outcome = reply.map(Ok).or_else(|| channel.refusal.clone().map(Err));
            channel.awaits_reply = outcome.is_none();
            match outcome {
                Some(outcome) => return Ok(outcome),
                None if has_time => has_time = state.receive(deadline) && Instant::now() < deadline,
                None => break,
            }
        }
        if let Some(reason) = &state.blocked_by {
            return Err(self.connection.alarm(reason));
        }
        // One slow reply must not cost the jobs that other channels hold. Heartbeats judge for those.
        if state.wire.is_some() && state.channels_in_use() > 1 {
            return Err(self.connection.no_reply(TIMED_OUT));
        }
        state.end(TIMED_OUT);
        Err(self.connection.no_reply(&state.why_ended))
    }

    fn out_of_turn(&self, state: &mut State) -> Error {
        state.end("it sent a frame out of turn");
        self.connection.no_reply(&state.why_ended)
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.connection.timeout
    }
}

fn is_cancel(incoming: &Incoming) -> bool {
    matches!(incoming, Incoming::Method(method!(basic::Cancel { .. })))
}

impl Drop for Channel {
    fn drop(&mut self) {
        let state = &mut *self.connection.lock();
        let Some(channel) = state.channels.get_mut(self.key) else { return };
        if channel.awaits_reply && channel.refusal.is_none() {
            // A late reply would answer the next user.
            channel.is_closing = true;
            let (reply_code, reply_text, class_id, method_id) = (200, "".into(), 0, 0);
            let close = method!(channel::Close { reply_code, reply_text, class_id, method_id });
            state.queue(self.number(), close);
            state.flush(Instant::now());
        } else {
            state.idle.push(self.key);
        }
    }
}
