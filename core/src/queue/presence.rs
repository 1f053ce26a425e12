//! Showing operators that a queue has a worker, from an object's first `pop` until it is dropped.
//!
//! Deliveries would not tell: a worker may sleep between two polls, or be busy with another queue.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use super::RawQueue;
use crate::os::clock::Moment;
use crate::os::fork::Epoch;

/// How soon a sign is put up again after a failure, or after a server has lost it.
const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);

/// Shows until it is dropped or its process ends. A forked child only drops it.
pub trait WorkerSign {
    /// Where a sign can be lost. No job depends on it, so a failure is ignored.
    fn renew(&mut self) {}
}

#[derive(Default)]
pub struct Presence {
    sign: RefCell<Option<Box<dyn WorkerSign>>>,
    /// The process that last tried, and when it is to try again.
    next_try: Cell<Option<(Epoch, Moment)>>,
}

impl Presence {
    #[inline]
    pub fn keep_up(&self, queue: &dyn RawQueue) {
        match self.next_try.get() {
            Some((epoch, due)) if epoch.is_current() && Moment::roughly() < due => {}
            last => self.show(queue, last.is_some_and(|(epoch, _)| epoch.is_current())),
        }
    }

    #[cold]
    fn show(&self, queue: &dyn RawQueue, is_same_process: bool) {
        let sign = match self.sign.take().filter(|_| is_same_process) {
            Some(mut sign) => {
                sign.renew();
                Some(sign)
            }
            None => queue.announce_worker(),
        };
        self.sign.replace(sign);
        self.next_try.set(Some((Epoch::current(), Moment::roughly() + RENEWAL_INTERVAL)));
    }
}
