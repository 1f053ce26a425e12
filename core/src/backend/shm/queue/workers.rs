//! The workers' names. A job has only its worker's process id, and the index leads from that to a name.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::audit::try_unlink;
use super::layout::{StateWord, WorkerRecord};
use super::writer::QueueWriter;
use crate::backend::shm::storage::{
    BlobCursor, BlobRequest, Checked, Demand, Extent, Heap, HeapWriter, Index, IndexLookup, PAGE,
    Pool, Verdict, WriteError, WriteResult, check,
};
use crate::os::clock::Moment;
use crate::queue::worker_name;

/// How often a sweep tests whether the worker is alive.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// Once for each process. On a full namespace the worker goes without a name.
#[cold]
pub fn register(writer: &mut QueueWriter<'_>) -> WriteResult<()> {
    match insert(&mut writer.storage, writer.now) {
        Ok(()) | Err(WriteError::Full(_)) => writer.file.has_named_worker.set(true),
        Err(error) => return Err(error),
    }
    Ok(())
}

fn insert(writer: &mut HeapWriter<'_>, now: Moment) -> WriteResult<()> {
    let (heap, name) = (writer.heap(), worker_name());
    let (process, length) = (heap.segment.me(), size_of::<WorkerRecord>() + name.len());
    let pending = writer.allocate(&BlobRequest {
        pool: Pool::Records,
        demand: Demand::Essential,
        length,
        contiguous: length,
        hash: heap.hash(&process.to_le_bytes()),
        expiry: (now + CHECK_INTERVAL).0,
    })?;
    let mut cursor = BlobCursor::new(heap, pending.blob)?;
    let record: &WorkerRecord = cursor.fields()?;
    record.state.store(StateWord::WORKER.0, Relaxed);
    record.process.store(process, Relaxed);
    record.name_length.store(name.len() as u32, Relaxed);
    cursor.write(&name)?;
    while let IndexLookup::Missing(vacant) = look_up(heap, process)?
        && !vacant.insert(writer, pending, Demand::Essential)?
    {}
    Ok(())
}

pub fn name_of(heap: &Heap, process: u32) -> Checked<Option<Vec<u8>>> {
    Ok(if let IndexLookup::Found(_, name) = look_up(heap, process)? { Some(name) } else { None })
}

fn look_up(heap: &Heap, process: u32) -> Checked<IndexLookup<'_, Vec<u8>>> {
    Index(heap).find(heap.hash(&process.to_le_bytes()), |blob| {
        let (mut cursor, mut name) = (BlobCursor::new(heap, blob)?, None);
        let record: &WorkerRecord = cursor.fields()?;
        if [record.state.load(Relaxed), record.process.load(Relaxed)]
            == [StateWord::WORKER.0, process]
        {
            let length = record.name_length.load(Relaxed) as usize;
            check(length < PAGE)?;
            cursor.read(length, name.insert(Vec::new()))?;
        }
        cursor.confirm().map(|()| name)
    })
}

/// Frees the name of a worker that is dead.
pub fn collect<'a>(
    writer: &mut HeapWriter<'a>,
    blob: Extent<'a>,
    now: Moment,
) -> WriteResult<Verdict> {
    let record: &WorkerRecord = writer.heap().content_at(blob.address)?;
    if writer.heap().segment.is_alive(record.process.load(Relaxed))? {
        return Ok(Verdict::Stays((now + CHECK_INTERVAL).0));
    }
    try_unlink(writer, blob).map(|()| Verdict::Gone)
}
