//! Lease renewal, for any back end whose server ends what is not renewed.
//!
//! One background thread renews all of a process's leases, whatever PHP is doing, and repeats
//! clean-ups that failed. `schedule.rs` decides when each request is due, and `worker.rs` is the
//! thread. A back end supplies a [`LeaseServer`], and requests that only it understands.

mod schedule;
mod worker;

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::schedule::{Purpose, Task};
use self::worker::Worker;
use crate::os::deadline::left_until;
use crate::{Error, Result};

/// Between renewals of a lease that its holder keeps asking about.
const WATCHED_PERIOD: Duration = Duration::from_millis(500);

/// The servers of one DSN.
pub trait LeaseServer: Send + Sync {
    /// How long a lease lasts without a renewal.
    fn lease_time(&self) -> Duration;

    /// Called on the background thread, which keeps the client for as long as `self` is in use, and
    /// replaces it after a panic. The client must not keep `self` alive.
    fn client(&self) -> Box<dyn LeaseClient>;
}

pub trait LeaseClient {
    /// Sends every request by `deadline`, and reports each batch as soon as it has ended. It must
    /// not call the host.
    fn send(&mut self, requests: &[&dyn Any], deadline: Instant, report: &mut dyn FnMut(Batch));
}

/// What came of requests that were sent together.
pub struct Batch {
    pub sent: Instant,
    /// Each with its position among the requests.
    pub replies: Vec<(usize, RenewalReply)>,
    /// Why some have failed.
    pub error: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RenewalReply {
    Applied,
    /// The server does not have what was to be renewed or cleaned up.
    NotFound,
    Failed,
}

/// Renewed until it is dropped.
pub struct Lease {
    worker: Arc<Worker>,
    key: usize,
}

impl Lease {
    /// `renewal` must not revive what has ended: one may be on its way as the lease is dropped.
    pub fn start(server: Arc<dyn LeaseServer>, renewal: impl Any + Send + Sync) -> Result<Self> {
        let task = Task { server, request: Box::new(renewal), purpose: Purpose::Renew };
        let (worker, due) = (Worker::running()?, Instant::now() + task.period());
        Ok(Self { key: worker.add(task, due), worker })
    }

    /// The server's count may have begun as soon as the request was sent.
    pub fn counted_from(self, sent: Instant) -> Self {
        let mut schedule = self.worker.schedule();
        if let Some(due) = schedule.timers[self.key].count_from(sent) {
            self.worker.wake_by(&mut schedule, due);
        }
        drop(schedule);
        self
    }

    /// Also brings the next renewal forward, so that a holder who keeps asking soon learns of a loss.
    pub fn left(&self) -> Duration {
        let schedule = &mut *self.worker.schedule();
        let timer = &mut schedule.timers[self.key];
        let Some(due) = timer.due else { return Duration::ZERO };
        let (due, lapses_at) = (due.min(timer.confirmed + WATCHED_PERIOD), timer.lapses_at());
        timer.due = Some(due);
        self.worker.wake_by(schedule, due);
        left_until(lapses_at)
    }

    /// Whether a whole lease time has passed with no renewal that the server confirmed.
    pub fn has_lapsed(&self) -> bool {
        self.worker.schedule().timers[self.key].lapses_at() < Instant::now()
    }

    /// When the server said that the lease was over, if that was before it could have run out.
    pub fn ended_early(&self) -> Option<Instant> {
        let timer = &self.worker.schedule().timers[self.key];
        timer.ended.filter(|&ended| ended <= timer.lapses_at())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A forked child may have inherited the mutex locked.
        if self.worker.is_in_this_process() {
            self.worker.schedule().timers.remove(self.key);
            self.worker.log_failures();
        }
    }
}

/// Repeats a clean-up until it is applied or a lease time has passed: what it undoes may itself
/// still be on its way. With `must_arrive`, it goes on past that while the server is out of reach.
pub fn send_later(
    server: Arc<dyn LeaseServer>,
    clean_up: impl Any + Send + Sync,
    must_arrive: bool,
) -> Result<()> {
    let now = Instant::now();
    let purpose = Purpose::CleanUp { until: now + server.lease_time(), must_arrive };
    Worker::running()?.add(Task { server, request: Box::new(clean_up), purpose }, now);
    Ok(())
}

/// Sends a request as often as a renewal, until its reply is [`RenewalReply::NotFound`].
#[cfg(feature = "amqp")]
pub fn repeat(server: Arc<dyn LeaseServer>, request: impl Any + Send + Sync) -> Result<()> {
    let task = Task { server, request: Box::new(request), purpose: Purpose::Repeat };
    let due = Instant::now() + task.period();
    Worker::running()?.add(task, due);
    Ok(())
}

/// The background thread must not call the host, so a thread that it serves logs for it.
pub fn log_failures() {
    Worker::if_running(Worker::log_failures);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::deadline::poll_until;

    #[derive(Clone, Copy)]
    struct Broken {
        panics: bool,
    }

    impl LeaseServer for Broken {
        fn lease_time(&self) -> Duration {
            Duration::from_millis(100)
        }

        fn client(&self) -> Box<dyn LeaseClient> {
            Box::new(*self)
        }
    }

    impl LeaseClient for Broken {
        fn send(&mut self, _: &[&dyn Any], _: Instant, report: &mut dyn FnMut(Batch)) {
            assert!(!self.panics);
            let (replies, error) =
                (vec![(0, RenewalReply::Failed)], Error::backend("Cannot connect"));
            report(Batch { sent: Instant::now(), replies, error: Some(error) });
        }
    }

    #[test]
    fn the_thread_outlives_a_panic() {
        let mut leases = Vec::new();
        for (panics, cause) in [(true, "panicked"), (false, "Cannot connect")] {
            leases.push(Lease::start(Arc::new(Broken { panics }), ()).unwrap());
            let is_cause = |(_, error): &(_, Error)| error.message().contains(cause);
            let has_failed =
                || Ok(Worker::running()?.schedule().failures.iter().any(is_cause).then_some(()));
            let failure = poll_until(Duration::from_secs(60), has_failed).unwrap();
            assert!(failure.is_some(), "{cause}");
        }
    }
}
