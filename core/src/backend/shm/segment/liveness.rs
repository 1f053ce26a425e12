//! Failure detection by file locks: a process is alive while it locks the byte at its id.
//!
//! The kernel drops the lock when the process ends, however it does. PIDs and robust mutexes would
//! not do: PIDs are reused, and both go wrong between PID namespaces.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use crate::os::byte_lock::{self, ByteLock};
use crate::os::fork::PrivateFd;
use crate::os::shared::Word32;

/// A user of one segment. Never 0, and below 2³¹.
pub type ProcessId = u32;

/// Others take this process for alive until it is dropped.
///
/// Its descriptor is never one that was mapped: a child's copy of the mapping would keep the lock.
pub struct LivenessLock {
    file: PrivateFd,
    id: ProcessId,
}

impl LivenessLock {
    /// Draws ids from `last_id` until one is not in use.
    pub fn acquire(file: PrivateFd, last_id: &Word32) -> io::Result<Self> {
        loop {
            let id = last_id.fetch_add(1).wrapping_add(1) & (u32::MAX >> 1);
            if id != 0 && byte_lock::try_set(&file, id, ByteLock::Exclusive)? {
                return Ok(Self { file, id });
            }
        }
    }

    pub fn id(&self) -> ProcessId {
        self.id
    }

    pub fn is_alive(&self, process: ProcessId) -> io::Result<bool> {
        Ok(process == self.id || byte_lock::is_taken(&self.file, process)?)
    }

    /// The file, for mapping.
    pub fn reopen(&self) -> io::Result<PrivateFd> {
        Ok(self.file.reopen()?)
    }

    /// Has others take this process for dead from now on.
    pub fn release(&self) {
        let _ = byte_lock::try_set(&self.file, self.id, ByteLock::Unlocked);
    }
}

impl AsFd for LivenessLock {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}
