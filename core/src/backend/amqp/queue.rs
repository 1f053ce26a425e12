//! Pushing and taking jobs.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::client::{Channel, Field, Message, Properties};
use super::held::Held;
use super::keeper::Keeper;
use super::lease::AmqpLease;
use super::names::FAILED;
use super::publish::{Outgoing, Target};
use super::topology::Topology;
use super::watch::Watch;
use super::{delays, envelope};
use crate::broker::{BrokerQueue, PayloadFormat};
use crate::queue::{
    Answer, Backoff, DeadLetters, Delivery, FailedJob, JobCounts, JobId, JobTerms, NewJob,
    Priority, QueueAdmin, QueueExtensions, QueueWatch, RawQueue, TakeResult, WORKER_DIED,
};
use crate::{Error, ErrorKind, Result};

/// Bounds one `take`.
const MOST_LOSSES: usize = 100;

pub struct AmqpQueue {
    pub topology: Arc<Topology>,
    pub keeper: Arc<Keeper>,
    pub payload: PayloadFormat,
    /// These two are for other programs' messages.
    pub max_attempts: Option<u32>,
    pub backoff: Backoff,
}

impl AmqpQueue {
    pub fn behind(queue: Rc<dyn RawQueue>) -> Rc<Self> {
        (queue as Rc<dyn Any>).downcast().expect("it has the namespace of one")
    }

    pub fn hold(&self, channel: Arc<Channel>, message: Message) -> Held {
        Held::new(self.topology.clone(), channel, message, self.max_attempts)
    }

    /// `None` for a message that has been delivered before.
    ///
    /// A classic queue tells only that, and not how often. So such a message is never run. It is
    /// replaced by a copy that counts the loss, which also keeps it from a quorum queue's limit.
    ///
    /// But no copy gets through during an alarm, which may end only when jobs are done.
    pub fn deliver(&self, mut held: Held, ttl: Option<Duration>) -> Result<Option<Delivery>> {
        if held.message.is_redelivered {
            let answer = self.answer_for_unrun(&mut held)?;
            if !(self.topology.server.publishing.is_blocked() && held.carry_on_after(answer)) {
                return self.keeper.settle(held, answer).map(|()| None);
            }
        }
        let properties = &held.message.properties;
        let priority = self.priority_of(properties).unwrap_or_default();
        let terms = JobTerms { priority, max_attempts: held.attempts.most };
        Ok(Some(Delivery {
            id: held.id.clone(),
            payload: held.message.body.clone(),
            attempts: held.attempts.made,
            backoff: envelope::backoff(properties).unwrap_or_else(|| self.backoff.clone()),
            lease: Box::new(AmqpLease::start(self.keeper.clone(), held, terms, ttl)?),
        }))
    }

    /// Gives back a message that is not to run now.
    pub fn turn_down(&self, mut held: Held) -> Result<()> {
        let answer = self.answer_for_unrun(&mut held)?;
        self.keeper.settle(held, answer)
    }

    /// Only an earlier worker's loss costs an attempt.
    fn answer_for_unrun(&self, held: &mut Held) -> Result<Answer<'static>> {
        let Message { is_redelivered, properties, .. } = &mut held.message;
        Ok(match *is_redelivered && !self.topology.excuse(properties)? {
            true => Answer::Lost { reason: WORKER_DIED.as_bytes() },
            false => Answer::Release { delay: Duration::ZERO },
        })
    }

    fn priority_of(&self, properties: &Properties) -> Option<Priority> {
        let most = i64::from(self.topology.known(|known| known.priorities)?);
        let level = i64::from(*properties.get(Field::Priority)?.first()?);
        Priority::new((level - most).min(most)).ok()
    }

    fn properties_of(&self, job: &NewJob) -> Result<Properties> {
        let mut properties = envelope::new(job, self.payload);
        let most = self.topology.declare_main(&self.topology.server.publishing)?;
        let priority = job.priority.get();
        if priority.unsigned_abs() > most {
            return Err(self.lacks_priority(priority, most));
        }
        if most > 0 {
            properties.set(Field::Priority, &[most.saturating_add_signed(priority)]);
        }
        Ok(properties)
    }

    #[cold]
    fn lacks_priority(&self, priority: i8, most: u8) -> Error {
        let (name, needed) = (&self.topology.names.main, priority.unsigned_abs());
        let has = match most {
            0 => "is not known to have priorities".to_owned(),
            _ => format!("has the priorities -{most} to {most}"),
        };
        let message = format!(
            "RabbitMQ's queue {name:?} {has}. For {priority}, use priorities={needed} in the DSN, \
             with a new classic queue or one whose x-max-priority is {}",
            2 * needed
        );
        Error::new(ErrorKind::Unsupported, message)
    }
}

impl RawQueue for AmqpQueue {
    fn namespace(&self) -> &str {
        &self.topology.server.location
    }

    fn push(&self, job: &NewJob) -> Result<bool> {
        delays::check(job.delay)?;
        let mut message =
            Outgoing::new(Target::Ready { after: job.delay }, self.properties_of(job)?);
        message.send(&self.topology, job.payload).map(|()| true)
    }

    fn take(self: Rc<Self>, ttl: Option<Duration>) -> Result<TakeResult> {
        let (link, name) = (&self.topology.server.consuming, &self.topology.names.main);
        for _ in 0..MOST_LOSSES {
            let (channel, message) =
                self.topology.consume(|| link.channel_to_hold(), |it| it.get(name))?;
            let Some(message) = message else { return Ok(TakeResult::Nothing { retry_in: None }) };
            if let Some(delivery) = self.deliver(self.hold(channel, message), ttl)? {
                return Ok(TakeResult::Job(delivery));
            }
        }
        Ok(TakeResult::Nothing { retry_in: Some(Duration::ZERO) })
    }

    fn watch_for_jobs(self: Rc<Self>, _: &[Rc<dyn RawQueue>]) -> Result<Box<dyn QueueWatch>> {
        Ok(Box::new(Watch::new()))
    }
}

impl BrokerQueue for AmqpQueue {
    fn push_failed(&self, job: &NewJob, error: &[u8]) -> Result<()> {
        let mut properties = self.properties_of(job)?;
        envelope::set_error(&mut properties, error);
        Outgoing::new(Target::Companion(FAILED), properties).send(&self.topology, job.payload)
    }

    fn discard_failed(&self, id: &JobId) -> Result<bool> {
        self.topology.remove_failed(id, |_| Ok(()))
    }
}

impl QueueAdmin for AmqpQueue {
    fn counts(&self) -> Result<JobCounts> {
        self.topology.counts()
    }

    fn clear(&self) -> Result<u64> {
        self.topology.clear()
    }

    fn destroy(&self) -> Result<()> {
        self.topology.destroy()
    }
}

impl DeadLetters for AmqpQueue {
    fn failed(&self, limit: usize, visit: &mut dyn FnMut(FailedJob) -> Result<()>) -> Result<()> {
        self.topology.failed(limit, visit)
    }

    fn requeue(&self, id: &JobId) -> Result<bool> {
        self.topology.requeue(id)
    }
}

impl QueueExtensions for AmqpQueue {
    fn dead_letters(self: Rc<Self>) -> Option<Rc<dyn DeadLetters>> {
        Some(self)
    }
}
