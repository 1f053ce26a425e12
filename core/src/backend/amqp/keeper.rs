//! Settles deliveries while PHP is busy: those whose ttl passes, and those that an alarm held up.
//!
//! That may wait for the broker, which the thread that renews leases must not. So it has a thread of
//! its own, for as long as there is such a delivery.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use super::held::{Held, Settlement};
use crate::Result;
use crate::error::Cannot;
use crate::os::fork::ProcessLocal;
use crate::os::{clock, thread};
use crate::queue::{Answer, WORKER_STALLED};

const PERIOD: Duration = Duration::from_millis(20);

/// Whose turn it is to settle a delivery.
#[derive(Default)]
pub enum Custody {
    Worker {
        held: Held,
        stalls_at: Option<Instant>,
    },
    /// What becomes of it is decided.
    Keeper(Held),
    #[default]
    Ended,
}

/// In a forked child it has ended.
#[derive(Clone)]
pub struct SharedCustody(Arc<ProcessLocal<Custody>>);

impl SharedCustody {
    pub fn new(custody: Custody) -> Self {
        let shared = Self(Arc::new(ProcessLocal::new()));
        *shared.0.lock() = custody;
        shared
    }

    /// Takes a delivery whose ttl has passed from its worker first.
    pub fn lock(&self) -> MutexGuard<'_, Custody> {
        let mut custody = self.0.lock();
        if let Custody::Worker { held, stalls_at: Some(at) } = &mut *custody
            && *at <= Instant::now()
        {
            held.decide(Answer::Lost { reason: WORKER_STALLED.as_bytes() });
            custody.pass_to_keeper();
        }
        custody
    }
}

impl Custody {
    pub fn pass_to_keeper(&mut self) {
        if let Self::Worker { held, .. } | Self::Keeper(held) = std::mem::take(self) {
            *self = Self::Keeper(held);
        }
    }

    /// Settles a delivery that is the keeper's. If that fails, the broker takes it back as it is.
    pub fn tidy(&mut self) {
        if let Self::Keeper(held) = self
            && !matches!(held.settle(), Ok(Settlement::HeldUp))
        {
            *self = Self::Ended;
        }
    }
}

pub struct Keeper(ProcessLocal<Charges>);

#[derive(Default)]
struct Charges {
    new: Vec<SharedCustody>,
    has_thread: bool,
}

impl Keeper {
    pub fn new() -> Self {
        Self(ProcessLocal::new())
    }

    /// Until it has ended.
    pub fn look_after(self: &Arc<Self>, custody: SharedCustody) -> Result<()> {
        let mut charges = self.0.lock();
        if !charges.has_thread {
            let keeper = self.clone();
            thread::spawn("rsipc-amqp", move || keeper.run())
                .cannot(|| "start the thread that returns jobs to RabbitMQ".to_owned())?;
            charges.has_thread = true;
        }
        charges.new.push(custody);
        Ok(())
    }

    /// For a delivery that no worker is to have.
    pub fn settle(self: &Arc<Self>, mut held: Held, answer: Answer) -> Result<()> {
        held.decide(answer);
        match held.settle()? {
            Settlement::HeldUp => self.look_after(SharedCustody::new(Custody::Keeper(held))),
            Settlement::Done | Settlement::TooLate(_) => Ok(()),
        }
    }

    fn run(&self) {
        let mut all: Vec<SharedCustody> = Vec::new();
        loop {
            clock::nap(PERIOD);
            // An alarm that holds up one holds up all.
            let mut is_held_up = false;
            all.retain(|shared| {
                let mut custody = shared.lock();
                // The end of this thread would silently end every ttl.
                if !is_held_up && catch_unwind(AssertUnwindSafe(|| custody.tidy())).is_err() {
                    *custody = Custody::Ended;
                }
                is_held_up |= matches!(*custody, Custody::Keeper(_));
                !matches!(*custody, Custody::Ended)
            });
            let mut charges = self.0.lock();
            all.append(&mut charges.new);
            if all.is_empty() {
                charges.has_thread = false;
                return;
            }
        }
    }
}
