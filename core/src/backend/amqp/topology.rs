//! Declaring a queue and its companions, or making do with what someone else has declared.

use std::sync::Arc;

use amq_protocol::protocol::AMQPClass;
use amq_protocol::types::{AMQPValue, FieldTable};

use super::client::{Channel, Link, Refusal, Reply, method, table, text};
use super::names::{DELAY_INDEX, FAILED, Names, STARTS, UP};
use super::options::QueueType;
use super::server::{Known, Server};
use crate::name::Name;
use crate::{Error, Result};

/// From 4.0, a quorum queue drops what it has delivered 20 times, and each look is a delivery.
const NO_DELIVERY_LIMIT: i32 = 1_000_000_000;

/// One queue on one server.
pub struct Topology {
    pub server: Arc<Server>,
    pub names: Names,
}

impl Topology {
    pub fn new(server: Arc<Server>, name: &Name) -> Self {
        Self { server, names: Names::new(name) }
    }

    pub fn known<T>(&self, action: impl FnOnce(&mut Known) -> T) -> T {
        self.server.known(&self.names.main, action)
    }

    pub fn forget(&self) {
        self.known(std::mem::take);
    }

    /// Makes sure that the queue exists, and gives its priorities.
    pub fn declare_main(&self, link: &Link) -> Result<u8> {
        if let Some(priorities) = self.known(|known| known.priorities) {
            return Ok(priorities);
        }
        let settings = self.server.settings;
        let classic = (settings.priorities > 0).then_some(QueueType::Classic);
        let mut arguments = settings.queue_type.or(classic).map(of_type).unwrap_or_default();
        if settings.priorities > 0 {
            arguments.insert("x-max-priority".into(), i32::from(settings.priorities * 2).into());
        }
        let objection = declare_or_find(link, &self.names.main, arguments)?;
        // The broker names the first thing that differs, and has no other way to show a queue's.
        let differs_in = |what| objection.as_ref().is_some_and(|it| it.text.contains(what));
        let is_classic = match &objection {
            None => settings.queue_type.or(classic) == Some(QueueType::Classic),
            Some(refusal)
                if differs_in("arg 'x-max-priority'")
                    && max_priority_in(&refusal.text).is_some() =>
            {
                true
            }
            Some(_) => settings.queue_type == Some(QueueType::Classic) && !differs_in("'quorum'"),
        };
        let may_auto_delete = differs_in("arg 'durable'") || differs_in("arg 'auto_delete'");
        self.known(|known| known.suits_consumers = is_classic && !may_auto_delete);
        let priorities = match &objection {
            None => {
                self.offer_companions(link)?;
                let is_own_classic = settings.queue_type != Some(QueueType::Quorum)
                    && self.offer(link, [STARTS, UP])?;
                self.known(|known| known.is_own_classic = is_own_classic);
                settings.priorities
            }
            Some(refusal) if differs_in("arg 'x-max-priority'") => {
                max_priority_in(&refusal.text).map_or(0, |most| (most / 2).min(100))
            }
            Some(_) if settings.are_priorities_given => settings.priorities,
            Some(_) => 0,
        };
        Ok(self.known(|known| *known.priorities.insert(priorities)))
    }

    /// Early, because the broker logs an error for each look at a queue that it lacks. A user who may
    /// not declare them hears of it when one is needed.
    pub fn offer_companions(&self, link: &Link) -> Result<()> {
        if !self.known(|known| known.has_companions) {
            self.offer(link, [FAILED, DELAY_INDEX])?;
            self.known(|known| known.has_companions = true);
        }
        Ok(())
    }

    /// False if the broker refuses one.
    fn offer(&self, link: &Link, purposes: [&str; 2]) -> Result<bool> {
        let mut has_all = true;
        for name in purposes.map(|purpose| self.names.companion(purpose)) {
            let declaration = declaration(&name, self.companion_arguments());
            has_all &= link.channel()?.call(declaration, length_in)?.is_ok();
        }
        Ok(has_all)
    }

