//! Reading a queue without consuming it. AMQP has no way but to take its messages and give them back,
//! which hides them from another reader. So readers take turns.

use super::client::{Channel, Link, Message, method};
use super::topology::{if_it_exists, length_of};
use super::turn::Turn;
use crate::Result;
use crate::os::deadline::poll_until;

/// All that it has read and not removed returns when it is dropped, or its process dies.
pub struct Browser<'a> {
    link: &'a Link,
    channel: Channel,
    queue: String,
    /// Of the queue, once the messages are back. `None` if it does not exist.
    length: Option<u64>,
    /// Of the messages that it has read and not removed: the last, and the one before.
    tags: [Option<u64>; 2],
    _turn: Turn,
}

impl<'a> Browser<'a> {
    pub fn open(link: &'a Link, queue: String) -> Result<Self> {
        let turn = Turn::wait_for(link, &queue)?;
        let length = length_of(link, &queue)?;
        Ok(Self { link, channel: link.channel()?, queue, length, tags: [None; 2], _turn: turn })
    }

    pub fn next(&mut self) -> Result<Option<Message>> {
        if self.length.is_none() {
            return Ok(None);
        }
        let reply = self.channel.get(&self.queue);
        let message = if_it_exists(&self.channel, "read", &self.queue, reply)?.flatten();
        Ok(message.inspect(|message| self.tags = [Some(message.tag), self.tags[0]]))
    }

    /// Deletes the message that was read last.
    pub fn remove(mut self) -> Result<()> {
        let Some(delivery_tag) = self.tags[0] else { return Ok(()) };
        self.tags = [self.tags[1], None];
        self.length = self.length.map(|length| length.saturating_sub(1));
        self.channel.queue(method!(basic::Ack { delivery_tag, multiple: false }));
        let queue = self.queue.as_str().into();
        let look = method!(queue::Declare { queue, passive: true, ..Default::default() });
        if_it_exists(&self.channel, "read", &self.queue, self.channel.call(look, Some)).map(drop)
    }
}

/// A quorum queue takes messages back in its own time, and the next reader must find them.
impl Drop for Browser<'_> {
    fn drop(&mut self) {
        let Some(delivery_tag) = self.tags[0] else { return };
        self.channel.send(method!(basic::Nack { delivery_tag, multiple: true, requeue: true }));
        if self.channel.is_broker_late() {
            return;
        }
        let _ = poll_until(self.link.timeout(), || {
            let length = length_of(self.link, &self.queue)?;
            Ok((length.is_none() || length >= self.length).then_some(()))
        });
    }
}
