//! The memory behind a segment. The file is sparse: pages are committed with `fallocate` before they
//! are used, so that a full file system is an answer here and no `SIGBUS` later.

use std::ops::Range;
use std::os::fd::AsFd;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate, fstat};
use rustix::io::{Errno, retry_on_intr};

use super::{Priority, Segment};
use crate::error::Cannot;
use crate::{Error, Result};

impl Segment {
    /// False when the budget or the file system has no room. All of `range` is charged to the budget,
    /// and a failure on tmpfs frees those of its pages that were never written. So leave out what is
    /// committed already.
    pub fn commit(&self, range: Range<usize>, priority: Priority) -> Result<bool> {
        let (bytes, is_for_locks) = (range.len(), priority >= Priority::DetachedHold);
        // A draft takes the place of a file that is counted already.
        let is_allowed = self.deletion.is_draft()
            || is_for_locks && self.dir.reserves(self.allocated_bytes()?, bytes, priority)?
            || self.dir.allows(bytes, priority)?;
        Ok(is_allowed && allocate(self.liveness_lock(), self.path(), range)?)
    }

    /// Gives the memory back. The range then reads as zeros.
    pub fn decommit(&self, range: Range<usize>) {
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        // Where this fails, the memory goes with the file.
        let _ = fallocate(self.liveness_lock(), hole, range.start as u64, range.len() as u64);
    }

    /// Frees a retired segment's memory from `offset` on, which idle processes would otherwise keep
    /// mapped.
    pub fn release_memory(&self, offset: usize) {
        let length = self.header.length.load(std::sync::atomic::Ordering::SeqCst);
        self.decommit(offset..self.length.max(length as usize));
    }

    /// Makes the file at least that long, with holes. The header's length commits, after which
    /// [`Self::is_unchanged`] is false everywhere: a file that is longer than that is harmless.
    pub fn extend(&self, length: usize) -> Result<()> {
        // Unlike `ftruncate`, this cannot undo another process's longer extension.
        if !allocate(self.liveness_lock(), self.path(), length.saturating_sub(1)..length)? {
            return Err(no_room(self.path(), 1));
        }
        self.header.length.fetch_max(length as u64);
        Ok(())
    }

    pub fn allocated_bytes(&self) -> Result<u64> {
        let stat = fstat(self.liveness_lock()).cannot(|| format!("examine {:?}", self.path()))?;
        Ok(stat.st_blocks as u64 * 512)
    }
}

/// False when there is no room.
pub fn allocate(file: impl AsFd, path: &Path, range: Range<usize>) -> Result<bool> {
    let (start, length) = (range.start as u64, range.len() as u64);
    if length == 0 {
        return Ok(true);
    }
    match retry_on_intr(|| fallocate(&file, FallocateFlags::empty(), start, length)) {
        Err(Errno::NOSPC | Errno::DQUOT | Errno::NOMEM) => Ok(false),
        outcome => {
            outcome.map(|()| true).cannot(|| format!("allocate {length} bytes for {path:?}"))
        }
    }
}

#[cold]
pub fn no_room(path: &Path, bytes: usize) -> Error {
    Error::backend(format!(
        "Cannot allocate {bytes} bytes for {path:?}: No space left on device. Free or enlarge that \
         file system (Docker: --shm-size)"
    ))
}
