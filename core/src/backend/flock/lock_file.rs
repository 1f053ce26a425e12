//! One open lock file.
//!
//! `flock` on the whole file is the lock. Byte-range locks, which are independent of it, do two more jobs:
//!
//! - A holder locks a *flag* byte, so that others can test for the hold without taking the lock.
//! - A shared holder must lock the file exclusively for a moment to delete it, which could make
//!   another's attempt fail on a free lock. So it write-locks the *deletion guard* byte meanwhile, and
//!   an attempt that fails is repeated under a read lock on that byte.

use std::ffi::{OsStr, OsString};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{FlockOperation, Stat, flock, major, minor};

use crate::Result;
use crate::error::Cannot;
use crate::os::byte_lock::{self, ByteLock};
use crate::os::folder::{FileRef, Folder, try_flock};
use crate::os::fork::PrivateFd;
use crate::os::lock_wait::LockWait;
use crate::runtime::host::host;
use crate::runtime::wait::{self, Deadline, LONGEST_SLEEP};
use crate::sync::Holder;

/// Far from where other programs lock ranges of a shared file.
const DELETION_GUARD: u32 = u32::MAX;
const EXCLUSIVE_FLAG: u32 = DELETION_GUARD - 1;
const SHARED_FLAG: u32 = DELETION_GUARD - 2;
/// Past this, whoever has the guard is taken to be stopped, and we go on without it.
const GUARD_TIMEOUT: Duration = Duration::from_millis(100);

pub struct LockFile {
    fd: Arc<PrivateFd>,
    stat: Stat,
    pub file_ref: FileRef,
    folder: Rc<Folder>,
    file: OsString,
}

impl LockFile {
    pub fn open(folder: &Rc<Folder>, file: &OsStr) -> Result<Option<Self>> {
        Ok(folder.open(file)?.map(|(fd, stat)| Self {
            fd: Arc::new(fd),
            file_ref: folder.file_ref(file, &stat),
            stat,
            folder: folder.clone(),
            file: file.to_owned(),
        }))
    }

    /// A lock on a file that was deleted excludes nobody.
    pub fn is_in_place(&self) -> bool {
        self.file_ref.is_in_place()
    }

    pub fn try_lock(&self, exclusive: bool) -> Result<bool> {
        let is_locked = self.flock(exclusive)?
            || self.with_deletion_guard(ByteLock::Shared, || self.flock(exclusive))?;
        if is_locked {
            let flag = if exclusive { EXCLUSIVE_FLAG } else { SHARED_FLAG };
            let _ = byte_lock::try_set(&self.fd, flag, ByteLock::Shared);
        }
        Ok(is_locked)
    }

    /// Blocks until the lock is granted, which [`Self::try_lock`] must then confirm. Gives up when a signal
    /// handler is to run or the file is deleted. No request outlives the call.
    pub fn await_lock(&self, exclusive: bool, at_most: Duration) -> bool {
        let Ok(request) = LockWait::for_file(self.fd.clone(), exclusive) else { return false };
        let deadline = Deadline::after(Some(at_most));
        while !host().has_interrupt() {
            request.sleep(LONGEST_SLEEP.min(deadline.remaining().unwrap_or_default()));
            if request.has_ended() || deadline.has_passed() || !self.is_in_place() {
                break;
            }
        }
        let is_granted = request.finish();
        if !is_granted {
            self.unlock();
        }
        is_granted
    }

    /// Closing would not be enough while a child is between `fork` and `exec`.
    pub fn unlock(&self) {
        for flag in [EXCLUSIVE_FLAG, SHARED_FLAG] {
            let _ = byte_lock::try_set(&self.fd, flag, ByteLock::Unlocked);
        }
        let _ = flock(&self.fd, FlockOperation::Unlock);
    }

    /// Only an exclusive holder deletes the file: anyone who locks it afterwards sees that it is
    /// gone, and starts again. A holder that is killed leaves it for the name's next user.
    pub fn unlock_and_delete(&self, is_exclusive: bool) -> Result<()> {
        let delete = || if self.is_in_place() { self.folder.remove(&self.file) } else { Ok(()) };
        let deleted = if is_exclusive {
            delete()
        } else {
            self.unlock();
            self.with_deletion_guard(ByteLock::Exclusive, || {
                let deleted = if self.flock(true)? { delete() } else { Ok(()) };
                self.unlock();
                deleted
            })
        };
        self.unlock();
        deleted
    }

    pub fn holders(self) -> Result<Vec<Holder>> {
        let holder = |pid, shared| Holder { pid, shared, permits: 1, ..Holder::default() };
        let mut holders = Vec::from_iter(
            self.listed_holders().into_iter().map(|(pid, shared)| holder(Some(pid), shared)),
        );
        for (flag, shared) in [(EXCLUSIVE_FLAG, false), (SHARED_FLAG, true)] {
            let test = || format!("test a lock on {:?}", self.folder.path_of(&self.file));
            if holders.is_empty() && byte_lock::is_taken(&self.fd, flag).cannot(test)? {
                holders.push(holder(None, shared));
            }
        }
        Ok(holders)
    }

    /// Each one's PID, and whether it shares. The kernel leaves out other PID namespaces.
    fn listed_holders(&self) -> Vec<(u32, bool)> {
        let (device, inode) = (self.stat.st_dev, self.stat.st_ino);
        let identity = format!("{:02x}:{:02x}:{inode}", major(device), minor(device));
        let locks = std::fs::read_to_string("/proc/locks").unwrap_or_default();
        let holder_in = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "FLOCK", _, mode, pid, file, ..] if file == identity => {
                Some((pid.parse().ok()?, mode == "READ"))
            }
            _ => None,
        };
        locks.lines().filter_map(holder_in).collect()
    }

    fn with_deletion_guard<T>(
        &self,
        lock: ByteLock,
        action: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        // A file that we may only read cannot be write-locked, which is no reason to fail.
        let is_settled = || byte_lock::try_set(&self.fd, DELETION_GUARD, lock).unwrap_or(true);
        wait::poll_until(GUARD_TIMEOUT, || Ok(is_settled().then_some(())))?;
        let outcome = action();
        let _ = byte_lock::try_set(&self.fd, DELETION_GUARD, ByteLock::Unlocked);
        outcome
    }

    fn flock(&self, exclusive: bool) -> Result<bool> {
        try_flock(&self.fd, exclusive)
            .cannot(|| format!("lock {:?}", self.folder.path_of(&self.file)))
    }
}
