//! Pushing: a job is built and linked in the index with no latch, and one short step makes it real.
//!
//! The jobs of a batch are also linked to each other first, as a treap that the step splices in. Each
//! is *staged* until it first moves: it exists only if it can be reached from the queue's root.

use std::sync::atomic::Ordering::Relaxed;

use super::audit::{collect_record, unlink};
use super::layout::{Stage, StateWord};
use super::record::{JobRef, NewRecord, footprint_of, level_of};
use super::state::Existence;
use super::transition::EXPIRED_PER_JOB;
use super::treap::{LooseTreap, SortBy};
use super::writer::QueueWriter;
use crate::backend::shm::storage::{Ceiling, Demand, Index, IndexLookup, WriteError, WriteResult};
use crate::queue::{JobId, NewJob};

/// Each round of linking is lost only to another process's progress, unless the file is damaged.
/// Past this many, the call goes on under its timeout.
const MOST_ROUNDS: u32 = 64;

/// False when the id is known.
#[inline(always)]
pub fn push(writer: &mut QueueWriter<'_>, new: &NewJob) -> WriteResult<bool> {
    writer.storage.do_upkeep()?;
    let footprint = footprint_of(new);
    let Some(record) = link(writer, new, (StateWord::UNBORN, 0), footprint)? else {
        return Ok(false);
    };
    let pushed = writer.step(|transition| {
        transition.push(record.job, footprint, new.delay)?;
        transition.forget_expired(EXPIRED_PER_JOB)
    });
    settle(writer, &[record], pushed.is_ok());
    pushed.map(|_| true)
}

pub fn push_many(writer: &mut QueueWriter<'_>, jobs: &[NewJob]) -> WriteResult<()> {
    writer.storage.do_upkeep()?;
    writer.forget_expired(jobs.len().div_ceil(8) as u32)?;
    let mut records = Vec::with_capacity(jobs.len());
    let pushed = stage_and_splice(writer, jobs, &mut records);
    writer.file.own_batch.take();
    settle(writer, &records, pushed.is_ok());
    pushed
}

fn stage_and_splice<'a>(
    writer: &mut QueueWriter<'a>,
    jobs: &[NewJob],
    records: &mut Vec<NewRecord<'a>>,
) -> WriteResult<()> {
    let (Some(like), count, heap) = (jobs.first(), jobs.len() as u64, &writer.file.heap) else {
        return Ok(());
    };
    // One more, so that no number is 0 as that of a single unborn job is.
    let (first, ready_time) = writer.step(|transition| {
        let first = transition.draw_sequence(count + 1).saturating_add(1);
        Ok((first, transition.next_ready_time(level_of(like.priority))?))
    })?;
    let end = first.saturating_add(count);
    writer.file.own_batch.set((first, end));
    let due = (writer.now + like.delay).0;
    let (stage, time) = match like.group {
        Some(_) => (Stage::Held, 0),
        None if like.delay.is_zero() => (Stage::Ready, ready_time),
        None => (Stage::Delayed, due),
    };

    let mut footprint = 0;
    for (new, sequence) in jobs.iter().zip(first..end) {
        let with_it = footprint + footprint_of(new);
        if let Some(record) = link(writer, new, (StateWord::staged(stage), sequence), with_it)? {
            record.job.record.time.store(time, Relaxed);
            record.job.record.due_at.store(due, Relaxed);
            records.push(record);
            footprint = with_it;
        }
    }
    if records.is_empty() {
        return Ok(());
    }
    let staged = Vec::from_iter(records.iter().map(|record| record.job));
    let batch = LooseTreap::build(heap, &staged, SortBy::Time);
    let in_group = like.group.map(|_| LooseTreap::build(heap, &staged, SortBy::Group));
    let is_spliced = writer.step(|transition| {
        // After a `clear`, the numbers would pass for those of cleared jobs.
        let is_in_time = transition.state.get(&transition.state.root.first_sequence) <= first;
        is_in_time.then(|| transition.push_batch(&batch, in_group.as_ref(), footprint)).transpose()
    })?;
    is_spliced.ok_or(WriteError::Stalled)
}

