//! Failure detection by file locks: a process is alive while it locks the byte at its id.
//!
//! The kernel drops the lock when the process ends, however it does. PIDs and robust mutexes would
//! not do: PIDs are reused, and both go wrong between PID namespaces.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use crate::os::byte_lock::{self, ByteLock};
use crate::os::fork::PrivateFd;
use crate::os::lock_wait::LockWait;
use crate::os::shared::{Waker, Word32};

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
        Ok(process == self.id || byte_lock::is_taken_exclusively(&self.file, process)?)
    }

    /// This takes a shared lock on a dead process's byte for a moment, which `is_alive` does not count.
    pub fn wake_at_end_of(&self, process: ProcessId, waker: Waker) -> io::Result<LockWait> {
        LockWait::for_byte(self.reopen()?, process, waker)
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

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;
    use crate::os::deadline::poll_until;
    use crate::os::mapping::Mapping;

    #[test]
    fn a_death_wakes_its_watcher_and_is_not_hidden_by_it() {
        let (file, patience) = (tempfile::tempfile().unwrap(), Duration::from_secs(60));
        file.set_len(4).unwrap();
        let open = || PrivateFd::open_again(&file).unwrap();
        let view = || Mapping::new(&file, 4).unwrap().view::<Word32>(0).unwrap();
        let word = view();
        let [me, other] = [(); 2].map(|()| LivenessLock::acquire(open(), &word).unwrap());
        let (dead, start) = (other.id(), Instant::now());

        let wait = me.wake_at_end_of(dead, word.waker()).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                poll_until(patience, || Ok((view().sleepers(1) == 1).then_some(()))).unwrap();
                other.release();
            });
            word.sleep_while(dead, patience);
        });
        assert!(wait.has_ended() && start.elapsed() < patience);

        // As a watcher that is stopped at that moment would leave it.
        let stopped = open();
        assert!(byte_lock::try_set(&stopped, dead, ByteLock::Shared).unwrap());
        assert!(!me.is_alive(dead).unwrap());
    }
}
