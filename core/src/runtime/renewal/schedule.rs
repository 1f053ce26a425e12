//! When each renewal or clean-up is due, and what its reply changes.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use slab::Slab;

use super::{LeaseServer, RenewalReply};
use crate::Error;

const RENEWALS_PER_LEASE: u32 = 3;
/// A request that failed is repeated this many times in each period between renewals.
const RETRIES_PER_PERIOD: u32 = 4;
/// Before another try, however long the lease.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub struct Task {
    pub server: Arc<dyn LeaseServer>,
    pub request: Box<dyn Any + Send + Sync>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A `Lease` owns the timer, and removes it.
    Renew,
    /// As in [`super::repeat`]. The timer removes itself.
    #[cfg_attr(not(feature = "amqp"), expect(dead_code))]
    Repeat,
    /// As in [`super::send_later`]. The timer removes itself.
    CleanUp { until: Instant, must_arrive: bool },
}

impl Task {
    /// Between two renewals.
    pub fn period(&self) -> Duration {
        self.server.lease_time() / RENEWALS_PER_LEASE
    }
}

pub struct Timer {
    task: Arc<Task>,
    /// `None` once the server has said that the lease is over.
    pub due: Option<Instant>,
    /// When the server said so.
    pub ended: Option<Instant>,
    /// When the last renewal that succeeded was sent.
    pub confirmed: Instant,
    /// Only the first failure in a row is logged.
    is_failing: bool,
}

impl Timer {
    pub fn new(task: Task, due: Instant) -> Self {
        let (task, confirmed) = (Arc::new(task), Instant::now());
        Self { task, due: Some(due), ended: None, confirmed, is_failing: false }
    }

    /// Gives when the first renewal is then due.
    pub fn count_from(&mut self, sent: Instant) -> Option<Instant> {
        self.confirmed = sent;
        self.due = self.due.map(|due| due.min(sent + self.task.period()));
        self.due
    }

    /// The earliest that the server can let the lease run out.
    pub fn lapses_at(&self) -> Instant {
        self.confirmed + self.task.server.lease_time()
    }
}

/// A timer's key and its task. The task tells whether the key has been reused since.
pub type DueTask = (usize, Arc<Task>);

#[derive(Default)]
pub struct Schedule {
    pub timers: Slab<Timer>,
    /// When the thread next wakes. Removing a timer leaves it, so that a run of short holds wakes the
    /// thread once, and not for each.
    pub wake_at: Option<Instant>,
    pub is_closed: bool,
    /// Not yet logged.
    pub failures: Vec<(Instant, Error)>,
}

impl Schedule {
    /// Also gives the shortest period of all. It includes what is nearly due, so that leases fall
    /// into step and share batches.
    pub fn due(&self) -> (Vec<DueTask>, Duration) {
        let now = Instant::now();
        let (mut due, mut shortest_period) = (Vec::new(), Duration::MAX);
        for (key, Timer { task, due: at, .. }) in &self.timers {
            let (Some(at), period) = (*at, task.period()) else { continue };
            shortest_period = shortest_period.min(period);
            if at <= now + period / (2 * RETRIES_PER_PERIOD) {
                due.push((key, task.clone()));
            }
        }
        due.sort_by_key(|(_, task)| task.period());
        (due, shortest_period)
    }

    /// True when a lease has begun to fail.
    pub fn apply(&mut self, (key, task): &DueTask, reply: RenewalReply, sent: Instant) -> bool {
        use RenewalReply::{Applied, Failed, NotFound};

        let timer = self.timers.get_mut(*key);
        let Some(timer) = timer.filter(|timer| Arc::ptr_eq(&timer.task, task)) else {
            return false;
        };
        let (now, period) = (Instant::now(), task.period());
        let was_failing = std::mem::replace(&mut timer.is_failing, reply == Failed);
        match (task.purpose, reply) {
            (Purpose::Renew, Applied) => (timer.due, timer.confirmed) = (Some(sent + period), sent),
            (Purpose::Renew, NotFound) => (timer.due, timer.ended) = (None, Some(now)),
            (Purpose::Repeat, Applied) => timer.due = Some(sent + period),
            (Purpose::Repeat, NotFound) => drop(self.timers.remove(*key)),
            (Purpose::CleanUp { until, must_arrive }, _)
                if reply == Applied || now >= until && !(must_arrive && reply == Failed) =>
            {
                self.timers.remove(*key);
            }
            _ => timer.due = Some(now + LONGEST_PAUSE.min(period / RETRIES_PER_PERIOD)),
        }
        reply == Failed && !was_failing && task.purpose == Purpose::Renew
    }
}