/// After the step that was to make these records jobs.
#[inline(always)]
fn settle<'a>(writer: &mut QueueWriter<'a>, records: &[NewRecord<'a>], has_committed: bool) {
    for record in records {
        match has_committed {
            true => record.payload.keep(&mut writer.storage),
            false => unlink(&mut writer.storage, record.blob.blob),
        }
    }
}

/// Puts an unborn record in the index, which reserves its id. `None` when the id is known. `footprint`
/// is what the call will have added with it.
#[inline(always)]
pub fn link<'a>(
    writer: &mut QueueWriter<'a>,
    new: &NewJob,
    state_and_sequence: (StateWord, u64),
    footprint: u64,
) -> WriteResult<Option<NewRecord<'a>>> {
    let (heap, mut built) = (&writer.file.heap, None);
    let hash = heap.hash(new.id.as_bytes());
    for _ in 0..MOST_ROUNDS {
        let found = Index(heap).find(hash, |blob| {
            let job = JobRef::at(heap, blob.address)?;
            let is_it = job.record.state.load(Relaxed) != StateWord::WORKER.0
                && job.has_id(heap, new.id)?;
            blob.confirm().map(|()| is_it.then_some(()))
        })?;
        let IndexLookup::Missing(vacant) = found else {
            if is_known(writer, new.id)? {
                return Ok(None);
            }
            continue;
        };
        let record = match built {
            Some(record) => record,
            None => {
                let used = writer.file.root.used.load(Relaxed);
                if used.saturating_add(footprint) > writer.storage.limit().0 {
                    return Err(WriteError::Full(Ceiling::Own));
                }
                let (storage, now) = (&mut writer.storage, writer.now);
                *built.insert(NewRecord::allocate(storage, new, hash, state_and_sequence, now)?)
            }
        };
        if vacant.insert(&mut writer.storage, record.blob, Demand::NewData)? {
            return Ok(Some(record));
        }
    }
    Err(WriteError::Stalled)
}

/// For an id that has a record. Unless that is a job, this works towards removing it.
#[cold]
fn is_known(writer: &mut QueueWriter<'_>, id: &JobId) -> WriteResult<bool> {
    let (file, storage) = (writer.file, &mut writer.storage);
    let (found, now) = file.read(|state| {
        Ok(match state.look_up(id)? {
            IndexLookup::Found(slot, (job, Existence::Live(stage)))
                if state.has_expired(job, stage) =>
            {
                (Some((slot, None)), state.now)
            }
            IndexLookup::Found(slot, (_, existence)) => (Some((slot, Some(existence))), state.now),
            IndexLookup::Missing(_) => (None, state.now),
        })
    })?;
    let Some((slot, existence)) = found else { return Ok(false) };
    match existence {
        Some(Existence::Live(_)) => return Ok(true),
        Some(Existence::Gone) => drop(slot.remove(storage)?),
        // Its pusher may yet commit, or may not.
        Some(Existence::Unborn) if !storage.lock_chunk_of(slot.blob)? => {
            return Err(WriteError::Stalled);
        }
        // If it has become a job or was reused meanwhile, the next look tells.
        Some(Existence::Unborn) => {
            if slot.blob.confirm().is_err() || !collect_record(file, storage, slot.blob)? {
                return Err(WriteError::Stalled);
            }
        }
        None => {
            writer.now = now;
            writer.step(|transition| match transition.state.look_up(id)? {
                IndexLookup::Found(_, (job, Existence::Live(stage)))
                    if transition.state.has_expired(job, stage) =>
                {
                    transition.forget(job)
                }
                _ => Ok(()),
            })?;
        }
    }
    Ok(false)
}
