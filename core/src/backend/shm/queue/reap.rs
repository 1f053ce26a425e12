//! Reaping: taking back the jobs whose workers have died, given up, or let their ttl pass.
//!
//! There is no daemon, so the next caller does this. The deliveries are ordered by worker, so it costs
//! one system call for each worker, with no latch, and then one step for each job that returns.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Duration;

use super::file::QueueFile;
use super::layout::TreapName::{Deadlines, Deliveries};
use super::layout::{GIVEN_UP, OF_VERSION_1, Stage};
use super::record::JobRef;
use super::state::QueueState;
use super::text::NewText;
use super::transition::Transition;
use super::treap::{CANCELLED_DELIVERY, SortKey};
use super::undo_log::WordSource;
use super::upgrade;
use super::writer::QueueWriter;
use crate::Result;
use crate::backend::shm::storage::{Checked, Corrupt, WriteError, WriteResult, check};
use crate::os::clock::Moment;
use crate::queue::{Answer, WORKER_DIED, WORKER_LET_GO, WORKER_STALLED};

/// This pause for each worker keeps reaping to a small share of the time.
const PAUSE_PER_WORKER: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);

/// Whether `take` should reap first.
#[inline]
pub fn is_due<S: WordSource>(state: &QueueState<'_, S>) -> Checked<bool> {
    let root = state.root;
    Ok((state.treap(Deliveries).count() != 0 || root.old_inode.load(Relaxed) != 0)
        && (root.next_reap.load(Relaxed) <= state.now.0
            || state.first_due(state.treap(Deadlines))?.is_some()))
}

/// Why a delivery has ended, if that can be told without asking whether its worker lives.
pub fn lapse<S: WordSource>(
    state: &QueueState<'_, S>,
    job: JobRef<'_>,
) -> Checked<Option<&'static str>> {
    let record = job.record;
    let deadline =
        if state.stage(job)? == Stage::Cancelled { &record.due_at } else { &record.time };
    Ok(match () {
        () if state.get(&record.token) & GIVEN_UP != 0 => Some(WORKER_LET_GO),
        () if state.get(deadline) <= state.now.0 => Some(WORKER_STALLED),
        () => None,
    })
}

pub fn is_alive(file: &QueueFile, worker: u32) -> Result<bool> {
    match worker & OF_VERSION_1 {
        0 => file.heap.segment.is_alive(worker),
        _ => upgrade::is_old_worker_alive(file, worker & !OF_VERSION_1),
    }
}

/// For readers, who go on behind a stopped writer.
pub fn reap_if_possible(writer: &mut QueueWriter<'_>) -> WriteResult<()> {
    match reap(writer) {
        Err(WriteError::Stalled) => Ok(()),
        outcome => outcome,
    }
}

#[cold]
pub fn reap(writer: &mut QueueWriter<'_>) -> WriteResult<()> {
    let (file, root) = (writer.file, &*writer.file.root);
    let given_up = root.given_up.load(Acquire);
    let is_thorough = given_up != root.given_up_reaped.load(Relaxed);
    let (mut from, mut workers, mut has_old_workers) = ((0, 0), 0u32, false);
    let mut last_alive = None;
    while let Some((key, has_lapsed)) = next_delivery(file, from)? {
        let worker = key.0 as u32;
        let is_dead = last_alive != Some(worker) && !is_alive(file, worker)?;
        if is_dead || has_lapsed {
            writer.now = Moment::now();
            writer.step(|transition| reap_one(transition, key, is_dead))?;
        }
        if !is_dead && last_alive.replace(worker) != Some(worker) {
            workers += 1;
            has_old_workers |= worker & OF_VERSION_1 != 0;
        }
        // A living worker's other jobs matter only if one was given up, or has its ttl nowhere else.
        let visits_each = is_dead || is_thorough || key.0 >= CANCELLED_DELIVERY;
        from = if visits_each {
            (key.0, key.1.checked_add(1).ok_or(Corrupt)?)
        } else {
            (key.0 + 1, 0)
        };
    }
    while file.read(|state| Ok(state.first_due(state.treap(Deadlines))?.is_some()))? {
        writer.now = Moment::now();
        writer.step(reap_overdue)?;
    }

    if is_thorough {
        root.given_up_reaped.store(given_up, Relaxed);
    }
    if !has_old_workers {
        upgrade::forget_old_file(file)?;
    }
    if workers > 0 {
        let pause = LONGEST_PAUSE.min(PAUSE_PER_WORKER * workers);
        root.next_reap.store((Moment::now() + pause).0, Relaxed);
    }
    Ok(())
}

/// Its key, and whether it has [lapsed](lapse).
fn next_delivery(file: &QueueFile, from: SortKey) -> WriteResult<Option<(SortKey, bool)>> {
    file.read(|state| {
        let deliveries = state.treap(Deliveries);
        let Some(job) = deliveries.seek(from)? else { return Ok(None) };
        Ok(Some((deliveries.key(job), lapse(state, job)?.is_some())))
    })
}

/// Does nothing if the job has moved on since it was seen.
fn reap_one(transition: &mut Transition<'_, '_>, key: SortKey, is_dead: bool) -> Checked<()> {
    let (state, deliveries) = (transition.state, transition.state.treap(Deliveries));
    let Some(job) = deliveries.seek(key)?.filter(|job| deliveries.key(*job) == key) else {
        return Ok(());
    };
    match lapse(&state, job)? {
        Some(WORKER_LET_GO) => take_back(transition, job, WORKER_LET_GO),
        _ if is_dead => take_back(transition, job, WORKER_DIED),
        reason => reason.map_or(Ok(()), |reason| take_back(transition, job, reason)),
    }
}

fn reap_overdue(transition: &mut Transition<'_, '_>) -> Checked<()> {
    let state = transition.state;
    let Some(job) = state.first_due(state.treap(Deadlines))? else { return Ok(()) };
    check(state.stage(job)? == Stage::Running)?;
    take_back(transition, job, WORKER_STALLED)
}

fn take_back<'a>(
    transition: &mut Transition<'a, '_>,
    job: JobRef<'a>,
    reason: &str,
) -> Checked<()> {
    let reason = reason.as_bytes();
    match transition.state.stage(job)? {
        Stage::Cancelled => transition.release_group(job),
        Stage::Running => {
            transition.answer(job, Answer::Lost { reason }, NewText::fixed(reason).ok_or(Corrupt)?)
        }
        _ => Err(Corrupt),
    }
}
