//! Freeing what no job needs: what a dead writer left, and all that `clear` let go of.
//!
//! A pusher keeps the locks of its chunks until its step has committed. So whoever has a chunk's lock
//! knows that an unborn record there was abandoned, and that a text no job names will never be named.

use super::file::QueueFile;
use super::layout::StateWord;
use super::record::JobRef;
use super::state::Existence;
use super::undo_log::AnyWord;
use super::workers;
use super::writer::{LatchWait, QueueWriter};
use crate::backend::shm::storage::{
    Collector, Eviction, Extent, Heap, HeapWriter, Index, IndexLookup, NEVER, Pool, Verdict,
    WriteError, WriteResult, order_audit,
};
use crate::os::clock::Moment;

impl Collector for QueueFile {
    fn is_referenced<'a>(
        &self,
        heap: &'a Heap,
        pool: Pool,
        extent: Extent<'a>,
    ) -> WriteResult<bool> {
        if pool != Pool::Data {
            return Ok(Index(heap).refers_to(pool, extent)?);
        }
        self.read(|state| {
            let owner = Index(state.heap).find(extent.hash(), |blob| {
                let (job, mut names_it) = (JobRef::at(state.heap, blob.address)?, false);
                if let Some(Existence::Live(_)) = state.existence(job)? {
                    for field in job.texts() {
                        names_it |=
                            state.text(field)?.blob().map(Extent::stamp) == Some(extent.stamp());
                    }
                }
                blob.confirm().map(|()| names_it.then_some(()))
            })?;
            Ok(matches!(owner, IndexLookup::Found(..)))
        })
    }

    fn collect<'a>(
        &self,
        writer: &mut HeapWriter<'a>,
        extent: Extent<'a>,
        now: Moment,
        _: Option<Eviction>,
    ) -> WriteResult<Verdict> {
        if writer.pool_of(extent)? != Some(Pool::Records) {
            return Ok(Verdict::Stays(NEVER));
        }
        if JobRef::at(writer.heap(), extent.address)?.record.state.read() == StateWord::WORKER.0 {
            return workers::collect(writer, extent, now);
        }
        match collect_record(self, writer, extent) {
            Ok(true) => Ok(Verdict::Gone),
            Ok(false) => Ok(Verdict::Stays(NEVER)),
            Err(WriteError::Stalled) => Ok(Verdict::Stays(now.0)),
            Err(error) => Err(error),
        }
    }
}

/// For a record in a chunk that the writer has locked. False when it is a job, or is becoming one.
pub fn collect_record<'a>(
    file: &QueueFile,
    writer: &mut HeapWriter<'a>,
    record: Extent<'a>,
) -> WriteResult<bool> {
    let (existence, sequence, awaits_undo) = file.read(|state| {
        let job = JobRef::at(state.heap, record.address)?;
        let start = state.heap.offset_of(job.record);
        let awaits_undo = state.words.has_entry_in(start..start + size_of_val(job.record));
        Ok((state.existence(job)?, state.get(&job.record.sequence), awaits_undo))
    })?;
    let (first_own, end_of_own) = file.own_batch.get();
    match existence {
        Some(Existence::Gone) => {}
        Some(Existence::Unborn) if !(first_own..end_of_own).contains(&sequence) => {
            // Its pusher died in the step. Undoing that must not write to memory that was reused.
            if awaits_undo {
                let mut undoer =
                    QueueWriter::new(file, writer.limit(), Moment::now(), LatchWait::Short);
                undoer.step(|_| Ok(()))?;
            }
        }
        _ => return Ok(false),
    }
    try_unlink(writer, record).map(|()| true)
}

/// Takes a record that is no job out of the index, and frees it. What fails is left to an audit.
#[inline]
pub fn unlink<'a>(writer: &mut HeapWriter<'a>, record: Extent<'a>) {
    if try_unlink(writer, record).is_err() {
        order_audit(writer.heap());
    }
}

#[inline]
pub fn try_unlink<'a>(writer: &mut HeapWriter<'a>, record: Extent<'a>) -> WriteResult<()> {
    while let Some(slot) = Index(writer.heap()).find_blob_of(record)?
        && !slot.remove(writer)?
    {}
    Ok(())
}
