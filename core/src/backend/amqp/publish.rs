//! Getting one message into its queue, confirmed.

use std::time::Duration;

use super::client::{Channel, Confirmation, Properties};
use super::envelope;
use super::topology::{Topology, refused};
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Ready {
        after: Duration,
    },
    /// By its purpose.
    Companion(&'static str),
}

pub struct Outgoing {
    target: Target,
    properties: Properties,
    /// It is on its way to this queue, and an alarm holds it up.
    unconfirmed: Option<(Channel, String)>,
}

impl Outgoing {
    pub fn new(target: Target, properties: Properties) -> Self {
        Self { target, properties, unconfirmed: None }
    }

    /// After an error it may be called again. It then publishes again, unless an alarm was the cause.
    pub fn send(&mut self, topology: &Topology, body: &[u8]) -> Result<()> {
        let mut was_missing = false;
        loop {
            let (channel, queue) = match self.unconfirmed.take() {
                Some(on_its_way) => on_its_way,
                // Whatever else it has published on the way, this message is not sent.
                None => self.publish(topology, body, was_missing).map_err(as_not_run)?,
            };
            match channel.confirmation() {
                Ok(Ok(Confirmation::Stored)) => return Ok(()),
                Ok(Ok(Confirmation::NoSuchQueue)) if !was_missing => topology.forget(),
                Ok(Ok(Confirmation::NoSuchQueue)) => {
                    let message =
                        format!("RabbitMQ has no queue {queue:?}, though it was declared");
                    return Err(Error::backend(message).transient());
                }
                Ok(Ok(Confirmation::Rejected)) => {
                    let why = "it has reached its max-length, or is out of order";
                    let message = format!("RabbitMQ's queue {queue:?} rejects the job: {why}");
                    return Err(Error::new(ErrorKind::Full, message));
                }
                Ok(Err(refusal)) => return Err(refused(&channel, "publish to", &queue, &refusal)),
                Err(error) => {
                    if topology.server.publishing.is_blocked() {
                        self.unconfirmed = Some((channel, queue));
                    }
                    return Err(error);
                }
            }
            was_missing = true;
        }
    }

    /// For a job that has been accepted. If its queue is full, a delay queue keeps it until there is room.
    pub fn send_back(&mut self, topology: &Topology, body: &[u8]) -> Result<()> {
        let is_direct = self.target == Target::Ready { after: Duration::ZERO };
        match self.send(topology, body) {
            Err(error) if error.kind() == ErrorKind::Full && is_direct => {
                self.target = Target::Ready { after: Duration::from_millis(1) };
                self.send(topology, body)
            }
            outcome => outcome,
        }
    }

    fn publish(
        &self,
        topology: &Topology,
        body: &[u8],
        was_missing: bool,
    ) -> Result<(Channel, String)> {
        let link = &topology.server.publishing;
        let mut properties = self.properties.clone();
        let (queue, channel) = match self.target {
            Target::Ready { after } => {
                topology.declare_main(link)?;
                let queue = match after.is_zero() {
                    true => topology.names.main.clone(),
                    false => topology.prepare_delay(after, &mut properties)?,
                };
                (queue, topology.stamp(&mut properties)?)
            }
            Target::Companion(purpose) => {
                let queue = topology.names.companion(purpose);
                if was_missing {
                    topology.declare_companion(link, &queue)?;
                }
                (queue, link.channel()?)
            }
        };
        let properties = envelope::encode_within(channel.room_for_properties(), &properties)
            .ok_or_else(|| {
                Error::backend("The job's headers exceed RabbitMQ's frame_max: raise it")
            })?;
        channel.publish(&queue, &properties, body);
        Ok((channel, queue))
    }
}

fn as_not_run(error: Error) -> Error {
    match error.may_have_run() {
        true => error.with_kind(ErrorKind::Backend { may_have_run: false }),
        false => error,
    }
}
