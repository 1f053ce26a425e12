//! The one background thread. It renews leases whatever PHP is doing, on connections of its own.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use redis::Value;
use slab::Slab;

use super::call::Call;
use super::link::{Link, left_until, turn_of};
use super::settings::{Address, Settings};
use crate::error::Cannot;
use crate::os::fork::Epoch;
use crate::os::thread;
use crate::runtime::host::host;
use crate::{Error, Result};

const RENEWALS_PER_LEASE: u32 = 3;
/// A failed renewal is tried again this many times as often.
const HURRY: u32 = 4;
/// Before another try, however long the lease.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Between renewals of a lease that its holder keeps asking about.
const WATCHED_PERIOD: Duration = Duration::from_millis(500);
/// Bounds how long one batch keeps the server from others.
const BATCH: usize = 500;
/// Bounds the failures that wait to be logged.
const MOST_FAILURES: usize = 16;

/// Renewed until it is dropped.
pub struct Lease {
    shared: Arc<Shared>,
    position: usize,
}

impl Lease {
    /// The server's count may have begun as soon as the request was sent.
    pub fn counted_from(self, sent: Instant) -> Self {
        self.shared.agenda().duties[self.position].confirmed = sent;
        self
    }

    /// Also brings the next renewal forward, so that a holder who keeps asking soon learns of a loss.
    pub fn left(&self) -> Duration {
        let agenda = &mut *self.shared.agenda();
        let duty = &mut agenda.duties[self.position];
        let Some(due) = &mut duty.due else { return Duration::ZERO };
        *due = (*due).min(duty.confirmed + WATCHED_PERIOD);
        if agenda.alarm.is_none_or(|alarm| *due < alarm) {
            agenda.alarm = Some(*due);
            self.shared.changed.notify_one();
        }
        left_until(duty.confirmed + duty.task.settings.lease)
    }

    /// Whether a whole lease time has passed with no renewal that the server confirmed.
    pub fn has_lapsed(&self) -> bool {
        let duty = &self.shared.agenda().duties[self.position];
        duty.confirmed.elapsed() > duty.task.settings.lease
    }

    /// When the server said that the lease was over, if that was before it could have run out.
    pub fn ended_early(&self) -> Option<Instant> {
        let duty = &self.shared.agenda().duties[self.position];
        duty.ended.filter(|&ended| ended <= duty.confirmed + duty.task.settings.lease)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A forked child may have inherited the mutex locked.
        if self.shared.epoch.is_current() {
            self.shared.agenda().duties.remove(self.position);
            self.shared.log_failures();
        }
    }
}

/// The call must not revive what has ended: one may be on its way as the lease is dropped.
pub fn lease(settings: &Arc<Settings>, call: Call) -> Result<Lease> {
    let shared = running()?;
    let due = Instant::now() + period(settings);
    let task = Task { settings: settings.clone(), call, given_up: None, must_arrive: false };
    let position = shared.add(task, due);
    Ok(Lease { shared, position })
}

pub fn send_later(settings: &Arc<Settings>, call: Call, must_arrive: bool) -> Result<()> {
    let now = Instant::now();
    let given_up = Some(now + settings.lease);
    running()?.add(Task { settings: settings.clone(), call, given_up, must_arrive }, now);
    Ok(())
}

/// The background thread must not call the host, so the thread that it serves logs for it.
pub fn log_failures() {
    let _ = OWNER.try_with(|owner| match &*owner.borrow() {
        Some(Owner(shared)) if shared.epoch.is_current() => shared.log_failures(),
        _ => {}
    });
}

fn period(settings: &Settings) -> Duration {
    settings.lease / RENEWALS_PER_LEASE
}

struct Task {
    settings: Arc<Settings>,
    call: Call,
    /// Set for a clean-up, which no `Lease` owns.
    given_up: Option<Instant>,
    /// A clean-up is not given up before the server has answered it.
    must_arrive: bool,
}

struct Duty {
    task: Arc<Task>,
    /// `None` once the server has said that the lease is over.
    due: Option<Instant>,
    confirmed: Instant,
    ended: Option<Instant>,
    /// Only the first failure in a row is logged.
    is_failing: bool,
}

#[derive(Default)]
struct Agenda {
    duties: Slab<Duty>,
    /// Stays when its duty goes, so that a run of short holds wakes the thread once, not for each.
    alarm: Option<Instant>,
    is_closed: bool,
    /// Not yet logged.
    failures: Vec<(Instant, Error)>,
}

struct Shared {
    agenda: Mutex<Agenda>,
    changed: Condvar,
    /// Spares each call the mutex.
    has_failures: AtomicBool,
    epoch: Epoch,
}

