//! The background thread: it sleeps until something is due, and gives each server its turn.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::schedule::{DueTask, Schedule, Task, Timer};
use super::{Batch, LeaseClient, LeaseServer, RenewalReply};
use crate::error::Cannot;
use crate::os::deadline::{left_until, turn_of};
use crate::os::fork::{Epoch, ProcessLocal};
use crate::os::thread;
use crate::runtime::host::host;
use crate::{Error, Result};

/// Bounds the failures that wait to be logged.
const MOST_FAILURES: usize = 16;

/// What the background thread shares with the threads that it serves.
pub struct Worker {
    schedule: Mutex<Schedule>,
    changed: Condvar,
    /// Spares each call the mutex.
    has_failures: AtomicBool,
    epoch: Epoch,
}

type Clients = Vec<(Weak<dyn LeaseServer>, Box<dyn LeaseClient>)>;

/// Ends the background thread with the last thread that it serves.
struct WorkerGuard(Arc<Worker>);

static SHARED: ProcessLocal<Weak<WorkerGuard>> = ProcessLocal::new();

thread_local! {
    static RUNNING: RefCell<Option<Arc<WorkerGuard>>> = const { RefCell::new(None) };
}

impl Drop for WorkerGuard {
    fn drop(&mut self) {
        if self.0.is_in_this_process() {
            self.0.schedule().is_closed = true;
            self.0.changed.notify_one();
        } else {
            // The parent's thread may have been halfway through a change.
            std::mem::forget(self.0.clone());
        }
    }
}

impl Worker {
    /// Starts the thread on first use, and again in a forked child.
    pub fn running() -> Result<Arc<Self>> {
        let get_or_start = |running: &RefCell<Option<Arc<WorkerGuard>>>| {
            let mut running = running.borrow_mut();
            if let Some(guard) = running.as_ref().filter(|guard| guard.0.is_in_this_process()) {
                return Ok(guard.0.clone());
            }
            let mut shared = SHARED.lock();
            if let Some(guard) = shared.upgrade() {
                return Ok(running.insert(guard).0.clone());
            }
            let (schedule, changed, has_failures) = Default::default();
            let worker =
                Arc::new(Self { schedule, changed, has_failures, epoch: Epoch::current() });
            let its_own = worker.clone();
            thread::spawn("rsipc-renew", move || its_own.run())
                .cannot(|| "start the thread that renews leases".to_owned())?;
            let guard = running.insert(Arc::new(WorkerGuard(worker)));
            *shared = Arc::downgrade(guard);
            Ok(guard.0.clone())
        };
        RUNNING.try_with(get_or_start).cannot(|| "renew a lease".to_owned())?
    }

    pub fn if_running(action: impl FnOnce(&Self)) {
        let _ = RUNNING.try_with(|running| match running.borrow().as_deref() {
            Some(WorkerGuard(worker)) if worker.is_in_this_process() => action(worker),
            _ => {}
        });
    }

    pub fn is_in_this_process(&self) -> bool {
        self.epoch.is_current()
    }

    pub fn schedule(&self) -> MutexGuard<'_, Schedule> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the timer's key.
    pub fn add(&self, task: Task, due: Instant) -> usize {
        let mut schedule = self.schedule();
        self.wake_by(&mut schedule, due);
        schedule.timers.insert(Timer::new(task, due))
    }

    pub fn wake_by(&self, schedule: &mut Schedule, due: Instant) {
        if schedule.wake_at.is_none_or(|wake_at| due < wake_at) {
            schedule.wake_at = Some(due);
            self.changed.notify_one();
        }
    }

    pub fn log_failures(&self) {
        if self.has_failures.load(Relaxed) && self.has_failures.swap(false, Relaxed) {
            let failures = std::mem::take(&mut self.schedule().failures);
            for (at, error) in failures {
                let age = at.elapsed().as_secs_f64();
                host().log(&format!("a lease was not renewed, {age:.1} s ago: {error}"));
            }
        }
    }

    fn run(&self) {
        let mut clients = Clients::new();
        while let Some(schedule) = self.sleep_until_due() {
            let (mut due, shortest_period) = schedule.due();
            drop(schedule);
            let mut groups: Vec<Vec<DueTask>> = Vec::new();
            while let Some(server) = due.first().map(|(_, task)| task.server.clone()) {
                groups.push(
                    due.extract_if(.., |(_, task)| Arc::ptr_eq(&task.server, &server)).collect(),
                );
            }
            // However many servers are silent, a round must not use up the leases on others.
            let start = Instant::now();
            for (left, group) in (1..=groups.len()).rev().zip(groups) {
                let serve =
                    || self.serve(&mut clients, &group, turn_of(start + shortest_period, left));
                // The end of this thread would silently end every lease of the process.
                if catch_unwind(AssertUnwindSafe(serve)).is_err() {
                    let replies = (0..group.len()).map(|at| (at, RenewalReply::Failed)).collect();
                    let error = Error::backend("rsipc's renewal panicked, which is a bug");
                    self.apply(&group, Batch { sent: start, replies, error: Some(error) });
                }
            }
            clients.retain(|(server, _)| server.strong_count() > 0);
            let mut schedule = self.schedule();
            schedule.wake_at = schedule.timers.iter().filter_map(|(_, timer)| timer.due).min();
        }
    }

    /// `None` when the thread is to end.
    fn sleep_until_due(&self) -> Option<MutexGuard<'_, Schedule>> {
        let mut schedule = self.schedule();
        while !schedule.is_closed {
            let left = schedule.wake_at.map_or(Duration::MAX, left_until);
            if left.is_zero() {
                return Some(schedule);
            }
            let woken = self.changed.wait_timeout(schedule, left);
            schedule = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    /// Sends tasks of one server. Its client is out of the list meanwhile, so that a panic drops it.
    fn serve(&self, clients: &mut Clients, tasks: &[DueTask], deadline: Instant) {
        let server = &tasks[0].1.server;
        let id = Arc::downgrade(server);
        let known = clients.iter().position(|(known, _)| known.ptr_eq(&id));
        let mut client = known.map_or_else(|| server.client(), |at| clients.swap_remove(at).1);
        let requests: Vec<&dyn Any> = tasks.iter().map(|(_, task)| &*task.request as _).collect();
        client.send(&requests, deadline, &mut |batch| self.apply(tasks, batch));
        clients.push((id, client));
    }

    fn apply(&self, tasks: &[DueTask], Batch { sent, replies, error }: Batch) {
        let mut schedule = self.schedule();
        let mut has_new_failure = false;
        for (position, reply) in replies {
            has_new_failure |= schedule.apply(&tasks[position], reply, sent);
        }
        if let Some(error) = error.filter(|_| has_new_failure)
            && schedule.failures.len() < MOST_FAILURES
        {
            schedule.failures.push((Instant::now(), error));
            self.has_failures.store(true, Relaxed);
        }
    }
}
