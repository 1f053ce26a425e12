//! A sleeping worker: a consumer on each of its queues, which lasts for one wait and one message.
//!
//! One that lasted longer would be sent the next job when this one is acknowledged, and that job would
//! wait here while the process does something else.
//!
//! Other queues than classic ones that stay are polled. The end of a consumer deletes an auto-delete
//! queue, and a quorum queue marks a message that crosses it as redelivered, which costs an attempt.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use amq_protocol::protocol::AMQPClass;

use super::client::{Channel, method};
use super::queue::AmqpQueue;
use super::topology::length_of;
use crate::Result;
use crate::os::fork::Epoch;
use crate::os::random;
use crate::queue::{QueueWatch, RawQueue, TakeResult};

const POLL_PERIOD: Duration = Duration::from_millis(25);

pub struct Watch {
    consumers: Vec<Consumer>,
    epoch: Epoch,
}

struct Consumer {
    queue: Rc<AmqpQueue>,
    channel: Arc<Channel>,
    tag: String,
}

impl Watch {
    pub fn new() -> Self {
        Self { consumers: Vec::new(), epoch: Epoch::current() }
    }
}

impl QueueWatch for Watch {
    fn sleep(&mut self, at_most: Duration) -> Result<()> {
        Channel::sleep(&Vec::from_iter(self.consumers.iter().map(|it| &*it.channel)), at_most);
        Ok(())
    }

    fn take(&mut self, queue: Rc<dyn RawQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
        let queue = AmqpQueue::behind(queue);
        let nothing = |retry_in| Ok(TakeResult::Nothing { retry_in });
        let Some(at) = self.consumers.iter().position(|it| Rc::ptr_eq(&it.queue, &queue)) else {
            queue.topology.declare_main(&queue.topology.server.consuming)?;
            if !queue.topology.known(|known| known.suits_consumers) {
                return poll(queue, ttl);
            }
            self.consumers.push(Consumer::start(queue)?);
            return nothing(None);
        };
        let channel = &self.consumers[at].channel;
        if channel.ended().is_some() || channel.is_cancelled() {
            self.consumers.remove(at).stop();
            // Whoever has deleted the queue gets a moment to declare it anew.
            return nothing(None);
        }
        let Some(message) = channel.delivery() else { return nothing(None) };
        let consumer = self.consumers.remove(at);
        // Its prefetch is used up until the acknowledgement, so this can wait for that.
        consumer.channel.queue(consumer.cancellation(true));
        match queue.deliver(queue.hold(consumer.channel, message), ttl)? {
            Some(delivery) => Ok(TakeResult::Job(delivery)),
            None => nothing(Some(Duration::ZERO)),
        }
    }
}

/// It asks for the length first, because a quorum queue writes each `basic.get` to its log.
fn poll(queue: Rc<AmqpQueue>, ttl: Option<Duration>) -> Result<TakeResult> {
    let topology = &queue.topology;
    let is_empty = length_of(&topology.server.consuming, &topology.names.main)? == Some(0);
    Ok(match (!is_empty).then(|| queue.take(ttl)).transpose()? {
        None | Some(TakeResult::Nothing { retry_in: None }) => {
            TakeResult::Nothing { retry_in: Some(POLL_PERIOD) }
        }
        Some(outcome) => outcome,
    })
}

impl Drop for Watch {
    fn drop(&mut self) {
        if self.epoch.is_current() {
            self.consumers.drain(..).for_each(Consumer::stop);
        }
    }
}

impl Consumer {
    fn start(queue: Rc<AmqpQueue>) -> Result<Self> {
        let (topology, tag) = (&queue.topology, format!("rsipc-{:016x}", random::token()[0]));
        let consume = |channel: &Channel| {
            let (queue, consumer_tag) = (topology.names.main.as_str().into(), tag.as_str().into());
            channel
                .call(method!(basic::Consume { queue, consumer_tag, ..Default::default() }), Some)
        };
        let (channel, _) =
            topology.consume(|| topology.server.consuming.channel().map(Arc::new), consume)?;
        Ok(Self { queue, channel, tag })
    }

    fn cancellation(&self, nowait: bool) -> AMQPClass {
        method!(basic::Cancel { consumer_tag: self.tag.as_str().into(), nowait })
    }

    /// Gives back a message that crossed the cancellation. After a failure the broker does so.
    fn stop(self) {
        if let Ok(Ok(_)) = self.channel.call(self.cancellation(false), Some)
            && let Some(message) = self.channel.delivery()
        {
            let _ = self.queue.turn_down(self.queue.hold(self.channel, message));
        }
    }
}