impl Shared {
    fn agenda(&self) -> MutexGuard<'_, Agenda> {
        self.agenda.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, task: Task, due: Instant) -> usize {
        let mut agenda = self.agenda();
        if agenda.alarm.is_none_or(|alarm| due < alarm) {
            agenda.alarm = Some(due);
            self.changed.notify_one();
        }
        agenda.duties.insert(Duty {
            task: Arc::new(task),
            due: Some(due),
            confirmed: Instant::now(),
            ended: None,
            is_failing: false,
        })
    }

    /// Takes the replies to a batch. One that is nil failed with `outcome`, and is tried again.
    fn settle<'a>(
        &self,
        replies: impl Iterator<Item = (&'a Due, &'a Value)>,
        sent: Instant,
        outcome: Result<()>,
    ) {
        let mut agenda = self.agenda();
        let new_failures = replies.filter(|(due, reply)| agenda.settle(due, reply, sent)).count();
        if let (1.., Err(error)) = (new_failures, outcome)
            && agenda.failures.len() < MOST_FAILURES
        {
            agenda.failures.push((Instant::now(), error));
            self.has_failures.store(true, Relaxed);
        }
    }

    fn log_failures(&self) {
        if self.has_failures.load(Relaxed) && self.has_failures.swap(false, Relaxed) {
            let failures = std::mem::take(&mut self.agenda().failures);
            for (at, error) in failures {
                let age = at.elapsed().as_secs_f64();
                host().log(&format!("a lease was not renewed, {age:.1} s ago: {error}"));
            }
        }
    }

    /// `None` when the thread is to end.
    fn await_alarm(&self) -> Option<MutexGuard<'_, Agenda>> {
        let mut agenda = self.agenda();
        while !agenda.is_closed {
            let left = agenda.alarm.map_or(Duration::MAX, left_until);
            if left.is_zero() {
                return Some(agenda);
            }
            let woken = self.changed.wait_timeout(agenda, left);
            agenda = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }
}

/// Ends the background thread with the thread that it serves.
struct Owner(Arc<Shared>);

impl Drop for Owner {
    fn drop(&mut self) {
        if self.0.epoch.is_current() {
            self.0.agenda().is_closed = true;
            self.0.changed.notify_one();
        } else {
            // The parent's thread may have been halfway through a change.
            std::mem::forget(self.0.clone());
        }
    }
}

thread_local! {
    static OWNER: RefCell<Option<Owner>> = const { RefCell::new(None) };
}

fn running() -> Result<Arc<Shared>> {
    let get_or_start = |owner: &RefCell<Option<Owner>>| {
        let mut owner = owner.borrow_mut();
        if let Some(Owner(shared)) = owner.as_ref().filter(|owner| owner.0.epoch.is_current()) {
            return Ok(shared.clone());
        }
        let (agenda, changed, has_failures) = Default::default();
        let shared = Arc::new(Shared { agenda, changed, has_failures, epoch: Epoch::current() });
        let renewer = Renewer { shared: shared.clone(), links: Vec::new() };
        thread::spawn("rsipc-renew", move || renewer.run())
            .cannot(|| "start the thread that renews leases".to_owned())?;
        Ok(owner.insert(Owner(shared)).0.clone())
    };
    OWNER.try_with(get_or_start).cannot(|| "renew a lease".to_owned())?
}

type Due = (usize, Arc<Task>);

struct Renewer {
    shared: Arc<Shared>,
    links: Vec<(Arc<Settings>, Link)>,
}

impl Renewer {
    fn run(mut self) {
        let shared = self.shared.clone();
        while let Some(agenda) = shared.await_alarm() {
            let (mut due, shortest_period) = agenda.due();
            drop(agenda);
            let mut dsns = Vec::new();
            while let Some(settings) = due.first().map(|(_, task)| task.settings.clone()) {
                let of_dsn = due.extract_if(.., |(_, task)| Arc::ptr_eq(&task.settings, &settings));
                dsns.push((of_dsn.collect::<Vec<_>>(), settings));
            }
            // However many servers are silent, a round must not use up the leases on others.
            let start = Instant::now();
            for (left, (due, settings)) in (1..=dsns.len()).rev().zip(dsns) {
                let serve = || self.serve(&settings, &due, turn_of(start + shortest_period, left));
                // The end of this thread would silently end every lease of the process.
                if catch_unwind(AssertUnwindSafe(serve)).is_err() {
                    self.links.retain(|(known, _)| !Arc::ptr_eq(known, &settings));
                    let panic = Err(Error::backend("rsipc's renewal panicked, which is a bug"));
                    shared.settle(due.iter().map(|due| (due, &Value::Nil)), start, panic);
                }
            }
            // Two references are the list's and its link's.
            self.links.retain(|(settings, _)| Arc::strong_count(settings) > 2);
            let mut agenda = shared.agenda();
            agenda.alarm = agenda.duties.iter().filter_map(|(_, duty)| duty.due).min();
        }
    }

