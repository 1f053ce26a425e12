//! A lock between processes: an exclusive queue, which the broker deletes with its connection.

use std::time::{Duration, Instant};

use amq_protocol::protocol::AMQPClass;

use super::client::{Channel, Link, Refusal, method};
use super::options::QueueType;
use super::topology::{of_type, refused};
use crate::os::clock;
use crate::{Error, Result};

/// The broker logs each refusal of a turn.
const LONGEST_NAP: Duration = Duration::from_millis(100);

pub struct Turn {
    channel: Channel,
    name: String,
}

impl Turn {
    pub fn wait_for(link: &Link, queue: &str) -> Result<Self> {
        let name = format!("{queue}-lock");
        let (deadline, mut nap) = (Instant::now() + link.timeout(), Duration::from_millis(5));
        loop {
            let (channel, arguments) = (link.channel()?, of_type(QueueType::Classic));
            let lock = name.as_str().into();
            let declaration = method!(queue::Declare {
                queue: lock,
                exclusive: true,
                arguments,
                ..Default::default()
            });
            // A slow broker still declares it, and the connection may last for as long as the process.
            let reply = channel.call(declaration, |_| Some(()));
            match reply.inspect_err(|_| channel.queue(deletion(&name, true)))? {
                Ok(()) => return Ok(Self { channel, name }),
                Err(refusal) if refusal.code != Refusal::LOCKED => {
                    return Err(refused(&channel, "declare", &name, &refusal));
                }
                Err(_) if Instant::now() < deadline => clock::nap(nap),
                Err(_) => {
                    let problem = "Another process has been using the queue";
                    let message = format!("{problem} {queue:?} on RabbitMQ for the DSN's timeout");
                    return Err(Error::backend(message).transient());
                }
            }
            nap = LONGEST_NAP.min(nap * 2);
        }
    }
}

fn deletion(name: &str, nowait: bool) -> AMQPClass {
    method!(queue::Delete { queue: name.into(), nowait, ..Default::default() })
}

impl Drop for Turn {
    fn drop(&mut self) {
        // The caller has then waited for the timeout once already.
        if self.channel.is_broker_late() {
            self.channel.send(deletion(&self.name, true));
        } else {
            let _ = self.channel.call(deletion(&self.name, false), |_| Some(()));
        }
    }
}
