//! Copying a queue of format version 1 into version 2.
//!
//! A worker of the old code may be in the middle of a job. It can no longer answer, but the job must
//! not run twice at once. So it stays that worker's until the worker ends, which only the old file's
//! locks can tell. A hard link keeps that file within reach for as long as it has such workers.

use std::ffi::OsString;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::file::{QueueFile, ROOTS, damaged};
use super::handle::FORMAT;
use super::layout::{GIVEN_UP, OF_VERSION_1, Stage, StateWord};
use super::push::link;
use super::record::footprint_of;
use super::text::NewText;
use super::transition::DeliveryTerms;
use super::version_1::{self, OldJob};
use super::writer::{LatchWait, QueueWriter};
use crate::backend::shm::segment::Segment;
use crate::backend::shm::storage::{
    Corrupt, Demand, FIRST_LENGTH, Limit, MAX_LENGTH, WriteError, WriteResult,
};
use crate::error::Cannot;
use crate::os::byte_lock;
use crate::os::clock::Moment;
use crate::queue::{Backoff, JobState, NewJob, Priority};
use crate::{Error, ErrorKind, Result};

pub fn copy(old: &Segment) -> Result<Segment> {
    // The old code may have grown the file until it was retired.
    let old = &old.map_again()?;
    // Sparse, and long enough never to be extended.
    let length = ((4 * old.length()).next_power_of_two() + 16 * FIRST_LENGTH).min(MAX_LENGTH);
    let file = QueueFile::over(old.draft(&FORMAT, length, ROOTS, QueueFile::initialise)?)?;
    let (now, mut has_workers) = (Moment::now(), false);
    version_1::for_each_job(old, |job| {
        has_workers |= job.delivery.is_some();
        if job.state == JobState::Done && job.time <= now {
            return Ok(());
        }
        let mut writer = QueueWriter::new(&file, Limit(length as u64), now, LatchWait::Short);
        // That limit is no object's.
        writer.storage.shares_limit = false;
        restore(&mut writer, &job).map_err(|error| match error {
            WriteError::Failed(error) => error,
            WriteError::Full(_) => no_room(old),
            _ => damaged(old),
        })
    })?;
    if has_workers {
        let inode = old.file_ref().inode();
        old.dir().spec.open()?.publish(old.liveness_lock(), &link_name(inode))?;
        file.root.old_inode.store(inode, Relaxed);
        // Some of them may have given up.
        file.root.given_up.store(1, Relaxed);
    }
    Ok(file.heap.segment)
}

fn restore<'a>(writer: &mut QueueWriter<'a>, old: &OldJob) -> WriteResult<()> {
    let new = NewJob {
        id: &old.id,
        payload: &[],
        delay: Duration::ZERO,
        priority: Priority::default(),
        group: None,
        max_attempts: old.max_attempts,
        keep: old.keep,
        backoff: &Backoff::default(),
    };
    let (state, hash) =
        (StateWord::UNBORN.with_losses(old.losses), writer.file.heap.hash(old.id.as_bytes()));
    let job = link(writer, &new, (state, 0), 0)?.ok_or(Corrupt)?.job;
    job.record.attempts.store(old.attempts, Relaxed);
    job.record.progress.store(old.progress.to_bits(), Relaxed);
    job.record.pushed_at.store(0, Relaxed);

    let mut texts = [NewText::DROPPED, NewText::ABSENT, NewText::ABSENT];
    for (text, bytes) in texts.iter_mut().zip([&old.value, &old.message, &old.error]) {
        if let Some(bytes) = bytes {
            *text = NewText::store(&mut writer.storage, hash, Demand::NewData, bytes, &[])?;
        }
    }
    let place = match (old.state, &old.delivery) {
        (_, Some(delivery)) => (Stage::Ready, delivery.ready_at.0),
        (JobState::Delayed, _) => (Stage::Delayed, old.time.0),
        (JobState::Failed, _) => (Stage::Failed, old.time.0),
        (JobState::Done, _) => (Stage::Done, old.time.0),
        _ => (Stage::Ready, old.time.0),
    };
    writer.step(|transition| {
        transition.restore(job, footprint_of(&new), place, texts)?;
        let Some(delivery) = &old.delivery else { return Ok(()) };
        let (worker, deadline) = (delivery.worker | OF_VERSION_1, old.time.0);
        let token = if delivery.is_given_up { GIVEN_UP } else { 1 };
        transition.start(job, DeliveryTerms { worker, token, deadline })
    })?;
    texts.into_iter().for_each(|text| text.keep(&mut writer.storage));
    Ok(())
}

fn no_room(old: &Segment) -> Error {
    let message = format!(
        "There is no room to upgrade {:?}, which takes a copy of its jobs. Free or enlarge that file \
         system (Docker: --shm-size). Nothing was lost",
        old.path()
    );
    Error::new(ErrorKind::Full, message)
}

fn link_name(inode: u64) -> OsString {
    format!("{inode}.old-queue").into()
}

/// Without the link, the old file has no workers left.
#[cold]
pub fn is_old_worker_alive(file: &QueueFile, process: u32) -> Result<bool> {
    let name = link_name(file.root.old_inode.load(Relaxed));
    let Some(folder) = file.heap.segment.dir().spec.open_existing()? else { return Ok(false) };
    let Some((old, _)) = folder.open(&name)? else { return Ok(false) };
    byte_lock::is_taken(old, process)
        .cannot(|| format!("test a lock on {:?}", folder.path_of(&name)))
}

/// For when no job has an old worker.
pub fn forget_old_file(file: &QueueFile) -> Result<()> {
    let inode = file.root.old_inode.load(Relaxed);
    if inode != 0 {
        remove_link(&file.heap.segment, inode)?;
        file.root.old_inode.store(0, Relaxed);
    }
    Ok(())
}

pub fn remove_link(beside: &Segment, inode: u64) -> Result<()> {
    beside.dir().spec.open_existing()?.map_or(Ok(()), |folder| folder.remove(&link_name(inode)))
}