    fn serve<'a>(&mut self, settings: &Arc<Settings>, due: &'a [Due], end: Instant) {
        let known = self.links.iter().position(|(known, _)| Arc::ptr_eq(known, settings));
        let position = known.unwrap_or_else(|| {
            self.links.push((settings.clone(), Link::new(settings.clone())));
            self.links.len() - 1
        });
        let link = &mut self.links[position].1;

        let deadline = end.min(Instant::now() + settings.timeout);
        let mapped = link.master_of(b"", deadline).map(drop);
        let route = |due: &'a Due| {
            let server =
                mapped.is_ok().then(|| link.master_of(due.1.call.key(), deadline).ok().cloned());
            (server.flatten(), due)
        };
        let mut routed: Vec<(Option<Address>, &Due)> = due.iter().map(route).collect();
        routed.sort_by(|(one, _), (other, _)| one.cmp(other));

        let servers: Vec<_> = routed.chunk_by(|(one, _), (other, _)| one == other).collect();
        for (left, of_server) in (1..=servers.len()).rev().zip(servers) {
            let deadline = turn_of(end, left).min(Instant::now() + settings.timeout);
            for batch in of_server.chunks(BATCH) {
                let sent = Instant::now();
                let mut replies = vec![Value::Nil; batch.len()];
                let calls = batch.iter().map(|(_, (_, task))| &task.call);
                let outcome =
                    mapped.clone().and_then(|()| link.deliver(calls, &mut replies, deadline));
                self.shared.settle(batch.iter().map(|(_, due)| *due).zip(&replies), sent, outcome);
            }
        }
    }
}

impl Agenda {
    /// Takes along what is nearly due, so that leases fall into step and share batches.
    fn due(&self) -> (Vec<Due>, Duration) {
        let now = Instant::now();
        let (mut due, mut shortest_period) = (Vec::new(), Duration::MAX);
        for (position, Duty { task, due: at, .. }) in &self.duties {
            let (Some(at), period) = (*at, period(&task.settings)) else { continue };
            shortest_period = shortest_period.min(period);
            if at <= now + period / (2 * HURRY) {
                due.push((position, task.clone()));
            }
        }
        due.sort_by_key(|(_, task)| task.settings.lease);
        (due, shortest_period)
    }

    /// True when a lease has begun to fail.
    fn settle(&mut self, (position, task): &Due, reply: &Value, sent: Instant) -> bool {
        let duty = self.duties.get_mut(*position);
        let Some(duty) = duty.filter(|duty| Arc::ptr_eq(&duty.task, task)) else { return false };
        let (now, period) = (Instant::now(), period(&task.settings));
        let (has_failed, is_zero) = (*reply == Value::Nil, *reply == Value::Int(0));
        let was_failing = std::mem::replace(&mut duty.is_failing, has_failed);
        match task.given_up {
            None if is_zero => (duty.due, duty.ended) = (None, Some(now)),
            None if !has_failed => (duty.due, duty.confirmed) = (Some(sent + period), sent),
            Some(given_up)
                if now >= given_up && !(has_failed && task.must_arrive)
                    || !has_failed && !is_zero =>
            {
                self.duties.remove(*position);
            }
            _ => duty.due = Some(now + LONGEST_PAUSE.min(period / HURRY)),
        }
        has_failed && !was_failing && task.given_up.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dsn::Dsn;

    #[test]
    fn the_thread_outlives_a_panic() {
        let folder = tempfile::tempdir().unwrap();
        let dsn = format!("redis+unix://{}/absent?lease=0.1", folder.path().display());
        let settings = || Settings::take_from(&mut Dsn::parse(dsn.as_bytes()).unwrap()).unwrap();
        // No DSN can give this timeout, and a deadline overflows with it.
        let poisoned = Settings { timeout: Duration::MAX, ..settings() };

        let mut leases = Vec::new();
        for (settings, cause) in [(poisoned, "panicked"), (settings(), "Cannot connect")] {
            leases.push(lease(&Arc::new(settings), Call::new("GET", b"key")).unwrap());
            let is_cause = |(_, error): &(_, Error)| error.message().contains(cause);
            let has_failed = || Ok(running()?.agenda().failures.iter().any(is_cause).then_some(()));
            let failure =
                crate::runtime::wait::poll_until(Duration::from_secs(60), has_failed).unwrap();
            assert!(failure.is_some(), "{cause}");
        }
    }
}