    pub fn declare_companion(&self, link: &Link, name: &str) -> Result<()> {
        declare_or_find(link, name, self.companion_arguments()).map(drop)
    }

    fn companion_arguments(&self) -> FieldTable {
        of_type(self.server.settings.queue_type.unwrap_or(QueueType::Classic))
    }

    /// Runs `step` on the queue, which it declares first, and once more if it has been deleted since.
    pub fn consume<T>(
        &self,
        channel: impl Fn() -> Result<Arc<Channel>>,
        step: impl Fn(&Channel) -> Reply<T>,
    ) -> Result<(Arc<Channel>, T)> {
        let mut is_last = false;
        loop {
            self.declare_main(&self.server.consuming)?;
            self.offer_companions(&self.server.consuming)?;
            let channel = channel()?;
            match step(&channel)? {
                Ok(outcome) => return Ok((channel, outcome)),
                Err(refusal) if refusal.code == Refusal::NOT_FOUND && !is_last => self.forget(),
                Err(refusal) => {
                    return Err(refused(&channel, "deliver from", &self.names.main, &refusal));
                }
            }
            is_last = true;
        }
    }
}

/// From "… but current is '20'" or "… but current is the value '20' of type 'long'".
fn max_priority_in(objection: &str) -> Option<u8> {
    objection.rsplit_once("current is")?.1.split('\'').nth(1)?.parse().ok()
}

pub fn of_type(queue_type: QueueType) -> FieldTable {
    match queue_type {
        QueueType::Classic => table([("x-queue-type", text("classic"))]),
        QueueType::Quorum => table([
            ("x-queue-type", text("quorum")),
            ("x-delivery-limit", AMQPValue::LongInt(NO_DELIVERY_LIMIT)),
        ]),
    }
}

/// Gives the broker's objection if the queue exists, but is not as it would have been declared.
pub fn declare_or_find(link: &Link, name: &str, arguments: FieldTable) -> Result<Option<Refusal>> {
    let channel = link.channel()?;
    match channel.call(declaration(name, arguments), length_in)? {
        Ok(_) => Ok(None),
        Err(refusal) if length_of(link, name)?.is_some() => Ok(Some(refusal)),
        Err(refusal) => Err(refused(&channel, "declare", name, &refusal)),
    }
}

/// The messages that no consumer has. `None` if there is no such queue.
pub fn length_of(link: &Link, name: &str) -> Result<Option<u64>> {
    let look = method!(queue::Declare { queue: name.into(), passive: true, ..Default::default() });
    let channel = link.channel()?;
    if_it_exists(&channel, "look at", name, channel.call(look, length_in))
}

pub fn if_it_exists<T>(
    channel: &Channel,
    verb: &str,
    name: &str,
    reply: Reply<T>,
) -> Result<Option<T>> {
    match reply? {
        Ok(outcome) => Ok(Some(outcome)),
        // A queue whose node is down has the same code.
        Err(Refusal { code: Refusal::NOT_FOUND, text }) if text.contains("- no queue") => Ok(None),
        Err(refusal) => Err(refused(channel, verb, name, &refusal)),
    }
}

/// For a method whose reply says nothing.
pub fn command(link: &Link, verb: &str, name: &str, method: AMQPClass) -> Result<()> {
    let channel = link.channel()?;
    channel.call(method, |_| Some(()))?.map_err(|refusal| refused(&channel, verb, name, &refusal))
}

pub fn refused(channel: &Channel, verb: &str, name: &str, refusal: &Refusal) -> Error {
    channel.refused(&format!("{verb} {name:?}"), refusal)
}

fn declaration(name: &str, arguments: FieldTable) -> AMQPClass {
    method!(queue::Declare { queue: name.into(), durable: true, arguments, ..Default::default() })
}

fn length_in(reply: AMQPClass) -> Option<u64> {
    let method!(queue::DeclareOk { message_count, .. }) = reply else { return None };
    Some(message_count.into())
}
