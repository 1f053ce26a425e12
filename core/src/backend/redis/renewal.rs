//! The one background thread. It renews leases whatever PHP is doing, on connections of its own.

use std::cell::RefCell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use redis::Value;
use slab::Slab;

use super::call::Call;
use super::link::{Link, left_until, turn_of};
use super::settings::{Address, Settings};
use crate::Result;
use crate::error::Cannot;
use crate::os::fork::Epoch;
use crate::os::thread;

const RENEWALS_PER_LEASE: u32 = 3;
/// A failed renewal is tried again this many times as often.
const HURRY: u32 = 4;
/// Before another try, however long the lease.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Between renewals of a lease that its holder keeps asking about.
const WATCHED_PERIOD: Duration = Duration::from_millis(500);
/// Bounds how long one batch keeps the server from others.
const BATCH: usize = 500;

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
}

#[derive(Default)]
struct Agenda {
    duties: Slab<Duty>,
    /// Stays when its duty goes, so that a run of short holds wakes the thread once, not for each.
    alarm: Option<Instant>,
    is_closed: bool,
}

struct Shared {
    agenda: Mutex<Agenda>,
    changed: Condvar,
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
        })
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
        let (agenda, changed) = Default::default();
        let shared = Arc::new(Shared { agenda, changed, epoch: Epoch::current() });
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
                dsns.push((of_dsn.collect(), settings));
            }
            // However many servers are silent, a round must not use up the leases on others.
            let start = Instant::now();
            for (left, (due, settings)) in (1..=dsns.len()).rev().zip(dsns) {
                self.serve(&settings, due, turn_of(start + shortest_period, left));
            }
            // Two references are the list's and its link's.
            self.links.retain(|(settings, _)| Arc::strong_count(settings) > 2);
            let mut agenda = shared.agenda();
            agenda.alarm = agenda.duties.iter().filter_map(|(_, duty)| duty.due).min();
        }
    }

    fn serve(&mut self, settings: &Arc<Settings>, due: Vec<Due>, end: Instant) {
        let known = self.links.iter().position(|(known, _)| Arc::ptr_eq(known, settings));
        let position = known.unwrap_or_else(|| {
            self.links.push((settings.clone(), Link::new(settings.clone())));
            self.links.len() - 1
        });
        let link = &mut self.links[position].1;

        let deadline = end.min(Instant::now() + settings.timeout);
        let mut routed: Vec<(Option<Address>, Due)> = Vec::new();
        let is_mapped = link.master_of(b"", deadline).is_ok();
        for (position, task) in due {
            let server = is_mapped.then(|| link.master_of(task.call.key(), deadline).ok().cloned());
            routed.push((server.flatten(), (position, task)));
        }
        routed.sort_by(|(one, _), (other, _)| one.cmp(other));

        let servers: Vec<_> = routed.chunk_by(|(one, _), (other, _)| one == other).collect();
        for (left, of_server) in (1..=servers.len()).rev().zip(servers) {
            let deadline = turn_of(end, left).min(Instant::now() + settings.timeout);
            for batch in of_server.chunks(BATCH) {
                let sent = Instant::now();
                let mut replies = vec![Value::Nil; batch.len()];
                if batch[0].0.is_some() {
                    // What failed stays nil, and is tried again. The holder's own calls report the cause.
                    let calls = batch.iter().map(|(_, (_, task))| &task.call);
                    let _ = link.deliver(calls, &mut replies, deadline);
                }
                let mut agenda = self.shared.agenda();
                for ((_, due), reply) in batch.iter().zip(&replies) {
                    agenda.settle(due, reply, sent);
                }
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

    fn settle(&mut self, (position, task): &Due, reply: &Value, sent: Instant) {
        let duty = self.duties.get_mut(*position);
        let Some(duty) = duty.filter(|duty| Arc::ptr_eq(&duty.task, task)) else { return };
        let (now, period) = (Instant::now(), period(&task.settings));
        let (has_failed, is_zero) = (*reply == Value::Nil, *reply == Value::Int(0));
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
    }
}
