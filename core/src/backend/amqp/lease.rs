//! A worker's right to one message, which lasts as long as its channel does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::delays;
use super::held::{Held, Settlement};
use super::keeper::{Custody, Keeper, SharedCustody};
use crate::Result;
use crate::queue::{Answer, JobLease, JobTerms, ProgressReport};

pub struct AmqpLease {
    custody: SharedCustody,
    keeper: Arc<Keeper>,
    ttl: Option<Duration>,
    terms: JobTerms,
    /// Why the broker took the message back.
    why_ended: Option<String>,
}

impl AmqpLease {
    pub fn start(
        keeper: Arc<Keeper>,
        held: Held,
        terms: JobTerms,
        ttl: Option<Duration>,
    ) -> Result<Self> {
        let custody = SharedCustody::new(Custody::Worker { held, stalls_at: from_now(ttl) });
        if ttl.is_some() {
            keeper.look_after(custody.clone())?;
        }
        Ok(Self { custody, keeper, ttl, terms, why_ended: None })
    }
}

fn from_now(ttl: Option<Duration>) -> Option<Instant> {
    ttl.map(|ttl| Instant::now() + ttl)
}

impl JobLease for AmqpLease {
    fn answer(&mut self, answer: Answer) -> Result<bool> {
        if let Answer::Retry { delay, .. } | Answer::Release { delay } = answer {
            delays::check(delay)?;
        }
        let mut custody = self.custody.lock();
        let Custody::Worker { held, .. } = &mut *custody else {
            custody.tidy();
            return Ok(false);
        };
        held.decide(answer);
        match held.settle()? {
            // Were workers to wait for the end of an alarm, nothing would empty the queues and end it.
            Settlement::HeldUp => {
                self.keeper.look_after(self.custody.clone())?;
                custody.pass_to_keeper();
                return Ok(true);
            }
            Settlement::TooLate(why) => self.why_ended = Some(why),
            Settlement::Done => {}
        }
        *custody = Custody::Ended;
        Ok(self.why_ended.is_none())
    }

    fn loss_reason(&self) -> Option<String> {
        self.why_ended.as_ref().map(|why| match why.contains("acknowledgement") {
            true => format!(
                "it ran for longer than RabbitMQ's consumer_timeout, which needs raising ({why})"
            ),
            false => format!("RabbitMQ has taken it back, as {why}"),
        })
    }

    fn wants_result(&self) -> bool {
        false
    }

    fn terms(&self) -> Option<JobTerms> {
        Some(self.terms)
    }
}

impl ProgressReport for AmqpLease {
    fn progress(&mut self, _: f64, _: Option<&[u8]>) -> Result<bool> {
        let Custody::Worker { held, stalls_at } = &mut *self.custody.lock() else {
            return Ok(false);
        };
        (*stalls_at, self.why_ended) = (from_now(self.ttl), held.ended());
        Ok(self.why_ended.is_none())
    }
}

impl Drop for AmqpLease {
    fn drop(&mut self) {
        let mut custody = self.custody.lock();
        if matches!(*custody, Custody::Worker { .. }) {
            *custody = Custody::Ended;
        }
    }
}
